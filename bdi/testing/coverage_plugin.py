"""The part of the pytest plugin that `--bdi-cov` turns on. Under xdist the workers send in their counts."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import pytest

from bdi.host.loading import load
from bdi.model import LoadError
from bdi.testing import coverage_reports
from bdi.testing.coverage import Coverage, CoveragePoint, Key
from bdi.testing.plugin import PLAN_SUFFIXES


class CoveragePlugin:
    """Measures the coverage of plan files over one pytest session, and reports it."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._coverage = Coverage()
        self._sources = [Path(source).resolve() for source in config.option.bdi_cov_source]
        self._verdict = ""
        lcov = config.option.bdi_cov_lcov
        self._lcov = Path(lcov).resolve() if lcov else None
        if self._lcov is not None and (self._lcov.is_dir() or self._lcov.suffix in (*PLAN_SUFFIXES, ".py")):
            raise pytest.UsageError(f"--bdi-cov-lcov would overwrite {lcov}")
        for source in self._sources:
            if not source.exists():
                raise pytest.UsageError(f"--bdi-cov-source: there is no {source}")
        self._coverage.start()
        config.add_cleanup(self._coverage.stop)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        """Add the counts of an xdist worker that has finished."""
        self._coverage.merge(getattr(node, "workeroutput", {}).get("bdi_coverage", ()))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        """Write the LCOV file and apply `--bdi-cov-fail-under`. On an xdist worker, only send the counts."""
        coverage, least = self._coverage, self._config.option.bdi_cov_fail_under
        if hasattr(self._config, "workeroutput"):
            self._config.workeroutput["bdi_coverage"] = coverage.as_data()
            return
        try:
            self._include_sources()
            if self._lcov is not None:
                self._lcov.parent.mkdir(parents=True, exist_ok=True)
                lines = coverage_reports.lcov(self._points(), coverage.hits)
                self._lcov.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        except (LoadError, OSError) as error:
            self._verdict = str(error)
        total = coverage_reports.percentage(self._points(), coverage.hits)
        if least is not None and total < least:
            self._verdict = self._verdict or f"the coverage of plan files is {total:g}%, which is under {least:g}%"
        if self._verdict and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        """Print the coverage report."""
        terminalreporter.section("coverage of plan files")
        for line in self.lines():
            terminalreporter.line(line)

    def lines(self) -> list[str]:
        """Return the lines of the coverage report, ending with why it fails the run if it does."""
        points = self._points()
        table = coverage_reports.table(points, self._coverage.hits) if points else ["no plan file was run"]
        return [*table, *[f"FAILED: {self._verdict}"] * bool(self._verdict)]

    def _include_sources(self) -> None:
        measured = {key[0] for key in self._coverage.points}
        for source in self._sources:
            for file in [source] if source.is_file() else sorted(source.rglob("*")):
                if file.suffix in PLAN_SUFFIXES and self._counts(file) and str(file) not in measured:
                    self._coverage.include(load(file))

    def _points(self) -> dict[Key, CoveragePoint]:
        points = self._coverage.points
        files = {file for file in {key[0] for key in points} if self._counts(Path(file))}
        return {key: point for key, point in points.items() if key[0] in files}

    def _counts(self, file: Path) -> bool:
        is_wanted = not self._sources or any(file.is_relative_to(source) for source in self._sources)
        return is_wanted and not file.name.startswith("test_")
