"""Repeating a recorded run. The plans are really run; all that came from outside comes from the trace."""

from __future__ import annotations

import io
import json
import math
import os
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn

from bdi.compiler import frames
from bdi.core.clocks import HeldClock
from bdi.host.actions.outcomes import Cancel, Outcome, Pending
from bdi.host.agent import Agent
from bdi.host.agent_host import AgentHost
from bdi.host.recorded_inputs import INPUTS
from bdi.host.recorded_zone import zone_with
from bdi.host.recording import Decoder
from bdi.host.replay_matching import Mismatch, RecordedMoves
from bdi.host.system import Subscriber, System
from bdi.model import Library
from bdi.persistence.terms import SnapshotError
from bdi.trace.fields import TraceError
from bdi.trace.reader import numbered_records
from bdi.trace.version_1 import DEFAULTS_HAVE_CHANGED
from bdi.trace.writer import FORMAT_VERSION, TraceWriter

Record = dict[str, Any]
_ROUNDS_TO_REST = 1000
_COMPARED = {
    "goal": ("goal", "from", "to"),
    "decision": ("goal",),
    "belief": ("change", "belief"),
    "action": ("action",),
    "print": ("text",),
    "failure": ("error", "message"),
    "message": ("receiver", "performative", "content"),
}
"""Not places, which change with any edit of a plan file."""
_MOVES = ("goal", "decision")


class Divergence(Exception):  # noqa: N818 - it reads as what happened
    """A replay did something other than what was recorded. `line` is the place in the trace."""

    def __init__(self, message: str, line: int) -> None:
        super().__init__(message)
        self.line = line


class _Stop(BaseException):
    """Leaves the engine from however deep inside it, past all that would take an error for a plan's."""


def replay(
    trace: str | os.PathLike[str], libraries: Mapping[str, Library] | None = None, subscriber: Subscriber | None = None
) -> System:
    """Repeat a run that `record` wrote, and give the agents as they then stand. Raises `Divergence` or `TraceError`.

    The trace has the plans. `libraries` gives others, by the agent's name, to see whether they would do the same.
    """
    return _Replay(trace, libraries or {}).run(subscriber)


