"""`bdi test` and the pytest plugin, in projects that have settings and files of their own."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

PASSES = "@t[test] +!t <- 1 < 2."
CONFTEST = """
def pytest_configure(config):
    config.pluginmanager.get_plugin("terminalreporter").write_line(f"verbosity {config.getoption('verbose')}")
"""


def run(folder, *args, **environment):
    command = [sys.executable, "-m", *args]
    return subprocess.run(command, cwd=folder, env=os.environ | environment, capture_output=True, text=True, timeout=60)


@pytest.mark.parametrize(
    ("files", "environment"),
    [
        ({"pytest.ini": "[pytest]\nfilterwarnings = error\nlog_cli_level = INFO\naddopts = -v\n"}, {}),
        ({"pyproject.toml": '[tool.pytest.ini_options]\nstrict = true\nlog_level = "INFO"\ncache_dir = "c"'}, {}),
        ({"tox.ini": "[pytest]\nrequired_plugins = pytest-absent\nstrict_config = true\nabsent_mode = auto"}, {}),
        ({"conftest.py": CONFTEST.replace("def ", "import pytest\n@pytest.hookimpl(trylast=True)\ndef ")}, {}),
        ({"test_notes.txt": ">>> 1\n2\n"}, {"PYTEST_ADDOPTS": "-v --tb=short --log-level=INFO --lf"}),
    ],
)
def test_bdi_test_under_ordinary_pytest_settings(tmp_path, files, environment):
    for name, text in {**files, "test_a.bdi": PASSES}.items():
        (tmp_path / name).write_text(text)
    result = run(tmp_path, "bdi", "test", **environment)
    assert (result.returncode, result.stdout, result.stderr) == (0, "1 passed\n", "")


def test_asl_files_that_are_not_our_tests_are_passed_over(tmp_path):
    (tmp_path / "test_acpi.asl").write_text('DefinitionBlock ("", "DSDT", 2, "OEM", "T", 1) { Name (X, 0x01) }')
    (tmp_path / "test_styles.asl").write_bytes(bytes(range(256)))
    (tmp_path / "test_agent.asl").write_text("!go. +!go <- .print(hello).")
    (tmp_path / "test_ours.asl").write_text(PASSES)
    (tmp_path / "test_theirs.py").write_text("def test_it(): pass")
    assert "2 passed" in run(tmp_path, "pytest", "-W", "error").stdout
    assert "test_acpi.asl:1" in run(tmp_path, "pytest", "test_acpi.asl").stdout
    assert "test_agent.asl has no tests" in run(tmp_path, "bdi", "test").stderr


def test_a_mistake_in_an_asl_file_that_has_tests_is_reported(tmp_path):
    (tmp_path / "test_ours.asl").write_text(PASSES + "\n+!g <- (.")
    result = run(tmp_path, "pytest")
    assert result.returncode == pytest.ExitCode.INTERRUPTED
    assert "test_ours.asl:2" in result.stdout
