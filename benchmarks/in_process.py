"""The four ways of running a workload on bdi, in this process and on a virtual clock."""

from __future__ import annotations

import asyncio
import gc
import runpy
import sys
import tempfile
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import cache
from pathlib import Path

from measuring import Stopwatch
from workload_table import Workload

import bdi
from bdi.cli.main import main as command_line
from bdi.testing import Scenario

Hook = Callable[[], object]
_library = cache(bdi.parse)


def _nothing() -> None:
    pass


class Job(Stopwatch):
    """A workload at one size, which can be run any number of times. It stands in for standard output."""

    def __init__(self, workload: Workload, size: int) -> None:
        super().__init__()
        self.workload, self.size = workload, size
        self.library = _library(workload.source(workload.smallest))
        agents = workload.agents_at(size)
        self.names = ["ag"] if agents == 1 else [f"ag{number + 1}" for number in range(agents)]
        self.host = runpy.run_path(str(workload.host)) if workload.host else {}
        self.system: bdi.System | None = None
        self.at_result: Hook = _nothing

    def write(self, text: str) -> int:
        written = super().write(text)
        if "result" in text:
            self.at_result()
        return written

    def seconds(self, driver: Callable[[Job], None], at_result: Hook = _nothing, at_end: Hook = _nothing) -> float:
        """CPU time from the `start` line to the `result` line, which is checked."""
        self.lines.clear()
        self.at_result = at_result
        gc.collect()
        with redirect_stdout(self):
            driver(self)
        at_end()
        self.system = None
        (started, _), (ended, result) = self.lines
        self.workload.check(self.size, result)
        return ended - started

    def make_system(self) -> bdi.System:
        self.system = bdi.System(clock="virtual")
        for name in self.names:
            self.equip(bdi.Agent(self.library, name=name, system=self.system))
        self.set_size(self.system)
        return self.system

    def equip(self, agent: bdi.Agent | Scenario) -> None:
        """A host has either a `setup` or plain actions."""
        if "setup" in self.host:
            self.host["setup"](agent)
        else:
            for name, action in self.host.items():
                if not name.startswith("_"):
                    agent.action(action)

    def set_size(self, system: bdi.System) -> None:
        """In place of the file's, so that jobs of all sizes share what is compiled."""
        if not self.workload.counted_belief:
            for agent in system.agents.values():
                agent.forget("size", bdi.ANY)
                agent.believe("size", self.size)


def job_taking(workload: Workload, seconds: float) -> Job:
    def least_of_two(size: int) -> float:
        """The first run may compile plans, and import."""
        return min(Job(workload, size).seconds(by_run) for _ in range(2))

    return Job(workload, workload.fitting_size(least_of_two, seconds))


def by_command(job: Job) -> None:
    """The second of two runs, so that its plans are compiled already, as the other ways' are."""
    with tempfile.TemporaryDirectory() as folder:
        file = str(job.workload.write(Path(folder), job.size))
        agents = f"{file}#{len(job.names)}" if len(job.names) > 1 else file
        command_line(["run", agents, "--clock", "virtual", "--runs", "2", *job.workload.host_options])
    del job.lines[:2]


def by_run(job: Job) -> None:
    if belief := job.workload.counted_belief:
        job.write("start")
    (system := job.make_system()).run()
    if belief:
        job.write(f"result {sum(agent.holds(belief) for agent in system.agents.values())}")


def in_asyncio(job: Job) -> None:
    async def host() -> None:
        has_result = asyncio.Event()
        job.at_result = has_result.set
        async with job.make_system():
            await has_result.wait()

    asyncio.run(host())


def in_scenario(job: Job) -> None:
    first, *others = job.names
    scenario = Scenario(job.library, name=first, max_cycles=sys.maxsize)
    for each in [scenario, *(scenario.add(job.library, name=name) for name in others)]:
        job.equip(each)
    job.set_size(scenario.agent.system)
    scenario.run()


DRIVERS = {"`bdi run`": by_command, "`Agent.run`": by_run, "asyncio": in_asyncio, "`Scenario`": in_scenario}
