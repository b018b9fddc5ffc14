"""Writing traces: what agents did, as JSON Lines."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any, TextIO

from bdi.compiler.own_program import OwnProgram
from bdi.compiler.program import Program
from bdi.core.evaluator import logger
from bdi.core.events import Event
from bdi.messaging.mailbox import MemberCore
from bdi.trace.programs import ProgramVersion, changes_between, parts_of
from bdi.trace.state_records import Data
from bdi.trace.strict_json import encode_json
from bdi.trace.tracer import Tracer

FORMAT_VERSION = 2
_RENAMED = {"previous": "from", "state": "to"}


def record_of(event: Event) -> Data:
    """Return an event as a record of a trace."""
    fields = {_RENAMED.get(name, name): getattr(event, name) for name in event.__dataclass_fields__ if name != "kind"}
    return {"t": 0, "agent": "", "kind": event.kind} | fields | {"t": float(event.t)}


@contextmanager
def trace_file(
    path: str | os.PathLike[str], *, flushes_each_line: bool = False, **header: Any
) -> Iterator[TraceWriter]:
    """Yield a writer to a new file. On leaving, close both, and raise OSError if the trace is incomplete."""
    with open(path, "w", encoding="utf-8", buffering=1 if flushes_each_line else -1) as file:
        writer = TraceWriter(file, **header)
        try:
            yield writer
        finally:
            writer.close()
            try:
                file.close()
            except OSError as error:  # it must not take the place of an error in the body
                writer.error = writer.error or error
    if writer.error is not None:
        raise OSError(f"{path} is incomplete: {writer.error}") from writer.error


class TraceWriter:
    """Writes a trace to a text file. Subscribe it to an agent or a system, and `close` it when the run is over.

    Keywords go into the header.
    """

    def __init__(self, file: TextIO, **header: Any) -> None:
        self.error: Exception | None = None
        """Why the trace stops short, if it does: the agents go on without it."""
        self._file = file
        self.is_open = True
        self._tracers: list[Tracer] = []
        self._max_tracers = 16
        self._shared_programs: dict[Program, ProgramVersion] = {}
        self._program_ids = count()
        self.write({"kind": "header", "version": FORMAT_VERSION, **header})

    def __call__(self, event: Event) -> None:
        with self.guard():
            self.write(record_of(event))

    def unfollow(self, tracer: Tracer) -> None:
        """Finish one agent's part of the trace."""
        tracer.finish()
        self._tracers.remove(tracer)

    def follow(self, core: MemberCore) -> None:
        """Begin to trace an agent. `subscribe` calls this, since a trace needs more than the agent's events."""
        if Tracer.attached_to(core) is not None:
            raise ValueError(f"{core.name} is being traced already")
        self._tracers.append(Tracer(self, core))
        if len(self._tracers) > self._max_tracers:  # so that agents that were killed are not kept for ever
            for tracer in self._tracers:
                if not tracer.is_alive:
                    tracer.finish()
            self._tracers = [tracer for tracer in self._tracers if tracer.is_alive]
            self._max_tracers = 2 * len(self._tracers) + 16

    def close(self) -> None:
        """Write how the agents stand, and stop following them. The file is flushed, and left open."""
        for tracer in self._tracers:
            tracer.finish()
        self.flush()
        self._tracers, self.is_open = [], False

    def write(self, record: Data) -> None:
        """Write one record."""
        self.write_line(encode_json(record) + "\n")

    def write_line(self, line: str) -> None:
        """Write a record that is JSON already, with its line end."""
        try:
            if self.is_open:
                self._file.write(line)
        except UnicodeEncodeError:
            self.write_line(json.dumps(json.loads(line)) + "\n")  # in ASCII, with escapes
        except (OSError, ValueError) as error:
            self.give_up(error)

    def flush(self) -> None:
        """Flush the file."""
        with self.guard():
            if self.is_open:
                self._file.flush()

    @contextmanager
    def guard(self) -> Iterator[None]:
        """Within the block, let any error end the trace, and not the run."""
        try:
            yield
        except Exception as error:
            self.give_up(error)

    def program_record(self, program: Program, last: ProgramVersion | None) -> tuple[Data | None, ProgramVersion]:
        """Return the `program` record for an agent whose last was `last`, or None, and the program's version.

        A program is written once, however many agents have it. One that an agent changes is written as changes.
        """
        if program in self._shared_programs:
            version = self._shared_programs[program]
            return None if version is last else {"id": version.id}, version
        parts, functions = parts_of(program), program.vocabulary.host_functions
        changes = changes_between({} if last is None else last.parts, parts)
        if last is not None and not changes and functions == last.functions:
            return None, last
        version = ProgramVersion(next(self._program_ids), parts, functions)
        if not isinstance(program, OwnProgram):
            self._shared_programs[program] = version
        base = {} if last is None else {"base": last.id}
        return {"id": version.id, **base, "functions": sorted(functions), "changes": changes}, version

    def give_up(self, error: Exception) -> None:
        """Stop the trace because of an error, and log it. The agents go on."""
        if self.is_open:
            self.error, self.is_open = error, False
            logger.error("the trace stops here: %s", error)
