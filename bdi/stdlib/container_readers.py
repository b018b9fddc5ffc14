"""Waking the conditions that have read a set, a map or a queue, when a step changes it in place."""

from __future__ import annotations

from bdi.messaging.member import Member
from bdi.terms.term import Container


def note_read(core: Member, container: Container) -> None:
    if core.watch is None:
        return
    readers, wake = core.registry.container_readers, core.watch.notify
    if wake not in readers:
        core.look_again_when(readers)
        readers[wake] = {}
    readers[wake][container] = None


def note_change(core: Member, container: Container) -> None:
    """A change that a watched condition makes wakes nobody, or two such conditions could wake each other for ever."""
    if core.watch is not None:
        note_read(core, container)
    elif readers := core.registry.container_readers:
        for wake in [wake for wake, read in readers.items() if container in read]:
            wake()
