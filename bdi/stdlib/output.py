"""Printing.

Each line starts with the agent's name, as in `[ann] hello`.
"""

from __future__ import annotations

import re

from bdi.compiler.builtins import Form
from bdi.core.agent_core import AgentCore
from bdi.stdlib.arguments import string_of, whole
from bdi.stdlib.java_formats import formatted
from bdi.stdlib.registry import action
from bdi.terms.printing import display
from bdi.terms.term import Cons, Term, TermError, Text

_VERBOSITY_NEEDED = {"severe": 0, "warning": 0, "info": 1, "fine": 2, "finer": 3, "finest": 3}


@action(".print", ends_turn=True)
@action(".println", ends_turn=True)
def print_(core: AgentCore, *terms: Term) -> None:
    """`.print(Term, ...)`, `.println(Term, ...)`: write the terms, with nothing between them, as one line."""
    core.say("".join(map(display, terms)))


@action(".puts", ends_turn=True)
def puts(core: AgentCore, template: Term, result: Term = None) -> bool:
    """`.puts("x is #{X}")`: print the text with the values of the plan's variables put in.

    `.puts(Text, Result)` gives that text and prints nothing. The text must be written in the call itself.
    """
    # The parser has cut a text with variables in it into a list of pieces.
    text = "".join(map(display, template)) if isinstance(template, Cons) else string_of(template)
    if not isinstance(template, Cons) and (unfilled := re.search(r"#\{[A-Z_]\w*\}", text)):
        raise TermError(f".puts can fill in {unfilled[0]} only if the text is written in the call")
    if result is not None:
        return core.unify(result, Text(text))
    core.say(text)
    return True


@action(".printf", ends_turn=True)
def printf(core: AgentCore, template: Term, *values: Term) -> None:
    """`.printf(Format, Value, ...)`: print by a Java format, such as `"%-8s %,.2f"`.

    The conversions are `s`, `b`, `d`, `x`, `f`, `e`, `g`, their capitals, `%n` and `%%`.
    """
    core.say(formatted(string_of(template), values))


@action(".log", ends_turn=True)
def log(core: AgentCore, level: Term, *terms: Term) -> None:
    """`.log(Level, Term, ...)`: print, if `.verbose` lets that level through.

    The levels are `severe`, `warning`, `info`, `fine`, `finer` and `finest`. Any other name counts as `info`.
    """
    if _VERBOSITY_NEEDED.get(string_of(level), 1) <= core.verbosity:
        print_(core, *terms)


@action(".verbose")
def verbose(core: AgentCore, level: Term) -> None:
    """`.verbose(N)`: `.log` prints down to `warning` at 0, `info` at 1 (as at the start), and `fine` at 2."""
    core.verbosity = whole(level) if whole(level) in (0, 2) else 1


@action(".version", Form.VALUE)
def version(_: AgentCore) -> Term:
    """`.version(Text)`: the version of bdi."""
    from importlib import metadata

    return Text(metadata.version("bdi"))
