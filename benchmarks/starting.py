"""Time starting and loading, as whole processes, on bdi, python-agentspeak and Jason.

Every run reads its plan file anew. Before the runs that count, each engine has one that fills its own caches:
Python's bytecode and the parser's tables, or the JVM's archive of classes. Jason is tried with several settings on
each program, and runs with the quickest. A run that takes over 20 seconds is not repeated.
"""

from __future__ import annotations

import argparse
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

from engines import ENGINES, absent, jason_project, java
from measuring import Process
from tables import Claim, figure, print_row, print_table, spread

WORKLOADS = Path(__file__).with_name("workloads")
PLANS, FACTS = 1000, 100_000
MAX_REPEATED_LENGTH = 20
# python-agentspeak can take two minutes over the longer facts.
MAX_LOAD_LENGTH = 600
JVM_SETTINGS = (
    ("-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"),
    ("-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Xmn512m"),
    ("-XX:+UseParallelGC",),
)


class Program(NamedTuple):
    source: Callable[[], str]
    result: str
    ends: bool = True
    """Whether every engine ends soon after its result. If not, the time is that until the result."""


def _plans_of_library() -> str:
    plans = [line for line in (WORKLOADS / "library.asl").read_text().splitlines() if line.startswith("+!op(")]
    return "\n".join([*plans, f'!main. +!main <- !op({PLANS - 1}, 1, X); .print("result ", X); .stopMAS.'])


def _plans_as_written() -> str:
    plans = [
        f"// Stage {n} of the route.\n"
        f"+!stage{n}(Load, Left) : stock(Item, Count) & Count > {n} & not closed(gate{n})\n"
        f'    <- Left = Load + {n}; -+last(Item, "stage {n}"); !report(stage{n}, [Load, Left]).\n'
        for n in range(PLANS)
    ]
    main = f'!main. +!main <- !stage{PLANS - 1}(1, X); .print("result ", X); .stopMAS.'
    return "".join([f"stock(bolt, {PLANS}). +!report(_, _).\n", *plans, main])


def _facts(fact: Callable[[int], str], query: str) -> str:
    """Jason takes the last belief's event first. An initial goal would wait behind them all, for a quadratic time."""
    main = f'loaded. +loaded : {query} <- .print("result ", X); .stopMAS.'
    return "\n".join([*map(fact, range(FACTS)), main])


def _link(n: int) -> str:
    return f"link({n}, {7 * n % FACTS})."


def _person(n: int) -> str:
    details = f'"Name {n}", address(street({n % 97}), city{n % 13}), [a, b{n % 5}, {n}.5]'
    return f"person(p{n}, {details})[source(census), year({1900 + n % 100})].  // row {n}"


PROGRAMS = {
    "hello": Program(lambda: (WORKLOADS / "hello.asl").read_text(), "hello"),
    "1,000 plans": Program(_plans_of_library, str(PLANS)),
    "1,000 longer plans": Program(_plans_as_written, str(PLANS)),
    "100,000 facts": Program(lambda: _facts(_link, "link(5000, X)"), "35000", ends=False),
    "100,000 longer facts": Program(lambda: _facts(_person, "person(p5000, _, address(_, X), _)"), "city8", ends=False),
}


class Run(NamedTuple):
    until_result: float
    seconds: float
    megabytes: float


def run(command: Sequence[str], program: Program, folder: Path) -> Run:
    with Process(command, folder, MAX_LOAD_LENGTH) as process:
        line = process.until("result")
        seconds = process.until_end() if program.ends else line.seconds
    if line.text.split()[-1].removesuffix(".0") != program.result:
        raise RuntimeError(f"{command[0]} printed `{line.text}`, and the result is {program.result}")
    return Run(line.seconds, seconds, process.megabytes)


