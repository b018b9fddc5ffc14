"""Inserts calls into compiled plans for tools such as coverage. If no tool asks for them, none is inserted."""

from __future__ import annotations

import ast
from collections.abc import Callable

from bdi.compiler import ast_builders as py
from bdi.compiler.unit import Unit
from bdi.model.syntax import Node
from bdi.observers import Process


def probe(unit: Unit, node: Node | None, arm: int | None = None) -> list[ast.stmt]:
    """Return the calls that observers want at the start of a plan or a step, or of one arm of an `if` or a loop."""
    calls: list[Callable[[], object]] = []
    if node is not None and (hook := Process.observers.place_compiled) is not None:
        hook(unit.file, node, arm, calls.append)
    return [py.do(unit.call(call)) for call in calls]
