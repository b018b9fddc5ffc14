"""Repeat a recorded run exactly, with no real action called."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from bdi.cli.main import usage_errors
from bdi.host.loading import load
from bdi.host.replay import Divergence, replay
from bdi.trace.fields import TraceError


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `bdi replay`."""
    parser.add_argument("trace", metavar="TRACE", help="written by bdi run --record, or by agent.record")
    parser.add_argument(
        "files", nargs="*", metavar="[AGENT=]FILE", help="plans to try in place of the recorded ones of that agent"
    )


def execute(arguments: argparse.Namespace) -> int:
    """Replay the recording. Return 1 if the replay differs from it."""
    named = (given.rpartition("=") for given in arguments.files)
    libraries = {name or Path(file).stem: load(file) for name, _, file in named}
    try:
        with usage_errors(TraceError):
            replay(arguments.trace, libraries)
    except Divergence as divergence:
        print(divergence, file=sys.stderr)
        return 1
    print("the replay matches the recording", file=sys.stderr)
    return 0
