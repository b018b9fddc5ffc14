"""How to start each engine on a plan file, as a process of its own."""

from __future__ import annotations

import os
import sys
from importlib.util import find_spec
from pathlib import Path

# Its own way of making many agents searches for a free name, in quadratic time, so they are named here.
BUILD_AGENTSPEAK = """
import sys, agentspeak, agentspeak.runtime, agentspeak.stdlib
agentspeak.stdlib.actions.add(".stopMAS", 0)(lambda *_: sys.exit())
environment = agentspeak.runtime.Environment()
with open(sys.argv[1], encoding="utf-8") as source:
    log = agentspeak.Log(agentspeak.get_logger("benchmark"))
    tree = agentspeak.parser.parse(source.name, agentspeak.lexer.TokenStream(source, log), log)
def run():
    for number in range(1, int(sys.argv[2]) + 1):
        environment.build_agent_from_ast(source, tree, agentspeak.stdlib.actions, name=f"ag{number}")
    environment.run()
"""
_JASON_LOGGING = """
handlers = java.util.logging.ConsoleHandler
java.util.logging.ConsoleHandler.formatter = jason.runtime.MASConsoleLogFormatter
"""


def bdi(file: Path, agents: int) -> list[str]:
    return [sys.executable, "-m", "bdi", "run", f"{file}#{agents}" if agents > 1 else str(file)]


def agentspeak(file: Path, agents: int) -> list[str]:
    return [sys.executable, "-u", "-c", BUILD_AGENTSPEAK + "run()", str(file), str(agents)]


def jason(file: Path, agents: int) -> list[str]:
    """It is run from the file's folder."""
    return [*java(), "jason.infra.local.RunLocalMAS", *jason_project(file, agents)]


def java(*classes: str) -> list[str]:
    path = os.pathsep.join([os.environ["JASON_CLASSPATH"], *classes])
    return [os.environ.get("JASON_JAVA", "java"), "-XX:+UseParallelGC", "-Djava.awt.headless=true", "-cp", path]


def jason_project(file: Path, agents: int, environment: Path | None = None) -> list[str]:
    """Write the project beside the file, and give Jason's arguments.

    A pool of one thread is the quickest on these workloads, even for many agents: two take twice as long over `ring`.
    """
    world = f"environment: {environment.stem}" if environment else ""
    project = f"MAS benchmark {{ infrastructure: Local(pool,1,1000) {world} agents: ag #{agents}; }}"
    file.with_name("benchmark.mas2j").write_text(project, encoding="utf-8")
    file.with_name("logging.properties").write_text(_JASON_LOGGING, encoding="utf-8")
    return ["benchmark.mas2j", "--no-net", "--log-conf", "logging.properties"]


ENGINES = {"bdi": bdi, "python-agentspeak": agentspeak, "Jason": jason}


def absent() -> dict[str, str]:
    """The engines that can't be run here, each with what to do about it."""
    reasons = {}
    if find_spec("agentspeak") is None:
        reasons["python-agentspeak"] = "install the `bench` extra"
    if "JASON_CLASSPATH" not in os.environ:
        reasons["Jason"] = "set JASON_CLASSPATH to its classes, and JASON_JAVA to the `java` of a JDK 21"
    return reasons
