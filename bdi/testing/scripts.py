"""Holds a test's calls on a `Scenario` as data, so that they can be repeated or written out as Python."""

from __future__ import annotations

import ast
import inspect
import math
import os
import re
from collections.abc import Callable, Iterable, Mapping
from datetime import date, datetime, timedelta
from decimal import Decimal
from types import CodeType
from typing import Any, NamedTuple
from uuid import UUID

from bdi.terms.values import ANY, Structure, to_python, to_term

_IMPORTS = {
    r"date\.from": "from datetime import date",
    r"datetime\.from": "from datetime import datetime",
    r"timedelta\(": "from datetime import timedelta",
    r"Decimal\(": "from decimal import Decimal",
    r"UUID\(": "from uuid import UUID",
}


class ScriptCall(NamedTuple):
    """A call of one of `Scenario`'s methods. `agent` is None for the scenario's first agent.

    The arguments of `batch` are the calls in its block.
    """

    method: str
    args: tuple[Any, ...] = ()
    options: Mapping[str, Any] = {}
    agent: str | None = None

    def apply(self, scenario: Any) -> Any:
        """Make the call on the scenario, and return its result."""
        if self.method == "batch":
            with self.subject(scenario).batch():
                return [call.apply(scenario) for call in self.args]
        return getattr(self.subject(scenario), self.method)(*self.args, **self.options)

    def subject(self, scenario: Any) -> Any:
        """Return the scenario of the agent that this call is for."""
        return scenario if self.agent is None else scenario[self.agent]

    def written(self, subject: str = "s") -> str:
        """Return the call as Python source. Raise ValueError for a value that has no source text."""
        if not all(key.isidentifier() for key in self.options):
            raise ValueError(f"one of {list(self.options)} is not a keyword")
        target = subject if self.agent is None else f"{subject}[{source_of(self.agent)}]"
        if self.method == "batch":
            return f"with {target}.batch(): {'; '.join([call.written(subject) for call in self.args])}"
        arguments = [*map(source_of, self.args), *[f"{key}={source_of(each)}" for key, each in self.options.items()]]
        return f"{target}.{self.method}({', '.join(arguments)})"


def source_of(value: Any) -> str:
    """Return Python source for a value. Text becomes a string literal, and so can never be run as code."""
    if isinstance(value, os.PathLike):
        value = os.path.relpath(value) if os.fspath(value).startswith(os.getcwd() + os.sep) else os.fspath(value)
    if isinstance(value, str):
        text = str.__repr__(value)
        return text if '"' in value else f'"{text[1:-1]}"'
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    if value is None or value is ANY or type(value) in (int, float, bool):
        return repr(value)
    if type(value) is list:
        return f"[{', '.join(map(source_of, value))}]"
    if type(value) is tuple:
        return f"({', '.join(map(source_of, value))}{',' * (len(value) == 1)})"
    if type(value) is dict:
        return f"{{{', '.join(f'{source_of(key)}: {source_of(each)}' for key, each in value.items())}}}"
    if isinstance(value, Structure):
        parts = [value.name, value.args, *([value.annotations] if value.annotations else [])]
        return f"bdi.Structure({', '.join(map(source_of, parts))})"
    if isinstance(value, NamedFunction):
        return value.text
    if callable(value) and getattr(value, "__name__", "").isidentifier():
        return str(value.__name__)
    if isinstance(value, date):
        return f'{"datetime" if isinstance(value, datetime) else "date"}.fromisoformat("{value.isoformat()}")'
    if isinstance(value, timedelta):
        return repr(value).removeprefix("datetime.")
    if isinstance(value, Decimal | UUID):
        return f'{type(value).__name__}("{value}")'
    if (contents := to_python(to_term(value), with_classes=False)) is not value:
        return source_of(contents)
    raise ValueError(f"{value!r} can't be written into a test")


def module_with_test(name: str, body: Iterable[str], more_imports: Iterable[str] = ()) -> str:
    """Return the source of a module with one test function, and the imports that its body needs."""
    lines = "".join(f"    {line}\n" for line in body)
    imports = ["import bdi\n"] * any(use in lines for use in ("bdi.Structure(", "bdi.ANY", "bdi.parse("))
    imports += [f"{line}\n" for use, line in _IMPORTS.items() if re.search(rf"(?<![\w.]){use}", lines)]
    imports += ["from bdi.testing import Scenario\n"] * ("Scenario." in lines)
    imports += [f"{line}\n" for line in more_imports]
    return "".join([*imports, "\n\n" * bool(imports), f"def {name}():\n", lines])


def advance(now: float, to: float) -> ScriptCall:
    """Return a call that moves the clock from `now` to `to`, by a round number of seconds where that is exact."""
    seconds = round(to - now, 6)
    return ScriptCall("advance", (tidy_number(seconds),)) if now + seconds == to else ScriptCall("advance_to", (to,))


def tidy_number(number: float) -> float:
    """Return a whole number as an int, so that it is written with no decimal point."""
    return int(number) if number == int(number) else number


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
