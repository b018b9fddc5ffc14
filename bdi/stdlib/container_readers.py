"""Waking the conditions that have read a set, a map or a queue, when a step changes it in place."""

from __future__ import annotations

from bdi.messaging.member import Member
from bdi.terms.term import Container


def note_read(mind: Member, container: Container) -> None:
    if mind.watch is None:
        return
    readers, wake = mind.society.container_readers, mind.watch.notify
    if wake not in readers:
        mind.look_again_when(readers)
        readers[wake] = {}
    readers[wake][container] = None


def note_change(mind: Member, container: Container) -> None:
    """A change that a watched condition makes wakes nobody, or two such conditions could wake each other for ever."""
    if mind.watch is not None:
        note_read(mind, container)
    elif readers := mind.society.container_readers:
        for wake in [wake for wake, read in readers.items() if container in read]:
            wake()
