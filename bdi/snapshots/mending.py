"""What can't go on as it was after a restore: actions that were in flight, and plans that have changed since."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from bdi.beliefs.watching import Watch
from bdi.compiler import frames
from bdi.compiler.frames import Frame
from bdi.execution import control
from bdi.execution.failure import Failure
from bdi.execution.intention import Intention
from bdi.lifecycle.engine import Engine
from bdi.lifecycle.generation import generations
from bdi.lifecycle.goal_generator import Branch, GoalGenerator, Source
from bdi.lifecycle.messages import Message
from bdi.lifecycle.reasons import Reason
from bdi.model import Plan
from bdi.snapshots.places import PlaceReader
from bdi.snapshots.vocabulary import LostAction
from bdi.society.member import Member
from bdi.terms.printing import show_literal

_PLAN_CHANGED = Reason("plan_changed")


def fail_lost_actions(member: Member) -> Iterator[str]:
    for intention in list(member.intentions.values()):
        wait = intention.wait
        if isinstance(wait, LostAction) and wait.was_stopping:
            member.wake(intention)
        elif isinstance(wait, LostAction):
            message = f"{wait.describe()} was interrupted, and may or may not have had its effect"
            member.wake_to_fail(intention, Failure("interrupted", message))
            yield f"{message}; its step fails"


def choose_afresh(member: Member, places: PlaceReader) -> Iterator[str]:
    """A plan that has changed is not resumed in the middle."""
    for goal in member.engine.goals() if member.engine else ():
        if member.engine and goal.run is not None and id(goal.run.option.plan.plan) in places.changed_plans:
            member.engine.send(Message("POSTED-AGAIN", goal, _PLAN_CHANGED, goal.run))
            yield _note(goal.run.option.plan.plan, str(goal.label))
    if member.engine is not None:
        member.engine.manager.drain()
    for intention in list(member.intentions.values()):
        if found := _outermost_changed(intention, places):
            plan, call = found
            event = frames.event_of(call)
            if event is not None:
                _post_again(member, intention, call)
                yield _note(plan, show_literal(event.name, call[3:]))
    for declaration in places.changed_goals:
        place = f"{declaration.file}:{declaration.line}"
        yield f"the declaration of {declaration.head.name} (once {place}) has changed; its live goals keep the old one"


def look_at_everything(member: Member, records: Iterable[Any]) -> None:
    """With another program, no answer that a watch remembers can be trusted."""
    for watch in [record for record in records if isinstance(record, Watch)]:
        if isinstance(watch.owner, Branch | Source):
            watch.cancel()
        else:
            watch.notify()
    if member.engine is not None:
        _start_generating_again(member.engine)
        member.engine.use_program()
    elif any(goal.is_generated for goal in member.program.library.goals):
        member.lifecycle()


def _note(plan: Plan, goal: str) -> str:
    return f"the plan for {goal} (once {plan.file}:{plan.line}) has changed, so that goal chooses a plan afresh"


def _outermost_changed(intention: Intention, places: PlaceReader) -> tuple[Plan, Frame] | None:
    found = None
    for frame in frames.stack(intention.frame):
        site = frames.site_of(frame)
        if site is not None and site.plan is not None and id(site.plan) in places.changed_plans:
            found = site.plan, frame[1]
    return found


def _post_again(member: Member, intention: Intention, call: Frame) -> None:
    control._cut_back(member, intention, call)
    caller = call[1]
    if caller[0] is frames.open_arguments:
        for variable in caller[2]:
            variable.ref = None
    member.intention = intention
    intention.frame = (call[0], frames.caller_past_markers(member, call), *call[2:])
    member.enqueue(intention)


def _start_generating_again(engine: Engine) -> None:
    """Goals that were spent stay spent."""
    old, current = engine.generator, {each.spec.key: each for each in engine.mind.program.shared[generations]}
    for relation in engine.mind.beliefs.values():
        relation.feeds = ()
    for motive in engine.motives.motives.values():
        motive.sources.clear()
    engine.generator = GoalGenerator(engine)
    for key, cue in old.cues.items():
        if cue.timer is not None:
            cue.timer.cancel()
        if key[0] in current:
            cue.generation = current[key[0]]
            cue.sources.clear()
            engine.generator.cues[key] = cue
            engine.generator.stale_cues.mark(cue)
