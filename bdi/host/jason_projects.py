"""Reads the agents from Jason's `.mas2j` project files. Whatever needs Java is refused by name."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple, TypeAlias

import lark
from lark import Token, Tree

from bdi.host.loading import load_once
from bdi.language.loader import parse_library
from bdi.language.loader import text_of as text_of
from bdi.language.parser import GRAMMAR, build_parser
from bdi.language.syntax_errors import stray
from bdi.model import Belief, InitialGoal, Library, LoadError
from bdi.model.definitions import Single
from bdi.model.syntax import Variable

MAX_COPIES = 1_000_000
MAX_PROJECT_SIZE = 1_000_000

Load: TypeAlias = Callable[[str, Sequence[Path]], Library]

# They tune Jason's logging and scheduling, and don't change what a program means.
_OPTIONS_WITH_NO_EFFECT = frozenset(
    {
        "verbose",
        "nrcbp",
        "mindinspector",
        "qcache",
        "qprofiling",
        "cycles",
        "cycles_sense",
        "cycles_deliberate",
        "cycles_act",
    }
)
_DEFAULTS = {"events": "discard", "intBels": "sameFocus", "synchronised": "false"}
_INDEXED = "jason.bb.IndexedBB"
_BELIEF_BASES = (_INDEXED, "jason.bb.DefaultBeliefBase")


class ProjectAgent(NamedTuple):
    """The name and the library of one agent that is to be created."""

    name: str
    library: Library


@dataclass
class Project:
    """The agents of a project, and the folders in which their plan files are looked for."""

    agents: list[ProjectAgent] = field(default_factory=list)
    plan_folders: list[Path] = field(default_factory=list)
    environment: LoadError | None = None
    """Names the Java environment, if there is one. It is an error unless the host stands in for it."""


def numbered(name: str, library: Library, copies: int | None) -> list[ProjectAgent]:
    """List so many copies of an agent, named `name1`, `name2` and so on. With None, list one under the plain name."""
    return (
        [ProjectAgent(name, library)]
        if copies is None
        else [ProjectAgent(f"{name}{n}", library) for n in range(1, copies + 1)]
    )


def read_project(path: Path, load: Load = load_once) -> Project:
    """Read a project file, or raise `LoadError`. `load` is given each agent's file, and the folders to look in."""
    text = text_of(path, None)
    if len(text) > MAX_PROJECT_SIZE:
        raise LoadError(f"{path} is larger than the limit of {MAX_PROJECT_SIZE // 10**6} MB for a project")
    try:
        return _project(_parser().parse(text), path, text, load)
    except lark.UnexpectedInput as error:
        raise LoadError(_cause(error, text), error).locate(str(path), text) from None
    except LoadError as error:
        raise error.locate(str(path), text) from None


@cache
def _parser() -> lark.Lark:
    return build_parser("project", GRAMMAR.with_name("project.lark"))


def _cause(error: lark.UnexpectedInput, text: str) -> str:
    if not isinstance(error, lark.UnexpectedToken):
        return stray(text, error.pos_in_stream or 0)
    return "the project ends too soon" if error.token.type == "$END" else "this doesn't belong here; is a `;` missing?"


def _project(tree: Tree[Token], path: Path, text: str, load: Load) -> Project:
    listed = [path.parent / _unquoted(token) for each in tree.find_data("source_path") for token in _tokens(each)]
    project = Project(plan_folders=[path.parent, *listed])
    for section in tree.children[1:]:
        assert isinstance(section, Tree)
        first = next(iter(_tokens(section)), None)
        if section.data == "infrastructure" and first not in ("Local", "Centralised"):
            raise _refusal(
                f"the infrastructure {first} needs Java; agents here run in one process, as with Local", first
            )
        if section.data in ("control", "directives") and first is not None:
            raise _refusal(f"{first} is a Java class, which can't be used here", first)
        if section.data == "environment":
            project.environment = _refusal(f"the environment {first} is a Java class", first).locate(str(path), text)
    for agent in tree.find_data("agent"):
        project.agents += _agents(agent, project.plan_folders, load)
        if len(project.agents) > MAX_COPIES:
            raise _refusal(f"a project can have at most {MAX_COPIES:,} agents", _tokens(agent)[0])
    return project


