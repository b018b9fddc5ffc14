"""Builds the viewer's tables of one agent's conflicts over time: which goals hold each claim, and which wait."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from bdi.explain.sentences import MAX_LISTED, listed
from bdi.trace.state_records import Data
from bdi.viewer.tables import NEVER, Table, Tables


class ConflictHistory:
    """Fills the tables of holds, waits and arrows for one agent."""

    def __init__(self, tables: Tables, rival: Callable[[Data, str], tuple[int, ConflictHistory] | None]) -> None:
        self._tables = tables
        self._rival = rival
        self._holds = _Claims(tables, tables.holds)
        self._waits = _Claims(tables, tables.waits)
        self._blockers: dict[int, set[int]] = {}
        """For each goal, those from which it has an arrow for its present wait."""

    def moved(self, lane: int, state: str, reason: Data) -> None:
        """Update a goal's claims and arrows for a change of its state."""
        if state != "active":
            self._holds.keep_only(lane, ())
        self._waits.keep_only(lane, ())
        if state not in ("ready", "prevented"):
            self._blockers.pop(lane, None)
        if "options" in reason:
            self._blocked(lane, [each for option in reason["options"] for each in option.get("blockers", ())])
        elif "blockers" in reason:
            self._displacing(lane, reason["blockers"])
        elif reason["kind"] == "deadlock" and (found := self._rival(reason, "by")) is not None:
            self._arrow(found[0], lane, ["deadlock"], displaces=True)

    def stands(self, lane: int, standing: Data) -> None:
        """Update the claims that a goal holds, from its `standing` record."""
        self._holds.keep_only(lane, standing.get("holds", ()))

    def _blocked(self, lane: int, blockers: list[Data]) -> None:
        known = self._blockers.setdefault(lane, set())
        for blocker in blockers[: 2 * MAX_LISTED]:
            self._waits.add(lane, blocker["over"])
            if (found := self._blocker(blocker)) is not None:
                rival, theirs = found
                theirs._holds.add(rival, blocker["over"])  # it may not have come to rest with them yet
                if rival not in known:
                    known.add(rival)
                    self._arrow(rival, lane, blocker["over"], displaces=False)

    def _displacing(self, lane: int, blockers: list[Data]) -> None:
        for blocker in blockers:
            if (found := self._blocker(blocker)) is not None:
                rival, theirs = found
                self._holds.add(lane, blocker["over"])
                theirs._waits.add(rival, blocker["over"])
                self._arrow(lane, rival, blocker["over"], displaces=True)

    def _blocker(self, blocker: Data) -> tuple[int, ConflictHistory] | None:
        if "agent" in blocker:
            self._tables.mark_shared(blocker["over"])
        return self._rival(blocker, "goal")

    def _arrow(self, source: int, target: int, over: list[str], *, displaces: bool) -> None:
        tables = self._tables
        tables.arrows.add(tables.step, source, target, int(displaces), tables.texts[listed(over or ["a conflict"])])


class _Claims:
    """The rows of a table that have not ended, by lane and claim."""

    def __init__(self, tables: Tables, table: Table) -> None:
        self._tables = tables
        self._table = table
        self._open: dict[int, dict[str, int]] = {}

    def add(self, lane: int, claims: Iterable[str]) -> None:
        """Start a row for each of the claims that the lane does not have yet."""
        for claim in claims:
            if claim not in (rows := self._open.setdefault(lane, {})):
                rows[claim] = self._table.add(lane, self._tables.texts[claim], self._tables.step, NEVER)

    def keep_only(self, lane: int, claims: Iterable[str]) -> None:
        """End the lane's rows for other claims, and start those that it lacks."""
        if rows := self._open.get(lane):
            for claim in rows.keys() - set(claims):
                self._table.set(rows.pop(claim), "end", self._tables.step)
        self.add(lane, claims)
