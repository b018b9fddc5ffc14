"""Make one self-contained page from a trace: goals over time, why, beliefs, conflicts, messages and the world."""

from __future__ import annotations

import argparse
from pathlib import Path

from bdi.cli.main import UsageError, usage_errors, writing


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `bdi view`."""
    parser.add_argument("traces", nargs="+", metavar="TRACE", help="written by bdi run --trace; one for each node")
    parser.add_argument(
        "--out", metavar="PAGE.html", help="otherwise the page is beside the first trace, with its name"
    )


def execute(arguments: argparse.Namespace) -> int:
    """Write the page, and print its address."""
    from bdi.trace.fields import TraceError
    from bdi.viewer.page import view

    if arguments.out and Path(arguments.out).suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"--out names a page, so it must end in .html, and {arguments.out} does not")
    with usage_errors(TraceError):
        page = view(*arguments.traces)
    out = Path(arguments.out or Path(arguments.traces[0]).with_suffix(".html"))
    with writing(out):
        if out.exists() and any(map(out.samefile, arguments.traces)):
            raise UsageError(f"the page would overwrite the trace {out}; give another --out")
        page.save(out)
    print(out.resolve().as_uri())
    return 0
