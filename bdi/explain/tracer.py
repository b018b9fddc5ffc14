"""Following one agent, for a trace."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable
from json.encoder import encode_basestring
from typing import TYPE_CHECKING

from bdi.compiler.frames import Frame
from bdi.execution.clocks import RealClock
from bdi.execution.events import BeliefEvent, DecisionEvent, Event, GoalEvent
from bdi.execution.failure import Failure
from bdi.execution.intention import Intention
from bdi.explain.records import Data, Records, label_text, safely_shown
from bdi.explain.traced_programs import Version
from bdi.lifecycle.cycle import Reasoner
from bdi.lifecycle.states import LIVE, State
from bdi.terms.literals import literal

if TYPE_CHECKING:
    from bdi.explain.trace import TraceWriter
    from bdi.lifecycle.goals import LiveGoal
    from bdi.lifecycle.reasons import Reason

_MOST_FRAMES = 2000
_MOST_CYCLES_BETWEEN_REPORTS = 200
encode_json = json.JSONEncoder(ensure_ascii=False, check_circular=False, default=str).encode


class Tracer:
    """Follows one agent. It only ever reads from it.

    Moves are written as they happen. How goals and intentions stand is written when the agent comes to rest, for
    those that changed, so work that is over by then costs no more than its moves.
    """

    def __init__(self, writer: TraceWriter, mind: Reasoner) -> None:
        self.writer = writer
        self._mind = mind
        self._name = encode_basestring(mind.name)
        self._records = Records(mind, _MOST_FRAMES)
        self._program: Version | None = None
        self._names: dict[LiveGoal, str] = {}
        self._last_reasons: dict[str, tuple[Reason, str]] = {}
        self._changed_goals: dict[LiveGoal, None] = {}
        self._changed_intentions: dict[Intention, None] = {}
        self._reported: set[int] = set()
        self._cycles = 0
        self._time, self._start_of_line = -1.0, ""
        mind.tracer = self
        mind.subscribers += (self,)
        self._catch_up()

    def __call__(self, event: Event) -> None:
        if type(event) is BeliefEvent:
            fields = f'"belief", "change": "{event.change}", "belief": {encode_basestring(event.belief)}}}\n'
            self.writer.write_line(self._line_at(event.t) + fields)
        elif type(event) is not GoalEvent and type(event) is not DecisionEvent:
            self.writer(event)

    @property
    def is_alive(self) -> bool:
        return getattr(self._mind, "is_alive", True)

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
        if previous is state:
            line = f'{self._line_at(self._mind.now())}"decision", {name}, "reason": {last[1]}}}\n'
        else:
            line = f'{self._line_at(goal.since)}"goal", {name}, {_MOVES[previous][state]}, "reason": {last[1]}}}\n'
        self.writer.write_line(line)

    def failed(self, frame: Frame, failure: Failure) -> None:
        with self.writer.guard():
            self._note_program()
            self._write("step_failed", self._records.failure(failure, frame))

    def touched(self, intention: Intention) -> None:
        while intention.parent is not None:
            intention = intention.parent
        if intention.owner is not None:
            self._changed_goals[intention.owner.goal] = None
        elif not intention.has_ended:
            self._changed_intentions[intention] = None
        elif intention.id in self._reported:
            # This can't wait for a cycle: if its last step was a wait, there may never be another.
            self._reported.remove(intention.id)
            with self.writer.guard():
                self._write("intention", {"id": intention.id, "status": "ended"})
            if not self._mind.is_awake:
                self._flush_for_readers()

    def restated(self, goal: LiveGoal) -> None:
        """Its deadline or its patience has changed, with no move."""
        self._changed_goals[goal] = None

    def cycled(self, turns: Iterable[Intention]) -> None:
        mind = self._mind
        for intention in turns:
            self.touched(intention)
        self._cycles += 1
        is_at_rest = not mind.runnable and not mind.is_stirred
        if is_at_rest or self._cycles >= _MOST_CYCLES_BETWEEN_REPORTS or self._program is None:
            with self.writer.guard():
                self._report()
            if is_at_rest:
                self._flush_for_readers()

    def finish(self) -> None:
        mind = self._mind
        for intention in mind.intentions.values():
            self.touched(intention)
        with self.writer.guard():
            self._report()
        self._write("end", {})
        mind.tracer = None
        mind.subscribers = tuple([each for each in mind.subscribers if each is not self])

    def _flush_for_readers(self) -> None:
        """So that the trace of a service can be asked while it runs."""
        if isinstance(self._mind.scheduler.clock, RealClock):
            self.writer.flush()

    def _catch_up(self) -> None:
        """The agent may have run before the trace began."""
        mind = self._mind
        start: Data = {"began": mind.began, "facts": 0 if mind.beliefs else len(mind.program.facts)}
        goals = mind.engine.goals() if mind.engine else []
        past = Counter(mind.engine.subgoals.made if mind.engine else {}) - Counter(goal.spec.topic for goal in goals)
        if ended := [topic.removeprefix("+!") for topic in past if topic.startswith("+!")]:
            start["ended"] = ended
        self._write("start", start)
        for relation in mind.beliefs.values():
            for fact in reversed(list(relation)):
                belief = safely_shown(literal(relation.name, fact.args, fact.annots))
                self._write("belief", {"change": "+", "belief": belief})
        for intention in mind.intentions.values():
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
                self._write("intention", {"id": intention.id, **self._records.intention(intention)})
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
        for waiter in self._mind.engine.handlers.awaited if self._mind.engine else ():
            if isinstance(waiter, Intention):
                self.touched(waiter)
            else:
                self._changed_goals[waiter.goal] = None

    def _note_program(self) -> None:
        record, self._program = self.writer.program_record(self._mind.program, self._program)
        if record is not None:
            self._write("program", record)

    def _write(self, kind: str, fields: Data) -> None:
        self.writer.write({"t": float(self._mind.now()), "agent": self._mind.name, "kind": kind, **fields})

    def _line_at(self, time: float) -> str:
        """The commonest records are put together by hand, which takes a fifth of the encoder's time."""
        if time != self._time:
            self._time, self._start_of_line = time, f'{{"t": {float(time)!r}, "agent": {self._name}, "kind": '
        return self._start_of_line


_MOVES: dict[str | None, dict[str, str]] = {
    previous: {state: f'"from": {encode_json(previous)}, "to": "{state}"' for state in State}
    for previous in (None, *LIVE)
}
