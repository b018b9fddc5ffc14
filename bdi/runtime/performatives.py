"""What an agent does with each kind of message."""

from bdi.stdlib.performatives import read

__all__ = ["read"]
