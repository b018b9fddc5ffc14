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


def _plain(value: Any) -> Any:
    if isinstance(value, Label):
        return str(value)
    if isinstance(value, Failure):
        return {"error": value.error, "message": value.message, "file": value.file, "line": value.line}
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value
