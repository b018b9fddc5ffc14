"""NaN is neither above nor below a number, wherever the comparison stands."""

import math
from decimal import Decimal

import pytest

pytestmark = pytest.mark.slow

PLACES = [
    ".wait(temp(T) & {}, 10); .print(yes)",
    "C = (temp(T) & {}); ?C; .print(yes)",
    "?temp(T); if ({}) {{ .print(yes) }}",
    "!read(T); if ({}) {{ .print(yes) }}",
    "?reading(T); ?({}); .print(yes)",
    "?temp(Each); .member(T, [Each]); {}; .print(yes)",
    ".findall(T, temp(T) & {}, [_]); .print(yes)",
]
TRUE_OF_70 = ["T > 60", "T >= 60", "60 < T", "T < 80.5", "T <= 80", "80 >= T", "T >= T", 'T > bdi.decimal("1.5")']


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize(("value", "printed"), [(math.nan, []), (Decimal("NaN"), []), (70, ["yes"])])
def test_no_ordering_holds_of_nan(start, place, value, printed):
    plans = "".join(f"!w({at}). +!w({at}) <- {place.format(test)}. " for at, test in enumerate(TRUE_OF_70))
    outcome = start(plans + "-!w(_). +!read(T) : temp(Now) <- T = Now. reading(T) :- temp(T).")
    outcome.agent.believe("temp", value)
    outcome.agent.run()
    assert outcome.printed == printed * len(TRUE_OF_70)


def test_nan_still_equals_itself_in_a_variable(run):
    assert run("!w. +!w <- X = 0 / 0; C = (T = X & T == X); ?C; .print(yes).").printed == ["yes"]
