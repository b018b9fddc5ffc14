"""Messages between the host and an agent: those that it delivers from outside, and those that its filter is shown."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Container
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

from bdi.compiler.runtime import PlanFailure
from bdi.host.actions.outcomes import DONE, FAILED, Outcome
from bdi.messaging.mail import Verdict
from bdi.stdlib import outsiders
from bdi.terms.term import Atom, Term, Terms
from bdi.terms.values import to_python, to_term

LIMITED = Verdict.LIMITED
"""A filter returns this to accept a message, and keep the limits that an outsider has with no filter."""
_LIMITED = Outcome((Atom("limited"),))


@dataclass(frozen=True, slots=True)
class Message:
    """A message as the filter of `Agent.accept` sees it. The content is a Python value."""

    sender: str
    performative: str
    content: Any


def checked_content(sender: str, performative: str, content: Any, members: Container[str], has_filter: bool) -> Term:
    """Convert an outsider's content to a term. Raise `PermissionError` if the message is sure to be refused."""
    if not (isinstance(sender, str) and isinstance(performative, str)):
        raise TypeError(f"the sender and the performative are strings, not {sender!r} and {performative!r}")
    if not sender:
        raise ValueError("the sender needs a name")
    if isinstance(content, tuple):
        raise TypeError("a tuple could mean one term or several: give a bdi.Structure, or a list")
    term = to_term(content)
    try:
        outsiders.require_free_name(sender, members)
        if not has_filter:
            outsiders.require_allowed(sender, performative, term)
    except PlanFailure as refusal:
        raise PermissionError(refusal.message) from None
    return term


def require_sync(callback: object, role: str) -> None:
    """Refuse a callback that nothing would await: its work would never be done, and its result would pass for True."""
    if not callable(callback):
        raise TypeError(f"{role} must be a function, not {callback!r}")
    for function in (callback, type(callback).__call__):
        if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError(f"{role} can't be async, since the agent doesn't wait for it; use a plain function")


def as_filter(accepts: Callable[[Message], object]) -> Callable[[Terms], Outcome]:
    """Wrap the host's filter, so that it takes a message as terms and returns an outcome."""
    require_sync(accepts, "a filter")

    def check(parts: Terms) -> Outcome:
        sender, performative, content = parts
        try:
            answer = accepts(Message(str(sender), str(performative), to_python(content)))
            if inspect.isawaitable(answer) or isinstance(answer, Future):
                raise TypeError("a filter must give its answer at once, and not something to wait for")
            return _LIMITED if answer is LIMITED else DONE if answer else FAILED
        except Exception as error:
            return Outcome.of(error)

    return check
