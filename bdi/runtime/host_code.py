"""The host's Python functions, wrapped so that plans can call them."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

from bdi.execution.failure import HostError
from bdi.execution.mind import Action
from bdi.terms.printing import show_literal
from bdi.terms.term import Term, Terms
from bdi.terms.values import to_python, to_term

_MOST_ARGUMENTS = 16


def as_action(name: str, function: Callable[..., Any]) -> Action:
    if inspect.iscoroutinefunction(function):
        raise TypeError(f"{name} is async, and async actions are not supported yet")
    return lambda args: _call(name, function, args) is not False


def as_function(name: str, function: Callable[..., Any]) -> Callable[..., Term]:
    return lambda *args: to_term(_call(name, function, args))


def arities(function: Callable[..., Any]) -> range:
    """The numbers of positional arguments that the function can be called with."""
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except ValueError:  # written in C, with no signature
        return range(1, _MOST_ARGUMENTS + 1)
    positional = [each for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)]
    takes_any = any(each.kind is each.VAR_POSITIONAL for each in parameters)
    fewest = sum(each.default is each.empty for each in positional)
    return range(fewest, (_MOST_ARGUMENTS if takes_any else len(positional)) + 1)


def _call(name: str, function: Callable[..., Any], args: Terms) -> Any:
    values = [to_python(arg) for arg in args]
    try:
        return function(*values)
    except Exception as error:
        # The traceback starts in the host's own code.
        error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
        raise HostError(f"{show_literal(name, args)} raised {type(error).__name__}: {error}") from error