class _Replay(io.TextIOBase):
    """Feeds a recording's inputs to a new system. It is the file for that system's trace, which it compares."""

    def __init__(self, path: str | os.PathLike[str], libraries: Mapping[str, Library]) -> None:
        self._path = path
        records = numbered_records(path)
        _, header = next(records)
        if "inputs" not in header:
            raise TraceError(f"{path}:1: this trace has no inputs; make it with bdi run --record, or agent.record")
        if header["inputs"] != FORMAT_VERSION:
            raise TraceError(f"{path}:1: the trace is damaged: its 'inputs' must be the same as its 'version'")
        self._records = (each for each in records if each[1]["kind"] == "input" or each[1]["kind"] in _COMPARED)
        self._line, self._next = 1, header
        self._old_moves = RecordedMoves() if "migrated_from" in header else None
        """For a recording from an earlier release."""
        self._libraries = dict(libraries)
        self._joined: dict[str, Library] = {}
        self._decoder = Decoder()
        self._clock = HeldClock(zone=zone_with(header["zone"]) if "zone" in header else None)
        self._system = System(clock=self._clock, seed=header.get("seed", 0))
        self._system.runner.replayed_answer = self._answer
        self._agents: dict[str, Agent] = {}
        """The latest of each name that has had an input, even if it has left the system."""
        self._callers: dict[int, AgentHost] = {}
        self._launches = self._looks = 0
        self._is_cut = False

    def run(self, subscriber: Subscriber | None) -> System:
        """Apply each recorded input in turn, and return the system as it then stands."""
        system = self._system
        system.subscribe(TraceWriter(self))  # type: ignore[arg-type]
        if subscriber is not None:
            system.subscribe(subscriber)
        system.scheduler.is_time_up = self._is_time_up
        try:
            self._advance()
            while True:
                self._apply_next()
        except _Stop as stop:
            if stop.args:
                error = stop.args[0]
                if self._old_moves is not None and isinstance(error, Divergence):
                    error = Divergence(f"{error}\n{DEFAULTS_HAVE_CHANGED}", error.line)
                raise error from None
        if unused := self._libraries.keys() - self._joined.keys():
            raise TraceError(f"{self._path} has no agent {min(unused)}; it has {', '.join(self._joined)}")
        system.runner.replayed_answer = system.scheduler.is_time_up = None
        system.runner.unstarted.clear()
        system.scheduler.horizon = math.inf
        system.scheduler.is_stopped = True  # there are no actions to go on with
        # The caller has no other way to reach those that were closed.
        system.agents = {
            name: agent for name, agent in self._agents.items() if agent.agent_host.is_closed
        } | system.agents
        return system

    def write(self, line: str) -> int:
        """Compare one record of the repeated run with the next recorded one."""
        record = json.loads(line)
        if record["kind"] not in _COMPARED or self._system.runner.replayed_answer is None:
            return len(line)
        if self._old_moves is not None and record["kind"] in _MOVES:
            self._require_none(self._old_moves.add(record))
            return len(line)
        if self._old_moves is not None and record["kind"] == self._next["kind"] == "failure":
            record["message"] = self._next["message"]  # a release may reword it
        if _essence(record) != _essence(self._next):
            self._diverge(record["agent"], _describe(record))
        self._advance()
        return len(line)

    def _answer(self, agent: str, call: str) -> Outcome | Pending:
        """Return the recorded outcome of a call of the host's code."""
        caller = self._system.agents.get(agent)
        while self._next.get("input") in INPUTS:  # what the action did to the agent
            self._apply_next()
        if self._next.get("input") != "answer" or (self._next["agent"], self._next["args"][0]) != (agent, call):
            self._diverge(agent, f"{agent} calls {call}")
        outcome: Outcome | Pending = self._take()[1]
        return outcome._replace(launch=partial(self._launch, caller)) if isinstance(outcome, Pending) else outcome

    def _round(self) -> None:
        self._looks, self._is_cut = 0, False
        self._system.scheduler.run()
        if self._old_moves is not None:
            self._require_none(self._old_moves.end_round())

    def _is_time_up(self) -> bool:
        self._looks += 1
        if self._next.get("input") == "cut" and self._next.get("args") == [self._looks]:
            self._take()
            self._is_cut = True
        return self._is_cut

    def _launch(self, caller: Agent | None, *_: object) -> Cancel:
        assert caller is not None
        self._callers[self._launches] = caller.agent_host
        self._launches += 1
        return lambda: None

    def _advance(self) -> None:
        """A trace that was cut short, as by a crash, is replayed as far as it goes."""
        try:
            while True:
                self._line, self._next = next(self._records, (self._line + 1, {"kind": "input", "input": "lost"}))
                if self._old_moves is None or self._next["kind"] not in _MOVES:
                    return
                self._require_none(self._old_moves.add(self._next, self._line))
        except TraceError as error:
            raise _Stop(error) from None

    def _take(self) -> tuple[Any, ...]:
        try:
            args = self._decoder.decode(self._next)
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            self._refuse(self._line, error)
        self._clock.set(self._next["t"])
        self._system.scheduler.horizon = self._next.get("as_of", math.inf)
        self._advance()
        return args

    def _apply_next(self) -> None:
        line, name, agent = self._line, self._next.get("input"), self._next.get("agent", "")
        if name == "end" and self._next.get("args") == [True]:  # the agents were at rest, so these must be too
            for _ in range(_ROUNDS_TO_REST):
                if self._system.scheduler.awake:
                    self._round()
            if self._system.scheduler.awake:
                self._diverge(agent, "the agents go on working")
            if self._old_moves is not None:
                self._require_none(self._old_moves.end_round(is_last=True))
        if name in ("end", "lost"):
            raise _Stop
        if name in (None, "answer", "cut"):
            self._diverge(agent, "nothing more happens")
        args = self._take()
        if name == "round":  # its argument, if it has one, names the only agents that ran
            scheduler, members = self._system.scheduler, self._system.registry.members
            scheduler.only = [members.get(each) for each in args[0]] if args else None
            self._round()
            scheduler.only = None
            return
        try:
            self._apply(str(name), agent, args)
        except Exception as error:
            if self._libraries:
                message = f"{self._path}:{line}: the replay diverges: {agent} can't take the input {name}: {error}"
                raise _Stop(Divergence(message, line)) from None
            self._refuse(line, error)

    def _apply(self, name: str, agent: str, args: tuple[Any, ...]) -> None:
        system = self._system
        if name == "join":
            self._joined[agent] = args[0]
            Agent(self._libraries.get(agent, args[0]), name=agent, seed=args[1], system=system)
        elif name == "finish_call":
            self._callers.pop(args[0]).finish_call(*args)
        elif name == "restore":
            with suppress(SnapshotError):  # as it was refused then
                system.restore(args[0])
        elif name == "catch_up":
            system.scheduler.catch_up(args[0])
        elif name == "go_on":
            system.scheduler.is_stopped = False
        else:
            if agent in system.agents:
                self._agents[agent] = system.agents[agent]
            agent_host = self._agents[agent].agent_host
            INPUTS[name](agent_host, *self._in_this_run(name, agent_host, args))

    def _in_this_run(self, name: str, agent_host: AgentHost, args: tuple[Any, ...]) -> tuple[Any, ...]:
        core = agent_host.core
        if name in ("drop", "steer"):
            kind, number = args[0]
            return (
                (
                    {goal.id: goal for goal in core.lifecycle.ensure_engine().goals()}
                    if kind == "goal"
                    else core.intentions
                )[number],
                *args[1:],
            )
        if name == "configure" and (other := self._libraries.get(agent_host.name)) is not None:
            in_python = args[0].plans[len(self._joined[agent_host.name].plans) :]
            return other.model_copy(update={"plans": other.plans + in_python}), *args[1:]
        return args

    def _refuse(self, line: int, error: Exception) -> NoReturn:
        cause = f"{type(error).__name__}: {error}".partition("\n")[0]
        raise _Stop(TraceError(f"{self._path}:{line}: this input is damaged ({cause})"))

    def _require_none(self, mismatch: Mismatch | None) -> None:
        if mismatch is not None:
            self._line = mismatch.line or self._line
            self._next = mismatch.recorded or {"kind": "input"}
            replayed = mismatch.replayed or {"kind": "input"}
            self._diverge(replayed.get("agent", ""), _describe(replayed))

    def _diverge(self, agent: str, instead: str) -> NoReturn:
        if self._next.get("input") == "lost":
            raise _Stop
        message = (
            f"{self._path}:{self._line}: the replay diverges at t={self._clock.now():.15g}\n"
            f"  recorded: {_describe(self._next)}\n  replayed: {instead}{self._place(agent)}"
        )
        raise _Stop(Divergence(message, self._line))

    def _place(self, agent: str) -> str:
        """Of the step that the agent took last, if its plan has not ended."""
        member = self._system.registry.members.get(agent)
        sites = map(frames.site_of, frames.stack(member.intention.frame)) if member else ()
        return next((f" ({site.file}:{site.line})" for site in sites if site and site.line), "")


def _essence(record: Record) -> tuple[Any, ...]:
    fields = _COMPARED.get(record["kind"], ())
    reason = record.get("reason")
    why = reason.get("kind") if isinstance(reason, dict) else None
    return record["kind"], record.get("agent"), record.get("t"), why, *map(record.get, fields)


def _describe(record: Record) -> str:
    kind, agent, _, why, *fields = _essence(record)
    if kind != "input":
        return f"{agent}: {kind} {' '.join(map(str, filter(None, fields)))}{f' ({why})' if why else ''}"
    return f"{agent} calls {record['args'][0]}" if record.get("input") == "answer" else "nothing more happens"
