"""Messages as the host sees them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from bdi.execution.failure import HostError
from bdi.society.mail import Mail
from bdi.terms.values import to_python


@dataclass(frozen=True, slots=True)
class Message:
    sender: str
    performative: str
    content: Any


def as_filter(accepts: Callable[[Message], bool]) -> Callable[[Mail], bool]:
    """A filter that raises has not accepted the message."""

    def check(mail: Mail) -> bool:
        try:
            return bool(accepts(Message(mail.sender, mail.performative, to_python(mail.content))))
        except Exception as error:
            raise HostError(f"the filter for messages raised {type(error).__name__}: {error}") from error

    return check
