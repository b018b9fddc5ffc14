"""The catalogue of the standard library, and decorators that add to it. A signature gives the number of arguments."""

from __future__ import annotations

import sys
from collections.abc import Callable
from inspect import CO_VARARGS
from typing import Any, TypeVar

from bdi.compiler.builtins import Builtin, Catalogue, Form

Function = TypeVar("Function", bound=Callable[..., Any])

LEFT_OUT = {
    ".get_src_info": "terms don't carry their place in a file; a failure plan gets code_src and code_line",
    ".print_unifier": "a compiled plan has no table of its variables; print those that you need",
    ".save_agent": "plans can't write files, unless the host gives them an action for it",
}
"""Jason's internal actions that bdi doesn't have. Each is refused at load, with its reason."""

_ACTIONS: dict[str, Builtin] = {}
_FUNCTIONS: dict[str, Builtin] = {}
CATALOGUE = Catalogue(_ACTIONS, _FUNCTIONS, LEFT_OUT)


def action(name: str, form: Form = Form.TEST, **traits: Any) -> Callable[[Function], Function]:
    """Return a decorator that registers an internal action. The traits are the other fields of `Builtin`."""
    return _register(_ACTIONS, name, form, traits, results=int(form is Form.VALUE))


def function(name: str, **traits: Any) -> Callable[[Function], Function]:
    """Return a decorator that registers a function for use in expressions."""
    return _register(_FUNCTIONS, name, Form.VALUE, traits, results=0)


def _register(
    table: dict[str, Builtin], name: str, form: Form, traits: dict[str, Any], results: int
) -> Callable[[Function], Function]:
    def register(run: Function) -> Function:
        code = run.__code__
        # The agent is passed but not written. A query's template is written but not passed.
        most = code.co_argcount - 1 + results + bool(traits.get("query_at"))
        fewest = most - len(run.__defaults__ or ())
        arities = range(fewest, sys.maxsize if code.co_flags & CO_VARARGS else most + 1)
        table[name] = Builtin(name, run, form, arities, **traits)
        return run

    return register
