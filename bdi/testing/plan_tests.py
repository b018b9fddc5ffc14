"""Collects the `@name[test]` plans of a plan file for pytest, and runs each on a fresh agent."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from pathlib import Path
from typing import Any

import pytest

from bdi.core.events import FailureEvent
from bdi.host.agent import Agent
from bdi.host.goal_handle import AdoptedGoal
from bdi.model import LoadError
from bdi.model.syntax import Do, Literal, variables
from bdi.terms.values import ANY, Structure
from bdi.testing.fakes import Fake, seconds_in
from bdi.testing.library_cache import library_at
from bdi.testing.names import beliefs_read, expression_in, plain
from bdi.testing.plan_steps import Suite, fake_options, suite_of, text_of
from bdi.testing.scenario import Scenario
from bdi.testing.scenario_system import ScenarioFailure, UnhandledFailure, Unsettled

_MAX_BELIEFS_SHOWN = 5
_CYCLES_AFTER_THE_END = 100
_TEST_LABEL = re.compile(rb"@\w*\s*\[[^\]]*\btest\b")


class PlanFile(pytest.File):
    """A plan file with tests. An `.asl` file with none is skipped, since other languages use that suffix too."""

    def __init__(self, *, must_have_tests: bool, **options: Any) -> None:
        super().__init__(**options)
        self._must_have_tests = must_have_tests

    def collect(self) -> Iterator[PlanItem]:
        """Yield an item for each test in the file."""
        file = os.path.relpath(self.path) if self.path.is_relative_to(Path.cwd()) else str(self.path)
        try:
            suite = suite_of(library_at(file), file)
        except LoadError as error:
            if self._must_have_tests or _TEST_LABEL.search(self.path.read_bytes()):
                raise self.CollectError(str(error)) from None
            return
        if not suite.tests and self._must_have_tests:
            raise self.CollectError(f"{file} has no tests; label one as in @name[test] +!name <- ...")
        for name in suite.tests:
            yield PlanItem.from_parent(self, name=name, suite=suite)


class PlanItem(pytest.Item):
    """One `@name[test]` plan, as a pytest item."""

    def __init__(self, *, suite: Suite, **options: Any) -> None:
        super().__init__(**options)
        self._suite = suite

    def runtest(self) -> None:
        """Run the test on a fresh agent, after the project's `pytest_bdi_setup`."""
        test = PlanTest(self._suite, self.name, self.path.stem.removeprefix("test_"))
        self.ihook.pytest_bdi_setup(scenario=test.scenario, item=self)
        test.run()

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        """Show a failure in a plan file as its message alone, without a Python traceback."""
        if isinstance(excinfo.value, PlanTestFailure | LoadError):
            return str(excinfo.value)
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        """Return the test's file, its line counted from 0, and its name."""
        return self.path, self._suite.tests[self.name].line - 1, self.name


class PlanTestFailure(ScenarioFailure):
    """A test in a plan file failed. The message has the plan file's line, so no Python traceback is needed."""


