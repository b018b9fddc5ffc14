"""Rebuilds a restored agent's watches, alarms and solutions of `when`, by evaluating its conditions once more.

The answers are not acted on, since the records say what the agent has yet to look at. But a condition that gives
another answer than the records imply, perhaps because it calls the host, is due for a check too.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from typing import Any

from bdi.beliefs.watching import Watch
from bdi.core.clocks import VirtualClock
from bdi.core.goal_scopes import Scope
from bdi.core.scheduler import Timer
from bdi.lifecycle.commitment import values_for_deliberation
from bdi.lifecycle.engine import Engine
from bdi.lifecycle.generation_specs import generations
from bdi.lifecycle.goals import LiveGoal, LiveMotive
from bdi.lifecycle.modules.goal_generator import Cue
from bdi.lifecycle.modules.motive_updater import feel, read_worth
from bdi.lifecycle.specs import CandidatePlan
from bdi.lifecycle.work_set import WorkSet
from bdi.messaging.mailbox import MemberCore
from bdi.observers import NOBODY
from bdi.persistence import fields, schema
from bdi.persistence.reading import AgentReader
from bdi.persistence.watch_names import name_of
from bdi.terms.unification import undo


def rebuild_watches(
    reader: AgentReader, goals: dict[int, LiveGoal], time: float, *, is_edited: bool
) -> list[Exception]:
    """Rebuild them as of the snapshot's time. Return the errors in `when` that have yet to be reported."""
    member, lifecycle = reader.member, reader.state.lifecycle
    with _as_it_was(member, {} if is_edited else reader.state.clock_readings, time):
        for wait, has_changed in reader.watched_waits:
            condition = wait._condition[0] if isinstance(wait, Scope) else wait.awaited
            if has_changed or is_edited or _test(member, wait._watch, _holds, condition):
                member.stale_waits[wait] = None
        if lifecycle is None:
            return []
        engine = member.lifecycle.ensure_engine()
        for number, record in reader.each("goals"):
            _watch_goal(engine, goals[number], record, is_edited=is_edited)
        for motive in engine.motives.motives.values():
            _watch_motive(engine, motive, is_edited=is_edited)
        for waiters in (engine.prevented, engine.blocked) if is_edited else ():
            for line in waiters.by_key.values():
                line.open()
        cues = list(_cues(reader))
        if lifecycle.is_generating and not cues and not lifecycle.is_cut:
            return []  # its first cycle will do it
        errors = engine.generator.restore(cues)
        return errors if is_edited else []


def _cues(reader: AgentReader) -> Iterator[Cue]:
    declared = {each.key: each for each in reversed(reader.member.program.shared[generations])}
    for _, record in reader.each("cues"):
        if record.event in declared:  # or an edit has removed its declaration
            args = reader.arguments(record.event, record.args)
            cue = Cue(declared[record.event], args, record.wanted_since, record.order)
            cue.rests_until = record.rests_until
            yield cue


def _watch_goal(engine: Engine, goal: LiveGoal, record: schema.GoalRecord, *, is_edited: bool) -> None:
    monitor, run = engine.monitor, goal.run
    if record.alarm is not None:
        goal.alarm = engine.core.scheduler.at(record.alarm, monitor.due.mark, goal)
    work_sets: dict[str, WorkSet[Any]] = {
        "options": engine.plans.stale,
        "target": monitor.dirty_outcomes,
        "drop": monitor.dirty_outcomes,
        "urgent": monitor.dirty_urgency,
        "worth": engine.motives.stale_goals,
        "while": engine.execution.dirty_guards,
    }
    for name, work_set in work_sets.items():
        owner = run if name == "while" else goal
        if owner is None:
            continue
        if is_edited:
            work_set[owner] = None
        if (how := record.conditions.get(name)) is not None:  # type: ignore[call-overload]
            watch, attribute = Watch(owner, work_set.mark), fields.WATCHES.get(name, "guard")
            setattr(owner, attribute, watch)
            if how == "idle" or is_edited:
                continue
            has_changed = _test(engine.core, watch, _has_changed, goal, name)
            # A shared condition keeps its own time of reading the clock, which this test has run ahead of.
            if how == "shared" and (not has_changed or any(isinstance(each, Timer) for each in watch.other_reads)):
                _share(engine, goal, name)
            elif has_changed:
                work_set[owner] = None


