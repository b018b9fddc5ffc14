"""Finding users' files, and replacing one safely."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

PLAN_SUFFIXES = (".bdi", ".asl")


def plan_files_in(folder: str | os.PathLike[str], suffixes: tuple[str, ...] = PLAN_SUFFIXES) -> Iterator[Path]:
    """At any depth, in order of name. What is hidden, such as `.venv`, is passed over."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            if name.lower().endswith(suffixes) and not name.startswith("."):
                yield Path(parent, name)


def replace_file(path: str | os.PathLike[str], data: bytes) -> None:
    """Whenever the process or the machine dies, the file is either the old one or the new, and whole.

    A symbolic link stays one, and a file that was there keeps its mode and, where that is allowed, its owner.
    """
    target = Path(path).resolve()
    descriptor, temporary = tempfile.mkstemp(dir=target.parent, prefix=f".{target.name[:40]}.")
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(descriptor)
        with suppress(OSError, AttributeError):  # Windows has no chown
            old = target.stat()
            os.chown(temporary, old.st_uid, old.st_gid)
        with suppress(FileNotFoundError):
            shutil.copymode(target, temporary)
        os.replace(temporary, target)
    except BaseException:
        os.unlink(temporary)
        raise
    with suppress(OSError):  # not every system can sync a folder
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
