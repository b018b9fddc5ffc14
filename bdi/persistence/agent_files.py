"""Finds the plan file of an agent that a plan created, in a release that may be in another folder."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from bdi.messaging.mailbox import MemberCore


def folder_of(member: MemberCore) -> str:
    """Return the real folder of the agent's plan file, or "" if it has no file."""
    files = [source.file for source in member.program.library.sources[:1]]
    return next((str(Path(file).resolve().parent) for file in files if not file.startswith("<")), "")


def file_for(old_file: str, folders: Iterable[tuple[str | None, str]]) -> tuple[str | None, bool]:
    """Return the file to make the agent from, and whether it was left behind in the old release.

    `folders` are those of the host's agents, then and now. If the old one is unknown, each end of the path is tried.
    """
    if not old_file:
        return None, False
    old, is_left_behind = Path(old_file), False
    for then, now in folders:
        if then is None:
            candidates = [Path(now, *old.parts[start:]) for start in range(1, len(old.parts))]
        else:
            candidates = [Path(now, os.path.relpath(old, then))] if then and Path(then).drive == old.drive else []
            is_left_behind |= bool(then) and then != now and old.is_relative_to(then)
        for candidate in filter(Path.is_file, candidates):
            return str(candidate), False
    return old_file, is_left_behind
