"""Calls of faked actions, and the patterns by which a test picks some of them out."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from bdi.explain.condition_text import written
from bdi.host.agent import Agent
from bdi.model.syntax import Literal, Node, Number
from bdi.terms.values import Structure
from bdi.testing.names import literal_in, plain


@dataclass
class FakeCall:
    """One call of a faked action, with its arguments as Python values."""

    agent: Agent
    name: str
    args: tuple[Any, ...]

    @cached_property
    def text(self) -> str:
        """The call as text, such as `drive(crater)`."""
        return plain(str(Structure(self.name, self.args)))


class Pattern:
    """Text such as `drive(P)`, which matches calls as a plan's trigger would. A name alone matches any arguments."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.literal = literal_in(text)
        self.name = self.literal.full_name
        # A test that is made from a trace can have thousands of these, and each query has to be compiled.
        self._is_ground = all(_is_plain_data(arg) for arg in self.literal.args)
        self._spelling = plain(written(self.literal, whole=True))

    def solve(self, call: FakeCall, *more: str, **values: Any) -> dict[str, Any] | None:
        """Return the variables' values if the call matches and the conditions in `more` hold, and otherwise None."""
        if call.name != self.name or (self._is_ground and self.literal.args and call.text != self._spelling):
            return None
        if self.literal.args and not self._is_ground:
            more, values = (f"CalledAs = {self.text}", *more), {**values, "CalledAs": Structure(call.name, call.args)}
        return next(iter(call.agent.query(" & ".join(more), **values)), None) if more else {}


def _is_plain_data(node: Node) -> bool:
    """Return True for an atom or a whole number, which can be matched by comparing text."""
    if isinstance(node, Literal):
        return not (node.annotations or node.args) and node.name.isidentifier() and node.name[0].islower()
    return isinstance(node, Number) and float(node.value).is_integer() and node.value < 2**53
