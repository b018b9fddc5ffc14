"""A trace, read into what a test needs: what came from outside, how each action went, and what the agents did."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from bdi.compiler.runtime import PlanFailure
from bdi.explain.condition_text import written
from bdi.host.actions.outcomes import CANCELLED, Outcome, Pending
from bdi.host.agent import Agent
from bdi.host.recording import Decoder
from bdi.model import Library
from bdi.model.syntax import Variable, rewritten
from bdi.stdlib.outsiders import require_allowed
from bdi.terms.keys import key_name
from bdi.terms.term import Terms
from bdi.terms.values import to_python
from bdi.testing.names import literal_in, plain
from bdi.testing.scripts import ScriptCall

MAX_ENTRIES = 20_000
_NOTHING = Library()
_STOPS = ("pause_all", "drop_all", "halt", "end")


class Input(NamedTuple):
    """Something that the host did to an agent, as the scenario's call that repeats it."""

    time: float
    agent: str
    call: ScriptCall
    rounds_before: int
    """How many rounds ran between the previous input and this one."""
    actions_before: int
    """How many actions had been called since the start of the run."""


@dataclass
class RecordedCall:
    """One call of an action. `outcome` is None if it had not ended when the trace did."""

    agent: str
    action: str
    began: float
    ended: float = math.inf
    outcome: Outcome | None = None
    inputs: range = range(0)
    """The places of the inputs that came while it was under way."""
    actions_before_end: int = 0
    is_instant: bool = False

    @property
    def was_cut_short(self) -> bool:
        """True if the call was cancelled, or was still running when the trace ended."""
        return self.outcome is None or self.outcome == CANCELLED


@dataclass
class AgentOutput:
    """What one agent did."""

    actions: list[str] = field(default_factory=list)
    printed: list[str] = field(default_factory=list)
    sent: list[tuple[str, str, str]] = field(default_factory=list)
    states: dict[str, str] = field(default_factory=dict)
    failures: dict[str, None] = field(default_factory=dict)


