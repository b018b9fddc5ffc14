"""Inserts calls into compiled plans for coverage and the debugger. If neither asks, none is inserted."""

from __future__ import annotations

import ast
from collections.abc import Callable

from bdi.compiler import ast_builders as py
from bdi.compiler.unit import Unit, VariableScope
from bdi.model.syntax import Node
from bdi.observers import Process


def probe(unit: Unit, node: Node | None, scope: VariableScope, arm: int | None = None) -> list[ast.stmt]:
    """Return the calls that observers want at the start of a plan or a step, or of one arm of an `if` or a loop."""
    calls: list[Callable[[], object]] = []
    if node is not None and (hook := Process.observers.place_compiled) is not None:
        hook(unit.file, node, arm, scope, calls.append)
    return [py.do(unit.call(call)) for call in calls]
