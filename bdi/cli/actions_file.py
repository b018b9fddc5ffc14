"""Loads the Python file given as `--actions FILE.py`, whose functions become the agents' actions."""

from __future__ import annotations

import inspect
import runpy
import sys
import traceback
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

from bdi.cli.main import UsageError
from bdi.host.actions.required_calls import used_as_functions
from bdi.host.agent import Agent
from bdi.host.loading import host_calls

_MODULE_NAME = "bdi_actions"


class ActionsFile:
    """A Python file whose public functions are actions. A method of its class or object `pkg` is `pkg.method`.

    What the file only imports, and its objects, count if the plans name them. One that the plans use as a number is a
    function. If there is a `setup(agent)`, it is called for each agent, and can register anything else.
    """

    def __init__(self, path: str) -> None:
        self._path = path
        if not Path(path).is_file():
            raise UsageError(f"can't read {path}: there is no such file")
        sys.path.insert(0, str(Path(path).resolve().parent))
        names = self._guarded(lambda: runpy.run_path(path, run_name=_MODULE_NAME))
        self._setup = names.pop("setup", None)
        if inspect.iscoroutinefunction(self._setup):
            raise UsageError(f"{path}: setup can't be async, though the actions can")
        self._public = {name: value for name, value in names.items() if not name.startswith("_")}

    def install(self, agent: Agent) -> None:
        """Register the file's actions and functions on the agent, and then call its `setup`."""
        in_expressions = used_as_functions(agent.library)
        called = {call.literal.full_name for _, call in host_calls(agent.library)} | in_expressions
        wanted = called | {name[:at] for name in called for at, character in enumerate(name) if character == "."}
        wanted |= {name.removeprefix(".") for name in called}
        functions = dict(self._functions(self._public, "", wanted))
        functions |= {f".{name}": function for name, function in functions.items() if f".{name}" in called}
        for name, function in functions.items():
            try:
                (agent.function if name in in_expressions else agent.action)(function, name=name)
            except TypeError as error:
                if name in called:  # any other is the file's own helper
                    raise UsageError(f"{self._path}: plans can't call {name}: {error}") from None
        if self._setup is not None:
            self._guarded(lambda: self._setup(agent))

    def advice(self, missing: str) -> str:
        """Return advice on how to supply an action or a function that the plans use and the file lacks."""
        missing = missing.removeprefix(".")
        owner, dot, member = missing.rpartition(".")
        if inspect.ismodule(self._public.get(owner)):
            return (
                f"Plans can't reach into the module {owner}. In setup, write agent.action({missing}, name={missing!r})."
            )
        if dot:
            return f"Give {self._path} a class or an object {owner}, with a method {member}."
        if missing == "setup":
            return f"In {self._path}, setup(agent) is not an action. Give the action another name."
        return f"Define {missing} in {self._path}, or import it there by name."

    def _functions(self, names: dict[str, Any], prefix: str, wanted: Collection[str]) -> Iterator[tuple[str, Any]]:
        for short, value in names.items():
            name = prefix + short
            is_defined_here = getattr(value, "__module__", "") == _MODULE_NAME
            if inspect.ismodule(value) or not (name in wanted or is_defined_here):
                continue
            if inspect.isroutine(value):
                yield name, value
            elif inspect.isclass(value) and name in wanted and _has_self(value):
                yield from self._functions(_members(self._instance(name, value)), f"{name}.", wanted)
            elif name in wanted or (inspect.isclass(value) and not _has_self(value) and not prefix):
                yield from self._functions(_members(value), f"{name}.", wanted)
                if callable(value) and not inspect.isclass(value):
                    yield name, value

    def _instance(self, name: str, kind: type) -> object:
        try:
            inspect.signature(kind).bind()
        except TypeError:
            advice = f"rename the class, and write {name} = ThatClass(...)"
            raise UsageError(
                f"{self._path}: the methods of {name} take self, and making one needs arguments; {advice}"
            ) from None
        return self._guarded(kind)

    def _guarded(self, work: Callable[[], Any]) -> Any:
        """Run the user's code. If it raises, raise a `UsageError` with the user's part of the traceback."""
        try:
            return work()
        except Exception as error:
            frames = error.__traceback__
            while frames is not None and frames.tb_frame.f_code.co_filename != self._path:
                frames = frames.tb_next
            details = "".join(traceback.format_exception(type(error), error, frames)).rstrip()
            raise UsageError(f"{self._path} failed:\n{details}") from None


def _members(owner: object) -> dict[str, Any]:
    """Return an object's public callables by name, without running its properties."""
    members = inspect.getmembers_static(owner, lambda each: callable(each) or isinstance(each, classmethod))
    return {name: getattr(owner, name) for name, _ in members if not name.startswith("_")}


def _has_self(kind: type) -> bool:
    methods = filter(inspect.isfunction, _members(kind).values())
    return any(list(inspect.signature(method).parameters)[:1] == ["self"] for method in methods)
