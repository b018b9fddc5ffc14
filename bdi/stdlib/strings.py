"""Strings.

`.concat`, `.delete`, `.length`, `.nth`, `.prefix`, `.reverse` and `.suffix`, under Lists, take strings too.
"""

from __future__ import annotations

from collections.abc import Iterator

from bdi.compiler.builtins import Form
from bdi.compiler.expressions import constant_of
from bdi.core.agent_core import AgentCore
from bdi.language.parser import parse_expression
from bdi.messaging.mailbox import MemberCore
from bdi.model import LoadError
from bdi.model.syntax import Number, Operation, is_operation, walk
from bdi.stdlib.arguments import is_number, string_of, succeed_if, text_of, unify_rows, whole
from bdi.stdlib.outsiders import mark_all
from bdi.stdlib.registry import action
from bdi.stdlib.regular_expressions import replace_all
from bdi.terms import operators
from bdi.terms.literals import outsider_of
from bdi.terms.printing import show
from bdi.terms.term import Atom, Term, TermError, Text, Var, agent_name
from bdi.terms.unification import unify_each


@action(".substring", Form.SEARCH)
def substring(core: AgentCore, part: Term, text: Term, start: Term = None, end: Term = None) -> Iterator[None]:
    """`.substring(Part, Text)`: the text holds the part. Other terms than strings are taken as they are written.

    `.substring(Part, Text, Start)` and `.substring(Part, Text, Start, Last)` have a solution for each place where
    it does. If `Start` has a value and one of the first two has none, that one becomes the piece of the other
    from `Start` to just before `Last`.
    """
    if start is None:
        return succeed_if(text_of(part) in text_of(text))
    if is_number(start) and Var in (type(part), type(text)):
        piece, source = (part, text_of(text)) if type(part) is Var else (text, text_of(part))
        first, before = whole(start), whole(end) if is_number(end) else len(source)
        if not 0 <= first <= before <= len(source):
            raise TermError(f"a string of length {len(source)} has no piece from {first} to {before}")
        return unify_each(piece, (Text(source[first:before]),), core.trail)
    wanted = text_of(part)
    places = _places(wanted, text_of(text))
    if end is None:
        return unify_each(start, places, core.trail)
    return unify_rows((start, end), ((place, place + len(wanted) - 1) for place in places), core.trail)


def _places(part: str, text: str) -> Iterator[int]:
    place = -1
    while 0 <= (place := text.find(part, place + 1)) < len(text):
        yield place


@action(".replace", Form.VALUE)
def replace(_: AgentCore, text: Term, pattern: Term, replacement: Term) -> Term:
    """`.replace(Text, Pattern, New, Result)`: each match of a regular expression replaced. `$1` is its first group."""
    return Text(replace_all(text_of(text), string_of(pattern), string_of(replacement)))


@action(".lower_case", Form.VALUE)
def lower_case(_: AgentCore, text: Term) -> Term:
    """`.lower_case(Text, Lower)`: the text in small letters."""
    return Text(text_of(text).lower())


@action(".upper_case", Form.VALUE)
def upper_case(_: AgentCore, text: Term) -> Term:
    """`.upper_case(Text, Upper)`: the text in capitals."""
    return Text(text_of(text).upper())


@action(".term2string")
def term2string(core: MemberCore, term: Term, text: Term) -> bool:
    """`.term2string(Term, Text)`: the term as it is written, or with no value for `Term`, the text read as a term.

    Text that is not a term is read as an atom. An agent's name is written and read with no quotes.
    """
    if type(term) is not Var:
        return core.unify(text, Text(term if type(term) is Atom and term.is_agents_name else show(term)))
    if type(text) is Var:
        raise TermError(".term2string needs a value for one of its arguments")
    written = text_of(text)
    read = agent_name(written) if written in core.mailbox.registry else _read(core, written)
    if (sender := outsider_of(text)) is not None:
        mark_all(read, sender)
    return core.unify(term, read)


def _read(core: AgentCore, text: str) -> Term:
    try:
        expression = parse_expression(text)
    except LoadError:
        return Atom(text)
    if (constant := constant_of(expression, core.program.vocabulary)) is not None:
        return constant
    # Only arithmetic on numbers is worked out. Braces keep anything else that the text holds from being run.
    is_sum = all(isinstance(node, Number) or is_operation(node, *operators.ARITHMETIC) for node in walk(expression))
    held = expression if is_sum else Operation(operator=operators.SEQUENCE, operands=(expression,))
    values = core.program.queries("", "text").first(None, (), [held])(core)
    assert values is not None
    return values[0] if is_sum else values[0].args[0]
