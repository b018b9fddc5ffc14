"""Writes a world's text picture and its agents' measures to a trace, whenever a step changes them."""

from __future__ import annotations

from itertools import islice

from bdi.core.evaluator import logger
from bdi.host.simulation import Simulation
from bdi.trace.state_records import Data
from bdi.trace.writer import TraceWriter

_MAX_AGENTS_MEASURED = 8


def trace_pictures(writer: TraceWriter, simulation: Simulation) -> None:
    """Write the world's picture to the trace now, and after each step until the writer is closed."""
    attached = (each for each in simulation.on_step if isinstance(each, _PictureWriter) and each.writer is writer)
    picture_writer = next(attached, None) or _PictureWriter(writer, simulation)
    simulation.on_step[picture_writer] = None
    picture_writer()


class _PictureWriter:
    """Writes to a trace the lines of a world's picture, and the measures, that have changed."""

    def __init__(self, writer: TraceWriter, simulation: Simulation) -> None:
        self.writer = writer
        self._simulation = simulation
        self._lines: list[str] = []
        self._measures: dict[str, dict[str, float]] = {}

    def __call__(self) -> None:
        try:
            if self.writer.is_open:
                self._write_changes()
                return
        except Exception:
            logger.exception("the world could not be drawn, so the trace goes on without its pictures")
        del self._simulation.on_step[self]

    def _write_changes(self) -> None:
        simulation, before = self._simulation, self._lines
        lines = self._lines = simulation.world.picture().splitlines()
        changed = {str(row): line for row, line in enumerate(lines) if row >= len(before) or line != before[row]}
        record: Data = {"height": len(lines), "lines": changed}
        names = islice(simulation.bodies, _MAX_AGENTS_MEASURED)
        measures = {
            name: {key: float(value) for key, value in simulation.world.measures(name).items()} for name in names
        }
        if measures != self._measures:
            record["measures"] = self._measures = measures
        if changed or len(lines) != len(before) or "measures" in record:
            self.writer.write({"t": float(simulation.now()), "agent": "", "kind": "world", **record})
