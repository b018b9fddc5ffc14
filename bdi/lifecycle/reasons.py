"""Why a goal moved, as data. Traces and explanations are made from these, and nothing is worked out twice."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from bdi.execution.failure import Failure
from bdi.terms.printing import show_literal
from bdi.terms.term import Terms


class Label(NamedTuple):
    """Names a goal, a motive or a claim without keeping it alive. The text is made only if someone asks."""

    name: str
    args: Terms
    prefix: str = ""

    def __str__(self) -> str:
        return self.prefix + show_literal(self.name, self.args)


class Reason(NamedTuple):
    kind: str
    details: Mapping[str, Any] = {}

    def as_data(self) -> dict[str, Any]:
        """With nothing in it but what JSON can hold."""
        return {"kind": self.kind, **_plain_fields(self.details.items())}


class BlockerFigures(NamedTuple):
    goal: Label
    over: tuple[Label, ...]
    priority: float
    net_utility: float | None
    """None if it is waiting for a plan."""
    urgent: bool


class OptionFigures(NamedTuple):
    """How the filter saw an option. Every Prevented goal keeps some, so they are tuples and not mappings."""

    plan: Mapping[str, Any]
    net_utility: float
    whole_net_utility: float | None
    """For a remainder: that of its whole plan."""
    blockers: tuple[BlockerFigures, ...] | None

    def stated(self) -> dict[str, Any]:
        return {name: value for name, value in zip(self._fields, self, strict=True) if value is not None}


TARGET_HOLDS = Reason("target_holds")
PLAN_SUCCEEDED = Reason("plan_succeeded")
DROP_HOLDS = Reason("drop_holds")
NO_PLAN = Reason("no_applicable_plan")
NOT_WANTED = Reason("no_longer_wanted")
POSTERS_PAUSED = Reason("poster_paused")


def _plain_fields(fields: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    return {name: _PLAIN[type(value)](value) if type(value) in _PLAIN else value for name, value in fields}


def _plain_items(items: Iterable[Any]) -> list[Any]:
    return [_PLAIN[type(item)](item) if type(item) in _PLAIN else item for item in items]


_PLAIN: dict[type, Callable[[Any], Any]] = {
    BlockerFigures: lambda figures: _plain_fields(zip(figures._fields, figures, strict=True)),
    OptionFigures: lambda figures: _plain_fields(figures.stated().items()),
    Label: str,
    Failure: lambda each: {"error": each.error, "message": each.message, "file": each.file, "line": each.line},
    dict: lambda mapping: _plain_fields(mapping.items()),
    list: _plain_items,
    tuple: _plain_items,
}
"""How to turn each kind of detail that JSON can't hold as it is."""
