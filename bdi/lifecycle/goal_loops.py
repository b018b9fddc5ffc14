"""Finds the loops in which goals end by posting each other, so that those run in constant memory."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from itertools import islice
from typing import NamedTuple

from bdi.compiler import frames
from bdi.compiler.frames import BOTTOM, Frame
from bdi.compiler.program import Program
from bdi.core.intention import Intention
from bdi.lifecycle.options import Run, run_of
from bdi.terms.term import Terms
from bdi.terms.unification import is_ground

MAX_GOALS_IN_A_LOOP = 16


class _Caller(NamedTuple):
    """A goal whose plan has nothing left to do but wait for its last subgoal."""

    key: str
    args: Terms
    run: Run | None = None
    """None for a plain goal."""


def finished_lap(program: Program, intention: Intention, call: Frame, key: str) -> list[Run]:
    """List the runs that this call of a managed goal leaves with nothing to do, from the caller's up to that goal's.

    The list is empty unless each goal of this lap of the loop is also in an earlier lap. That lap stays alive, so its
    failure plans, clauses and claims go on applying to the later ones.
    """
    callers = list(islice(_callers(intention, call), 2 * MAX_GOALS_IN_A_LOOP))
    length = next((place + 1 for place, each in enumerate(callers) if each.run and each.key == key), 0)
    if not length:
        return []
    lap, earlier = callers[:length], {_identity(program, each) for each in callers[length:]}
    if not earlier.issuperset([_identity(program, each) for each in lap]):
        return []
    if _has_failure_plans(program, key) and lap[-1].args != call[3:]:
        return []
    runs = [each.run for each in lap if each.run]
    # A result reaches a managed goal's poster only when that goal ends.
    return runs if len(runs) == 1 or all(is_ground(arg) for run in runs for arg in run.goal.result) else []


def _callers(intention: Intention, call: Frame) -> Iterator[_Caller]:
    """Give the goals that would all be done if the call succeeded, innermost first."""
    while True:
        frame = call[1]
        while frame[0] is frames.finish:
            if (event := frames.event_of(frame[1])) is not None:
                yield _Caller(event.key(), frame[1][3:])
            frame = frame[1][1]
        run = run_of(intention)
        if frame is not BOTTOM or run is None or run.intention is not intention:
            return
        yield _Caller(run.goal.spec.topic, run.goal.args, run)
        if len(run.goal.posters) != 1 or run.goal.is_independent:
            return
        (poster,) = run.goal.posters
        intention, call = poster.intention, poster.intention.frame


def _identity(program: Program, caller: _Caller) -> Hashable:
    """Say what an earlier call must have in common with this one to stand for it."""
    key, args, run = caller
    reads_arguments = _has_failure_plans(program, key)
    if run is None:
        return key, args if reads_arguments else None
    plan = run.option.plan
    reads_arguments = reads_arguments or run.goal.spec.reads_arguments or plan.ensures is not None
    return run.goal.spec, args if reads_arguments else None, plan if plan.ensures or plan.in_condition else None


def _has_failure_plans(program: Program, key: str) -> bool:
    return key.startswith("+!") and program.has_plans(f"-{key[1:]}")
