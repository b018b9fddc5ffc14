"""Where the broker is, how to log in to it, and what things are called there."""

from __future__ import annotations

import os
import re
import shlex
from dataclasses import KW_ONLY, dataclass, field
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

if TYPE_CHECKING:
    import ssl

NAMES_STREAM = "BDI_NAMES"
LEASE_BUCKET = "bdi_leases"
MAX_NODE_NAME_LENGTH = 60
_DEFAULT_PORT = 4222


class BrokerError(Exception):
    """The broker can't be reached or used, or it won't have this node. The message never holds a credential."""


@dataclass(frozen=True, repr=False)
class Broker:
    """A NATS server with JetStream, and a node's settings for it. Give it to `System`, or give just the URL."""

    url: str
    """`nats://host:port` or `tls://host:port`, perhaps with a user and password. Commas part a cluster's servers."""
    _: KW_ONLY
    user: str | None = field(default_factory=lambda: os.environ.get("NATS_USER"))
    password: str | None = field(default_factory=lambda: os.environ.get("NATS_PASSWORD"))
    token: str | None = field(default_factory=lambda: os.environ.get("NATS_TOKEN"))
    tls: ssl.SSLContext | None = None
    """By default it is made from the files that NATS_CA, NATS_CERT and NATS_KEY name."""
    lease: float = 10
    """The seconds after which a silent node is taken to be down. The first node on a broker sets it for all."""
    max_outbox: int = 16_000_000
    """The bytes that may wait here for one other node, before the plans that send to it are made to wait."""
    max_waiting: int = 64_000_000
    """The bytes that may wait for this node at the broker. It counts when the node's stream is first made."""

    def __post_init__(self) -> None:
        if not (1 <= self.lease <= 86_400 and self.max_outbox >= 1 and self.max_waiting >= 2**21):
            raise ValueError("lease must be from 1 to 86,400, max_outbox at least 1, and max_waiting at least 2**21")
        self.servers()

    def __repr__(self) -> str:
        return f"Broker({str(self)!r})"

    def __str__(self) -> str:
        return ",".join(server["servers"] for server in self.servers())

    def servers(self) -> list[dict[str, Any]]:
        """List, for each server, the keywords of nats-py's `connect`. The URL in those has no credentials."""
        return [self._server(url) for url in re.split(r",\s*(?=\w+://)", self.url.strip())]

    def forget_command(self, node: str) -> str:
        """Return the command line that has this broker forget a node."""
        return shlex.join(["bdi", "nodes", "--broker", str(self), "--forget", node])

    def _server(self, url: str) -> dict[str, Any]:
        try:
            parts = urlsplit(url)
            host, port = parts.hostname, parts.port or _DEFAULT_PORT
            is_valid = parts.scheme in ("nats", "tls") and not (parts.path.strip("/") or parts.query or parts.fragment)
        except ValueError:  # its message may quote a part of the password
            host, is_valid = None, False
        if not (host and is_valid):
            raise ValueError(
                "a broker's URL is nats://HOST:PORT or tls://HOST:PORT; in a password, write / as %2F, and so on"
            )
        login = {"user": self.user, "password": self.password, "token": self.token}
        if parts.password is not None:
            login = {"user": unquote(parts.username or ""), "password": unquote(parts.password)}
        elif parts.username:
            login = {"token": unquote(parts.username)}
        return {"servers": f"{parts.scheme}://{f'[{host}]' if ':' in host else host}:{port}", **login}

    def tls_context(self) -> ssl.SSLContext | None:
        """Return the settings for TLS, or None to leave it to the URL and the server."""
        import ssl

        authority, certificate, key = (os.environ.get(f"NATS_{each}") or None for each in ("CA", "CERT", "KEY"))
        if self.tls is not None or not (authority or certificate):
            return self.tls
        try:
            context = ssl.create_default_context(cafile=authority)
            if certificate:
                context.load_cert_chain(certificate, key)
        except OSError as error:
            raise BrokerError(f"can't use the files that NATS_CA, NATS_CERT and NATS_KEY name: {error}") from None
        return context


def require_client() -> None:
    """Raise `BrokerError` if nats-py is not installed."""
    if find_spec("nats") is None:
        raise BrokerError('nodes need the NATS client: install bdi with its extra, as in pip install ".[nats]"')


def escaped(node: str) -> str:
    """Return a node's name as one token of a subject. Raise `ValueError` if it is empty or too long."""
    if not 0 < len(node.encode(errors="replace")) <= MAX_NODE_NAME_LENGTH or not node.isprintable():
        raise ValueError(
            f"a node's name is printable text of 1 to {MAX_NODE_NAME_LENGTH} bytes, and {node!r:.80} isn't"
        )
    return re.sub(rb"[^\w-]", lambda found: b"=%02X" % found[0][0], node.encode()).decode()


def unescaped(token: str) -> str:
    """Return the node's name that `escaped` made this token from."""
    return unquote(token.replace("=", "%"))


def mail_stream(node: str) -> str:
    """Return the name of the stream in which a node's mail waits."""
    return f"BDI_MAIL_{escaped(node)}"


def mail_subject(receiver: str, sender: str) -> str:
    """Return the subject for mail between two nodes. It names the sender, so that the broker can hold it to that."""
    return f"bdi.mail.{escaped(receiver)}.{escaped(sender)}"


def names_subject(node: str, slot: int | str) -> str:
    """Return the subject of one of the records that a node keeps about itself and its agents."""
    return f"bdi.names.{escaped(node)}.{slot}"
