"""Loading plan files, and the files that they include, into a `Library`."""

from __future__ import annotations

import os
import stat
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, get_args

from bdi.language import goal_patterns
from bdi.language.definitions import define, with_sub_plans
from bdi.language.limits import MAX_BLOCK_DEPTH, MAX_FILE_SIZE, MAX_INCLUDE_DEPTH, MAX_INCLUDES
from bdi.language.namespaces import CURRENT, DEFAULT, as_condition, in_namespace
from bdi.language.parser import Item, parse_items
from bdi.model import Belief, Function, Library
from bdi.model.definitions import Definition
from bdi.model.errors import LoadError, Place, Placed, did_you_mean, place_of
from bdi.model.library import Source
from bdi.model.syntax import Expression, Literal, Number, String, Variable, is_atom
from bdi.model.unchecked import unchecked

SEARCH_PATH = "BDI_PATH"
"""The environment variable that lists more folders to look for includes in."""

DIRECTIVES = ("include", "namespace", "register_function", *goal_patterns.ARITIES)
_FIELDS = {get_args(info.annotation)[0]: name for name, info in Library.model_fields.items()}
"""The field of a library that holds each kind of definition."""


def read_library(path: str | os.PathLike[str], folders: Sequence[Path] = ()) -> Library:
    """Load a plan file. An include that is not beside the file that asks for it is looked for in `folders`."""
    loader = Loader(folders)
    return loader.library(loader.read(Path(path), None, DEFAULT))


def parse_library(text: str, file: str = "<source>") -> Library:
    """Load a program from its text. `file` is the name that errors give."""
    loader = Loader()
    if len(text) > MAX_FILE_SIZE:
        raise _too_large(file, None)
    return loader.library(loader.parse(plain_text(text), file))


@dataclass
class _File:
    """A file that is being read."""

    name: str
    items: Iterator[Item]
    names_namespaces: bool
    local_namespaces: dict[str, str] = field(default_factory=dict)


