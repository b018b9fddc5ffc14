"""Plan files, and the files that they include, to a `Library`."""

from __future__ import annotations

import os
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

from bdi.language.definitions import define
from bdi.language.parser import Item, parse_items
from bdi.model import Belief, Conflict, Goal, InitialGoal, Library, Lifetime, Motive, Plan, Resource, Single
from bdi.model.errors import LoadError, Placed
from bdi.model.library import Source
from bdi.model.syntax import Literal, String

LARGEST_FILE = 50_000_000
DEEPEST_INCLUDE = 50

_FIELDS: dict[type, str] = {
    Belief: "beliefs",
    InitialGoal: "initial_goals",
    Motive: "motives",
    Goal: "goals",
    Plan: "plans",
    Single: "singles",
    Lifetime: "lifetimes",
    Resource: "resources",
    Conflict: "conflicts",
}


class _Place(NamedTuple):
    line: int
    column: int


def read_library(path: str | os.PathLike[str]) -> Library:
    loader = _Loader()
    loader.read(Path(path), None)
    return loader.library()


def parse_library(text: str, file: str = "<source>") -> Library:
    loader = _Loader()
    loader.add(text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"), file)
    return loader.library()


class _Loader:
    def __init__(self) -> None:
        self._fields: defaultdict[str, list[Any]] = defaultdict(list)
        self._including: list[Path] = []
        self._included: set[Path] = set()

    def library(self) -> Library:
        return Library.model_validate(self._fields)

    def read(self, path: Path, asked_at: Placed | None) -> None:
        resolved = path.resolve()
        if resolved in self._including:
            raise LoadError(f"{path} includes itself", asked_at)
        if len(self._including) > DEEPEST_INCLUDE:
            raise LoadError(f"includes are nested more than {DEEPEST_INCLUDE} deep", asked_at)
        if resolved not in self._included:
            self._included.add(resolved)
            self._including.append(resolved)
            self.add(_text_of(path, asked_at), str(path))
            self._including.pop()

    def add(self, text: str, file: str) -> None:
        self._fields["sources"].append(Source(file=file, text=text))
        try:
            for item in parse_items(text):
                if item.kind == "directive":
                    self._obey(item, Path(file).parent)
                else:
                    definition = define(item, file)
                    self._fields[_FIELDS[type(definition)]].append(definition)
        except LoadError as error:
            raise error.locate(file, text) from None

    def _obey(self, directive: Item, folder: Path) -> None:
        _, keyword, call = directive.parts
        if keyword or not isinstance(call, Literal) or call.name != "include":
            raise LoadError(f"the directive {keyword or call.name} is not supported yet", keyword or call)
        if len(call.args) != 1 or not isinstance(call.args[0], String):
            raise LoadError('include takes the name of a file: { include("other.asl") }', call)
        self.read(folder / call.args[0].value, call.args[0])


def _text_of(path: Path, asked_at: Placed | None) -> str:
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise LoadError(f"{path} is larger than the limit of {LARGEST_FILE // 10**6} MB", asked_at)
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise LoadError(f"can't read {path}: {error.strerror}", asked_at) from None
    except UnicodeDecodeError as error:
        before = error.object[: error.start]
        place = _Place(before.count(b"\n") + 1, len(before.rpartition(b"\n")[2]) + 1)
        raise LoadError("this file is not UTF-8; save it as UTF-8", place, str(path)) from None
