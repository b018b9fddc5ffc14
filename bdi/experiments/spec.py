"""Reads and validates an experiment's spec file, and finds the place in the file of each mistake."""

from __future__ import annotations

import re
import tomllib
import unicodedata
from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from bdi.language.loader import text_of
from bdi.model.errors import LoadError, Place, did_you_mean

MAX_SPEC_SIZE = 50_000
MAX_RUNS = 200_000

KeyPath = tuple[str | int, ...]


def _seeds(given: object) -> object:
    if type(given) is int and 1 <= given <= MAX_RUNS:
        return list(range(given))
    if not (isinstance(given, list) and given and all(type(seed) is int for seed in given)):
        raise ValueError(f"give how many, from 1 to {MAX_RUNS:,}, or a list of whole numbers")
    if len(set(given)) < len(given):
        raise ValueError("a seed is listed twice")
    return given


def _file_alone(given: object) -> object:
    return {"file": given} if isinstance(given, str) else given


Seeds = Annotated[list[int], BeforeValidator(_seeds)]


class _Table(BaseModel):
    """A table of a spec file. Unknown keys and values of the wrong type are refused."""

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, allow_inf_nan=False)


class GridSpec(_Table):
    """The seeds, the fixed parameters and the varied parameters of a sweep."""

    seeds: Seeds | None = None
    set: dict[str, Any] = {}
    vary: dict[str, Annotated[list[Any], Field(min_length=1)]] = {}


class AgentSpec(_Table):
    """One agent: a plan file with any more beliefs, or a Python policy."""

    file: str | None = None
    policy: str | None = None
    believe: list[str] = []
    set: dict[str, Any] = {}

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.file is None) == (self.policy is None):
            raise ValueError("an agent has either a file or a policy")
        if self.policy and self.believe:
            raise ValueError("only a plan file can be given beliefs")
        return self


class FigureSpec(GridSpec):
    """One figure. What it leaves out comes from the top of the spec."""

    title: str = ""
    agents: Annotated[list[str], Field(min_length=1)] | None = None
    x: str | None = None
    log: bool | None = None


class Spec(GridSpec):
    """A whole spec file, as docs/guides/experiments.md describes it."""

    title: str = ""
    world: str
    measure: str = "score"
    beside: list[str] = []
    baseline: str
    agents: dict[str, Annotated[AgentSpec, BeforeValidator(_file_alone)]]
    until: float | None = Field(None, gt=0)
    findings: str | None = None
    x: str | None = None
    log: bool = False
    figures: dict[str, FigureSpec] = {}
    quick: GridSpec = GridSpec()


_TABLES: dict[str | int, type[_Table]] = {"agents": AgentSpec, "figures": FigureSpec, "quick": GridSpec}


class SpecFile:
    """A spec file that has been read and validated, and can point to the place of any of its keys."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.text = text_of(path, None)
        if len(self.text) > MAX_SPEC_SIZE:
            raise LoadError(f"a spec has at most {MAX_SPEC_SIZE:,} characters", None, str(path))
        self._lines = self.text.split("\n")
        self.spec = self._validated(self._parsed())

    def error(self, keys: KeyPath, cause: str) -> LoadError:
        """Return an error placed at the key or, if the file lacks that, at the nearest table around it."""
        whole = tomllib.loads(self.text)
        while keys and not _has(whole, keys):
            keys = keys[:-1]
        return self._error_at(self._place(keys) if keys else Place(1, 1), cause)

    def _error_at(self, place: Place, cause: str) -> LoadError:
        return LoadError(cause, place).locate(str(self.path), self.text)

    def _parsed(self) -> dict[str, Any]:
        try:
            return tomllib.loads(self.text)
        except (ValueError, RecursionError) as error:
            cause, _, where = str(error).partition(" (at ")
            place = [int(number) for number in re.findall(r"\d+", where)] or [len(self._lines), 1]
            at = Place(*place)
            raise self._error_at(at, f"this is not TOML: {cause}{self._stray_character(at)}") from None

    def _stray_character(self, at: Place) -> str:
        """Name the character at a place if it is not ASCII, since a no-break space or a curly quote is hard to see."""
        found = self._lines[at.line - 1][at.column - 1 : at.column]
        return "" if found.isascii() else f"; there is a {unicodedata.name(found, 'stray character').lower()} here"

    def _validated(self, tables: dict[str, Any]) -> Spec:
        try:
            return Spec.model_validate(tables)
        except ValidationError as error:
            # A misspelt key also shows as a missing one, and the misspelling is the cause.
            first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        keys = first["loc"]
        name = ".".join(map(str, keys))
        if first["type"] == "extra_forbidden":
            known = _TABLES.get(keys[0], Spec).model_fields
            advice = did_you_mean(str(keys[-1]), known) or f"; the keys here are {', '.join(known)}"
            raise self.error(keys, f"there is no key {name}{advice}")
        if first["type"] == "missing":
            raise self.error(keys, f"the spec must give {name}")
        raise self.error(keys, f"{name}: {first['msg'].removeprefix('Value error, ')}")

    def _place(self, keys: KeyPath) -> Place:
        """Find a key's place from the shortest start of the file that has it, since tomllib keeps no places."""
        end = bisect_left(range(len(self._lines) + 1), True, key=lambda count: _has(self._start(count)[1], keys))
        first = self._start(end - 1)[0]
        word = next(key for key in reversed(keys) if isinstance(key, str))
        for number in range(first, end):
            if found := re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", self._lines[number]):
                return Place(number + 1, found.start() + 1)
        return Place(first + 1, 1)

    def _start(self, most_lines: int) -> tuple[int, dict[str, Any]]:
        for count in range(most_lines, 0, -1):
            with suppress(tomllib.TOMLDecodeError):
                return count, tomllib.loads("\n".join(self._lines[:count]))
        return 0, {}


def _has(tables: Any, keys: Sequence[str | int]) -> bool:
    try:
        for key in keys:
            tables = tables[key]
    except (LookupError, TypeError):
        return False
    return True
