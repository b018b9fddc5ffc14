"""Picks the subcommand, and turns what can go wrong into a message and an exit status."""

from __future__ import annotations

import argparse
import gc
import logging
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from bdi.cli import commands
from bdi.cli.output import guarded_output
from bdi.collector import collector_paused

COULD_NOT_RUN = 2
INTERRUPTED = 130


class UsageError(Exception):
    """The command line asks for something that can't be done."""


@contextmanager
def usage_errors(kind: type[Exception]) -> Iterator[None]:
    """Turn an error of this kind into a `UsageError` with the same message."""
    try:
        yield
    except kind as error:
        raise UsageError(str(error)) from None


@contextmanager
def writing(path: object) -> Iterator[None]:
    """Turn an `OSError` into a `UsageError` that says that the path can't be written."""
    try:
        yield
    except OSError as error:
        raise UsageError(f"can't write {path}: {error.strerror}") from None


class _Version(argparse.Action):
    """The `--version` option. argparse's own needs the version beforehand, and finding it would slow every command."""

    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        print(f"bdi {import_module('importlib.metadata').version('bdi')}")
        parser.exit()


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    with guarded_output() as write_errors:
        try:
            status = _run(argv)
        except SystemExit:  # as argparse ends --help
            if not write_errors:
                raise
    return COULD_NOT_RUN if write_errors else status


def _run(argv: Sequence[str] | None) -> int:
    with collector_paused():
        arguments = _arguments(sys.argv[1:] if argv is None else argv)
        gc.freeze()  # what is imported lasts as long as the command, and needn't be looked at again
    from bdi.model import LoadError

    logging.basicConfig(format="%(message)s")
    try:
        return int(arguments.execute(arguments))
    except (LoadError, UsageError) as error:
        print(error, file=sys.stderr)
        return COULD_NOT_RUN
    except KeyboardInterrupt:
        return INTERRUPTED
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
