"""The engine is the judge: a plan that is reported as shadowed must not be chosen, whatever is believed."""

import random
from itertools import product

import pytest

from bdi.tools.check.check import findings_in

pytestmark = pytest.mark.slow

VALUES = ["a", "b", "[a]", "[a, b]"]
PATTERNS = [*VALUES, "X", "X", "Y", "_", "_", "[X | _]"]
PARTS = ["p({})", "q({})", "not p({})", "r({}, {})", "not r({}, {})", "{} == {}", "{} = {}", "(p({}) | q({}))"]


def random_plan(chance, number):
    def filled(template):
        return template.format(*[chance.choice([*PATTERNS, "Z"]) for _ in range(2)])

    context = " & ".join(filled(chance.choice(PARTS)) for _ in range(chance.randrange(3)))
    return f"{filled('+!go({}, {})')} : {context or 'true'} <- .print({number})."


def test_a_shadowed_plan_is_never_chosen(run, tmp_path):
    chance, reported = random.Random(0), 0
    facts = [f"{name}({value})." for name in "pq" for value in VALUES]
    facts += [f"r({one}, {other})." for one, other in product(VALUES, repeat=2)]
    goals = " ".join(f"!go({one}, {other})." for one, other in product(VALUES, repeat=2))
    for _ in range(12):
        plans = "\n".join(random_plan(chance, number) for number in range(1, 16))
        shadowed = {str(each.line) for each in findings_in(tmp_path / "a.bdi", plans) if each.name == "shadowed-plan"}
        reported += len(shadowed)
        for _ in range(3):
            beliefs = " ".join(chance.sample(facts, chance.randrange(12)))
            assert shadowed.isdisjoint(run(f"{plans}\n-!go(_, _). {beliefs} {goals}").printed), plans
    assert reported > 25