class RecordedRun:
    """The inputs, action calls and output of a trace. It raises ValueError for what a scenario can't repeat."""

    def __init__(self, *, has_inputs: bool, until: float = math.inf) -> None:
        """Make an empty run, for the first `until` seconds of a trace. `has_inputs` is true for a recording."""
        self.libraries: dict[str, Library] = {}
        self.inputs: list[Input] = []
        self.attempts: list[RecordedCall] = []
        self.tables: defaultdict[tuple[str, str], dict[str, list[Any]]] = defaultdict(dict)
        """By agent and function: a row for each call."""
        self.output: defaultdict[str, AgentOutput] = defaultdict(AgentOutput)
        self.start = self.end = math.nan
        self._decoder, self._has_inputs, self._until = Decoder(), has_inputs, until
        self._launched: list[RecordedCall] = []
        self._unanswered: RecordedCall | None = None
        self._views: defaultdict[str, dict[tuple[str, Terms], None]] = defaultdict(dict)
        self._goals: dict[tuple[str, int], str] = {}
        self._predicates: set[tuple[str, str]] = set()
        self._rounds = self._entries = self._batch_start = 0

    def add(self, record: Mapping[str, Any]) -> bool:
        """Take the trace's next record. Return False if it comes after the end of what a test repeats."""
        self.start = record["t"] if math.isnan(self.start) else self.start
        self.end = min(record["t"], self.start + self._until)
        if record["t"] > self.end or record.get("input") in _STOPS:
            return False
        self._input(record) if record["kind"] == "input" else self._event(record)
        if self._entries + len(self.inputs) > MAX_ENTRIES:
            raise ValueError(f"a test can have {MAX_ENTRIES:,} inputs and actions; --until takes the run's start")
        return True

    def _event(self, record: Mapping[str, Any]) -> None:
        kind, agent = record["kind"], record["agent"]
        self._entries += kind in ("action", "print", "message")
        if kind == "action":
            self.output[agent].actions.append(plain(record["action"]))
            if self._has_inputs:
                self._resume_unanswered()
                self._unanswered = RecordedCall(agent, _pattern(record["action"]), record["t"])
                self._unanswered.inputs = range(len(self.inputs), len(self.inputs))
                self.attempts.append(self._unanswered)
        elif kind == "print":
            self.output[agent].printed.append(record["text"])
        elif kind == "message":
            self.output[agent].sent.append((record["receiver"], record["performative"], plain(record["content"])))
        elif kind == "goal" and not record["goal"].startswith("needs "):
            goal = plain(record["goal"])
            if record["from"] is None:
                self._goals[agent, record["id"]] = goal
            self.output[agent].states[goal] = record["to"]
        elif kind == "failure":
            # A fake fails without an exception, so only the start of the message will be the same.
            message = record["message"].partition(" raised ")[0].partition(" timed out")[0].partition(" returned ")[0]
            self.output[agent].failures[plain(message)] = None

    def _input(self, record: Mapping[str, Any]) -> None:
        name, agent, time, args = record["input"], record["agent"], record["t"], self._decoder.decode(record)
        if name in ("round", "finish_call"):
            self._resume_unanswered()
        if name == "round":
            self._rounds += 1
        elif name == "join":
            self.libraries[agent] = args[0]
        elif name == "configure":
            self._predicates.update((agent, predicate) for predicate in args[3])
            if len(args[0].plans) > len(self.libraries.setdefault(agent, args[0]).plans):
                raise ValueError(f"{agent} has plans written in Python, which a test can't be made for; use bdi replay")
        elif name == "restore":
            raise ValueError("the run was restored from a snapshot, which a test can't start from; use bdi replay")
        elif name == "batch":
            self._batch(args[0])
        elif name == "answer":
            self._answer(agent, time, *args)
        elif name == "finish_call":
            self._finish(self._launched[args[0]], time, args[1])
        elif (call := self._as_call(name, agent, args)) is not None:
            self.inputs.append(Input(time, agent, call, self._rounds, len(self.attempts)))
            self._rounds = 0

    def _batch(self, edge: str) -> None:
        """Fold a batch's inputs into one. Those of a plain action stay apart, for its fake to make."""
        if edge == "begin":
            self._batch_start = len(self.inputs)
        elif self._unanswered is None and (inputs := self.inputs[self._batch_start :]):
            batch = ScriptCall("batch", tuple([each.call for each in inputs]))
            self.inputs[self._batch_start :] = [inputs[0]._replace(call=batch)]

    def _as_call(self, name: str, agent: str, args: tuple[Any, ...]) -> ScriptCall | None:
        if name in ("believe", "forget"):
            return ScriptCall(name, _fact(*args))
        if name == "change_percepts":
            gone, new = map(dict.fromkeys, args)
            view = self._views[agent] = {percept: None for percept in self._views[agent] if percept not in gone} | new
            return ScriptCall("perceive", ([_fact(*percept) for percept in view],))
        if name == "receive":
            try:
                require_allowed(*args)
            except PlanFailure:
                raise ValueError(f"{agent} got a message that only a filter allows; use bdi replay") from None
            return ScriptCall(name, (str(args[0]), args[1], to_python(args[2])))
        if name == "adopt":
            return ScriptCall(name, (args[0], *map(to_python, args[1])), args[2])
        if name == "drop":
            kind, number = args[0]
            if kind != "goal":
                raise ValueError(f"the host dropped a plain goal of {agent}, which a test can't name; use bdi replay")
            return ScriptCall(name, (self._goals[agent, number],))
        return None

    def _answer(self, agent: str, time: float, call: str, outcome: Outcome | Pending) -> None:
        attempt = self._unanswered
        if attempt is not None and attempt.agent == agent and attempt.action == _pattern(call):
            self._unanswered = None
            attempt.is_instant = isinstance(outcome, Outcome)
            self._finish(attempt, time, outcome) if isinstance(outcome, Outcome) else self._launched.append(attempt)
            return
        assert isinstance(outcome, Outcome)
        if call.startswith("'the filter for messages'"):
            if outcome.problem:
                raise ValueError(f"{agent} filters its messages in Python, which a test can't repeat; use bdi replay")
            return
        name = literal_in(call).full_name
        if outcome.problem or (agent, name) in self._predicates:
            raise ValueError(f"{call} is a predicate, or a function that raised, and can't be faked; use bdi replay")
        row = [*values_in(call), to_python(outcome.values[0])]
        self._entries += call not in self.tables[agent, name]
        if self.tables[agent, name].setdefault(call, row) != row:
            raise ValueError(f"{call} gave two different values, so it is not a pure function; use bdi replay")

    def _resume_unanswered(self) -> None:
        """Count the last action as launched: one that is run again after a pause has no answer on record."""
        if self._unanswered is not None:
            self._launched.append(self._unanswered)
            self._unanswered = None

    def _finish(self, attempt: RecordedCall, time: float, outcome: Outcome) -> None:
        attempt.ended, attempt.outcome, attempt.actions_before_end = time, outcome, len(self.attempts)
        attempt.inputs = range(attempt.inputs.start, len(self.inputs))


def values_in(text: str) -> tuple[Any, ...]:
    """Return the arguments of a term that is given as text, as Python values."""
    return tuple(getattr(Agent(_NOTHING).query(f"Term = {text}")[0]["Term"], "args", ()))


def _fact(key: str, args: Terms) -> tuple[Any, ...]:
    return key_name(key), *map(to_python, args)


def _pattern(action: str) -> str:
    """Return an action's text with `_` for each variable, so that their names don't tell calls apart."""
    nameless = rewritten(literal_in(action), lambda node: Variable(name="_") if isinstance(node, Variable) else node)
    return plain(written(nameless, whole=True))
