"""Keeps in the store what the host has paused, so that it goes on after a restart, with no time added to its waits."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable

from bdi.core.intention import Intention
from bdi.core.waits import TimedWait
from bdi.host.agent_host import AgentHost
from bdi.host.running.pause_and_close import limited_waits
from bdi.lifecycle.goals import LiveGoal
from bdi.persistence.rows import Changes, text_of
from bdi.persistence.schema import PauseRecord
from bdi.persistence.snapshot import damage_reported
from bdi.store import Row

KIND = "pause"


class StoredPauses:
    """Has a row for each agent from when the host pauses it until it runs again."""

    def __init__(self, rows: Iterable[Row]) -> None:
        with damage_reported(lambda: (KIND,)):
            self._left_over = {agent: PauseRecord.model_validate(json.loads(text)) for agent, _, _, text in rows}
        self.was_paused = bool(self._left_over)
        self.due: dict[AgentHost, dict[int, float]] = {}
        """For each paused agent, when its waits were due to end, by their orders."""
        self._written: dict[str, int] = dict.fromkeys(self._left_over, -1)
        """For each row, how many goals it holds."""

    def note(self, agent_host: AgentHost) -> None:
        """Note the times of an agent's waits, which are about to be paused."""
        due = self.due.setdefault(agent_host, {})
        waits = limited_waits(agent_host.core)
        due |= {wait.order: wait.limit.timer.time for wait in waits if wait.limit.timer is not None}
        if agent_host.name in self._written:
            self._written[agent_host.name] = -1

    def note_end(self, agent_host: AgentHost) -> None:
        """Count the pause so far against the waits. A plain goal's goes on at once, and a managed one's at `go_on`."""
        if agent_host in self.due:
            agent_host.count_time_away([*self.due[agent_host].items()])

    def changes(self) -> Changes:
        """Return the rows that have changed."""
        if not (self.due or self._written):
            return {}
        sizes = {agent_host.name: len(agent_host.held) for agent_host in self.due}
        changes: Changes = {(name, KIND, ""): None for name in self._written if name not in sizes}
        for agent_host, due in self.due.items():
            if self._written.get(agent_host.name) != len(agent_host.held):
                goals = [each.id for each in agent_host.held if isinstance(each, LiveGoal)]
                intentions = [each.id for each in agent_host.held if isinstance(each, Intention)]
                changes[agent_host.name, KIND, ""] = text_of(PauseRecord(goals=goals, intentions=intentions, due=due))
        self._written = sizes
        return changes

    def recover(self, agent_host: AgentHost, stored_name: str, first_call: float) -> None:
        """End the pause that a restored agent was in, if any. Waits that ran out before the first call time out."""
        if (record := self._left_over.get(stored_name)) is not None:
            # A paused wait has no timer, so it would take a call that came too late.
            for wait in limited_waits(agent_host.core):
                if isinstance(wait, TimedWait) and record.due.get(wait.order, math.inf) < first_call:
                    wait.end_overdue()
            agent_host.count_time_away([*record.due.items()])
            agent_host.hold_again(record.goals, record.intentions)
            agent_host.resume_all()

    def go_on(self) -> None:
        """Count the time that has passed against the waits of the agents that are about to run again."""
        for agent_host in [each for each in self.due if not each.is_pausing]:
            agent_host.count_time_away([*self.due.pop(agent_host).items()])
