"""What is known of a message before it is sent: its performative, and the name and arity of its content."""

from __future__ import annotations

from functools import lru_cache

from bdi.terms import operators
from bdi.terms.literals import INDIRECT
from bdi.terms.term import Struct, Term, TermError, Terms, Text

QUESTIONS = frozenset({"askOne", "askAll", "askHow"})
ANSWER = "answer"
"""The route of the answer to a question whose sender waits for it."""
ROUTED = frozenset({"achieve", "tell", "askOne", "askAll"})
"""The performatives that are their own `route`, in a step that names them and the predicate."""


class MessageKind:
    """A performative and a predicate, with the keys under which a receiver looks them up.

    A message is a kind and a tuple of arguments. If the content is anything but a literal with no annotations, the
    kind has no `name`, and the whole content is the only argument.
    """

    __slots__ = ("answer", "goal_key", "is_code", "key", "name", "performative", "route", "test_key")

    def __init__(self, performative: str, name: str | None, arity: int, route: str = "") -> None:
        self.performative = performative
        self.name = name
        self.route = route
        """Which handler reads it, if its sender knows. Otherwise the receiver works that out from the message."""
        self.key = f"{name}/{arity}"
        self.goal_key = f"+!{self.key}"
        self.test_key = f"+?{self.key}"
        self.is_code = name is not None and (name in operators.ALL or "." in name)
        """The name is that of an operator or an internal action, and not of a predicate."""
        self.answer = MessageKind("tell", name, arity, ANSWER) if performative in QUESTIONS else self
        """For a question, the kind of the awaited answer that repeats it with its variables bound."""


message_kind = lru_cache(4096)(MessageKind)


def keyed(performative: str, content: Term, route: str = "") -> tuple[MessageKind, Terms]:
    """Split a message into its kind and its arguments. A name that is marked as an outsider's stays in its term."""
    is_bare = isinstance(content, Struct) and content.args and not content.annots
    if is_bare and type(content.name) is str and content.name != INDIRECT:
        return message_kind(performative, content.name, len(content.args), route), content.args
    return message_kind(performative, None, 1, route), (content,)


def keyed_from_terms(performative: Term, content: Term) -> tuple[MessageKind, Terms]:
    """Do as `keyed`, for a step whose performative or predicate is known only when it runs."""
    return keyed(name_in(performative, "a performative"), content)


def name_in(term: Term, role: str) -> str:
    """Return the name that an atom or a string gives. `role` says what it is for, in the error for any other term."""
    if isinstance(term, Text):
        return str(term)
    if getattr(term, "args", None) == ():  # a name with annotations
        return str(term.name)
    raise TermError(f"{role} must be an atom or a string, not {term!r}")
