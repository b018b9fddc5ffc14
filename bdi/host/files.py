"""Finds plan files in a folder, and replaces a file atomically."""

from __future__ import annotations

import os
import shutil
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

PLAN_SUFFIXES = (".bdi", ".asl")
_BINARY = getattr(os, "O_BINARY", 0)


def plan_files_in(folder: str | os.PathLike[str], suffixes: tuple[str, ...] = PLAN_SUFFIXES) -> Iterator[Path]:
    """Yield the plan files at any depth, in order of name. Skip hidden files and folders, such as `.venv`."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            if name.lower().endswith(suffixes) and not name.startswith("."):
                yield Path(parent, name)


def replace_file(path: str | os.PathLike[str], data: bytes) -> None:
    """Write a file so that, even if the process or the machine dies, it is whole: either the old one or the new.

    A symbolic link stays one, and a file that was there keeps its mode and, where that is allowed, its owner.
    """
    target = Path(path).resolve()
    # The name is the same each time, so that the next write removes what a process that was killed has left.
    temporary = target.with_name(f".{target.name[:40]}.{zlib.crc32(os.fsencode(target.name)):08x}.tmp")
    with _claimed(temporary) as file:
        try:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
            with suppress(OSError, AttributeError):  # Windows has no chown
                old = target.stat()
                os.chown(temporary, old.st_uid, old.st_gid)
            with suppress(FileNotFoundError):
                shutil.copymode(target, temporary)
            if sys.platform == "win32":  # where an open file can't be renamed
                file.close()
            os.replace(temporary, target)
        except BaseException:
            with suppress(OSError):
                os.unlink(temporary)
            raise
    with suppress(OSError):  # not every system can sync a folder
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


@contextmanager
def _claimed(path: Path) -> Iterator[BinaryIO]:
    """Create a private file, and hold its lock. If one is there, wait for its writer, and remove it if that died."""
    while True:
        try:
            descriptor, is_new = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | _BINARY, 0o600), True
        except FileExistsError:
            if sys.platform == "win32" or path.is_symlink():
                os.unlink(path)  # Windows refuses this while its writer lives
                continue
            try:
                descriptor, is_new = os.open(path, os.O_RDONLY), False
            except FileNotFoundError:
                continue
        with open(descriptor, "wb") as file:
            if _lock(descriptor, path):
                if is_new:
                    yield file
                    return
                os.unlink(path)


def _lock(descriptor: int, path: Path) -> bool:
    """Wait for an open file's lock. Return True if the path still names that file."""
    if sys.platform != "win32":
        import fcntl

        with suppress(OSError):  # not every file system has locks
            fcntl.flock(descriptor, fcntl.LOCK_EX)
    try:
        return os.path.samestat(os.fstat(descriptor), os.lstat(path))
    except FileNotFoundError:
        return False