class PlanTest:
    """One test of a suite, with its scenario and the actions and functions behind its `test.` steps."""

    def __init__(self, suite: Suite, name: str, agent_name: str) -> None:
        self._suite, self._name, self._plan = suite, name, suite.tests[name]
        self.scenario = scenario = Scenario(suite.library, name=agent_name)
        self._waits: list[tuple[float, Future[None]]] = []
        """Until when each `test.advance` or `test.run` waits."""
        self._has_finished = False
        self._expected: list[tuple[int, str, list[FailureEvent]]] = []
        actions: dict[str, Callable[..., Any]] = {
            "advance": lambda seconds: self._wait(scenario.now + seconds_in("the time to advance", seconds)),
            "run": lambda: self._wait(math.inf),
            "refute": self._report_false,
        }
        functions: dict[str, Callable[..., Any]] = {
            "declare": self._declare,
            "finish": self._finish,
            "state": lambda goal: str(scenario.state(_shown(goal))),
            "history": lambda goal: list(map(str, scenario.history(_shown(goal)))),
            "choice": lambda goal: scenario.choice(_shown(goal)) or "none",
            "actions": self._actions,
            "printed": lambda: scenario.printed,
        }
        for word, action in actions.items():
            Agent.action(scenario.agent, self._guarded(action), name=f"test.{word}")
        for word, function in functions.items():
            scenario.function(self._guarded(function), name=f"test.{word}")

    def run(self) -> None:
        """Run the test. Raise `PlanTestFailure` unless it reaches its last step and the failures are those expected."""
        try:
            self._run()
        except (UnhandledFailure, Unsettled) as error:
            raise self._failure(str(error)) from None

    def _run(self) -> None:
        scenario, system, head = self.scenario, self.scenario.system, self._plan.trigger.literal
        assert isinstance(head, Literal)
        for number in self._suite.openings[self._name]:
            self._declare(number, [])
        goal = scenario.adopt(head.full_name)
        while not self._has_finished:
            if not self._run_to_next_wait(goal):
                cause = f"the test never finished, and nothing more can happen.\n{goal.why()}"
                if goal.state.has_ended:
                    cause = "the test never finished: it was dropped, or it failed and a failure plan took over"
                raise self._failure(cause)
        # What its last steps set going may yet fail.
        for _ in range(_CYCLES_AFTER_THE_END):
            if system.next_due() <= scenario.now:
                scenario.step()
        for number, text, seen in self._expected:
            if not seen:
                raise self._failure("there was no unhandled failure" + f" with {text} in it" * bool(text), number)

    def _run_to_next_wait(self, goal: AdoptedGoal) -> bool:
        """Run until the test ends, or begins or ends a wait. Return False if it can do none of those."""
        until, step = min(self._waits, key=lambda wait: wait[0], default=(math.inf, None))
        count = len(self._waits)

        def has_moved() -> bool:
            return self._has_finished or len(self._waits) != count

        self.scenario.system.run_until(until, lambda: has_moved() or goal.state.has_ended)
        if has_moved() or step is None or goal.state.has_ended:
            return has_moved()
        self._waits.remove((until, step))
        if not step.cancelled():
            step.set_result(None)
        return True

    def _wait(self, until: float) -> Future[None]:
        self._waits.append((until, Future()))
        return self._waits[-1][1]

    def _finish(self) -> bool:
        self._has_finished = True
        return True

    def _actions(self) -> list[Any]:
        done = [text for text in map(str, self.scenario.actions) if not text.startswith("test.")]
        return [self.scenario.agent.query(f"Done = {text}")[0]["Done"] for text in done]

    def _declare(self, number: int, pairs: list[list[Any]]) -> bool:
        _, step = self._suite.places[number]
        assert isinstance(step, Do)
        call = step.formula
        assert isinstance(call, Literal)
        if call.name == "test.expect_failure":
            text = "".join(getattr(arg, "value", None) or text_of(arg) for arg in call.args)
            self._expected.append((number, text, []))
            self.scenario.system.allowed_failures.append((None, *self._expected[-1][1:]))
            return True
        options, values = fake_options(call), {name: value for name, value in pairs if value is not ANY}
        try:
            if "returns" in options:
                known = {name: values[name] for name in variables(expression_in(options["returns"])) if name in values}
                options["returns"] = self.scenario.query(f"Result = {options['returns']}", **known)[0]["Result"]
            self.scenario.install(Fake(text_of(call.args[0]), **options, values=values))
        except (ValueError, LoadError) as error:
            raise self._failure(str(error), number) from None
        return True

    def _report_false(self, number: int, pairs: list[list[Any]], false_part: str) -> None:
        part, values = expression_in(false_part), {name: value for name, value in pairs if value is not ANY}
        lines = [f"this is false: {false_part}", *[f"{name} = {_shown(value)}" for name, value in values.items()]]
        agent = self.scenario.agent
        for node in getattr(part, "operands", ()):
            if isinstance(node, Literal) and node.name.startswith("test.") and set(variables(node)) <= set(values):
                (row,) = agent.query(f"Result = {text_of(node)}", **{name: values[name] for name in variables(node)})
                lines.append(f"{text_of(node)} = {_shown(row['Result'])}")
        for belief in beliefs_read(getattr(part, "operands", [part])[0] if false_part.startswith("not ") else part):
            anything = str(Structure(belief.full_name, (ANY,) * len(belief.args)))
            found = agent.query(f"Belief = {anything} & Belief")
            shown = [_shown(row["Belief"]) for row in found[:_MAX_BELIEFS_SHOWN]]
            more = ", ..." * (len(found) > len(shown))
            lines.append(f"it believes {', '.join(shown)}{more}" if found else f"it believes no {anything}")
        raise self._failure("\n    ".join(lines), number)

    def _guarded(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Wrap a `test.` step so that an error in it ends the test, and no failure plan or `not` can hide it."""

        def guarded(*args: Any) -> Any:
            try:
                return function(*args)
            except PlanTestFailure as failure:
                self.scenario.system.problems.append(failure)
            except (ValueError, TypeError, AssertionError) as error:
                self.scenario.system.problems.append(self._failure(str(error)))
            return Future() if function == self._report_false else True

        return guarded

    def _failure(self, cause: str, number: int | None = None) -> PlanTestFailure:
        """Return a failure at the `test.` step with this number, or else at the test's first line."""
        file, node = (self._plan.file, self._plan) if number is None else self._suite.places[number]
        texts = [source.text for source in self._suite.library.sources if source.file == file]
        source_line = texts[0].split("\n")[node.line - 1].strip() if texts else ""
        return PlanTestFailure(f"{file}:{node.line}: {source_line}\n  {cause}")


def _shown(value: Any) -> str:
    return plain(str(Structure("v", (value,)))[2:-1])
