"""Upgrades the state in a version 1 snapshot to today's version.

Values here are in the snapshot's own notation: None, True, 3 and "text" stand for themselves, `[]` is an empty tuple,
and `{"list": []}`, `{"set": []}` and `{"keys": []}` are an empty list, set and dict.
"""

from __future__ import annotations

from collections.abc import Callable
from copy import deepcopy
from typing import Any

Fields = dict[str, Any]

# In these tables, a record goes by its name in `vocabulary.RECORDS`, such as "goal". A part goes by its path with
# "agent" for the agent's number, such as "agent" or "agent.engine.generator". A part's new field needs no entry if
# it should have the value that it has in a new agent.

ADDED: dict[str, Fields] = {}
"""New fields and their defaults, as in `"goal": {"has_acted": False}`."""

CONVERTED: dict[str, Callable[[Fields], None]] = {}
"""Functions that change the fields in place. They run after fields are added, and before any is dropped."""

DROPPED: dict[str, tuple[str, ...]] = {}
"""Fields that no longer exist."""


def upgrade(state: dict[str, Any]) -> None:
    """Change `state` in place."""
    for kind, _, fields in state["records"]:
        _upgrade_fields(kind, fields)
    for path, part in state["parts"].items():
        number, dot, rest = path.partition(".")
        if "fields" in part:
            _upgrade_fields(f"agent{dot}{rest}" if number.isdigit() else path, part["fields"])


def _upgrade_fields(kind: str, fields: Fields) -> None:
    if kind in ADDED:
        fields |= deepcopy(ADDED[kind])
    if kind in CONVERTED:
        CONVERTED[kind](fields)
    for name in DROPPED.get(kind, ()):
        fields.pop(name, None)
