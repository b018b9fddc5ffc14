"""Short ways to make Python syntax nodes."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Any, TypeVar

from bdi.compiler.agent_protocol import is_declared
from bdi.model.errors import Placed

_Located = TypeVar("_Located", ast.stmt, ast.expr)
_LOAD, _STORE = ast.Load(), ast.Store()
_HOLDERS = frozenset({ast.arguments, ast.comprehension, ast.withitem})
_PLACED = frozenset({*ast.stmt.__subclasses__(), *ast.expr.__subclasses__(), ast.ExceptHandler, ast.arg}) - {
    ast.Name,
    ast.Constant,
}
_NO_LINE = -1
_NOWHERE: dict[str, Any] = dict.fromkeys(("lineno", "col_offset", "end_lineno", "end_col_offset"), _NO_LINE)
SHARED_NODES_KEPT = 4096
_instance: Callable[[type], Any] = cache(lambda operator: operator())


def shareable(node: ast.expr) -> ast.expr:
    """Mark an expression that can't raise as having no line, so that it can be built once and used anywhere.

    It must not be a call, since Python 3.14 can fail to compile a call that has no line.
    """
    node.__dict__.update(_NOWHERE)
    return node


def constant(value: Any) -> ast.expr:
    """Build a constant."""
    return shareable(ast.Constant(value)) if type(value) is float else _constant(value)  # 0.0 is not -0.0


@lru_cache(SHARED_NODES_KEPT, typed=True)
def _constant(value: Any) -> ast.expr:
    return shareable(ast.Constant(value))


@lru_cache(SHARED_NODES_KEPT)
def name(identifier: str) -> ast.expr:
    """Build a read of a local or a global."""
    return shareable(ast.Name(identifier, _LOAD))


@lru_cache(SHARED_NODES_KEPT)
def _stored(identifier: str) -> Any:
    return shareable(ast.Name(identifier, _STORE))


def attribute(value: ast.expr, *path: str) -> ast.expr:
    """Build `value.a.b`."""
    for part in path:
        value = ast.Attribute(value, part, _LOAD)
    return value


@cache
def core(*path: str) -> ast.expr:
    """Build `core.a.b`. `core` is the first parameter of every generated function: the agent that runs it."""
    assert not path or is_declared(*path), f"declare core.{'.'.join(path)} in agent_protocol.py"
    return shareable(ast.Attribute(core(*path[:-1]), path[-1], _LOAD)) if path else name("core")


def item(value: ast.expr, key: ast.expr | int | str) -> ast.expr:
    """Build `value[key]`."""
    return ast.Subscript(value, key if isinstance(key, ast.expr) else constant(key), _LOAD)


def call(function: ast.expr, *args: ast.expr) -> ast.expr:
    """Build `function(*args)`."""
    if type(function) is ast.Attribute and "lineno" in function.__dict__:  # a method's call takes the method's line
        function = ast.Attribute(function.value, function.attr, _LOAD)
    return ast.Call(function, list(args), [])


def pack(*items: ast.expr) -> ast.expr:
    """Build a tuple."""
    return ast.Tuple(list(items), _LOAD)


def compare(left: ast.expr, operator: type[ast.cmpop], right: ast.expr) -> ast.expr:
    """Build a comparison, such as `left < right`."""
    return ast.Compare(left, [_instance(operator)], [right])


def is_not_none(value: ast.expr) -> ast.expr:
    """Build `value is not None`."""
    return compare(value, ast.IsNot, _constant(None))


def every(*tests: ast.expr) -> ast.expr:
    """Build `a and b`, or `True` if there are no tests."""
    if not tests:
        return constant(True)
    return tests[0] if len(tests) == 1 else ast.BoolOp(_instance(ast.And), list(tests))


def either(*tests: ast.expr) -> ast.expr:
    """Build `a or b`."""
    return tests[0] if len(tests) == 1 else ast.BoolOp(_instance(ast.Or), list(tests))


def negation(test: ast.expr) -> ast.expr:
    """Build `not test`."""
    return ast.UnaryOp(ast.Not(), test)


def choice(test: ast.expr, then: ast.expr, otherwise: ast.expr) -> ast.expr:
    """Build `then if test else otherwise`."""
    return ast.IfExp(test, then, otherwise)


def bind(identifier: str, value: ast.expr) -> ast.expr:
    """Build `(identifier := value)`."""
    return ast.NamedExpr(_stored(identifier), value)


def _target(names: str | Sequence[str]) -> ast.expr:
    target: ast.expr = _stored(names) if isinstance(names, str) else ast.Tuple(list(map(_stored, names)), _STORE)
    return target


def assign(names: str | Sequence[str], value: ast.expr) -> ast.stmt:
    """Build `name = value`, or `a, b = value`."""
    return ast.Assign([_target(names)], value)


def set_attribute(owner: ast.expr, field: str, value: ast.expr) -> ast.stmt:
    """Build `owner.field = value`."""
    return ast.Assign([ast.Attribute(owner, field, _STORE)], value)


def do(value: ast.expr) -> ast.stmt:
    """Build a statement that only evaluates the value."""
    return ast.Expr(value)


def when(test: ast.expr, body: list[ast.stmt], otherwise: list[ast.stmt] | None = None) -> ast.stmt:
    """Build an `if` statement."""
    return ast.If(test, body or [ast.Pass()], otherwise or [])


def each(names: str | Sequence[str], values: ast.expr, body: list[ast.stmt]) -> ast.stmt:
    """Build a `for` statement."""
    return ast.For(_target(names), values, body or [ast.Pass()], [])


def give(value: ast.expr) -> ast.stmt:
    """Build `return value`."""
    return ast.Return(value)


def produce(value: ast.expr) -> ast.stmt:
    """Build `yield value`."""
    return ast.Expr(ast.Yield(value))


def throw(error: ast.expr) -> ast.stmt:
    """Build `raise error`."""
    return ast.Raise(error, None)


def attempt(body: list[ast.stmt], kind: ast.expr, error: str, handler: list[ast.stmt]) -> ast.stmt:
    """Build `try: body`, with `except kind as error: handler`."""
    return ast.Try(body, [ast.ExceptHandler(kind, error, handler)], [], [])


def finally_(body: list[ast.stmt], last: list[ast.stmt]) -> ast.stmt:
    """Build `try: body`, with `finally: last`."""
    return ast.Try(body, [], [], last)


def function(identifier: str, parameters: Sequence[str], body: list[ast.stmt]) -> ast.stmt:
    """Build a `def` statement."""
    arguments = ast.arguments([], [ast.arg(parameter) for parameter in parameters], None, [], [], None, [])
    define: Any = ast.FunctionDef  # its fields differ between versions of Python
    definition: ast.stmt = define(name=identifier, args=arguments, body=body, decorator_list=[])
    return definition


def located(node: _Located, at: Placed) -> _Located:
    """Give the node a place in the plan file, unless it has one. What is inside it inherits the place."""
    if at.line and "lineno" not in node.__dict__:
        node.lineno, node.col_offset = at.line, at.column - 1
    return node


def module(statements: list[ast.stmt]) -> ast.Module:
    """Build a module, and give a line and a column to each node that has none."""
    _hand_down_places([*statements], 1, 0)
    return ast.Module(statements, [])


def _hand_down_places(values: list[Any], line: int, column: int) -> None:
    """Do what `ast.fix_missing_locations` does, which would take as long as all the rest of compiling."""
    for value in values:  # which grows, with whatever inherits this place
        if (kind := type(value)) in _PLACED:
            fields = value.__dict__
            if "lineno" not in fields:
                values += fields.values()
                fields["lineno"] = line
                fields["col_offset"] = column
            elif fields["lineno"] != _NO_LINE:
                _hand_down_places([*fields.values()], fields["lineno"], fields["col_offset"])
        elif kind is list:
            values += value
        elif kind in _HOLDERS:
            values += value.__dict__.values()
