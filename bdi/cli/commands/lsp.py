"""Serve an editor through the Language Server Protocol, on standard input and output."""

from __future__ import annotations

import argparse
from importlib.util import find_spec

from bdi.cli.main import UsageError


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `bdi lsp`."""
    parser.add_argument("--stdio", action="store_true", help="has no effect, but some editors pass it")


def execute(arguments: argparse.Namespace) -> int:
    """Serve until the editor exits. Return 1 if it did so without asking for a shutdown."""
    if find_spec("pygls") is None:
        raise UsageError("bdi lsp needs pygls, which comes with the lsp extra: pip install 'bdi[lsp]'")
    from bdi.tools.lsp.server import server

    server.start_io()
    return 0 if server.was_shut_down else 1
