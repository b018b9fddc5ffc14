"""List the nodes that a broker knows, or forget one whose store is lost."""

from __future__ import annotations

import argparse

from bdi.cli.main import usage_errors
from bdi.nodes.broker import Broker, BrokerError, require_client


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `bdi nodes`."""
    parser.add_argument("--broker", required=True, metavar="URL", help="as for bdi run")
    parser.add_argument("--forget", metavar="NODE", help="free its names, and drop the mail that waits for it")


def execute(arguments: argparse.Namespace) -> int:
    """Print a line for each node, or forget the one named."""
    import asyncio

    with usage_errors(BrokerError), usage_errors(ValueError):
        require_client()
        from bdi.nodes import administration

        broker = Broker(arguments.broker)
        if arguments.forget is not None:
            asyncio.run(administration.forget(broker, arguments.forget))
            return 0
        rows = [("node", "state", "store", "agents", "waiting bytes"), *asyncio.run(administration.survey(broker))]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
    return 0
