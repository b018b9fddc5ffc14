"""`--actions FILE.py`: a program's own actions."""

from __future__ import annotations

import inspect
import runpy
import sys
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from bdi.cli.main import UsageError
from bdi.runtime.agent import Agent
from bdi.runtime.programs import used_as_functions

_MODULE_NAME = "bdi_actions"


class ActionsFile:
    """Each public function is an action, and each public method of a class `pkg` is the action `pkg.method`.

    One that the plans use in arithmetic is a function. If there is a
    `setup(agent)`, it is called for each agent, and can register anything else.
    """

    def __init__(self, path: str) -> None:
        self._path = path
        if not Path(path).is_file():
            raise UsageError(f"can't read {path}: there is no such file")
        sys.path.insert(0, str(Path(path).resolve().parent))
        names = self._guarded(lambda: runpy.run_path(path, run_name=_MODULE_NAME))
        self._setup = names.pop("setup", None)
        self._functions = dict(_defined(names))

    def install(self, agent: Agent) -> None:
        in_expressions = used_as_functions(agent.library)
        for name, function in self._functions.items():
            (agent.function if name in in_expressions else agent.action)(function, name=name)
        if self._setup is not None:
            self._guarded(lambda: self._setup(agent))

    def _guarded(self, work: Callable[[], Any]) -> Any:
        """The user's own Python failed, so they get its traceback, without our part of it."""
        try:
            return work()
        except Exception as error:
            frames = error.__traceback__
            while frames is not None and frames.tb_frame.f_code.co_filename != self._path:
                frames = frames.tb_next
            details = "".join(traceback.format_exception(type(error), error, frames)).rstrip()
            raise UsageError(f"{self._path} failed:\n{details}") from None


def _defined(names: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Callable[..., Any]]]:
    for name, value in names.items():
        if name.startswith("_") or isinstance(value, ModuleType) or getattr(value, "__module__", "") != _MODULE_NAME:
            continue
        if inspect.isclass(value):
            yield from _defined({member: getattr(value, member) for member in vars(value)}, f"{prefix}{name}.")
        elif inspect.isroutine(value):
            yield prefix + name, value
