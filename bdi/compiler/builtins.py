"""How internal actions and functions describe themselves to the compiler."""

from __future__ import annotations

import enum
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any


class Form(enum.Enum):
    """What a builtin's Python function returns. Each is called with the agent, then its arguments."""

    TEST = enum.auto()
    """False for failure; True or None for success."""
    VALUE = enum.auto()
    """A term, or None for failure. An internal action matches it with its last argument, which is not passed."""
    SEARCH = enum.auto()
    """An iterator with one item for each solution. It binds as `unify_each` does."""
    CANDIDATES = enum.auto()
    """An iterable of values for the argument that it `matches`, or of tuples for several. It binds nothing."""


@dataclass(frozen=True, slots=True)
class Builtin:
    """An internal action or a function of the standard library, and how the compiler is to call it."""

    name: str
    run: Callable[..., Any]
    form: Form
    arities: range
    query_at: int | None = None
    """The argument that is a condition. It, and a template before it, are passed as one list of solutions."""
    message_at: int | None = None
    """The argument that is a performative. It and the content after it are passed as a `MessageKind` and arguments.

    Unless more arguments follow, which may need the plan's own variables, the content is a copy that shares none.
    """
    matches: tuple[int, ...] = ()
    """The arguments that generated code matches against candidates. One with new variables may be passed as None."""
    one_way: Callable[..., Any] | None = None
    """What `run` would pass the call on to, for a message with no more arguments."""
    question: Callable[..., Any] | None = None
    """The same for a question that waits. After the content's arguments, it is passed a copy of them."""
    has_template: bool = False
    """With three arguments, the first two are a template and a condition, as in `.min(X, p(X), Least)`."""
    takes_pattern: bool = False
    """Its first argument is matched against terms, so a sum with no value in it is no error: it matches no number."""
    ends_turn: bool = False
    step_only: bool = False
    """It waits, or changes intentions, so it can't be part of a condition."""
    inspects: bool = False
    """It looks at the stack of the intention that calls it."""


@dataclass(frozen=True, slots=True, eq=False)
class Catalogue:
    """The standard library's internal actions and functions, by name."""

    actions: Mapping[str, Builtin]
    functions: Mapping[str, Builtin]
    left_out: Mapping[str, str] = field(default_factory=dict)
    """Jason's internal actions that are not available here, each with the reason."""

    def has(self, name: str) -> bool:
        """Return True if the name is the standard library's, even if it is one that was left out."""
        return name in self.actions or name in self.functions or name in self.left_out

    def function(self, name: str, arity: int) -> Builtin | None:
        """Return the function that has this name and takes this many arguments, or None."""
        found = self.functions.get(name)
        return found if found and arity in found.arities else None
