"""Reads a trace in one pass, and returns the data that the viewer's page shows."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator

from bdi.explain.sentences import failure_phrase
from bdi.explain.trace_view import TracedProgram, TracedPrograms
from bdi.explain.why_timeline import TimelineView, WorkBudget
from bdi.trace.fields import SIGNS_OF_DAMAGE, damaged, origin_of
from bdi.trace.reader import Numbered, began_at
from bdi.trace.state_records import Data
from bdi.viewer.lanes import Lanes
from bdi.viewer.tables import NEVER, NONE, Tables

MAX_ASKED_AGAIN = 5000
"""An answer can change while its goal does not. So each is worked out again at each instant, up to this many in all."""
_MAX_PICTURE_HEIGHT = 10_000
_OWN = "[source(self)]"
_PARTS_OF_A_REPORT = ("program", "intention", "standing")


def page_data(records: Numbered, path: str) -> Data:
    """Return a page's data, from the records after a trace's header. Raise `TraceError` if one is damaged."""
    reader = _PageBuilder(path)
    try:
        for position, record in reader.with_programs_ahead(records):
            reader.take(record, position)
        reader.finish()
    except SIGNS_OF_DAMAGE as error:
        raise damaged(f"{path}:{reader.position}", error) from error
    return reader.tables.as_data() | {"fresh_until": reader.fresh_until, "end": reader.tables.now}


class _PageBuilder:
    """Passes each record to its agent's lanes or to the tables."""

    def __init__(self, path: str) -> None:
        self.tables = Tables()
        self.position = 1
        self.fresh_until = NONE
        """Up to this step, the answers are those of the end of each instant."""
        self._path = path
        self._began = self._now = 0.0
        self._programs = TracedPrograms(path)
        self._program_at: dict[int, TracedProgram] = {}
        self._budget = WorkBudget()
        self._asks_left = MAX_ASKED_AGAIN
        self._agents: dict[str, Lanes] = {}
        self._reporting: Lanes | None = None
        self._believed: dict[int, dict[str, int]] = {}
        self._sources: dict[int, list[Data]] = {}
        self._height = 0

    def with_programs_ahead(self, records: Numbered) -> Iterator[tuple[int, Data]]:
        """Yield the records, holding an agent's first ones back until its program, which comes later, is known."""
        held: deque[tuple[int, Data]] = deque()
        awaited: set[str] = set()
        is_first = True
        for position, record in records:
            self.position, name = position, record["agent"]
            if is_first:
                is_first = False
                self._began, self._now = began_at(record), record["t"]
            if record["kind"] == "start":
                awaited.add(name)
                self._lanes(name)
            elif record["kind"] == "program":
                program = self._program_at[position] = self._programs.take(record, position)
                if name in awaited:
                    awaited.remove(name)
                    view = self._lanes(name).view
                    view.traced = view.traced or program
            held.append((position, record))
            while held and not awaited:
                yield held.popleft()
        yield from held

    def take(self, record: Data, position: int) -> None:
        """Add one record to the tables."""
        kind, tables = record["kind"], self.tables
        if kind in ("input", "end"):
            return
        lanes = None if kind == "world" else self._lanes(record["agent"])
        is_later = record["t"] > self._now
        if self._reporting and (is_later or kind not in _PARTS_OF_A_REPORT or lanes is not self._reporting):
            self._reporting.answer_for_reported()
            self._reporting = None
        if is_later:
            self._end_instant()
            self._now = record["t"]
        self.position, tables.now = position, round(self._now - origin_of(self._began), 6)
        if lanes is None:
            self._take_picture(record)
            return
        lanes.view.now = self._now
        if kind in ("goal", "decision"):
            lanes.take_move(record, position)
        elif kind == "belief":
            self._take_belief(lanes, record)
        elif kind in _PARTS_OF_A_REPORT:
            self._reporting = lanes
            self._take_report(lanes, record)
        elif kind == "step_failed":
            lanes.take_failure(record, position)
        elif kind == "posted":
            lanes.take_post(record)
        elif kind in ("action", "print"):
            tables.add_step(kind, lanes.agent, record["action" if kind == "action" else "text"])
        elif kind == "message":
            text = f"{record['performative']} {record['content']}"
            tables.add_step(kind, lanes.agent, text, detail=tables.texts[record["receiver"]])
        elif kind == "failure":
            tables.add_step(kind, lanes.agent, failure_phrase(record))
        elif kind == "start":
            lanes.view.take(record, position)
            for row in self._believed.pop(lanes.agent, {}).values():
                tables.beliefs.set(row, "end", tables.step + 1)

    def finish(self) -> None:
        """Add the last answers and the plan files' text."""
        self._budget.renew()
        self._end_instant(is_last=True)
        for lanes in self._agents.values():
            lanes.answer_for_what_is_not_there()
        texts = self.tables.texts
        for agent, sources in self._sources.items():
            for source in sources:
                self.tables.sources.add(agent, texts[source["file"]], texts[source["text"]])

    def _lanes(self, name: str) -> Lanes:
        if name not in self._agents:
            view = TimelineView(self._path, name, self._began, self._budget)
            view.view_of = lambda other: self._agents[other].view if other in self._agents else None
            view.agent_names = self._agents
            self._agents[name] = Lanes(self.tables, view, self._agents)
        return self._agents[name]

    def _end_instant(self, *, is_last: bool = False) -> None:
        if self._asks_left >= 0:
            self._asks_left -= sum(max(1, lanes.alive) for lanes in self._agents.values())
        if self._asks_left >= 0:
            self.fresh_until = self.tables.step
        if self._asks_left >= 0 or is_last:
            for lanes in self._agents.values():
                lanes.view.now = self._now
                lanes.answer_for_all()

    def _take_report(self, lanes: Lanes, record: Data) -> None:
        if record["kind"] == "standing":
            lanes.take_standing(record, self.position)
        elif record["kind"] == "intention":
            lanes.take_intention(record, self.position)
        else:
            program = lanes.view.traced = self._program_at.pop(self.position)
            self._sources[lanes.agent] = program.parts.get("sources", [])

    def _take_belief(self, lanes: Lanes, record: Data) -> None:
        tables, change = self.tables, lanes.view.take_belief(record, self.position)
        kind = "added" if record["change"] == "+" else "removed"
        is_own = record["belief"] == change.belief + _OWN
        step = tables.add_step(kind, lanes.agent, change.belief if is_own else record["belief"])
        rows = self._believed.setdefault(lanes.agent, {})
        if change.belief in rows:
            tables.beliefs.set(rows.pop(change.belief), "end", step)
        if change.after is not None:
            annotations = "" if change.after.annotations == _OWN else change.after.annotations
            texts = tables.texts[change.belief + annotations], tables.texts[annotations]
            rows[change.belief] = tables.beliefs.add(lanes.agent, *texts, step, NEVER)

    def _take_picture(self, record: Data) -> None:
        tables, height = self.tables, min(record["height"], _MAX_PICTURE_HEIGHT)
        step = tables.add_step("world", NONE, "the world changed")
        for row, line in record["lines"].items():
            if 0 <= int(row) < height:
                tables.pictures.add(step, int(row), tables.texts[line])
        for row in range(max(0, height), self._height):
            tables.pictures.add(step, row, NONE)
        self._height = height
        if measures := record.get("measures"):
            lines = {
                name: ", ".join(f"{key} {round(value, 3):g}" for key, value in each.items())
                for name, each in measures.items()
            }
            text = "\n".join(line if len(lines) == 1 else f"{name}: {line}" for name, line in lines.items())
            tables.measures.add(step, tables.texts[text])
