"""Printing."""

from __future__ import annotations

from bdi.execution.mind import Mind
from bdi.stdlib.arguments import string_of
from bdi.stdlib.registry import action
from bdi.terms.printing import display
from bdi.terms.term import Cons, Term, Text


@action(".print", ends_turn=True)
@action(".println", ends_turn=True)
def print_(mind: Mind, *terms: Term) -> None:
    """Write the terms, with nothing between them, as one line after the agent's name."""
    mind.say("".join(map(display, terms)))


@action(".puts", ends_turn=True)
def puts(mind: Mind, template: Term, result: Term = None) -> bool:
    """`.puts("x is #{X}")`: print the text with the values of the plan's variables put in.

    `.puts(Text, Result)` gives that text and prints nothing. The text must be written in the call itself.
    """
    # The parser has cut a text with variables in it into a list of pieces.
    text = "".join(map(display, template)) if isinstance(template, Cons) else string_of(template)
    if result is not None:
        return mind.unify(result, Text(text))
    mind.say(text)
    return True
