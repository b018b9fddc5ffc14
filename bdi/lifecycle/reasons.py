"""Records of why a goal changed state or the filter decided as it did. Traces and explanations are made from them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from bdi.core.failure import Failure
from bdi.terms.printing import show_literal
from bdi.terms.term import Terms

CLAIM_KINDS = {"motive ": "motive", "!": "goal", "not ": "negation", "": "literal"}
"""What a claim is on, by the prefix of its label."""


class Label(NamedTuple):
    """Names a goal, a motive or a claim without keeping it alive. The text is made only if someone asks."""

    name: str
    args: Terms
    prefix: str = ""

    def __str__(self) -> str:
        return self.prefix + show_literal(self.name, self.args)


class Reason(NamedTuple):
    """Why a goal moved or the filter decided as it did. docs/reference/traces.md lists the kinds and their details."""

    kind: str
    details: Mapping[str, Any] = {}

    @property
    def action_in_doubt(self) -> str:
        """The action whose outcome was unknown when the goal ended for this reason, or ""."""
        failure = self.details.get("failure")
        return str(self.details.get("in_doubt", "" if failure is None else failure.in_doubt))

    def as_data(self) -> dict[str, Any]:
        """Return the reason with nothing in it but what JSON can hold."""
        return _plain_fields({"kind": self.kind, **self.details})


class BlockerFigures(NamedTuple):
    """A goal that blocked an option, as the filter saw it. `over` names the claims in conflict."""

    goal: Label
    over: tuple[Label, ...]
    priority: float
    net_utility: float | None
    """None if it is waiting for a plan."""
    urgent: bool
    agent: str = ""
    """The name of its agent, if that is not the blocked goal's."""

    def as_data(self) -> dict[str, Any]:
        """Return the figures as JSON can hold them."""
        goal, over, priority, net_utility, urgent, agent = self
        return {
            "goal": str(goal),
            "over": list(map(str, over)),
            "priority": priority,
            "net_utility": net_utility,
            "urgent": urgent,
            "kinds": [[CLAIM_KINDS[claim.prefix], claim.name] for claim in over],
            **({"agent": agent} if agent else {}),
        }


class OptionFigures(NamedTuple):
    """How the filter saw an option. Every Prevented goal keeps some, so they are tuples and not mappings."""

    plan: Mapping[str, Any]
    net_utility: float
    whole_net_utility: float | None
    """For a remainder: that of its whole plan."""
    blockers: tuple[BlockerFigures, ...] | None

    def stated(self) -> dict[str, Any]:
        """Return the figures by name, without those that don't apply."""
        stated: dict[str, Any] = {"plan": self.plan, "net_utility": self.net_utility}
        if self.whole_net_utility is not None:
            stated["whole_net_utility"] = self.whole_net_utility
        if self.blockers is not None:
            stated["blockers"] = self.blockers
        return stated


def turned_urgent(cause: str, *, is_implied: bool = False) -> Reason:
    """Make the reason for turning urgent. It `is_implied` if it goes back only to what a plan `takes`."""
    return Reason("turned_urgent", {"cause": cause, "implied": True} if is_implied else {"cause": cause})


TARGET_HOLDS = Reason("target_holds")
PLAN_SUCCEEDED = Reason("plan_succeeded")
DROP_HOLDS = Reason("drop_holds")
NO_PLAN = Reason("no_applicable_plan")
NOT_WANTED = Reason("no_longer_wanted")
PAUSED_BY_HOST = Reason("paused_by_host")
POSTERS_PAUSED = Reason("poster_paused")


def _plain_fields(fields: dict[str, Any]) -> dict[str, Any]:
    """Turn the values into what JSON can hold, in place."""
    for name, value in fields.items():
        if type(value) in _PLAIN:
            fields[name] = _PLAIN[type(value)](value)
    return fields


def _plain_items(items: Iterable[Any]) -> list[Any]:
    return [_PLAIN[type(item)](item) if type(item) in _PLAIN else item for item in items]


_PLAIN: dict[type, Callable[[Any], Any]] = {
    BlockerFigures: BlockerFigures.as_data,
    OptionFigures: lambda figures: _plain_fields(figures.stated()),
    Label: str,
    Failure: lambda each: {"error": each.error, "message": each.message, "file": each.file, "line": each.line},
    dict: lambda mapping: _plain_fields(mapping.copy()),
    list: _plain_items,
    tuple: _plain_items,
}
"""How to turn each kind of detail that JSON can't hold as it is."""
