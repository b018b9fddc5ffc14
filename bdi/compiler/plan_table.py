"""A program's plans, by event and by label."""

from __future__ import annotations

from collections.abc import Iterable
from copy import copy
from typing import Any, NamedTuple

from bdi.compiler.frames import EventKind
from bdi.compiler.sub_plans import SCOPE, flattened, trigger_key
from bdi.model import Plan
from bdi.model.syntax import Literal, signature
from bdi.terms.literals import SELF
from bdi.terms.term import Terms

GIVEN_LABEL = "p__"
"""What the label of a plan that was written without one starts with."""


class PlanEntry(NamedTuple):
    """A plan as it was written, and the `parts` that are compiled: itself and its sub-plans, with their depths."""

    place: int
    label: str
    plan: Plan
    parts: tuple[tuple[int, Plan], ...]
    sources: Terms


class PlanTable:
    """A program's plans, by their place in the order, by label and by event."""

    def __init__(self, plans: Iterable[Plan]) -> None:
        self.entries: dict[int, PlanEntry] = {}
        self.places: dict[int, int] = {}
        """By the identity of a part."""
        self.labels: dict[str, int] = {}
        self.by_event: dict[str, dict[tuple[int, int, int], Plan]] = {}
        """By `trigger_key`. The inner keys sort as plans are tried: sub-plans first."""
        self._contents: dict[str, dict[tuple[Any, ...], int]] = {}
        """For the events that a twin has been looked for in, the places of their plans."""
        self._count = 0
        for plan in plans:
            self.add(plan)

    def copy(self) -> PlanTable:
        """Return a table with the same plans, which can be changed on its own."""
        table = copy(self)
        table.entries, table.places, table.labels = dict(self.entries), dict(self.places), dict(self.labels)
        table.by_event = {key: dict(plans) for key, plans in self.by_event.items()}
        table._contents = {}
        return table

    def in_order(self) -> list[PlanEntry]:
        """Return the entries in the order in which plans are tried."""
        return [self.entries[place] for place in sorted(self.entries)]

    def add(self, plan: Plan, sources: Terms = SELF, *, in_front: bool = False) -> PlanEntry:
        """Add a plan in front of the others or behind them, and return its entry."""
        self._count += 1
        place = -self._count if in_front else self._count
        label = label_of(plan) or f"{GIVEN_LABEL}{self._count}"
        entry = self.entries[place] = PlanEntry(place, label, plan, tuple(flattened(plan)), sources)
        self.labels.setdefault(label, place)
        if (contents := self._contents.get(trigger_key(plan.trigger))) is not None:
            contents[content_of(plan)] = place
        for number, (depth, part) in enumerate(entry.parts):
            self.by_event.setdefault(trigger_key(part.trigger), {})[-depth, place, number] = part
            self.places[id(part)] = place
        return entry

    def remove(self, entry: PlanEntry) -> None:
        """Remove a plan, with its sub-plans."""
        del self.entries[entry.place]
        self._contents.get(trigger_key(entry.plan.trigger), {}).pop(content_of(entry.plan), None)
        if self.labels.get(entry.label) == entry.place:
            del self.labels[entry.label]
        for number, (depth, part) in enumerate(entry.parts):
            key = trigger_key(part.trigger)
            del self.by_event[key][-depth, entry.place, number]
            self.places.pop(id(part), None)
            if not self.by_event[key]:
                del self.by_event[key]

    def twin_of(self, plan: Plan) -> PlanEntry | None:
        """Return the entry of the plan that is written like this one, whatever its label, or None."""
        key = trigger_key(plan.trigger)
        if key not in self._contents:
            places = [place for _, place, _ in self.by_event.get(key, ())]
            self._contents[key] = {content_of(self.entries[place].plan): place for place in places}
        return self.entries.get(self._contents[key].get(content_of(plan), 0))

    def plans_for(self, event_key: str) -> list[Plan]:
        """Return the plans for an event in order, including those whose trigger is a variable."""
        open_ended = self.by_event.get(EventKind.of(event_key).operator, {})
        found = {order: plan for order, plan in open_ended.items() if _may_answer(plan, event_key)}
        found |= self.by_event.get(event_key, {})
        return [found[order] for order in sorted(found)]

    def has_plans(self, event_key: str) -> bool:
        """Return True if `plans_for` would give any plan."""
        if event_key in self.by_event:
            return True
        open_ended = self.by_event.get(event_key[: 2 if event_key[1:2] in ("!", "?") else 1])
        return open_ended is not None and any(_may_answer(plan, event_key) for plan in open_ended.values())


def content_of(plan: Plan) -> tuple[Any, ...]:
    """Return a key that is equal for plans that are written alike, whatever their labels."""
    return signature(plan.model_copy(update={"label": None}))


def label_of(plan: Plan) -> str:
    """Return the name of the plan's label, or "" if it was written without one."""
    return plan.label.full_name if plan.label is not None and plan.label.name else ""


def _may_answer(plan: Plan, event_key: str) -> bool:
    """Return True if a trigger that is a variable, or has one for its namespace, can match the event."""
    head, event = plan.trigger.literal, EventKind.of(event_key)
    if not isinstance(head, Literal):
        return not event.name.startswith(SCOPE) and (head.namespace is not None or "::" not in event.name)
    return f"{event.name.rpartition('::')[2]}/{event.arity}" == head.key.rpartition("::")[2]
