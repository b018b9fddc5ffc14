"""The pytest plugin. Every pytest run imports this, so the engine is imported only when a test turns out to need it."""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from bdi.testing.fault_injection import InjectedFault
    from bdi.testing.scenario import Scenario
    from bdi.testing.scenario_system import ScenarioSystem

PLAN_SUFFIXES = (".bdi", ".asl")
COMMAND_PLUGIN = "bdi-test"
"""The name of the plugin that is present only under `bdi test`."""


class Hooks:
    """The hooks that this plugin offers to a project's conftest.py."""

    @pytest.hookspec
    def pytest_bdi_setup(self, scenario: Scenario, item: pytest.Item) -> None:
        """Prepare a test in a plan file before it runs: give its agent functions, real actions or other agents."""


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    """Declare the `pytest_bdi_setup` hook."""
    pluginmanager.add_hookspecs(Hooks)


def pytest_addoption(parser: pytest.Parser) -> None:
    """Add the `--bdi-cov` options."""
    add = parser.getgroup("bdi", "coverage of plan files").addoption
    add("--bdi-cov", action="store_true", help="report the plans, steps, branches and goal outcomes never exercised")
    add("--bdi-cov-source", action="append", default=[], metavar="PATH", help="measure the plan files here, run or not")
    add("--bdi-cov-fail-under", type=float, metavar="PERCENT", help="fail if the total is lower")
    add("--bdi-cov-lcov", metavar="FILE", help="write the coverage to this file, as LCOV")


def pytest_configure(config: pytest.Config) -> None:
    """Start measuring coverage, if any of its options was given."""
    option = config.option
    if option.bdi_cov or option.bdi_cov_source or option.bdi_cov_lcov or option.bdi_cov_fail_under is not None:
        from bdi.testing.coverage_plugin import CoveragePlugin

        config.pluginmanager.register(CoveragePlugin(config), "bdi-coverage")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    """Collect a plan file that is named `test_*`, or that was given on the command line."""
    is_given = parent.session.isinitpath(file_path)
    if file_path.suffix not in PLAN_SUFFIXES or not (is_given or file_path.name.startswith("test_")):
        return None
    from bdi.testing.plan_tests import PlanFile

    is_ours = is_given or file_path.suffix == ".bdi" or parent.config.pluginmanager.has_plugin(COMMAND_PLUGIN)
    return PlanFile.from_parent(parent, path=file_path, must_have_tests=is_ours)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """Add the scenarios' timelines to a failed test's report, and forget the scenarios after teardown."""
    report = yield
    systems = _recent_systems()
    if report.failed:
        report.sections += [
            (f"bdi: {', '.join(each.scenarios)}"[:60], each.report()) for each in systems if each.events
        ]
    if report.when == "teardown":
        while systems:
            systems.popleft().stop_tasks()
        _unused_faults().clear()
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call() -> Generator[None, None, None]:
    """Fail a test that left a fault unused or a problem unraised, as when it ran `s.agent` directly."""
    __tracebackhide__ = True
    yield
    for system in _recent_systems():
        system.raise_problem()
    if unused := [fault.unused_message() for fault in _unused_faults()]:
        pytest.fail("\n".join([*unused, "For a call that need not come, use s.fake."]), pytrace=False)


def _unused_faults() -> dict[InjectedFault, None]:
    return getattr(sys.modules.get("bdi.testing.fault_injection"), "UNUSED", {})


def _recent_systems() -> deque[ScenarioSystem]:
    return getattr(sys.modules.get("bdi.testing.scenario_system"), "RECENT", deque())
