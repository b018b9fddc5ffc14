"""Calls that a tool, such as coverage, has compiled into plans. With no such tool, compiled code has none."""

from __future__ import annotations

import ast
from collections.abc import Callable

from bdi.compiler import ast_builders as py
from bdi.compiler.unit import Unit
from bdi.model.syntax import Node

PROBES: list[Callable[[str, Node, int | None], Callable[[], object]]] = []
"""Each is asked, as a plan is compiled, for what to call when a place is reached. Code compiled earlier has none.

A place is a file and a plan or a step, with None; or an `if` or a loop, with the number of the arm that is entered.
"""


def probe(unit: Unit, node: Node | None, arm: int | None = None) -> list[ast.stmt]:
    return [] if node is None else [py.do(unit.call(make(unit.file, node, arm))) for make in PROBES]