def _has_changed(core: MemberCore, goal: LiveGoal, name: str) -> bool:
    """Evaluate one of a goal's conditions, and return True if the goal's state doesn't fit the answer."""
    spec, run, engine = goal.spec, goal.run, core.lifecycle.ensure_engine()
    if name == "options":
        kept = goal.urgent_from, goal in engine.monitor.due
        options = engine.plans.options(core, goal, engine.specs.candidates[spec.topic])
        goal.urgent_from = kept[0]
        if not kept[1]:
            engine.monitor.due.pop(goal, None)
        return bool(options) != bool(goal.options)
    if name == "worth":
        priority, utility = read_worth(core, goal, goal.priority, goal.utility)
        return (priority, utility) != (goal.priority, goal.utility)
    if name == "while":
        return bool(run and (test := run.option.plan.in_condition) and test(core, *run.option.values) is None)
    test, values = getattr(spec, name), goal.values
    if name == "target" and test is None and run is not None:
        test, values = run.option.plan.ensures, run.option.values
    holds = test is not None and test(core, *values) is not None
    return holds and name != "urgent" and not (name == "target" and run and run.is_finishing)


def _share(engine: Engine, goal: LiveGoal, name: str) -> None:
    watch = getattr(goal, fields.WATCHES[name])
    if name == "options":
        ways = [way for way in engine.specs.candidates[goal.spec.topic].each if isinstance(way, CandidatePlan)]
        watch = engine.revision.replace(watch, engine.plans._follow_conditions, goal, ways)
    elif name in ("target", "drop"):
        watch = engine.monitor._shared(watch, name)
    setattr(goal, fields.WATCHES[name], watch)


def _watch_motive(engine: Engine, motive: LiveMotive, *, is_edited: bool) -> None:
    def is_felt_anew(core: MemberCore) -> bool:
        feel(core, now := copy(motive))
        return (now.intensity, now.priority) != (motive.intensity, motive.priority)

    def has_new_cue(core: MemberCore, goal: LiveGoal) -> bool:
        reconsider = goal.spec.deliberation.reconsider
        return reconsider is not None and not motive.cues.issuperset(
            reconsider(core, *values_for_deliberation(goal, motive))
        )

    if is_edited or (motive not in engine.motives.stale_motives and _test(engine.core, motive.watch, is_felt_anew)):
        engine.motives.stale_motives[motive] = None
    if motive.cues_watch and motive.active and _test(engine.core, motive.cues_watch, has_new_cue, motive.active):
        engine.commitment.stale[motive] = None


def _holds(core: MemberCore, condition: Any) -> bool:
    return any(True for _ in core.solve(condition))


def _test(core: Any, watch: Watch[Any], evaluate: Callable[..., bool], *args: Any) -> bool:
    """Have a watch hear of changes to what `evaluate` reads, and return its answer, or True for an error."""
    try:
        return bool(core.evaluate_watched(watch, evaluate, *args))
    except Exception:
        return True
    finally:
        undo(core.trail, 0)


class _PastClock(VirtualClock):
    """Gives each watched condition the time at which it was last evaluated."""

    def __init__(self, member: MemberCore, readings: dict[str, float], time: float) -> None:
        super().__init__(time)
        self._member, self._readings = member, readings

    def now(self) -> float:
        """Return the time for the condition that is being evaluated."""
        watch = self._member.watch
        return self._readings.get(name_of(watch), self._now) if watch and self._readings else self._now


@contextmanager
def _as_it_was(member: MemberCore, readings: dict[str, float], time: float) -> Iterator[None]:
    """Turn the clock back, and keep conditions from using up random numbers or telling observers."""
    scheduler = member.scheduler
    kept = scheduler.clock, member.generator, member.observers
    scheduler.clock, scheduler.clock_may_go_back = _PastClock(member, readings, time), True
    member.generator, member.observers = copy(member.generator), NOBODY
    try:
        yield
    finally:
        scheduler.clock, member.generator, member.observers = kept
        scheduler.clock_may_go_back = False
