"""The test kit leaves the rest of the process alone."""

import logging
import subprocess
import sys

import pytest

import bdi
from bdi.testing import Scenario

IMPORT_EVERYTHING = """
import atexit, contextlib, importlib, logging, pkgutil
at_exit, register = [], atexit.register
atexit.register = lambda function, *args: at_exit.append(function.__module__) or register(function, *args)
import bdi
for module in pkgutil.walk_packages(bdi.__path__, "bdi."):
    if not module.name.startswith(("bdi.__main__", "bdi.adapters.")):
        with contextlib.suppress(ModuleNotFoundError):  # an extra
            importlib.import_module(module.name)
logger = logging.getLogger("bdi")
print([*bdi.Agent.on_created, *logger.filters, *logger.handlers, *[name for name in at_exit if "bdi" in str(name)]])
"""
WARNS = "!g. +!g : .nth(a, b, _) <- true. +!g."


@pytest.mark.slow
def test_importing_installs_no_hook():
    done = subprocess.run([sys.executable, "-c", IMPORT_EVERYTHING], capture_output=True, text=True, check=True)
    assert done.stdout == "[]\n"


def test_the_timeline_has_a_warning_whatever_the_agents_name_and_the_logs_level(caplog):
    caplog.set_level(logging.ERROR, "bdi")
    s = Scenario.from_source(WARNS, name="a] b")
    s.run()
    assert "WARNING .nth is taken as false" in s.timeline()


def test_the_timeline_has_no_warning_about_another_systems_agent_of_the_same_name(caplog):
    s = Scenario.from_source("!g. +!g <- act.")
    s.fake("act", lambda: bdi.Agent.from_source(WARNS).run())
    s.run()
    assert "[agent] .nth is taken as false" in caplog.text
    assert s.timeline() == "0  do act"