class Starts:
    def __init__(self, engines: Sequence[str], folder: Path) -> None:
        self._engines, self._folder, self._file = engines, folder, folder / "ag.asl"
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        self._jars = self._packed_classes() if "Jason" in engines else ""
        self._file.write_text(PROGRAMS["hello"].source(), encoding="utf-8")
        for engine in engines:
            is_jason = engine == "Jason"
            command = (
                self._jason(["-XX:ArchiveClassesAtExit=jason.jsa"]) if is_jason else ENGINES[engine](self._file, 1)
            )
            run(command, PROGRAMS["hello"], folder)

    def rounds(self, program: Program, repeats: int) -> list[dict[str, Run]]:
        """The engines take turns."""
        self._file.write_text(program.source(), encoding="utf-8")
        commands = {engine: self._best_command(engine, program) for engine in self._engines}
        rounds = [{name: run(each, program, self._folder) for name, each in commands.items()}]
        slow = {name: first for name, first in rounds[0].items() if first.seconds > MAX_REPEATED_LENGTH}
        for _ in range(repeats - 1):
            rounds.append({name: slow.get(name) or run(each, program, self._folder) for name, each in commands.items()})
        return rounds

    def _best_command(self, engine: str, program: Program) -> list[str]:
        if engine != "Jason":
            return ENGINES[engine](self._file, 1)
        commands = [self._jason([*settings, "-XX:SharedArchiveFile=jason.jsa"]) for settings in JVM_SETTINGS]
        return min(commands, key=lambda command: run(command, program, self._folder).seconds)

    def _jason(self, settings: Sequence[str]) -> list[str]:
        machine = [java()[0], *settings, "-XX:-UsePerfData", "-Djava.awt.headless=true", "-cp", self._jars]
        return [*machine, "jason.infra.local.RunLocalMAS", *jason_project(self._file, 1)]

    def _packed_classes(self) -> str:
        """The JVM archives only classes that come from jars."""
        paths = os.environ["JASON_CLASSPATH"].split(os.pathsep)
        return os.pathsep.join(
            shutil.make_archive(str(self._folder / f"classes{at}"), "zip", path) if os.path.isdir(path) else path
            for at, path in enumerate(paths)
        )


def ratios(rounds: Sequence[dict[str, Run]], peer: str, measure: str) -> list[float]:
    return [getattr(each["bdi"], measure) / getattr(each[peer], measure) for each in rounds]


def claims() -> Iterator[Claim]:
    goals = {
        "hello": {"seconds": 0.8, "megabytes": 0.8},
        "1,000 plans": {"seconds": 1},
        "100,000 facts": {"seconds": 1},
    }
    with tempfile.TemporaryDirectory() as folder:
        starts = None if "Jason" in absent() else Starts(["bdi", "Jason"], Path(folder))
        for name, bounds in goals.items():
            rounds = starts.rounds(PROGRAMS[name], 7 if PROGRAMS[name].ends else 3) if starts else []
            for measure, bound in bounds.items():
                what = f"{name}: bdi's {'time' if measure == 'seconds' else 'memory'} / Jason's"
                found = ratios(rounds, "Jason", measure)
                yield Claim(
                    what, spread(found) if found else "", f"at most {bound}", median(found) <= bound if found else None
                )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=PROGRAMS, help="a program; all by default")
    parser.add_argument("--without", action="append", default=[], choices=list(ENGINES)[1:], help="an engine")
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    for engine, advice in absent().items():
        print(f"{engine} is left out: {advice}", file=sys.stderr)
    engines = [engine for engine in ENGINES if engine not in absent() and engine not in arguments.without]
    print_table(["program", "engine", "seconds", "bdi / it", "to the result", "bdi / it", "peak MB", "bdi / it"])
    with tempfile.TemporaryDirectory() as folder:
        starts = Starts(engines, Path(folder))
        for name in arguments.only or PROGRAMS:
            rounds = starts.rounds(PROGRAMS[name], arguments.repeats)
            for engine in engines:
                cells = [name, engine]
                for measure in ("seconds", "until_result", "megabytes"):
                    cells.append(figure(median(getattr(each[engine], measure) for each in rounds)))
                    cells.append("" if engine == "bdi" else spread(ratios(rounds, engine, measure)))
                print_row(cells)


if __name__ == "__main__":
    main()
