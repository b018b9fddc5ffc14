"""Printing."""

from __future__ import annotations

from bdi.execution.mind import Mind
from bdi.stdlib.registry import action
from bdi.terms.printing import display
from bdi.terms.term import Term


@action(".print", ends_turn=True)
@action(".println", ends_turn=True)
def print_(mind: Mind, *terms: Term) -> None:
    """Write the terms, with nothing between them, as one line after the agent's name."""
    mind.say("".join(map(display, terms)))
