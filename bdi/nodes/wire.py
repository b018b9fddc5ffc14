"""The format in which nodes speak: JSON with a version, whose terms are written as in a snapshot.

A message is `[receiver, sender, performative, content]`. If it has more, `id, in_reply_to, terms, tables` follow.
"""

from __future__ import annotations

import json
from typing import Annotated, Any, TypeAlias, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from bdi.compiler.runtime import PlanFailure
from bdi.messaging.delegation import JOINT, is_well_formed
from bdi.messaging.mail import Mail
from bdi.nodes.peers import Peer
from bdi.persistence.terms import SnapshotError, TermReader, TermWriter
from bdi.terms.term import TermError

VERSION = 1
MAX_MESSAGE_SIZE = 1_000_000
"""In bytes of JSON. With its envelope it fits NATS's default payload."""
MAX_PAYLOAD = 2**20

NodeId: TypeAlias = Annotated[str, Field(pattern=r"^[0-9A-Za-z_-]{8,64}$")]
"""Tells the runs of one node apart. With a store it lasts as long as the store, and otherwise as long as the run."""
Number: TypeAlias = Annotated[int, Field(ge=0, lt=2**62)]
Record = TypeVar("Record", bound="WireRecord")

_to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class MalformedError(ValueError):
    """What came from another node can't be used. The message says why."""


class WireRecord(BaseModel):
    """The base of all that nodes publish."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)

    version: int = VERSION

    def encode(self) -> bytes:
        """Return the record as JSON."""
        return _to_json(self.model_dump()).encode()


class Envelope(WireRecord):
    """Messages from one node to another, which are numbered on from `first`."""

    source: NodeId
    target: NodeId
    first: Annotated[Number, Field(ge=1)]
    seen: Number
    """How far the sender had read the stream of names. The receiver reads that far before it opens the envelope."""
    joined: Number
    """How far it had read that stream when its process joined, which is further for each process."""
    resumed_after: Number
    """The last message that its store had numbered when that process started."""
    mail: list[Any]


class NodeRecord(WireRecord):
    """Says which run holds a node's name."""

    id: NodeId
    has_store: bool
    is_running: bool = True
    has_left: bool = False
    """It has stopped for good, so its names are free."""


class NameRecord(WireRecord):
    """Claims a name for an agent of a node; or with a `service`, says that the agent offers that."""

    id: NodeId
    agent: str
    service: str | None = None


def decode(kind: type[Record], payload: bytes | str) -> Record:
    """Read and validate a record. Raise `MalformedError` if it is bad, too large, or of a later version."""
    if len(payload) > MAX_PAYLOAD:
        raise MalformedError(f"it has {len(payload):,} bytes, and the limit is {MAX_PAYLOAD:,}")
    try:
        data = json.loads(payload)
    except (ValueError, RecursionError):
        raise MalformedError("it is not JSON, or is nested too deeply") from None
    version = data.get("version") if type(data) is dict else None
    if type(version) is not int or version < 1:
        raise MalformedError("it has no version")
    if version > VERSION:
        raise MalformedError(f"it has format {version}, and this bdi reads up to {VERSION}")
    try:
        return kind.model_validate(data)
    except ValidationError as error:
        fault = error.errors()[0]
        raise MalformedError(f"{'.'.join(map(str, fault['loc']))!r:.80} is wrong: {fault['msg']}") from None


def envelope(source: str, peer: Peer, seen: int, joined: int) -> bytes:
    """Return the JSON of an `Envelope` around the messages that are in flight to a peer."""
    return (
        f'{{"version":{VERSION},"source":"{source}","target":"{peer.id}","first":{peer.confirmed + 1},"seen":{seen},'
        f'"joined":{joined},"resumed_after":{peer.resumed_after},"mail":[{",".join(peer.in_flight)}]}}'
    ).encode()


def write_mail(receiver: str, mail: Mail) -> str:
    """Return a message as ASCII JSON. Fail the step with `cannot_travel` if it can't go to another node."""
    writer = TermWriter()
    try:
        data = [receiver, mail.sender, mail.performative, writer.term(mail.content)]
        terms = writer.terms(mail.terms) if mail.terms else ()
        tables = writer.tables() if writer.used else None
        if tables and tables["containers"]:
            kind = tables["containers"][0][0]
            raise _refusal(receiver, f"it holds a {kind}, which only the agents of one process can share; send a list")
        if mail.id or mail.in_reply_to or terms or tables:
            data += [mail.id, mail.in_reply_to, terms, tables]
        text = _to_json(data)
    except SnapshotError as error:
        raise _refusal(receiver, str(error).replace("can't be saved", "is in it")) from None
    if len(text) > MAX_MESSAGE_SIZE:
        raise _refusal(receiver, f"it takes {len(text):,} bytes, and the limit is {MAX_MESSAGE_SIZE:,}")
    return text


def _refusal(receiver: str, cause: str) -> PlanFailure:
    return PlanFailure("cannot_travel", f"the message can't go to {receiver}, which is on another node: {cause}")


def read_mail(data: Any, plain_reader: TermReader) -> tuple[str, Mail]:
    """Return a message's receiver and the message, or raise `MalformedError`. The reader is one with no tables."""
    try:
        match data:
            case [str() as receiver, str() as sender, str() as performative, content]:
                return receiver, Mail(sender, performative, plain_reader.term(content))
            case [str() as receiver, str(sender), str(kind), content, str(identity), str(reply), list(terms), tables]:
                reader = plain_reader if tables is None else _reader(tables)
                mail = Mail(sender, kind, reader.term(content), identity, reply, reader.terms(terms))
                if identity.startswith(JOINT) and not is_well_formed(mail):
                    raise ValueError(f"it is not a {kind!r:.80} of a delegation")
                return receiver, mail
    except RecursionError:
        raise MalformedError("it is nested too deeply") from None
    except (ValueError, TermError) as error:
        raise MalformedError(f"{error!s:.200}") from None
    except (LookupError, TypeError, ArithmeticError, AttributeError):
        raise MalformedError("it holds a damaged term") from None
    raise MalformedError(f"{data!r:.80} is not a message")


def _reader(tables: Any) -> TermReader:
    """Return a reader for a message's tables, unless they could make a term that holds itself."""
    if tables["containers"] or any(len(variable) != 1 for variable in tables["variables"]):
        raise ValueError("it holds a container, or a variable that is bound")
    return TermReader(tables)
