"""One connection to the broker, and the wording of what can go wrong with it."""

from __future__ import annotations

import asyncio
import contextlib
import ssl
from collections.abc import Awaitable, Callable, Coroutine
from functools import partial
from typing import Any, TypeVar

import nats.errors
import nats.js.errors
from nats.aio.client import Client
from nats.js.api import StreamConfig, StreamInfo

from bdi.core.evaluator import logger
from bdi.nodes.broker import Broker, BrokerError, escaped
from bdi.nodes.wire import MAX_PAYLOAD

REQUEST_SECONDS = 5
FAULTS = (OSError, nats.errors.Error, BrokerError)
"""What a lost or unusable broker can raise."""
Found = TypeVar("Found")


class Connection:
    """A connection that is never renewed, with the tasks that use it. The first fault in any of them ends it.

    nats-py could reconnect by itself, but a node must check its lease before it goes on.
    """

    def __init__(self, broker: Broker, node: str) -> None:
        self._broker = broker
        self._node = node
        self.client = Client()
        self.streams = self.client.jetstream(timeout=REQUEST_SECONDS)
        self.ended: asyncio.Future[BaseException] = asyncio.get_running_loop().create_future()
        self.is_in_service = False
        """The node has joined. From then on a permission that is refused is logged, and the connection lasts."""
        self._tasks: list[asyncio.Task[None]] = []
        self._last_error: BaseException | None = None
        self._logged: set[str] = set()

    async def open(self, server: dict[str, Any]) -> None:
        """Connect and log in."""
        try:
            await self.client.connect(
                **server,
                name=self._node,
                tls=self._broker.tls_context(),
                inbox_prefix=f"bdi.inbox.{escaped(self._node)}",
                error_cb=self._note_error,
                closed_cb=self._note_closing,
                allow_reconnect=False,
                max_reconnect_attempts=1,
                reconnect_time_wait=0,
                connect_timeout=REQUEST_SECONDS // 2,
                pending_size=0,
                skip_subject_validation=True,
            )
        except nats.errors.NoServersError as error:
            raise self._last_error or error from None
        if self.client.max_payload < MAX_PAYLOAD:
            raise BrokerError(f"its max_payload is {self.client.max_payload:,}, and bdi needs {MAX_PAYLOAD:,}")

    def start(self, work: Coroutine[Any, Any, None]) -> None:
        """Run a task for as long as the connection lasts."""
        task = asyncio.create_task(work)
        task.add_done_callback(lambda _: self.end(None if task.cancelled() else task.exception()))
        self._tasks.append(task)

    def end(self, cause: BaseException | None) -> None:
        """End the connection, if there is a cause."""
        if cause is not None and not self.ended.done():
            self.ended.set_result(cause)

    def cancel_tasks(self) -> None:
        """Stop the tasks, and leave the connection open."""
        for task in self._tasks:
            task.cancel()

    async def close(self) -> None:
        """Stop the tasks, and close the socket."""
        self.end(nats.errors.ConnectionClosedError())
        self.cancel_tasks()
        with contextlib.suppress(*FAULTS, AssertionError):  # nats-py asserts that it has a socket
            await asyncio.wait_for(self.client.close(), 1)

    async def ensure_stream(self, config: StreamConfig) -> StreamInfo:
        """Make a stream, unless it exists. One that does is left as it is, so that its operator can tune it."""
        assert config.name is not None
        return await find_or_make(
            partial(self.streams.stream_info, config.name), partial(self.streams.add_stream, config)
        )

    async def _note_error(self, error: Exception) -> None:
        self._last_error = error
        if "permissions violation" not in str(error) or not self.is_in_service:
            if self.client.is_connected:
                self.end(error)
        elif str(error) not in self._logged:
            self._logged.add(str(error))
            logger.error("node %s: %s", self._node, describe(error))

    async def _note_closing(self) -> None:
        self.end(self.client.last_error or nats.errors.ConnectionClosedError())


async def find_or_make(find: Callable[[], Awaitable[Found]], make: Callable[[], Awaitable[Found]]) -> Found:
    """Return a stream or a bucket of the broker, and make it if there is none."""
    with contextlib.suppress(nats.js.errors.NotFoundError):
        return await find()
    try:
        return await make()
    except nats.js.errors.APIError:
        with contextlib.suppress(nats.js.errors.NotFoundError):
            return await find()  # another node has just made it
        raise


def describe(error: BaseException) -> str:
    """Say what went wrong with the broker, in words that follow a colon."""
    text = str(error).removeprefix("nats: ").strip("'")
    if "authorization" in text.lower():
        return "it refuses the credentials. Give them in the URL, or in NATS_USER and NATS_PASSWORD, or in NATS_TOKEN"
    if "permissions violation" in text:
        return f"the broker does not give this node's user a permission that it needs: {text}"
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted ({error.verify_message}). NATS_CA can name the file of its authority"
    if isinstance(error, ssl.SSLError):
        return f"TLS failed ({error.reason}). If it wants a client's certificate, give NATS_CERT and NATS_KEY"
    if isinstance(error, nats.errors.SecureConnWantedError):
        return "TLS was asked for, and it does not offer that"
    if isinstance(error, nats.js.errors.ServiceUnavailableError) and not error.description:
        return "it has no JetStream. Start it with `nats-server -js`"
    if isinstance(error, nats.js.errors.APIError):
        return f"JetStream says: {error.description}"
    if isinstance(error, ConnectionRefusedError):
        return "nothing is listening there"
    if isinstance(error, TimeoutError):
        return "it does not answer"
    if isinstance(error, nats.errors.UnexpectedEOF | nats.errors.ConnectionClosedError | ConnectionError):
        return "the connection was closed"
    return text or type(error).__name__
