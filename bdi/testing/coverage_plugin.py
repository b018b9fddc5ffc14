"""The part of the pytest plugin that `--bdi-cov` turns on. It reports coverage as a table, and as LCOV."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from itertools import groupby
from pathlib import Path
from typing import Any

import pytest

from bdi.host.loading import load
from bdi.model import LoadError
from bdi.testing.coverage import KINDS, Coverage, CoveragePoint, Key
from bdi.testing.plugin import PLAN_SUFFIXES

Points = Mapping[Key, CoveragePoint]
Hits = Mapping[Key, int]


class CoveragePlugin:
    """Measures and reports the coverage of one pytest session. Under xdist, the workers send in their counts."""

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
                lines = _lcov(self._points(), coverage.hits)
                self._lcov.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        except (LoadError, OSError) as error:
            self._verdict = str(error)
        total = _percentage(self._points(), coverage.hits)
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
        table = _table(points, self._coverage.hits) if points else ["no plan file was run"]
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


def _percentage(points: Points, hits: Hits) -> float:
    """Return the percentage of the points that were hit. It is rounded down, so that 100 means all."""
    return 1000 * sum(hits[key] > 0 for key in points) // len(points) / 10 if points else 0


def _table(points: Points, hits: Hits) -> Iterator[str]:
    """Yield a table of coverage by file, and then each point missed, unless what encloses it was missed too."""
    rows: list[tuple[str, ...]] = [("file", *KINDS, "total")]
    for name, part in [*_by_file(points), ("all", points)]:
        counts = [[hits[key] > 0 for key, point in part.items() if point.kind == kind] for kind in KINDS]
        rows.append((name, *[f"{sum(each)}/{len(each)}" for each in counts], f"{_percentage(part, hits):g}%"))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *cells in rows:
        yield "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])
    for name, part in _by_file(points):
        for key, point in part.items():
            if not hits[key] and all(hits[outer] for outer in point.within):
                yield f"{name}:{key[1]}: {point.missed}"


def _lcov(points: Points, hits: Hits) -> Iterator[str]:
    """Yield the lines of an LCOV file. Plans are its functions, and goal outcomes are branches on the goal's line."""
    for name, part in _by_file(points):
        yield f"SF:{name}"
        plans = {
            key: f"{point.name.replace(',', ';')}:{key[1]}" for key, point in part.items() if point.kind == "plans"
        }
        yield from (f"FN:{key[1]},{title}" for key, title in plans.items())
        yield from (f"FNDA:{hits[key]},{title}" for key, title in plans.items())
        yield from _totals("FN", [hits[key] for key in plans])
        branches = [key for key, point in part.items() if point.kind in ("branches", "outcomes")]
        for (line, column), arms in groupby(branches, lambda key: key[1:3]):
            yield from (f"BRDA:{line},{column},{number},{hits[key]}" for number, key in enumerate(arms))
        yield from _totals("BR", [hits[key] for key in branches])
        lines = {line: max(hits[key] for key in keys) for line, keys in groupby(part, lambda key: key[1])}
        yield from (f"DA:{line},{count}" for line, count in lines.items())
        yield from _totals("L", list(lines.values()))
        yield "end_of_record"


def _totals(prefix: str, counts: list[int]) -> list[str]:
    return [f"{prefix}F:{len(counts)}", f"{prefix}H:{sum(map(bool, counts))}"]


def _by_file(points: Points) -> Iterator[tuple[str, Points]]:
    for file, keys in groupby(sorted(points), lambda key: key[0]):
        is_here = file.startswith(os.path.realpath(os.getcwd()) + os.sep)
        yield os.path.relpath(file) if is_here else file, {key: points[key] for key in keys}
