"""What the fields of the model declare about each clause holds in the parser, in `adopt` and in the reference."""

import math
from pathlib import Path

import pytest

import bdi
from bdi.model.definitions import KINDS

STARTS = {"motive": "motive m", "goal": "goal g", "plan": "+!g", "belief": "belief b", "resource": "resource r"}
BOUNDED = [
    (kind, clause)
    for kind, model in KINDS.items()
    for clause in model.CLAUSES.values()
    if clause.limits and clause.limits[0] > -math.inf
]


def reference_table(model):
    rows = [("clause", "meaning", "range", "default")]
    for clause in model.CLAUSES.values():
        rows.append((clause.forms, clause.help, clause.range_text, "" if clause.default is None else clause.default))
    lines = [f"| {' | '.join(map(str, row))} |".replace("  ", " ") for row in rows]
    return "\n".join([lines[0], "|---|---|---|---|", *lines[1:]])


@pytest.mark.parametrize("kind", ["motive", "goal", "plan"])
def test_the_reference_has_the_declared_clauses(kind):
    page = (Path(__file__).parents[2] / "docs/reference/language.md").read_text(encoding="utf-8")
    table = reference_table(KINDS[kind])
    assert f"\n{table}\n\n" in page, f"docs/reference/language.md should have this table:\n{table}"


@pytest.mark.parametrize(("kind", "clause"), BOUNDED, ids=lambda each: getattr(each, "keyword", each))
def test_a_number_is_held_to_its_declared_range(kind, clause):
    low = clause.limits[0]
    bdi.parse(f"{STARTS[kind]} {clause.keyword} {low}.")
    message = f"{clause.keyword} must be {clause.range_text}, but it is {low - 1}"
    with pytest.raises(bdi.LoadError, match=message):
        bdi.parse(f"{STARTS[kind]} {clause.keyword} {low - 1}.")
    if kind == "goal" and not clause.generates:
        with pytest.raises(ValueError, match=message):
            bdi.Agent.from_source("+!g.", clock="virtual").adopt("g", **{clause.keyword: low - 1})