class Loader:
    """Reads one program: a file or a text, with its directives and includes.

    `serials` number the namespaces that have no name of their own, or a hidden one.
    """

    def __init__(self, folders: Sequence[Path] = (), serials: Iterator[int] | None = None) -> None:
        self._folders = [*folders, *map(Path, filter(None, os.environ.get(SEARCH_PATH, "").split(os.pathsep)))]
        self._serials = serials or count(1)
        self._sources: dict[str, Source] = {}
        self._including: list[Path] = []
        self._included: set[tuple[Path, str]] = set()
        self._characters_read = 0

    def library(self, definitions: Sequence[Definition]) -> Library:
        """Gather the definitions, and the texts that were read, into a checked library."""
        fields: defaultdict[str, list[Any]] = defaultdict(list, sources=list(self._sources.values()))
        for definition in definitions:
            fields[_FIELDS[type(definition)]].append(definition)
        return unchecked(Library, **{name: tuple(group) for name, group in fields.items()}).verified()

    def find(self, name: str, asking_file: str, asked_at: Placed | None) -> Path:
        """Return the path of an included file. If there is none, return the first path tried, for `read` to refuse."""
        if "://" in name and not name.startswith("file:"):
            raise LoadError("an include is a file, and is not fetched from an address; save a copy of it", asked_at)
        name = name.replace("\\", "/").removeprefix("file:")
        archive, _, inside = name.partition("/")
        if archive == "$bdi":
            from importlib import resources

            return Path(str(resources.files("bdi.plans")), inside)
        is_resource = name.startswith("$")
        names = [inside, Path(name).name] if is_resource else [name]
        folders = [Path(asking_file).parent, *self._folders, Path()]
        paths = [folder / each for each in names for folder in folders]
        found = next(filter(os.path.isfile, paths), None)
        if found is None and is_resource:
            advice = f"put a copy beside this file, or in a folder that {SEARCH_PATH} lists"
            raise LoadError(f"{inside} is a resource of the Java archive {archive}; {advice}", asked_at)
        return found or paths[0]

    def read(self, path: Path, asked_at: Placed | None, namespace: str) -> list[Definition]:
        """Return a file's definitions, placed in the namespace. A file that was already read there gives none."""
        if "\0" in str(path):
            raise LoadError(f"{str(path)!r} can't be the name of a file", asked_at)
        if path.suffix.lower() == ".py":
            raise LoadError(f"{path} is a Python file, not a plan file; `bdi run` takes one after --actions", asked_at)
        if path.suffix.lower() == ".jcm":
            advice = "name its agents' .asl files, or list them in a .mas2j project"
            raise LoadError(f"{path} is a JaCaMo project, which bdi can't read; {advice}", asked_at)
        resolved = Path(os.path.realpath(path))
        if resolved in self._including:
            raise LoadError(f"{path} includes itself", asked_at)
        if len(self._including) > MAX_INCLUDE_DEPTH:
            raise LoadError(f"includes are nested more than {MAX_INCLUDE_DEPTH} deep", asked_at)
        if (resolved, namespace) in self._included:
            return []
        if len(self._included) > MAX_INCLUDES:
            raise LoadError(f"a program can include at most {MAX_INCLUDES:,} files, counting each namespace", asked_at)
        text = text_of(path, asked_at)
        self._characters_read += len(text)
        if self._characters_read > MAX_FILE_SIZE:
            raise _too_large(f"with {path}, the program", asked_at)
        self._included.add((resolved, namespace))
        self._including.append(resolved)
        definitions = self.parse(text, str(path), namespace)
        self._including.pop()
        return definitions

    def parse(self, text: str, file: str, namespace: str = DEFAULT, *, directives: bool = True) -> list[Definition]:
        """Return a text's definitions, placed in the namespace.

        Text that an agent made or was sent is read without `directives`, so that it can't have files read.
        """
        self._sources[file] = unchecked(Source, file=file, text=text)
        try:
            parsed = parse_items(text)
            for item in () if directives else (item for item in parsed if item.kind == "directive"):
                raise LoadError("a directive can only stand in a file", item.parts[0])
            items = with_sub_plans(parsed)
            return self._block(_File(file, items, "::" in text or CURRENT in text), namespace, ())
        except LoadError as error:
            raise error.locate(file, text) from None
        except MemoryError as error:
            error.__traceback__ = None  # it holds what had been read
            raise LoadError("there is not enough memory to load this", None, file) from None

    def _block(self, file: _File, namespace: str, opened: tuple[Literal, ...]) -> list[Definition]:
        """Read up to the end of the file, or to the `{ end }` of the last directive that was `opened`."""
        if len(opened) > MAX_BLOCK_DEPTH:
            raise LoadError(f"directives are nested more than {MAX_BLOCK_DEPTH} deep", opened[-1])
        definitions = []
        for item in file.items:
            if item.kind != "directive":
                definition = define(item, file.name)
                if namespace != DEFAULT or file.names_namespaces:
                    definition = in_namespace(definition, namespace, file.local_namespaces)
                definitions.append(definition)
            elif item.parts[1] is None and is_atom(item.parts[2], "end"):
                if not opened:
                    raise LoadError("this { end } has no { begin ... }", item.parts[2])
                return definitions
            else:
                definitions += self._run_directive(item, file, namespace, opened)
        if opened:
            raise LoadError("this { begin ... } has no { end }", opened[-1])
        return definitions

    def _run_directive(
        self, directive: Item, file: _File, namespace: str, opened: tuple[Literal, ...]
    ) -> list[Definition]:
        _, keyword, call = directive.parts
        if keyword is not None and keyword.value != "begin":
            raise LoadError(f"expected `begin`, but found `{keyword.value}`", keyword)
        if not isinstance(call, Literal) or call.name not in DIRECTIVES:
            advice = did_you_mean(call.name, DIRECTIVES) or "; directives written in Java are not available"
            raise LoadError(f"there is no directive {call.name}{advice}", call)
        if call.name == "namespace":
            namespace = self._declare_namespace(call, file)
        inner = self._block(file, namespace, (*opened, call)) if keyword else []
        if call.name == "include":
            return self._include(call, file, namespace) + inner
        if call.name == "register_function":
            return [_function(call, file.name), *inner]
        if call.name == "namespace":
            return inner
        return goal_patterns.apply_pattern(_placed_pattern(call, file, namespace), inner, file.name)

    def _include(self, call: Literal, file: _File, namespace: str) -> list[Definition]:
        if len(call.args) not in (1, 2) or not isinstance(call.args[0], String):
            raise LoadError('include takes the name of a file, and perhaps a namespace: { include("other.asl") }', call)
        if len(call.args) == 2:
            given = call.args[1]
            namespace = self.new_namespace() if isinstance(given, Variable) else _namespace_name(given)
        return self.read(self.find(call.args[0].value, file.name, call.args[0]), call.args[0], namespace)

    def new_namespace(self) -> str:
        """Return the name of a namespace that has not been used."""
        return f"ns{next(self._serials)}"

    def _declare_namespace(self, call: Literal, file: _File) -> str:
        if len(call.args) not in (1, 2) or not all(is_atom(kind, "local", "global") for kind in call.args[1:]):
            raise LoadError("namespace takes a name, and perhaps `local` or `global`", call)
        name = _namespace_name(call.args[0])
        if is_atom(call.args[-1], "local") and len(call.args) == 2:
            file.local_namespaces.setdefault(name, f"#{next(self._serials)}{name}")
        elif len(call.args) == 2:
            file.local_namespaces.pop(name, None)
        return file.local_namespaces.get(name, name)


