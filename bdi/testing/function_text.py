"""How a test that is printed refers to one of the user's functions."""

from __future__ import annotations

import ast
import inspect
from collections.abc import Callable
from types import CodeType
from typing import Any


def function_text(function: Callable[..., Any]) -> str | None:
    """Return the function's name, or a lambda's source in brackets, or None if it has neither."""
    name = getattr(function, "__name__", "")
    if name.isidentifier():
        return name
    found = _lambda_of(function.__code__) if name == "<lambda>" else None
    return None if found is None else f"({ast.unparse(found)})"


class NamedFunction:
    """A function with the text that a printed test calls it by. One with no name or source is called `otherwise`."""

    def __init__(self, function: Callable[..., Any], otherwise: str) -> None:
        self._function = function
        self.text = function_text(function) or otherwise

    def __call__(self, *args: Any) -> Any:
        return self._function(*args)

    def __repr__(self) -> str:
        return self.text


def _lambda_of(code: CodeType) -> ast.Lambda | None:
    """Find a lambda's source. A line can have several, so take the innermost that holds all of its instructions."""
    try:
        tree = ast.parse("".join(inspect.findsource(code)[0]))
    except (OSError, SyntaxError):
        return None
    spans = [((line, column), (last, end)) for line, last, column, end in code.co_positions() if column or end]
    found = [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.Lambda)
        and node.lineno == code.co_firstlineno
        and all(_is_within(node.body, *span) for span in spans)
    ]
    return found[-1] if len(found) == 1 or (found and spans) else None


def _is_within(node: ast.expr, start: tuple[Any, ...], end: tuple[Any, ...]) -> bool:
    return (node.lineno, node.col_offset) <= start and end <= (node.end_lineno, node.end_col_offset)
