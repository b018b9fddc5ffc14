"""Writes a conflict graph as Mermaid or DOT. A program's text appears only in labels, and is escaped there."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from bdi.tools.graph.tree import Tree

_MAX_LINE_LENGTH = 80


class DrawingStyle(NamedTuple):
    """How a kind of node or edge is drawn in each format."""

    colour: str
    dot: str
    mermaid: str


_SHAPES = {
    "motive": DrawingStyle("#eadcf8", "shape=hexagon", '{{"%s"}}'),
    "goal": DrawingStyle("#d6e8fb", "shape=ellipse", '(["%s"])'),
    "event": DrawingStyle("#fdf3d0", "shape=parallelogram", '[/"%s"/]'),
    "plan": DrawingStyle("#f4f4f4", "shape=box", '["%s"]'),
    "resource": DrawingStyle("#dcf2dc", "shape=cylinder", '[("%s")]'),
}
_PLAIN = DrawingStyle("#444444", "", "-->")
_STROKES = {
    "uses": DrawingStyle("#2e7d32", "style=dotted arrowhead=none", "-.-"),
    "excludes": DrawingStyle("#c62828", "dir=both arrowhead=tee arrowtail=tee constraint=false", "x--x"),
    "undoes": DrawingStyle("#d96b00", "style=dashed constraint=false", "-.->"),
}


def as_dot(graph: Tree) -> str:
    """Return the graph in Graphviz's DOT language."""
    lines = [
        "digraph plans {",
        "  rankdir=LR",
        '  node [style=filled fontname="Helvetica" fontsize=11]',
        '  edge [fontname="Helvetica" fontsize=9]',
    ]
    for name, data in _nodes(graph):
        shape = _SHAPES[data["kind"]]
        lines.append(f'  {name} [label="{_dot_text(data["lines"])}" fillcolor="{shape.colour}" {shape.dot}]')
    for start, end, stroke, label in _edges(graph):
        style = f'color="{stroke.colour}" fontcolor="{stroke.colour}" {stroke.dot}'.strip()
        lines.append(f'  {start} -> {end} [label="{_dot_text(label)}" {style}]')
    return "\n".join([*lines, "}", ""])


def as_mermaid(graph: Tree) -> str:
    """Return the graph as a Mermaid flowchart."""
    lines = ["flowchart LR"]
    for name, data in _nodes(graph):
        lines.append(f"  {name}{_SHAPES[data['kind']].mermaid % _mermaid_text(data['lines'])}:::{data['kind']}")
    coloured: dict[str, list[str]] = {}
    for place, (start, end, stroke, label) in enumerate(_edges(graph)):
        text = f'|"{_mermaid_text(label)}"|' if label else ""
        lines.append(f"  {start} {stroke.mermaid}{text} {end}")
        if stroke is not _PLAIN:
            coloured.setdefault(stroke.colour, []).append(str(place))
    lines += [f"  classDef {kind} fill:{shape.colour},color:#000" for kind, shape in _SHAPES.items()]
    lines += [f"  linkStyle {','.join(places)} stroke:{colour}" for colour, places in coloured.items()]
    return "\n".join([*lines, ""])


FORMATS: dict[str, Callable[[Tree], str]] = {"mermaid": as_mermaid, "dot": as_dot}


def _nodes(graph: Tree) -> Iterator[tuple[str, dict[str, Any]]]:
    return ((f"n{place}", graph.nodes[node]) for place, node in enumerate(graph))


def _edges(graph: Tree) -> Iterator[tuple[str, str, DrawingStyle, list[str]]]:
    names = {node: f"n{place}" for place, node in enumerate(graph)}
    for start, end, data in graph.edges(data=True):
        yield names[start], names[end], _STROKES.get(data["kind"], _PLAIN), data["label"].splitlines()


def _printable(line: str) -> str:
    line = line if len(line) <= _MAX_LINE_LENGTH else line[: _MAX_LINE_LENGTH - 3] + "..."
    return "".join(char if char.isprintable() else "?" for char in line)


def _dot_text(lines: list[str]) -> str:
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return "\\n".join(_printable(line).translate(escapes) for line in lines)


def _mermaid_text(lines: list[str]) -> str:
    """Escape a label. Mermaid reads it as HTML and Markdown, so all but the plainest characters become codes."""
    special = re.compile(r"^[-+]|[^\w (),.!?+/=-]|(?<![^\W_])_|_(?![^\W_])")
    return "<br>".join(special.sub(lambda match: f"#{ord(match[0])};", _printable(line)) for line in lines)
