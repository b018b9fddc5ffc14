"""Writing a live run's inputs into its trace, and reading them back."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import tzinfo
from typing import TYPE_CHECKING, Any

from bdi.core.clocks import HeldClock
from bdi.core.intention import Intention
from bdi.host.actions.outcomes import Outcome, Pending
from bdi.host.recorded_zone import offsets_of, zone_with
from bdi.lifecycle.goals import LiveGoal
from bdi.model import Library
from bdi.persistence.terms import TermReader, TermWriter
from bdi.terms.numbers import RichNumber
from bdi.terms.printing import show
from bdi.terms.term import Opaque, Symbolic, Term
from bdi.terms.unification import resolve
from bdi.trace.observer import Observer
from bdi.trace.writer import FORMAT_VERSION, TraceWriter, trace_file

if TYPE_CHECKING:
    from bdi.host.running.runner import Runner
    from bdi.host.system import System


@contextmanager
def recording(system: System, path: str | os.PathLike[str]) -> Iterator[None]:
    """Write the system's trace, with its inputs, to a file while the block runs."""
    runner = system.runner
    if system.world is not None:
        raise ValueError("a run in a world can't be recorded; its seed repeats it")
    if runner.node is not None:
        raise ValueError("a node can't be recorded, since mail from other nodes comes in no fixed order; trace it")
    if Recorder.attached_to(runner) is not None:
        raise RuntimeError("the agents are being recorded already")
    if any(agent_host.has_beliefs for agent_host in system.agent_hosts()):
        raise RuntimeError(
            "start recording before the agents are given anything, asked, run or restored; "
            "to go on from a snapshot, call restore first thing inside `with record(...)`"
        )
    offsets = offsets_of(runner.clock)
    with trace_file(path, flushes_each_line=True, seed=system.seed, inputs=FORMAT_VERSION, zone=offsets) as writer:
        recorder = Recorder(runner, writer, zone_with(offsets))
        with runner.working():
            recorder.attach(runner)
            system.scheduler.clock = recorder.clock
            for agent in system.agents.values():
                recorder.input_received(agent.name, "join", (agent.library, agent.core.seed))
            system.subscribe(writer)
        try:
            yield
        finally:
            with runner.lock:
                recorder.input_received("", "end", (not system.scheduler.awake,))
                recorder.detach(runner)
                system.scheduler.clock = system.clock
                system._subscribers = tuple([each for each in system._subscribers if each is not writer])
                writer.close()


class Recorder(Observer):
    """Writes a system's inputs to a trace: the host's calls and answers, and where each round began and was cut."""

    def __init__(self, runner: Runner, writer: TraceWriter, zone: tzinfo) -> None:
        self._runner = runner
        self._writer = writer
        self.clock = HeldClock(runner.clock.now(), zone)
        """Moves only at an input, so that the inputs' times are all the times that the agents ever read."""
        self._encoder = _Encoder()
        self._is_time_up: Callable[[], bool] | None = None
        """The scheduler's own check, which is wrapped during a round."""
        self._checks, self._is_cut = 0, False

    def input_received(self, agent: str, name: str, args: tuple[Any, ...]) -> None:
        self.clock.set(now := self._runner.clock.now())
        record = {"t": now, "agent": agent, "kind": "input", "input": name, **self._encoder.encode(args)}
        if (horizon := self._runner.scheduler.horizon) < math.inf:
            record["as_of"] = horizon
        self._writer.write(record)

    def host_answered(self, agent: str, call: str, outcome: object) -> None:
        self.input_received(agent, "answer", (call, outcome))

    def round_started(self) -> None:
        scheduler = self._runner.scheduler
        self._is_time_up, self._checks, self._is_cut = scheduler.is_time_up, 0, False
        # A round with nothing to do is left out. The held clock stays where it is, so no timer can fall due in it.
        if scheduler.awake or scheduler.is_behind or scheduler.next_time() <= self._runner.clock.now():
            closing = [stop.agent_host.name for stop in self._runner.stopping.values()]
            self.input_received("", "round", () if scheduler.only is None else (closing,))
            scheduler.is_time_up = self._check_time

    def round_ended(self) -> None:
        self._runner.scheduler.is_time_up = self._is_time_up

    def _check_time(self) -> bool:
        self._checks += 1
        if not self._is_cut and self._is_time_up is not None and self._is_time_up():
            self._is_cut = True
            self.input_received("", "cut", (self._checks,))
        return self._is_cut


