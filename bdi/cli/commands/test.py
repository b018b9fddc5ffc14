"""Run the tests that are written in plan files."""

from __future__ import annotations

import argparse
import io
import logging
import os
import sys
from collections import Counter
from contextlib import chdir, redirect_stdout
from pathlib import Path
from textwrap import indent
from typing import Any, TextIO
from unittest.mock import patch

from bdi.cli.main import COULD_NOT_RUN, UsageError


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `bdi test`."""
    add = parser.add_argument
    add("paths", nargs="*", metavar="PATH", help="a plan file, FILE::TEST, or a folder with test_*.bdi or test_*.asl")
    add("-k", metavar="WORDS", help="only the tests whose names match, as in pytest")
    add("-v", "--verbose", action="store_true", help="name each test")
    add("--cov", action="store_true", help="report the plans, steps, branches and goal outcomes never exercised")
    add("--fail-under", type=float, metavar="PERCENT", help="fail if the coverage is lower")
    add("--lcov", metavar="FILE", help="write the coverage to this file")


def execute(arguments: argparse.Namespace) -> int:
    """Run the tests with pytest. Return 1 if any failed, and 2 if they could not be run."""
    import pytest

    from bdi.testing import plugin

    folder, paths = _paths_for_pytest(arguments.paths or ["."])
    for path in paths:
        file = Path(folder, path.partition("::")[0])
        if not file.is_dir() and not (file.is_file() and file.suffix in plugin.PLAN_SUFFIXES):
            raise UsageError(f"{file} is not a plan file or a folder" + "; use pytest" * (file.suffix == ".py"))
    reporter = _Reporter(sys.stdout, plugin.COMMAND_PLUGIN, names_each=arguments.verbose)
    # With no handler to go to, an agent's log is written to the standard error of the moment: the test's own.
    log_to_tests = patch.object(logging.getLogger("bdi"), "propagate", False)
    # pytest's own output is discarded and not disabled, since other plugins and conftest files rely on it.
    with log_to_tests, chdir(folder), patch.dict(os.environ, PYTEST_ADDOPTS=""), redirect_stdout(io.StringIO()):
        status = pytest.main([*_options(arguments), "--", *paths], plugins=[reporter])
    if status == pytest.ExitCode.NO_TESTS_COLLECTED:
        raise UsageError("no tests were found: they are plans labelled @name[test], in test_*.bdi or test_*.asl")
    if reporter.tally:
        print(", ".join(f"{number} {outcome}" for outcome, number in sorted(reporter.tally.items())))
    return int(status) if status <= pytest.ExitCode.TESTS_FAILED else COULD_NOT_RUN


def _paths_for_pytest(paths: list[str]) -> tuple[str, list[str]]:
    """Return a folder to work in and the paths from there, since pytest reads `[` or `::` as naming a test."""
    odd = [path for path in paths if ("[" in path or "::" in path) and os.path.exists(path)]
    if not odd:
        return ".", paths
    folder = odd[0] if os.path.isdir(odd[0]) else os.path.dirname(odd[0]) or "."
    return folder, [os.path.relpath(path, folder) for path in paths]


def _options(arguments: argparse.Namespace) -> list[str]:
    # pytest takes `-p NAME` to be an entry point's name, or else a module's. The plugin's two names are the same.
    options = ["-p", "bdi.testing.plugin", "-p", "no:cacheprovider", "-p", "no:logging", "-p", "no:doctest"]
    options += ["-o", "python_files=", "-o", "addopts=", "-o", "required_plugins=", "--assert=plain"]
    # The project's settings may be for plugins that are off here.
    options += ["-o", "strict_config=false", "-W", "ignore::pytest.PytestConfigWarning"]
    lcov = arguments.lcov and os.path.abspath(arguments.lcov)
    given = {"-k": arguments.k, "--bdi-cov-fail-under": arguments.fail_under, "--bdi-cov-lcov": lcov}
    options += [f"{option}={value}" for option, value in given.items() if value is not None]
    return options + ["--bdi-cov"] * arguments.cov


class _Reporter:
    """A pytest plugin that replaces pytest's own output, which is about Python and differs from run to run."""

    def __init__(self, out: TextIO, name: str, *, names_each: bool) -> None:
        self.__name__ = name  # pytest registers a plugin under this
        self._out = out
        self.tally: Counter[str] = Counter()
        self._names_each = names_each

    def pytest_collectreport(self, report: Any) -> None:
        """Print why a file could not be collected."""
        if report.failed:
            print(report.longreprtext, file=sys.stderr)

    def pytest_runtest_logreport(self, report: Any) -> None:
        """Count a test's outcome, and print it if it failed or `-v` was given."""
        if report.when != "call" and report.passed:
            return
        self.tally[report.outcome] += 1
        if report.failed:
            sections = [text.rstrip() for title, text in report.sections if title != "Captured stdout call"]
            details = indent("\n\n".join([report.longreprtext, *sections]), "  ")
            self._say(f"FAILED {report.nodeid}\n{details}\n")
        elif self._names_each:
            self._say(f"{report.outcome} {report.nodeid}")

    def pytest_internalerror(self, excrepr: object) -> None:
        """Print an error in pytest itself."""
        print(excrepr, file=sys.stderr)

    def pytest_unconfigure(self, config: Any) -> None:
        """Print the coverage report, if there is one."""
        if (coverage := config.pluginmanager.get_plugin("bdi-coverage")) is not None and self.tally:
            print(*coverage.lines(), sep="\n", file=self._out)

    def _say(self, text: str) -> None:
        """Print a line. If the reader of a pipe has gone, stop pytest, which would report the exit as its own fault."""
        import pytest

        try:
            print(text, file=self._out)
        except SystemExit:
            pytest.exit("the output was closed", returncode=pytest.ExitCode.TESTS_FAILED)
