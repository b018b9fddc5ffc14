"""The agent of a scenario. An application can register its real code on it, as on any other."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial, wraps
from typing import Any

from bdi.host.agent import Agent
from bdi.testing.scenario_system import ScenarioSystem


class ScenarioAgent(Agent):
    """An agent whose registered actions become fakes that a test can fail, and whose coroutines use virtual time."""

    system: ScenarioSystem

    def action(self, function: Any = None, /, *, name: str | None = None, **options: Any) -> Any:
        """Register a real action, and make it the scenario's fake for that name if the plans call it."""
        if function is None:
            return partial(self.action, name=name, **options)
        super().action(function, name=name, **options)
        scenario, name = self.system.scenarios[self.name], name or function.__name__
        if scenario.uses_action(name):
            scenario.settings[name] = options
            scenario.fake(name, function)
        return function

    def plan(self, trigger: str, context: str | None = None, *, blocking: bool = False, **clauses: Any) -> Any:
        """Register a plan written in Python. Its coroutines run in virtual time, and it never runs on a thread."""
        clauses = {keyword: self._in_virtual_time(value) for keyword, value in clauses.items()}
        register = super().plan(trigger, context, **clauses | ({"cancellable": False} if blocking else {}))
        self.system.keeps_hidden_state = True

        def register_in_virtual_time(function: Callable[..., Any]) -> Callable[..., Any]:
            register(self._in_virtual_time(function))
            return function

        return register_in_virtual_time

    def _in_virtual_time(self, function: Any) -> Any:
        if not inspect.iscoroutinefunction(function):
            return function

        @wraps(function)
        def start(*args: Any) -> Future[Any]:
            step: Future[Any] = Future()
            self.system.loop.start(function(*args), partial(finish_step, step), step)
            return step

        return start


def finish_step(step: Future[Any], work: Callable[[], Any]) -> None:
    """Complete `step` with what `work` returns or raises. If it returns `step` itself, leave that pending."""
    try:
        result = work()
    except BaseException as error:
        step.set_exception(error)
    else:
        if result is not step and not step.done():
            step.set_result(result)