def _placed_pattern(pattern: Literal, file: _File, namespace: str) -> Literal:
    args = [
        _placed_pattern(arg, file, namespace)
        if isinstance(arg, Literal) and place == 1 and pattern.name in ("bc", "mg")
        else as_condition(arg, namespace, file.local_namespaces)
        for place, arg in enumerate(pattern.args)
    ]
    return pattern.model_copy(update={"args": tuple(args)})


def _namespace_name(name: Expression) -> str:
    if not isinstance(name, Literal) or name.args or not (name.name.isidentifier() and name.name[0].islower()):
        raise LoadError("the name of a namespace is an atom", name)
    return name.name


def _function(call: Literal, file: str) -> Function:
    place = {"file": file, **place_of(call)}
    match call.args:
        case (String(value=name),):
            return Function(name=name, **place)
        case (String(value=name), Number(value=int(arity)), String(value=predicate)) if arity >= 0:
            return Function(name=name, arity=arity, predicate=predicate, **place)
    raise LoadError('a function is registered as { register_function("my.sum", 2, "sum") }', call)


def text_of(path: Path, asked_at: Placed | None) -> str:
    """Read a file's text as `decode` gives it. Raise `LoadError`, placed at `asked_at`, if it can't be read."""
    try:
        mode = path.stat().st_mode
        if not stat.S_ISREG(mode) and not stat.S_ISDIR(mode):  # reading might never end
            raise LoadError(f"can't read {path}: it is a device or a pipe, and not a file", asked_at)
        with path.open("rb") as file:
            return decode(file.read(MAX_FILE_SIZE + 1), str(path), asked_at)
    except OSError as error:
        raise LoadError(f"can't read {path}: {error.strerror}", asked_at) from None


def decode(data: bytes, file: str, asked_at: Placed | None = None) -> str:
    """Decode a file's bytes as UTF-8, with plain line ends. Raise `LoadError` if they are too many, or not UTF-8."""
    if len(data) > MAX_FILE_SIZE:
        raise _too_large(file, asked_at)
    try:
        return plain_text(data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        before = error.object[: error.start]
        place = Place(before.count(b"\n") + 1, len(before.rpartition(b"\n")[2]) + 1)
        raise LoadError("this file is not UTF-8; save it as UTF-8", place, file) from None


def _too_large(what: str, at: Placed | None) -> LoadError:
    return LoadError(f"{what} is larger than the limit of {MAX_FILE_SIZE // 10**6} MB", at)


def plain_text(text: str) -> str:
    """Remove a byte order mark, and turn every line end into a line feed."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def parse_belief(text: str, file: str = "<source>") -> Belief | None:
    """Parse one belief or rule, with or without its full stop. Return None if the text is anything else valid."""
    given = parse_library(f"{text.rstrip().removesuffix('.')}.", file)
    return given.beliefs[0] if len(given.beliefs) == len(list(given.definitions())) == 1 else None
