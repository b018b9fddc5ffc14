"""An agent's goals, intentions and failures as plain data. A trace stores it, and a live `why` reads it at once."""

from __future__ import annotations

import math
import traceback
from collections.abc import Callable, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeAlias

from bdi.compiler import frames
from bdi.compiler.frames import Frame
from bdi.core.failure import Failure
from bdi.core.forks import ForkWait
from bdi.core.intention import Intention
from bdi.core.waits import ConditionWait
from bdi.lifecycle.options import Run
from bdi.messaging.delegation import Delegation, LimitedWait
from bdi.messaging.mailbox import MemberCore
from bdi.terms.literals import SELF, literal
from bdi.terms.printing import show
from bdi.terms.term import Term, Terms, make_list

if TYPE_CHECKING:
    from bdi.lifecycle.goals import LiveGoal
    from bdi.lifecycle.reasons import Label, Reason

Data: TypeAlias = dict[str, Any]
_INNERMOST_GOALS = 12


def safely_shown(term: Term) -> str:
    """Return a term's text, or "..." if it can't be shown."""
    try:
        return show(term)
    except Exception:  # nested too deeply, or a host's object whose str() raises
        return "..."


def label_text(label: Label) -> str:
    """Return the text of a goal's label, without its arguments if they can't be shown."""
    try:
        return str(label)
    except Exception:
        return f"{label.prefix}{label.name}(...)"


def predicate_of(label: Label) -> str:
    """Return a goal's name and arity, as in `deliver/1` or `needs open/0`."""
    return f"{label.prefix}{label.name}/{len(label.args)}"


