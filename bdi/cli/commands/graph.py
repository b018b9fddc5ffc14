"""Draw a plan file's goal-plan tree and every possible conflict, as Mermaid or DOT."""

from __future__ import annotations

import argparse
from pathlib import Path

from bdi.cli.main import UsageError, writing
from bdi.host.files import PLAN_SUFFIXES
from bdi.host.loading import load, program_for
from bdi.model import LoadError

_FORMAT_BY_SUFFIX = {".mmd": "mermaid", ".mermaid": "mermaid", ".dot": "dot", ".gv": "dot"}


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `bdi graph`."""
    parser.add_argument("file", metavar="FILE", help="a plan file")
    parser.add_argument("--out", type=Path, metavar="FILE", help="a .mmd or .dot file, in place of standard output")
    parser.add_argument("--format", choices=["mermaid", "dot"], help="by default as --out's suffix says, or mermaid")


def execute(arguments: argparse.Namespace) -> int:
    """Print the graph, or write it to `--out`."""
    from bdi.tools.graph.conflicts import conflict_graph
    from bdi.tools.graph.drawing import FORMATS

    out: Path | None = arguments.out
    draw = FORMATS[_format(arguments.format, out)]
    library = load(arguments.file)
    try:
        drawing = draw(conflict_graph(program_for(library, frozenset())))
    except LoadError as error:
        raise error.locate(arguments.file, "") from None
    if out is None:
        print(drawing, end="")
    else:
        with writing(out):
            out.write_text(drawing, encoding="utf-8")
    return 0


def _format(chosen: str | None, out: Path | None) -> str:
    if out is None:
        return chosen or "mermaid"
    if out.suffix.lower() in PLAN_SUFFIXES:
        raise UsageError(f"--out would overwrite the plan file {out}")
    if chosen is None and out.suffix.lower() not in _FORMAT_BY_SUFFIX:
        raise UsageError(
            f"can't tell the format of {out}: end it in .mmd or .dot, or give --format."
            " For a picture, pipe --format dot into Graphviz's `dot -Tsvg`"
        )
    return chosen or _FORMAT_BY_SUFFIX[out.suffix.lower()]
