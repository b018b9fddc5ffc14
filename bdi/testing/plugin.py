"""The pytest plugin. Every pytest run imports this, so the engine is imported only when a test turns out to need it."""

from __future__ import annotations

import sys
from collections.abc import Generator, Sequence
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
    @pytest.hookspec
    def pytest_bdi_setup(self, scenario: Scenario, item: pytest.Item) -> None:
        """Called before each test in a plan file, to give its agent functions, real actions or other agents."""


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(Hooks)


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("bdi", "coverage of plan files").addoption
    add("--bdi-cov", action="store_true", help="report the plans, steps, branches and goal outcomes never exercised")
    add("--bdi-cov-source", action="append", default=[], metavar="PATH", help="measure the plan files here, run or not")
    add("--bdi-cov-fail-under", type=float, metavar="PERCENT", help="fail if the total is lower")
    add("--bdi-cov-lcov", metavar="FILE", help="write the coverage to this file, as LCOV")


def pytest_configure(config: pytest.Config) -> None:
    option = config.option
    if option.bdi_cov or option.bdi_cov_source or option.bdi_cov_lcov or option.bdi_cov_fail_under is not None:
        from bdi.testing.coverage_plugin import CoveragePlugin

        config.pluginmanager.register(CoveragePlugin(config), "bdi-coverage")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    is_given = parent.session.isinitpath(file_path)
    if file_path.suffix not in PLAN_SUFFIXES or not (is_given or file_path.name.startswith("test_")):
        return None
    from bdi.testing.plan_items import PlanFile

    is_ours = is_given or file_path.suffix == ".bdi" or parent.config.pluginmanager.has_plugin(COMMAND_PLUGIN)
    return PlanFile.from_parent(parent, path=file_path, must_have_tests=is_ours)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    stages = _recent_stages()
    if stages and report.failed:
        from bdi.testing.timeline import report as told

        report.sections += [(f"bdi: {', '.join(stage.cast)}"[:60], told(stage)) for stage in stages if stage.events]
    if stages and report.when == "teardown":
        for stage in stages:
            stage.stop_tasks()
        sys.modules["bdi.testing.scenario_system"].RECENT.clear()
    if report.when == "teardown":
        _unused_upsets().clear()
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call() -> Generator[None, None, None]:
    """A failure counts even if the test ran the agent itself, and not through its scenario."""
    __tracebackhide__ = True
    yield
    for stage in _recent_stages():
        stage.raise_problem()
    if unused := [fault.complaint() for fault in _unused_upsets()]:
        pytest.fail("\n".join([*unused, "For a call that need not come, use s.fake."]), pytrace=False)


def _unused_upsets() -> dict[InjectedFault, None]:
    return getattr(sys.modules.get("bdi.testing.fault_injection"), "UNUSED", {})


def _recent_stages() -> Sequence[ScenarioSystem]:
    module = sys.modules.get("bdi.testing.scenario_system")
    return () if module is None else list(module.RECENT)