class StateRecords:
    """Makes records of one agent's state. `shown` turns a term into text, and `max_frames` bounds a stack."""

    def __init__(self, core: MemberCore, max_frames: int, shown: Callable[[Term], str] = safely_shown) -> None:
        self._core = core
        self._max_frames = max_frames
        self._shown = shown

    def reason(self, reason: Reason) -> Data:
        """Return the record of a reason, with any failure in full."""
        data, failure = reason.as_data(), reason.details.get("failure")
        if isinstance(failure, Failure):
            data["failure"] = self.failure(failure)
        return data

    def failure(self, failure: Failure, frame: Frame | None = None) -> Data:
        """Return the record of a failure. With the frame that failed, it includes the stack."""
        data: Data = {"error": failure.error, "message": failure.message, "file": failure.file, "line": failure.line}
        if advice := failure.advice:
            data["advice"] = advice
        if failure.code is not None:
            data["code"] = self._shown(failure.code)
        if failure.exception is not None:
            for raiser, line in list(traceback.walk_tb(failure.exception.__traceback__))[-1:]:
                data["raised_at"] = {"name": raiser.f_code.co_name, "file": raiser.f_code.co_filename, "line": line}
        if failure.causes:
            data["causes"] = failure.causes
        if frame is not None:
            data["stack"] = self._stack(frame)
            if is_declined(data):  # the intention ends, whatever failure plans the outer goals have
                for level in data["stack"]:
                    level.pop("has_failure_plan", None)
        return data

    def need(self, label: Label) -> Data | None:
        """Return the literal that a goal is to make true or false for a plan's `needs`, or None for another goal."""
        if not label.prefix:
            return None
        return {"literal": self._shown(literal(label.name, label.args)), "positive": label.prefix == "needs "}

    def standing(self, goal: LiveGoal) -> Data:
        """Return what is true of a managed goal beside its state: its times, priority, claims and plan."""
        data: Data = {}
        if math.isfinite(goal.deadline):
            data["deadline"] = goal.deadline
        if math.isfinite(goal.patience_ends):
            data["patience_ends"] = goal.patience_ends
        data["priority"], data["urgent"], data["running"] = goal.priority, goal.is_urgent, goal.is_running
        if goal.created < goal.begin < math.inf:
            data["begin"] = goal.begin
        if goal.args is not goal.label.args or goal.annots is not SELF:
            data["pursues"] = self._shown(literal(goal.label.name, goal.args, goal.annots))
        if goal.values is not goal.args:
            data["values"] = self._values(goal.spec.variables, goal.values)
        if goal.posters and (parents := goal.parents):
            data["parents"] = [str(parent.label) for parent in parents]
        if goal.state == "active":
            data["holds"] = claims_of(goal)
        if goal.run is not None:
            data["run"] = self._run(goal.run)
        return data

    def intention(self, intention: Intention) -> Data:
        """Return the record of an intention: its stack, and what it is doing or waiting for."""
        core, wait = self._core, intention.wait
        child = getattr(wait, "child", None)
        # While it waits for a managed goal, the call of that goal is on top.
        frame = intention.frame if child is None else intention.frame[1]
        data: Data = {"id": intention.id, "stack": self._stack(frame), **_place(frame)}
        if undertaking := core.mailbox.delegated_intentions.get(intention):
            data["undertaken"] = {"for": undertaking.asker, "id": undertaking.id}
        if intention.is_paused_by_host:
            return data | {"status": "paused_by_host"}
        if intention.pauses:
            return data | {"status": "suspended" if intention.is_suspended else "paused"}
        if wait is not None:
            data |= {"status": "waits", "for": wait.describe()}
            if child is not None:
                data["child"] = child.id
            if isinstance(wait, ConditionWait):
                data["condition"] = self._shown(wait.awaited)
            if isinstance(wait, Delegation):
                data["delegated"] = {"to": wait.partner, "id": wait.id, "goal": self._shown(wait.goal)}
                if wait.partner in core.mailbox.registry.remote:
                    data["delegated"]["remote"] = True
            if isinstance(wait, ForkWait):
                data["strands"] = [self.intention(strand) for strand in wait.strands]
            if isinstance(wait, LimitedWait) and wait.limit.timer is not None:
                data["until"] = wait.limit.timer.time
            return data
        if intention.blocks:
            return data | {"status": "held"} | self._handlers(intention)
        holder = core.lock_holder
        if holder is not None and holder is not intention:
            return data | {"status": "shut_out", "by": self.intention(holder)}
        return data | {"status": "running"}

    def purpose(self, intention: Intention) -> str:
        """Name what the intention works for: its managed goal, or else its outermost goal or event."""
        while intention.parent is not None:
            intention = intention.parent
        if isinstance(intention.owner, Run):
            return label_text(intention.owner.goal.label)
        return outermost_name(self._stack(intention.frame))

    def _run(self, run: Run) -> Data:
        plan = run.option.plan
        data: Data = {"plan": plan.reference, "values": self._values(plan.variables, run.option.values)}
        if math.isfinite(run.expires):
            data["expires"] = run.expires
        data |= self._handlers(run)
        if run.paused_in_doubt:
            data["in_doubt"] = run.paused_in_doubt
        if run.has_ended:
            data["has_ended"] = True
        elif run.setup_intention is not None:
            data["errand"] = self.intention(run.setup_intention)
        elif run.intention is not None and not run.intention.has_ended:
            data["intention"] = self.intention(run.intention)
        return data

    def _handlers(self, waiter: Run | Intention) -> Data:
        """Describe the first of the handlers that a run or an intention waits for."""
        engine = self._core.lifecycle.engine
        for handler in engine.handlers.awaited.get(waiter, ()) if engine else ():
            named = {"clause": handler.clause, "goal": str(handler.label), "file": handler.file, "line": handler.line}
            if handler.core is not self._core:
                return {"handler": named | {"agent": handler.core.name}}
            is_in_line = engine is not None and handler.intention in engine.handlers.awaited
            return {"handler": named | ({} if is_in_line else {"intention": self.intention(handler.intention)})}
        return {}

    def _values(self, names: Sequence[str], values: Terms) -> dict[str, str]:
        return {name: self._shown(value) for name, value in zip(names, values, strict=False)}

    def _stack(self, top: Frame) -> list[Data]:
        """Return the events that a stack's plans answer, innermost first.

        Past the first few, each goal appears once.
        """
        calls: list[tuple[frames.EventKind, Frame, frames.Site | None]] = []
        site, is_finished, last_unfinished = None, False, 0
        for frame in islice(frames.stack_of_plans(top), self._max_frames):
            if (event := frames.event_of(frame)) is not None:
                last_unfinished = last_unfinished if is_finished else len(calls)
                calls.append((event, frame, site))
                site, is_finished = None, False
            elif site is None:
                site, is_finished = frames.site_of(frame), frame[0] is frames.finish
        outermost = {event: at for at, (event, _, _) in enumerate(calls)}
        levels = []
        for at, call in enumerate(calls):
            if at < _INNERMOST_GOALS or outermost[call[0]] == at:
                levels.append(self._level(*call))
                if last_unfinished <= at < len(calls) - 1 and call[0] == calls[-1][0]:
                    levels[-1]["continues_outermost"] = True
        return levels

    def _level(self, event: frames.EventKind, frame: Frame, site: frames.Site | None) -> Data:
        level: Data = {"event": event.operator, "goal": self._shown(literal(event.name, frame[3:]))}
        if site is not None:
            level |= {"file": site.file, "line": site.line}
        if frame[2] is not SELF and frame[2]:
            level["annotations"] = self._shown(make_list(frame[2]))
        if event.operator in ("+!", "+?") and self._core.program.has_plans(event.key(f"-{event.operator[1]}")):
            level["has_failure_plan"] = True
        return level


def level_name(level: Data) -> str:
    """Return a level of a stack as its goal, such as `go(home)`, or as its event, such as `+alarm`."""
    return str(level["event"].removeprefix("+!") + level["goal"])


def outermost_name(stack: list[Data]) -> str:
    """Return the name of a stack's outermost goal or event. Only a handler's intention has an empty stack."""
    return level_name(stack[-1]) if stack else "a handler"


def is_declined(failure: Data) -> bool:
    """Tell whether this is the failure of finding no failure plan that applies."""
    return failure["error"] == "no_applicable" and any(each["event"] in ("-!", "-?") for each in failure["stack"][:1])


def claims_of(goal: LiveGoal) -> list[str]:
    """Return the text of each claim that a goal and its running plan make."""
    from bdi.lifecycle.claims import label_of

    wants = goal.aims + (goal.run.option.wants if goal.run is not None and goal.is_running else ())
    return list({str(label_of(claim)): None for claim, _ in wants})


def _place(frame: Frame) -> Data:
    site = frames.site_of(frame) or next(filter(None, map(frames.site_of, frames.stack(frame))), None)
    return {"file": site.file, "line": site.line} if site and site.line else {}
