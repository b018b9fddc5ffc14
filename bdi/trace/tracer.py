"""The observer that writes one agent's records to a trace."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from json.encoder import encode_basestring
from typing import TYPE_CHECKING

from bdi.beliefs.index import Fact
from bdi.beliefs.relation import Relation
from bdi.compiler import frames
from bdi.compiler.frames import Frame
from bdi.core.clocks import RealClock
from bdi.core.failure import Failure
from bdi.core.intention import Intention
from bdi.lifecycle.options import Run
from bdi.lifecycle.reasons import Label
from bdi.lifecycle.states import LIVE, State
from bdi.messaging.mailbox import MemberCore
from bdi.terms.literals import SELF, literal
from bdi.terms.term import Terms
from bdi.trace.observer import Observer
from bdi.trace.programs import ProgramVersion
from bdi.trace.state_records import Data, StateRecords, label_text, predicate_of, safely_shown
from bdi.trace.strict_json import encode_json

if TYPE_CHECKING:
    from bdi.core.agent_core import AgentCore
    from bdi.lifecycle.goals import LiveGoal
    from bdi.lifecycle.reasons import Reason
    from bdi.messaging.mail import Mail
    from bdi.trace.writer import TraceWriter

_MAX_FRAMES = 2000
_MAX_CYCLES_BETWEEN_REPORTS = 200


class Tracer(Observer):
    """Writes one agent's records to a trace.

    Moves are written as they happen. How goals and intentions stand is written when the agent comes to rest, for
    those that changed, so work that is over by then costs no more than its moves.
    """

    def __init__(self, writer: TraceWriter, core: MemberCore) -> None:
        self.writer = writer
        self._core = core
        self._name = encode_basestring(core.name)
        self._records = StateRecords(core, _MAX_FRAMES)
        self._program: ProgramVersion | None = None
        self._names: dict[LiveGoal, str] = {}
        self._last_reasons: dict[str, tuple[Reason, str]] = {}
        self._changed_goals: dict[LiveGoal, None] = {}
        self._changed_intentions: dict[Intention, None] = {}
        self._reported: set[int] = set()
        self._poster_names: dict[int, str] = {}
        self._is_in_turn = False
        self._unhandled: int | None = None
        """The intention whose failure is about to be reported."""
        self._cycles = _MAX_CYCLES_BETWEEN_REPORTS  # so that the first cycle is reported
        self._time, self._start_of_line = -1.0, ""
        self.attach(core)
        self._catch_up()

    def turn_started(self, core: AgentCore, intention: Intention) -> None:
        self._is_in_turn = True

    def turn_ended(self, core: AgentCore, intention: Intention) -> None:
        self._is_in_turn = False

    def action_started(self, core: AgentCore, name: str, args: Terms) -> None:
        """Record the action and flush the trace, because the host's code may take the process down."""
        if self._program is None:
            with self.writer.guard():
                self._note_program()
        self._write("action", {"action": label_text(Label(name, args))}, self._running())
        self.writer.flush()

    def message_sent(self, core: AgentCore, receiver: str, mail: Mail) -> None:
        try:
            self.writer.write_line(
                f'{self._line_at(core.scheduler.clock.now())}"message", "receiver": {encode_basestring(receiver)}, '
                f'"performative": {encode_basestring(mail.performative)}, '
                f'"content": {encode_basestring(safely_shown(mail.content))}{self._end_of_line()}'
            )
        except Exception as error:
            self.writer.give_up(error)

    def printed(self, core: AgentCore, text: str) -> None:
        self._write("print", {"text": text}, self._running())

    def failure_unhandled(self, core: AgentCore, failure: Failure) -> None:
        fields = {"error": failure.error, "message": failure.message, "file": failure.file, "line": failure.line}
        if advice := failure.advice:
            fields["advice"] = advice
        self._write("failure", fields, self._running() if self._unhandled is None else self._unhandled)
        self._unhandled = None

    def belief_changed(
        self, core: AgentCore, change: str, relation: Relation, fact: Fact, annots: Terms, is_believed: bool, last: bool
    ) -> None:
        try:
            bare, changed = safely_shown(literal(relation.name, fact.args)), _annotations_text(annots)
            left = encode_basestring(_annotations_text(tuple(fact.annots))) if is_believed else "null"
            place = ', "goes_last": true' if last else ""
            self.writer.write_line(
                f'{self._line_at(core.scheduler.clock.now())}"belief", "change": "{change}", '
                f'"belief": {encode_basestring(bare + changed)}, "predicate": {encode_basestring(relation.key)}, '
                f'"fact": {encode_basestring(bare)}, "annotations": {left}{place}{self._end_of_line()}'
            )
        except Exception as error:
            self.writer.give_up(error)

    def goal_posted(self, core: AgentCore, key: str, args: Terms, posted: Intention | LiveGoal) -> None:
        if (poster := self._running()) is None:
            return
        try:
            if (by := self._poster_names.get(poster)) is None:
                by = self._poster_names[poster] = encode_basestring(self._records.purpose(self._core.intention))
            goal = encode_basestring(safely_shown(literal(_goal_name(key), args)))
            self.writer.write_line(
                f'{self._line_at(core.scheduler.clock.now())}"posted", "goal": {goal}, '
                f'"{"new_intention" if type(posted) is Intention else "id"}": {posted.id}, '
                f'"by": {by}, "intention": {poster}}}\n'
            )
        except Exception as error:
            self.writer.give_up(error)

    @property
    def is_alive(self) -> bool:
        """Whether the agent has not been killed or closed."""
        return self._core.is_alive

    def goal_changed(self, core: AgentCore, goal: LiveGoal, previous: State | None, reason: Reason, now: float) -> None:
        try:
            self._write_move(goal, previous, reason, now)
        except Exception as error:
            self.writer.give_up(error)

    def _write_move(self, goal: LiveGoal, previous: State | None, reason: Reason, now: float) -> None:
        name, state = self._names.get(goal), goal.state
        if name is None:
            name = self._names[goal] = f'"goal": {encode_basestring(label_text(goal.label))}, "id": {goal.id}'
        last = self._last_reasons.get(reason.kind)
        if last is None or last[0] != reason:
            last = self._last_reasons[reason.kind] = reason, encode_json(self._records.reason(reason))
        if state in LIVE:
            self._changed_goals[goal] = None
        else:
            del self._names[goal]
            self._changed_goals.pop(goal, None)
        rest = f'"reason": {last[1]}}}\n'
        if previous is None:
            if goal.label.prefix:
                rest = f'"need": {encode_json(self._records.need(goal.label))}, {rest}'
            rest = f'"predicate": {encode_basestring(predicate_of(goal.label))}, {rest}'
            if goal.posters:
                rest = f'"intention": {next(iter(goal.posters)).intention.id}, {rest}'
        if previous is state:
            line = f'{self._line_at(now)}"decision", {name}, {rest}'
        else:
            line = f'{self._line_at(now)}"goal", {name}, {_MOVES[previous][state]}, {rest}'
        self.writer.write_line(line)

    def step_failed(self, core: AgentCore, intention: Intention, frame: Frame, failure: Failure) -> None:
        with self.writer.guard():
            self._note_program()
            self._write("step_failed", {"intention": intention.id, **self._records.failure(failure, frame)})

    def intention_changed(self, core: AgentCore, intention: Intention) -> None:
        while intention.parent is not None:
            intention = intention.parent
        if isinstance(intention.owner, Run):
            self._changed_goals[intention.owner.goal] = None
        elif not intention.has_ended:
            self._changed_intentions[intention] = None

    def intention_ending(self, core: AgentCore, intention: Intention, failure: Failure | None) -> None:
        self._poster_names.pop(intention.id, None)
        if intention.owner is not None or intention.parent is not None:
            self.intention_changed(core, intention)
        elif failure is not None and not failure.is_intended:
            self._unhandled = intention.id
        if intention.id in self._reported:
            # This can't wait for a cycle: if its last step was a wait, there may never be another.
            self._reported.remove(intention.id)
            outcome = "failed" if failure is not None else "achieved" if self._is_done(intention) else "dropped"
            self._write("intention", {"id": intention.id, "status": "ended", "outcome": outcome})
            if not self._core.is_awake:
                self._flush_for_readers()

    def _is_done(self, intention: Intention) -> bool:
        """Tell whether an intention that is ending has run all its steps."""
        if intention.was_dropped or intention.wait is not None or not self.is_alive:
            return False
        frame = intention.frame
        while frame[0] is frames.finish:
            frame = frame[1][1]
        return frame is frames.BOTTOM or intention.id == self._running()

    def goal_times_changed(self, core: AgentCore, goal: LiveGoal) -> None:
        self._changed_goals[goal] = None

    def cycle_ended(self, core: AgentCore, turns: Sequence[Intention]) -> None:
        for intention in turns:
            self.intention_changed(core, intention)
        self._cycles += 1
        is_at_rest = not core.runnable and not core.is_dirty
        if is_at_rest or self._cycles >= _MAX_CYCLES_BETWEEN_REPORTS:
            try:
                self._report()
            except Exception as error:
                self.writer.give_up(error)
            self._flush_for_readers()

    def finish(self) -> None:
        """Write how the agent stands and the `end` record, and stop observing it."""
        core = self._core
        for intention in core.intentions.values():
            self.intention_changed(core, intention)
        with self.writer.guard():
            self._report()
        self._write("end", {})
        self.detach(core)

    def _flush_for_readers(self) -> None:
        """Flush on the real clock, so that the trace of a service can be read while it runs."""
        if isinstance(self._core.scheduler.clock, RealClock):
            self.writer.flush()

    def _catch_up(self) -> None:
        """Write the `start` record and the agent's present state, since it may have run before the trace began."""
        core = self._core
        start: Data = {"began": core.began}
        goals = core.lifecycle.engine.goals() if core.lifecycle.engine else []
        past = Counter(core.lifecycle.engine.subgoals.made if core.lifecycle.engine else {}) - Counter(
            goal.spec.topic for goal in goals
        )
        if ended := [topic.removeprefix("+!") for topic in past if topic.startswith("+!")]:
            start["ended"] = ended
        self._write("start", start)
        for relation in core.beliefs.values():
            for fact in reversed(list(relation)):
                self.belief_changed(core, "+", relation, fact, tuple(fact.annots), is_believed=True, last=False)
        for intention in core.intentions.values():
            self.intention_changed(core, intention)
        for goal in goals:
            self.goal_changed(core, goal, None, goal.reason, goal.since)

    def _report(self) -> None:
        self._cycles = 0
        self._note_program()
        intentions, self._changed_intentions = self._changed_intentions, {}
        for intention in intentions:
            if not intention.has_ended and intention.owner is None:
                self._reported.add(intention.id)
                self._write("intention", self._records.intention(intention))
        goals, self._changed_goals = self._changed_goals, {}
        # A goal that is joined may get a later deadline, and makes no move.
        awaited = [getattr(intention.wait, "child", None) for intention in intentions]
        for child in [*filter(None, awaited), *[child for goal in goals for child in goal.children]]:
            if len(child.posters) > 1:
                goals |= dict.fromkeys([child, *child.descendants()])
        for goal in goals:
            if goal in self._names:
                self._write("standing", {"id": goal.id, **self._records.standing(goal)})
        # No hook is called for a waiter when the handler that it waits for goes on.
        for waiter in self._core.lifecycle.engine.handlers.awaited if self._core.lifecycle.engine else ():
            if isinstance(waiter, Intention):
                self.intention_changed(self._core, waiter)
            else:
                self._changed_goals[waiter.goal] = None

    def _note_program(self) -> None:
        record, self._program = self.writer.program_record(self._core.program, self._program)
        if record is not None:
            self._write("program", record)

    def _write(self, kind: str, fields: Data, intention: int | None = None) -> None:
        record = {"t": float(self._core.now()), "agent": self._core.name, "kind": kind, **fields}
        if intention is not None:
            record["intention"] = intention
        self.writer.write(record)

    def _running(self) -> int | None:
        """Return the id of the intention that is taking its turn, if one is."""
        return self._core.intention.id if self._is_in_turn else None

    def _end_of_line(self) -> str:
        return f', "intention": {self._core.intention.id}}}\n' if self._is_in_turn else "}\n"

    def _line_at(self, time: float) -> str:
        """Return the start of a record. The commonest are put together by hand, in a fifth of the encoder's time."""
        if time != self._time:
            self._time, self._start_of_line = time, f'{{"t": {float(time)!r}, "agent": {self._name}, "kind": '
        return self._start_of_line


@lru_cache(1024)
def _goal_name(key: str) -> str:
    return frames.EventKind.of(key).name


def _annotations_text(annots: Terms) -> str:
    """Return annotations as they follow a literal, in brackets and in the standard order."""
    return "[source(self)]" if annots is SELF else safely_shown(literal("a", (), annots)).removeprefix("a")


_MOVES: dict[str | None, dict[str, str]] = {
    previous: {state: f'"from": {encode_json(previous)}, "to": "{state}"' for state in State}
    for previous in (None, *LIVE)
}
