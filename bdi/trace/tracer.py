"""Following one agent, for a trace."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from json.encoder import encode_basestring
from typing import TYPE_CHECKING

from bdi.beliefs.index import Fact
from bdi.beliefs.relation import Relation
from bdi.compiler import frames
from bdi.compiler.frames import Frame
from bdi.core.clocks import RealClock
from bdi.core.events import ActionEvent, BeliefEvent, DecisionEvent, Event, FailureEvent, GoalEvent
from bdi.core.failure import Failure
from bdi.core.intention import Intention
from bdi.lifecycle.states import LIVE, State
from bdi.messaging.mailbox import MemberCore
from bdi.terms.literals import SELF, literal
from bdi.terms.term import Terms
from bdi.trace.programs import ProgramVersion
from bdi.trace.state_records import Data, StateRecords, label_text, predicate_of, safely_shown
from bdi.trace.strict_json import encode_json

if TYPE_CHECKING:
    from bdi.lifecycle.goals import LiveGoal
    from bdi.lifecycle.reasons import Reason
    from bdi.trace.writer import TraceWriter

_MAX_FRAMES = 2000
_MAX_CYCLES_BETWEEN_REPORTS = 200


class Tracer:
    """Follows one agent. It only ever reads from it.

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
        core.tracer = self
        core.subscribers += (self,)
        self._catch_up()

    def __call__(self, event: Event) -> None:
        if type(event) is ActionEvent:
            self._action_started(event)
        elif type(event) is FailureEvent and self._unhandled is not None:
            self.writer(event, self._unhandled)
            self._unhandled = None
        elif type(event) not in (BeliefEvent, GoalEvent, DecisionEvent):  # these have methods of their own
            self.writer(event, self._running())

    def follow_turn(self, intention: Intention) -> None:
        """Have the agent give the intention its turn. What happens meanwhile is recorded as that intention's."""
        self._is_in_turn = True
        try:
            self._core.take_turn(intention)
        finally:
            self._is_in_turn = False

    def _action_started(self, event: ActionEvent) -> None:
        """Record the action and flush the trace, because the host's code may take the process down."""
        if self._program is None:
            with self.writer.guard():
                self._note_program()
        self.writer(event, self._running())
        self.writer.flush()

    def belief_changed(
        self, change: str, relation: Relation, fact: Fact, annots: Terms, is_believed: bool, goes_last: bool
    ) -> None:
        """Record the annotations that came or went, and how the belief now stands."""
        try:
            bare, changed = safely_shown(literal(relation.name, fact.args)), _annotations_text(annots)
            left = encode_basestring(_annotations_text(tuple(fact.annots))) if is_believed else "null"
            place = ', "goes_last": true' if goes_last else ""
            self.writer.write_line(
                f'{self._line_at(self._core.now())}"belief", "change": "{change}", '
                f'"belief": {encode_basestring(bare + changed)}, "predicate": {encode_basestring(relation.key)}, '
                f'"fact": {encode_basestring(bare)}, "annotations": {left}{place}{self._end_of_line()}'
            )
        except Exception as error:
            self.writer.give_up(error)

    def posted(self, key: str, args: Terms, pursuit: Intention | LiveGoal) -> None:
        """Record that the running intention has posted a goal with `!!`."""
        if (poster := self._running()) is None:
            return
        try:
            if (by := self._poster_names.get(poster)) is None:
                by = self._poster_names[poster] = encode_basestring(self._records.purpose(self._core.intention))
            goal = encode_basestring(safely_shown(literal(_goal_name(key), args)))
            self.writer.write_line(
                f'{self._line_at(self._core.now())}"posted", "goal": {goal}, '
                f'"{"new_intention" if type(pursuit) is Intention else "id"}": {pursuit.id}, '
                f'"by": {by}, "intention": {poster}}}\n'
            )
        except Exception as error:
            self.writer.give_up(error)

    @property
    def is_alive(self) -> bool:
        return getattr(self._core, "is_alive", True)

    def moved(self, goal: LiveGoal, previous: str | None, reason: Reason) -> None:
        """`previous` is None for a new goal, and the state that it is still in for a decision."""
        try:
            self._write_move(goal, previous, reason)
        except Exception as error:
            self.writer.give_up(error)

    def _write_move(self, goal: LiveGoal, previous: str | None, reason: Reason) -> None:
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
            line = f'{self._line_at(self._core.now())}"decision", {name}, {rest}'
        else:
            line = f'{self._line_at(goal.since)}"goal", {name}, {_MOVES[previous][state]}, {rest}'
        self.writer.write_line(line)

    def failed(self, intention: Intention, frame: Frame, failure: Failure) -> None:
        """Record that a step has failed, before any failure plan is tried."""
        with self.writer.guard():
            self._note_program()
            self._write("step_failed", {"intention": intention.id, **self._records.failure(failure, frame)})

    def touched(self, intention: Intention) -> None:
        """Note that the intention may have changed, for the next report."""
        while intention.parent is not None:
            intention = intention.parent
        if intention.owner is not None:
            self._changed_goals[intention.owner.goal] = None
        elif not intention.has_ended:
            self._changed_intentions[intention] = None

    def ending(self, intention: Intention, failure: Failure | None) -> None:
        """Record how the intention ends. Call it while the intention still has its stack and its wait."""
        self._poster_names.pop(intention.id, None)
        if intention.owner is not None or intention.parent is not None:
            self.touched(intention)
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

    def restated(self, goal: LiveGoal) -> None:
        """Its deadline or its patience has changed, with no move."""
        self._changed_goals[goal] = None

    def cycled(self, turns: Iterable[Intention]) -> None:
        core = self._core
        for intention in turns:
            self.touched(intention)
        self._cycles += 1
        is_at_rest = not core.runnable and not core.is_dirty
        if is_at_rest or self._cycles >= _MAX_CYCLES_BETWEEN_REPORTS:
            with self.writer.guard():
                self._report()
            self._flush_for_readers()

    def finish(self) -> None:
        core = self._core
        for intention in core.intentions.values():
            self.touched(intention)
        with self.writer.guard():
            self._report()
        self._write("end", {})
        core.tracer = None
        core.subscribers = tuple([each for each in core.subscribers if each is not self])

    def _flush_for_readers(self) -> None:
        """So that the trace of a service can be asked while it runs."""
        if isinstance(self._core.scheduler.clock, RealClock):
            self.writer.flush()

    def _catch_up(self) -> None:
        """The agent may have run before the trace began."""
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
                self.belief_changed("+", relation, fact, tuple(fact.annots), is_believed=True, goes_last=False)
        for intention in core.intentions.values():
            self.touched(intention)
        for goal in goals:
            self.moved(goal, None, goal.reason)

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
        # Handlers go on without a word to those who wait for them.
        for waiter in self._core.lifecycle.engine.handlers.awaited if self._core.lifecycle.engine else ():
            if isinstance(waiter, Intention):
                self.touched(waiter)
            else:
                self._changed_goals[waiter.goal] = None

    def _note_program(self) -> None:
        record, self._program = self.writer.program_record(self._core.program, self._program)
        if record is not None:
            self._write("program", record)

    def _write(self, kind: str, fields: Data) -> None:
        self.writer.write({"t": float(self._core.now()), "agent": self._core.name, "kind": kind, **fields})

    def _running(self) -> int | None:
        """Return the id of the intention that is taking its turn, if one is."""
        return self._core.intention.id if self._is_in_turn else None

    def _end_of_line(self) -> str:
        return f', "intention": {self._core.intention.id}}}\n' if self._is_in_turn else "}\n"

    def _line_at(self, time: float) -> str:
        """The commonest records are put together by hand, which takes a fifth of the encoder's time."""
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
