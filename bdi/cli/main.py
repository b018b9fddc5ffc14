"""Picks the subcommand, and turns what can go wrong into a message and an exit status."""

from __future__ import annotations

import argparse
import io
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from pkgutil import iter_modules

from bdi.cli import commands
from bdi.model import LoadError

COULD_NOT_RUN = 2
INTERRUPTED = 130


class UsageError(Exception):
    """The command line asks for something that can't be done."""


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    parser = argparse.ArgumentParser(prog="bdi", description="Belief-desire-intention agents.")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    names = [module.name for module in iter_modules(commands.__path__)]
    # Only the subcommand that was asked for is imported, unless all have to be listed.
    for name in [name for name in names if name in argv[:1]] or names:
        module = import_module(f"{commands.__name__}.{name}")
        subparser = subparsers.add_parser(name, help=module.__doc__, description=module.__doc__)
        subparser.set_defaults(execute=module.execute)
        module.configure(subparser)
    arguments = parser.parse_args(argv)
    logging.basicConfig(format="%(message)s")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    try:
        status: int = arguments.execute(arguments)
    except (LoadError, UsageError) as error:
        print(error, file=sys.stderr)
        return COULD_NOT_RUN
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    return status
