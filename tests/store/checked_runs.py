"""Runs whose store is compared with a whole snapshot after every commit. That finds a change which was not tracked.

For a long search, run this file with a first and a last seed.
"""

import json
import logging
import sys
from contextlib import contextmanager
from unittest.mock import patch

import broken_runs

import bdi
from bdi.persistence import snapshot
from bdi.persistence.capturing import Writer
from bdi.persistence.rows import state_of
from bdi.store import Store

HISTORY_LENGTH = 6


@contextmanager
def short_history():
    """Describing a thousand moves after each commit would take most of the time."""
    with (
        patch("bdi.lifecycle.goal_base.HISTORY_LENGTH", HISTORY_LENGTH),
        patch("bdi.persistence.changes.HISTORY_LENGTH", HISTORY_LENGTH),
    ):
        yield


class Rows(Store):
    """Compares itself with the system that it is given, after each commit of that system's state."""

    def __init__(self, rows=()):
        super().__init__("the store", "id")
        self.texts = {row[:3]: row[3] for row in rows}
        self.expected, self.comparisons, self.differences = None, 0, []

    def follow(self, system):
        def describe():
            self.expected = Writer().state(system.registry), system.scheduler.running
            return {}, []

        system.durability.participants["none"] = describe

    def commit(self, puts=(), deletes=()):
        super().commit(puts, deletes)
        if self.expected is not None:
            (expected, acting), self.expected = self.expected, None
            self.comparisons += 1
            stored, whole = comparable(state_of(self._read())), comparable(expected)
            if acting is not None:
                allow_for_action(stored["agents"][acting.name], whole["agents"][acting.name], acting.intention.id)
            self.differences += differences(stored, whole)

    def _read(self):
        return [(*key, text) for key, text in self.texts.items()]

    def _write(self, puts, deletes):
        assert not {row[:3] for row in puts} & set(deletes)
        self.texts |= {row[:3]: row[3] for row in puts}
        for key in deletes:
            self.texts.pop(key, None)

    def _release(self):
        pass


def allow_for_action(stored, whole, intention):
    """Before a plain action, the store has it as in flight, and has the mail that the agent is about to read."""
    assert stored["intentions"][str(intention)].pop("wait")["kind"] == "action"
    stored["mail"] = stored["mail"][len(stored["mail"]) - len(whole["mail"]) :]


def comparable(records):
    """The state as JSON, with shared terms written out and numbered as they are met."""
    state = json.loads(snapshot.snapshot_of(records))["state"]
    terms, definitions, numbers = state.pop("terms", {}), state.pop("definitions", {}), {}

    def expanded(data):
        if isinstance(data, list):
            return [expanded(each) for each in data]
        if isinstance(data, str):
            return [data, expanded(definitions[data].get("motive"))] if data in definitions else data
        match data:
            case {"variable": int(number)} | {"container": int(number)} | {"object": int(number)}:
                (kind,) = data
                if (kind, number) in numbers:
                    return numbers[kind, number]
                numbers[kind, number] = f"{kind} {len(numbers)}"
                return [numbers[kind, number], expanded(terms[f"{kind}s"][str(number)])]
            case {"list": int(number), "from": int(place)}:
                items, tail = terms["lists"][str(number)]
                return joined(items[place:], tail)
            case {"tuple": list(items), "tail": tail}:
                return {"tuple": joined(items, tail)}
            case {"deep": int(number)}:
                return expanded(terms["lists"][str(number)][0][0])
            case dict():
                return {key: expanded(data[key]) for key in sorted(data)}
        return data

    def joined(items, tail):
        items, rest = expanded(items), expanded(tail)
        return items + (rest if isinstance(tail, list) or "list" in tail else ["|", rest])

    # The time and who is awake are stored only along with some other change.
    del state["system"]["time"]
    state["system"].pop("awake", None)
    for agent in state["agents"].values():
        # Merely asking for a predicate makes it, and that is stored only along with some other change.
        agent["predicates"] = {key: agent["predicates"][key] for key in agent.get("beliefs", ())}
        for intention in agent.get("intentions", {}).values():
            if intention.get("turn") == "locked out":
                del intention["turn"]
        agent["history"] = agent.get("history", [])[-HISTORY_LENGTH:]
        agent["mail"] = [mail for _, mail in sorted(agent.get("mail", {}).items(), key=lambda each: int(each[0]))]
        for table in ("motives", "cues"):  # their keys hold terms
            agent[table] = {
                json.dumps(expanded(each["args"]) if "args" in each else []) + key.split()[0]: each
                for key, each in agent.get(table, {}).items()
            }
    return expanded(state)


def differences(stored, whole, path="state"):
    if isinstance(stored, dict) and isinstance(whole, dict):
        return [
            each for key in stored | whole for each in differences(stored.get(key), whole.get(key), f"{path}.{key}")
        ]
    return [] if stored == whole else [f"{path}: the store has {stored!r:.300}, and the snapshot has {whole!r:.300}"]


class StoredRun(broken_runs.Run):
    """If it `is_broken`, it has a store. Every `cycles_between_crashes` it goes on in a new system, from the rows."""

    cycles_between_crashes = 7

    def new_system(self, rows=()):
        if not self.is_broken:
            return super().new_system()
        self.store = Rows(rows)
        system = super().new_system(store=self.store)
        self.store.follow(system)
        return system

    def go_on_from_snapshot(self):
        if self.is_broken:
            self.system.runner.commit()
            assert not self.store.differences, "\n".join(self.store.differences[:3])
            is_due = self.cycles % self.cycles_between_crashes == 0 and self.cycles != getattr(self, "crashed_at", 0)
            if is_due and not self.system.scheduler.is_stopped and not self.system.runner.arriving:
                time, self.crashed_at = self.system.clock.now(), self.cycles
                self.system = self.new_system(self.store.rows())
                self.system.snapshot()  # which recovers the agents, as a step would
                self.system.clock.advance(time - self.system.clock.now())


if __name__ == "__main__":
    logging.disable()
    for seed in range(*map(int, sys.argv[1:])):
        StoredRun.cycles_between_crashes = (7, 1000)[seed % 2]
        try:
            with short_history():
                broken_runs.check_generated(seed, StoredRun)
        except (AssertionError, bdi.StoreError) as error:
            print(seed, type(error).__name__, str(error)[:400].partition("\n")[0], file=sys.stderr)
