"""Why a goal moved, as data. Traces and explanations are made from these, and nothing is worked out twice."""

from __future__ import annotations

from collections.abc import Mapping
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
        return {"kind": self.kind, **_plain(self.details)}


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
        return {name: value for name, value in self._asdict().items() if value is not None}


TARGET_HOLDS = Reason("target_holds")
DROP_HOLDS = Reason("drop_holds")
NO_PLAN = Reason("no_applicable_plan")
NOT_WANTED = Reason("no_longer_wanted")
POSTERS_PAUSED = Reason("poster_paused")


def _plain(value: Any) -> Any:
    if isinstance(value, BlockerFigures | OptionFigures):
        return _plain(value.stated() if isinstance(value, OptionFigures) else value._asdict())
    if isinstance(value, Label):
        return str(value)
    if isinstance(value, Failure):
        return {"error": value.error, "message": value.message, "file": value.file, "line": value.line}
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value
