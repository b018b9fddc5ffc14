"""A run has the same trace whether or not a debugger stops it everywhere and looks at everything."""

from pathlib import Path
from random import Random

import pytest
from random_programs import random_program, traced_run

from bdi.tools.debug.debugger import Debugger, GoalBreakpoint
from bdi.tools.debug.evaluation import evaluate
from bdi.tools.debug.scopes import scopes
from bdi.tools.debug.stacks import levels

pytestmark = pytest.mark.slow

CASES = sorted(path for path in (Path(__file__).parent.parent / "cases").rglob("*") if path.suffix in (".bdi", ".asl"))
STOPS = 25


class Inspector:
    """It steps through the run, and at some of the stops opens every row of every scope."""

    def __init__(self):
        self.debugger = Debugger(self.look)
        self.debugger.next_reason = "entry"
        self.debugger.goal_breakpoints = (GoalBreakpoint(None, "not nothing(Goal, State)"),)
        self.debugger.failure_breakpoints = {"failure": "", "unhandled": ""}
        self.stops, self.errors = 0, []

    def look(self, halt):
        self.stops += 1
        self.debugger.next_reason = "step" if self.stops < 1000 else ""
        if halt.task is None or (self.stops > STOPS and self.stops % 50):
            return
        try:
            for level in list(levels(halt.core, halt.task, self.debugger.stacks))[:3]:
                for scope in scopes(level):
                    self.open(scope, 2)
                evaluate(level.core, "Any = 1 & not unheard_of(Any)", level.variables)
            self.debugger.step(halt.core, halt.task, "in")
        except Exception as error:
            self.errors.append(error)

    def open(self, entry, depth):
        for make in list(entry.children())[:10] if entry.children and depth else ():
            self.open(make(), depth - 1)


def records(trace):
    return trace.read_text(encoding="utf-8").splitlines()[1:]


@pytest.mark.parametrize("seed", range(20))
def test_random_programs(seed, tmp_path):
    def run(name):
        random = Random(seed)
        traced_run(random, random_program(random), tmp_path / name)
        return records(tmp_path / name)

    inspector = Inspector()
    with inspector.debugger.attached():
        debugged = run("debugged.jsonl")
    assert debugged == run("plain.jsonl")
    assert inspector.stops
    assert inspector.errors == []


@pytest.mark.parametrize("case", CASES[::5], ids=lambda case: case.stem)
def test_plan_files(case, cli, tmp_path):
    def run(name):
        result = cli("run", case, "--clock", "virtual", "--trace", tmp_path / name)
        return result, records(tmp_path / name) if result.status != 2 else None

    inspector = Inspector()
    with inspector.debugger.attached():
        debugged = run("debugged.jsonl")
    assert debugged == run("plain.jsonl")
    assert inspector.errors == []
