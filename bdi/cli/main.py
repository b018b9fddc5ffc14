"""Picks the subcommand, and turns what can go wrong into a message and an exit status."""

from __future__ import annotations

import argparse
import gc
import io
import logging
import os
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from importlib import import_module
from pkgutil import iter_modules
from typing import Any, TextIO, cast

from bdi.cli import commands
from bdi.collector import collector_paused

COULD_NOT_RUN = 2
INTERRUPTED = 130


class UsageError(Exception):
    """The command line asks for something that can't be done."""


class _Version(argparse.Action):
    """argparse's own needs the version beforehand, and looking it up would slow every command."""

    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        print(f"bdi {import_module('importlib.metadata').version('bdi')}")
        parser.exit()


class _ClosableOutput:
    """When the reader of a pipe has gone the command is over; to the engine, it would be one plan's failure."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        try:
            return self._stream.write(text)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())
            raise SystemExit(1) from None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def main(argv: Sequence[str] | None = None) -> int:
    with collector_paused():
        arguments = _arguments(sys.argv[1:] if argv is None else argv)
        gc.freeze()  # what is imported lasts as long as the command, and needn't be looked at again
    try:
        return _execute(arguments)
    finally:
        # Frozen objects aren't finalised at exit. That saves time, but a user's Python may have files to flush.
        if argv is not None or arguments.command != "run" or arguments.actions or arguments.world:
            gc.unfreeze()


def _arguments(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bdi", description="Belief-desire-intention agents.")
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    names = [module.name for module in iter_modules(commands.__path__)]
    # Only the subcommand that was asked for is imported, unless all have to be listed.
    for name in [name for name in names if name in argv[:1]] or names:
        module = import_module(f"{commands.__name__}.{name}")
        subparser = subparsers.add_parser(name, help=module.__doc__, description=module.__doc__)
        subparser.set_defaults(execute=module.execute)
        module.configure(subparser)
    return parser.parse_args(argv)


def _execute(arguments: argparse.Namespace) -> int:
    from bdi.model import LoadError

    logging.basicConfig(format="%(message)s")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    try:
        with redirect_stdout(cast(TextIO, _ClosableOutput(sys.stdout))):
            status: int = arguments.execute(arguments)
    except (LoadError, UsageError) as error:
        print(error, file=sys.stderr)
        return COULD_NOT_RUN
    except KeyboardInterrupt:
        return INTERRUPTED
    return status
