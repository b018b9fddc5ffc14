"""Each file in `cases/` is run by `bdi run`, and states in its comments what must come of that.

//> text                        the next printed line
//= goal: state state@time ...  the goal passes through these states in this order, and stops in the last
//! line: text                  the file is refused, with a message that has this line number and text
"""

import json
from pathlib import Path

import pytest

import bdi

CASES = sorted(path for path in (Path(__file__).parent / "cases").rglob("*") if path.suffix in (".bdi", ".asl"))


def stated(case, mark):
    lines = case.read_text(encoding="utf-8").splitlines()
    return [line[3:].strip() for line in lines if line.startswith(f"//{mark}")]


def cases(*, refused):
    return [pytest.param(c, id=f"{c.parent.name}/{c.stem}") for c in CASES if bool(stated(c, "!")) == refused]


@pytest.mark.parametrize("case", cases(refused=False))
def test_case_runs_as_stated(case, cli, tmp_path):
    trace = tmp_path / "trace.jsonl"
    result = cli("run", case, "--clock", "virtual", "--trace", trace)

    assert result.status in (0, 1), result.err
    assert result.printed == stated(case, ">"), result.err
    records = [json.loads(line) for line in trace.read_text(encoding="utf-8").splitlines()]
    for expectation in stated(case, "="):
        goal, _, wanted = expectation.rpartition(": ")
        history = [(r["to"], f"{r['to']}@{r['t']:g}") for r in records if r["kind"] == "goal" and r["goal"] == goal]
        remaining = iter(history)
        assert all(any(state in step for step in remaining) for state in wanted.split()), history
        assert wanted.split()[-1] in history[-1], history


@pytest.mark.parametrize("case", cases(refused=True))
def test_case_is_refused_as_stated(case, cli):
    line, _, text = stated(case, "!")[0].partition(": ")
    result = cli("run", case)

    assert result.status == 2
    assert f"{case.name}:{line}:" in result.err
    assert text in result.err.splitlines()[0]


@pytest.mark.parametrize("case", cases(refused=False))
def test_library_round_trips_through_json(case):
    library = bdi.load(case)
    assert bdi.Library.model_validate_json(library.model_dump_json()) == library
