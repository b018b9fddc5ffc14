"""Say why a goal is as it is, or was never created, from a trace."""

from __future__ import annotations

import argparse
import math
from datetime import datetime

from bdi.cli.main import UsageError, usage_errors


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `bdi why`."""
    add = parser.add_argument
    add("trace", metavar="TRACE", help="written by bdi run --trace")
    add("goal", metavar="GOAL", help="or a motive, as in a plan file; it may have variables: 'deliver(_)'")
    add(
        "--at",
        type=time_or_date,
        default=math.inf,
        metavar="T",
        help="at these seconds, or this date, and not at the end",
    )
    add("--agent", metavar="NAME", help="ask only this agent")


def time_or_date(text: str) -> float:
    """Read a number of seconds, or a date such as `2027-01-02 07:00`."""
    return datetime.fromisoformat(text).timestamp() if "-" in text[4:5] and text[:4].isdigit() else float(text)


def execute(arguments: argparse.Namespace) -> int:
    """Print the explanation."""
    from bdi.explain.why_traced import why_traced

    if not arguments.at >= 0:
        raise UsageError("--at must be at least 0")
    with usage_errors(ValueError):
        print(why_traced(arguments.trace, arguments.goal, arguments.at, arguments.agent))
    return 0
