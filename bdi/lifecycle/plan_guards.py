"""Which earlier plans for a managed goal rule out a later one, as they would in plain AgentSpeak."""

from __future__ import annotations

from typing import Any

from bdi.model import Plan
from bdi.model.syntax import Expression, ListOf, Literal, Variable, conjuncts, signature


def competes(plan: Plan) -> bool:
    """Return True if the plan states figures to be weighed by, and so is an option whatever earlier guards say."""
    return plan.cost is not None or plan.reliability is not None or plan.learn is not None


def rules_out(earlier: Plan, later: Plan) -> bool:
    """Return True if the later plan is no option while the earlier one's head and context hold."""
    if competes(later):
        return False
    return bool(conjuncts(earlier.context)) or not _covers(earlier.trigger.literal, later.trigger.literal, {})


def _covers(general: Expression, other: Expression, values: dict[str, tuple[Any, ...]]) -> bool:
    """Return True if the first pattern matches all that the second does. `values` has what its variables stand for."""
    if isinstance(general, Variable) and general.is_bare:
        value = (id(other),) if isinstance(other, Variable) and other.name == "_" else signature(other)
        return general.name == "_" or values.setdefault(general.name, value) == value
    if isinstance(general, Literal) and isinstance(other, Literal) and general.key == other.key:
        pairs = [*zip(general.args, other.args, strict=True)]
        if general.annotations is not None:
            if other.annotations is None:
                return False
            pairs.append((general.annotations, other.annotations))
    elif isinstance(general, ListOf) and isinstance(other, ListOf) and len(general.items) <= len(other.items):
        count = len(general.items)
        pairs = [*zip(general.items, other.items, strict=False)]
        if general.tail is not None:
            rest = other.model_copy(update={"items": other.items[count:]})
            pairs.append((general.tail, rest if rest.items or other.tail is None else other.tail))
        elif other.items[count:] or other.tail is not None:
            return False
    else:
        return signature(general) == signature(other)
    return all(_covers(ours, theirs, values) for ours, theirs in pairs)