def _agents(agent: Tree[Token], folders: list[Path], load: Load) -> list[ProjectAgent]:
    name, file = agent.children[:2]
    assert isinstance(name, Token)
    singles: list[Single] = []
    for custom in agent.find_data("custom"):
        java_class = custom.children[1]
        assert isinstance(java_class, Tree)
        singles += _belief_base(java_class, _tokens(custom)[0])
    try:
        library = load(_plan_file(_unquoted(str(file or name)), folders, is_named=file is not None), folders)
    except LoadError as error:
        raise (error if error.line else _refusal(error.cause, name)) from None
    if singles:
        declared = {single.head.key for single in library.singles}
        added = {single.head.key: single for single in singles if single.head.key not in declared}
        library = library.model_copy(update={"singles": (*library.singles, *added.values())})
    for option in agent.find_data("option"):
        key, value = _tokens(option)
        if key in ("beliefs", "goals"):
            library = _with_initial(library, key, value)
        elif key not in _OPTIONS_WITH_NO_EFFECT and _DEFAULTS.get(key) != value:
            raise _refusal(f"the option {key}={value} is for Jason's Java side, and can't be used here", key)
    count = next((_tokens(copies)[0] for copies in agent.find_data("copies")), None)
    if count is not None and not (count.isdigit() and len(count) < 10 and int(count) <= MAX_COPIES):
        raise _refusal(f"the number of agents must be a whole number up to {MAX_COPIES:,}", count)
    return numbered(str(name), library, None if count is None or int(count) == 1 else int(count))


def _plan_file(written: str, folders: Sequence[Path], *, is_named: bool) -> str:
    """Add `.asl` to a name with no suffix, as Jason does; or `.bdi`, if there is only such a file."""
    if is_named and Path(written).suffix:
        return written
    names = [f"{written}.asl", f"{written}.bdi", *[written] * is_named]
    return next((name for name in names if any(os.path.isfile(folder / name) for folder in folders)), names[0])


def _belief_base(java_class: Tree[Token], keyword: Token) -> list[Single]:
    """Translate one of Jason's own belief bases. `IndexedBB("at(key,_)")` is `single at(K, V) per K`."""
    name, *arguments = [child for child in java_class.children if child is not None]
    if keyword != "beliefBaseClass" or name not in _BELIEF_BASES:
        raise _refusal(f"{keyword} {name} is a Java class, which can't be used here", keyword)
    singles = []
    for argument in arguments if name == _INDEXED else ():
        try:
            (belief,) = parse_library(f"{_unquoted(str(argument))}.").beliefs
        except (LoadError, ValueError):
            raise _refusal('IndexedBB takes beliefs in quotes, such as "student(key,_)"', keyword) from None
        args = tuple([Variable(name=f"Argument{place}") for place in range(len(belief.head.args))])
        keys = [arg for arg, given in zip(args, belief.head.args, strict=True) if not isinstance(given, Variable)]
        singles.append(Single(head=belief.head.model_copy(update={"args": args}), per=tuple(keys)))
    return singles


def _with_initial(library: Library, kind: str, value: Token) -> Library:
    try:
        (holder,) = parse_library(f"all({_unquoted(value)}).").beliefs
        field, model, key = ("beliefs", Belief, "head") if kind == "beliefs" else ("initial_goals", InitialGoal, "goal")
        added = [model.model_validate({key: item}) for item in holder.head.args]
        return library.model_copy(update={field: (*getattr(library, field), *added)})
    except (LoadError, ValueError):
        raise _refusal(f"{kind} takes literals with commas between them", value) from None


def _tokens(tree: Tree[Token]) -> list[Token]:
    """List the tree's own tokens, and the name of its Java class without the class's arguments."""
    classes = [
        child.children[0] if isinstance(child, Tree) and child.data == "java" else child for child in tree.children
    ]
    return [child for child in classes if isinstance(child, Token)]


def _unquoted(text: str) -> str:
    return text[1:-1].replace('\\"', '"') if text.startswith('"') else str(text)


def _refusal(cause: str, at: Token | None) -> LoadError:
    error = LoadError(cause)
    if at is not None:
        error.line, error.column = at.line or 0, at.column or 0
    return error
