"""A plan file, and each `@name[test]` plan in it, as pytest collects them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from bdi.model import LoadError
from bdi.testing.library_cache import library_at
from bdi.testing.plan_steps import Suite, suite_of
from bdi.testing.plan_tests import PlanTest, PlanTestFailure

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
