"""Running one workload on one engine, warm for its rate and cold for its memory. Every result is checked."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import engines
from measuring import Process
from workload_table import Workload

# Of the parallel, serial and G1 collectors with heaps of several sizes, this was the quickest. Without touching the
# heap beforehand, much of Jason's time is the system's, finding pages.
_WARM_HEAP = ["-Xms3g", "-Xmn2g", "-XX:+AlwaysPreTouch"]
_MIN_WARMING, _MAX_WARMING, _SECONDS_WITHOUT_GAIN, _GAIN = 6, 20, 3, 1.03

_COUNT_IN_BDI = """
import gc, sys, bdi
library = bdi.load(sys.argv[1])
for _ in range(int(sys.argv[4])):
    system = bdi.System()
    gc.collect()  # the agents of the run before
    print("start", flush=True)
    agents = [bdi.Agent(library, name=f"ag{number}", system=system) for number in range(int(sys.argv[2]))]
    system.run()
    print("result", sum(agent.holds(sys.argv[3]) for agent in agents), flush=True)
    del agents
"""
_COUNT_IN_AGENTSPEAK = """
print("start")
run()
print("result", sum(len(agent.beliefs[sys.argv[3], 0]) for agent in environment.agents.values()))
"""
_HOSTED_IN_AGENTSPEAK = """
import runpy, agentspeak_host
runpy.run_path(sys.argv[3])["setup"](agentspeak_host.Host())
run()
"""


class Whole(NamedTuple):
    """A process, from its launch to its result."""

    seconds: float
    megabytes: float


class Runner:
    def __init__(self, workload: Workload, folder: Path) -> None:
        self.workload, self.folder = workload, folder

    @contextmanager
    def warmed(self, seconds: float) -> Iterator[Callable[[], float]]:
        """Gives a function that does about so many seconds of work, and returns the rate."""
        size = self.workload.fitting_size(self._warm_seconds, seconds)
        yield lambda: self.workload.work(size) / self._warm_seconds(size)

    def cold(self, size: int) -> Whole:
        with self._launch(size) as process:
            result = process.until("result")
        self._check(size, result.text)
        return Whole(result.seconds, process.megabytes)

    def _launch(self, size: int) -> Process:
        raise NotImplementedError

    def _first_seconds(self, size: int) -> float:
        with self._launch(size) as process:
            return self._time(process, size)

    def _warm_seconds(self, size: int) -> float:
        return self._first_seconds(size)

    def _time(self, process: Process, size: int) -> float:
        start, result = process.until("start"), process.until("result")
        self._check(size, result.text)
        return result.seconds - start.seconds

    def _check(self, size: int, line: str) -> None:
        self.workload.check(size, line, type(self).__name__)


class Bdi(Runner):
    @contextmanager
    def warmed(self, seconds: float) -> Iterator[Callable[[], float]]:
        if size := self.workload.first_run_size:
            yield lambda: self.workload.work(size) / self._first_seconds(size)
        else:
            with super().warmed(seconds) as run:
                yield run

    def _launch(self, size: int, runs: int = 1) -> Process:
        file, belief = self.workload.write(self.folder, size), self.workload.counted_belief
        if belief:
            return Process([sys.executable, "-c", _COUNT_IN_BDI, str(file), str(size), belief, str(runs)])
        return Process([*engines.bdi(file, self.workload.agents), "--runs", str(runs), *self.workload.host_options])

    def _warm_seconds(self, size: int) -> float:
        """The second of two runs, since the first compiles the plans. The other engines parse theirs before `start`."""
        with self._launch(size, runs=2) as process:
            self._time(process, size)
            return self._time(process, size)


class PythonAgentspeak(Runner):
    def _launch(self, size: int) -> Process:
        file, belief = self.workload.write(self.folder, size), self.workload.counted_belief
        if belief:
            script = engines.BUILD_AGENTSPEAK + _COUNT_IN_AGENTSPEAK
            return Process([sys.executable, "-u", "-c", script, str(file), str(size), belief])
        if host := self.workload.host:
            script = engines.BUILD_AGENTSPEAK + _HOSTED_IN_AGENTSPEAK
            return Process([sys.executable, "-u", "-c", script, str(file), "1", str(host)], Path(__file__).parent)
        return Process(engines.agentspeak(file, self.workload.agents))


class Jason(Runner):
    @contextmanager
    def warmed(self, seconds: float) -> Iterator[Callable[[], float]]:
        """One JVM has this workload alone, and runs it again and again until its rate has stopped rising."""
        workload, size = self.workload, self.workload.smallest
        with self._launch(size, *_WARM_HEAP) as jvm:
            self._time(jvm, size)
            spent = best = last_gain = 0.0
            while spent < min(_MAX_WARMING, max(_MIN_WARMING, last_gain + _SECONDS_WITHOUT_GAIN)):
                taken = self._again(jvm, size)
                spent += taken
                if taken > seconds / 5 and (rate := workload.work(size) / taken) > _GAIN * best:
                    best, last_gain = rate, spent
                size = workload.size_for(best * seconds) if best else workload.size_taking(seconds, size, taken)
            yield lambda: workload.work(size) / self._again(jvm, size)

    def _launch(self, size: int, *options: str) -> Process:
        java = engines.java(str(self.folder))
        javac = os.path.join(os.path.dirname(java[0]), "javac")
        for source in (Path(__file__).with_name("WarmJason.java"), self.workload.environment):
            if source and not (self.folder / f"{source.stem}.class").exists():
                subprocess.run([javac, "-cp", java[-1], "-d", self.folder, source], check=True)
        jvm = Process([*java, *options, "WarmJason", *self._project(size)], self.folder)
        jvm.tell(self.workload.counted_belief or "")
        return jvm

    def _again(self, jvm: Process, size: int) -> float:
        jvm.until("stopped")
        self._project(size)
        jvm.tell(self.workload.counted_belief or "")
        return self._time(jvm, size)

    def _project(self, size: int) -> list[str]:
        workload = self.workload
        return engines.jason_project(workload.write(self.folder, size), workload.agents_at(size), workload.environment)


RUNNERS = {"bdi": Bdi, "python-agentspeak": PythonAgentspeak, "Jason": Jason}
