"""Tells the checker which arguments of an internal action need a value or are conditions, and which calls are pure."""

from __future__ import annotations

from bdi.compiler.builtins import Form
from bdi.model.syntax import Literal
from bdi.stdlib import CATALOGUE

PRINTING = frozenset({".print", ".println", ".printf", ".log", ".fail_with"})
ADDING = frozenset({".asserta", ".assertz"})
ON_GOALS = frozenset(
    {".desire", ".intend", ".suspend", ".suspended", ".resume", ".succeed_goal", ".fail_goal", ".done"}
    | {".drop_desire", ".drop_event", ".drop_intention", ".drop_future_intention"}
)
READING_CODE_IN_TEXT = frozenset({".add_plan", ".at", ".wait", ".signal", ".send", ".broadcast", ".term2string"})
BINDING_NOTHING = frozenset({".abolish", ".at", ".broadcast", ".signal"})

_TAKING_OPEN_TERMS = frozenset({".copy_term", ".rename_apart", ".relevant_rules", ".figure"})
_INPUTS = {
    **dict.fromkeys((".sleep", ".wait", ".kill_agent", ".delegate", ".empty", ".min", ".max"), slice(1)),
    **dict.fromkeys((".member", ".nth"), slice(1, 2)),
    ".concat": slice(-1),
}


def is_pure_function(call: Literal) -> bool:
    """Return whether the call is of a `math.` function that always gives the same result."""
    return call.name.startswith("math.") and call.name != "math.random"


def query_at(call: Literal) -> int | None:
    """Return the position of the argument that is a condition, if any. Its variables keep no value afterwards."""
    if call.key in (".eval/2", ".min/3", ".max/3"):
        return 1
    builtin = CATALOGUE.actions.get(call.name)
    return builtin.query_at if builtin and (builtin.query_at or 0) < len(call.args) else None


def inputs(call: Literal) -> range:
    """Return the positions of the arguments that can't be an unbound variable."""
    places, builtin = range(len(call.args)), CATALOGUE.actions.get(call.name)
    if builtin and builtin.form is Form.VALUE and call.name not in _TAKING_OPEN_TERMS:
        return range(0) if call.name.startswith((".set.", ".map.")) else places[:-1]
    return places[_INPUTS.get(call.name, slice(0))]