class _Encoder:
    """Turns the arguments of inputs into JSON data. It writes each library only once."""

    def __init__(self) -> None:
        self._libraries: dict[int, tuple[int, Library]] = {}
        self._objects: dict[Opaque, int] = {}

    def encode(self, args: tuple[Any, ...]) -> dict[str, Any]:
        """Return the fields of an input's record that hold these arguments."""
        if not args:
            return {}
        terms = _Terms(self._objects)
        record = {"args": self._value(args, terms)}
        return record | {"tables": tables} if any((tables := terms.tables()).values()) else record

    def _value(self, value: Any, terms: TermWriter) -> Any:
        if isinstance(value, Symbolic | RichNumber) or (type(value) in (int, float) and not abs(value) < 2**53):
            return {"term": terms.term(resolve(value))}
        if isinstance(value, Outcome):
            return {"outcome": self._value(value[:3], terms)}
        if isinstance(value, Pending):
            return {"pending": self._value(value[:2], terms)}
        if isinstance(value, LiveGoal | Intention):
            return {"goal" if isinstance(value, LiveGoal) else "intention": value.id}
        if isinstance(value, Library):
            is_new = id(value) not in self._libraries
            number, _ = self._libraries.setdefault(id(value), (len(self._libraries), value))
            return {"library": number} | ({"json": value.model_dump_json(exclude_none=True)} if is_new else {})
        if isinstance(value, Mapping):
            return {"keywords": {key: self._value(item, terms) for key, item in value.items()}}
        return [self._value(item, terms) for item in value] if isinstance(value, list | tuple) else value


class _Terms(TermWriter):
    """Plans only compare a Python object and print it, so its number and its text will do."""

    def __init__(self, numbers: dict[Opaque, int]) -> None:
        super().__init__()
        self._object_numbers = numbers

    def _object(self, term: Term) -> Any:
        number = self._object_numbers.setdefault(term, len(self._object_numbers))
        return super()._object(Opaque(None if term.value is None else {"number": number, "text": show(term)}))


class RecordedObject:
    """Takes the place of a Python object in a replay."""

    text = ""

    def __repr__(self) -> str:
        return self.text


class Decoder:
    """Give it the input records of one trace, in order. A goal comes back as `("goal" | "intention", id)`."""

    def __init__(self) -> None:
        self._libraries: dict[int, Library] = {}
        self._objects: dict[int, RecordedObject] = {}

    def decode(self, record: Mapping[str, Any]) -> tuple[Any, ...]:
        """Return the arguments of an input record."""
        tables = {"variables": [], "lists": [], "containers": [], "objects": [], **record.get("tables", {})}
        terms = TermReader(tables | {"objects": [each and self._stand_in(**each) for each in tables["objects"]]})
        return tuple(self._value(record.get("args", []), terms))

    def _stand_in(self, number: int, text: str) -> RecordedObject:
        stand_in = self._objects.setdefault(number, RecordedObject())
        stand_in.text = text
        return stand_in

    def _value(self, data: Any, terms: TermReader) -> Any:
        match data:
            case list():
                return tuple([self._value(item, terms) for item in data])
            case {"term": term}:
                return terms.term(term)
            case {"outcome": fields}:
                return Outcome(*self._value(fields, terms))
            case {"pending": fields}:
                return Pending(*self._value(fields, terms), launch=lambda *_: lambda: None)  # type: ignore[misc]
            case {"library": number, "json": text}:
                return self._libraries.setdefault(number, Library.model_validate(json.loads(text)))
            case {"library": number}:
                return self._libraries[number]
            case {"keywords": dict(keywords)}:
                return {key: self._value(item, terms) for key, item in keywords.items()}
            case {"goal": _} | {"intention": _}:
                return next(iter(data.items()))
        return data
