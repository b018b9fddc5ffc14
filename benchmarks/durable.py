"""A store's speed beside LangGraph's and DBOS's, and how its costs grow.

python benchmarks/durable.py [peers] [growth] [retention] [no-store] [--python PYTHON] [--against CHECKOUT]

PYTHON has bdi's dependencies, langgraph, langgraph-checkpoint-sqlite and dbos. Counting flushes needs strace.
CHECKOUT is a folder with another version of bdi, for `no-store`.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from durable_engines import ENGINES, STEPS
from measuring import apart
from tables import Claim, figure, print_claims, print_row, print_table, spread

HERE = Path(__file__).parent
WAYS = [("plain", 1), ("async", 1), ("async", 200)]
WAITING = "goal ship(I) drop cancelled(I). +!ship(I) <- .wait(paid(I)). +!work(I) <- note(I); +done(I)."


def run_engine(python, engine, kind, count, at_once, tracer=(), checkout=HERE.parent):
    """Return all that the engine's process writes."""
    with TemporaryDirectory() as folder:
        command = [*tracer, python, HERE / "durable_engines.py", engine, kind, str(count), str(at_once), folder]
        done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"PYTHONPATH": str(checkout)})
    if done.returncode:
        sys.exit(done.stderr[-2000:])
    return done.stdout + done.stderr


def speeds(python, engine, kind, at_once, checkout=HERE.parent):
    """Return the steps a second, by the clock and by CPU time. A quicker engine gets more workflows."""
    count = max(100, at_once) * {"bdi": 5, "no-store": 40}.get(engine, 1)
    output = run_engine(python, engine, kind, count, at_once, checkout=checkout)
    return [float(word) for word in output.partition("result")[2].split()[:2]]


def flushes_a_step(python, engine, kind, at_once):
    if not shutil.which("strace"):
        return float("nan")
    count = 40 if at_once == 1 else at_once
    tracer = ["strace", "-f", "--seccomp-bpf", "-e", "trace=fsync,fdatasync,write"]
    calls = run_engine(python, engine, kind, count, at_once, tracer)
    measured = calls.partition('write(1, "start')[2].partition('write(1, "result')[0]
    return len(re.findall(r"\bf(?:data)?sync\(", measured)) / (count * STEPS)


def flush_seconds():
    with TemporaryDirectory() as folder, open(Path(folder, "flushed"), "wb", buffering=0) as file:
        times = []
        for _ in range(200):
            os.pwrite(file.fileno(), bytes(4096), 0)
            started = time.perf_counter()
            os.fsync(file.fileno())
            times.append(time.perf_counter() - started)
    return median(times)


def peers(arguments):
    claims, flush = [], flush_seconds()
    print(f"A flush takes {flush * 1000:.2f} ms, and the load average is {os.getloadavg()[0]:.1f}.")
    print_table(["workflows", "measure", *ENGINES, "bdi / best peer"])
    for kind, at_once in WAYS:
        what = f"{kind}, {at_once} at once"
        least, most = (10, 0.05) if at_once > 1 else (3 if flush < 0.00015 else 1, 1.5)
        turns = [
            [speeds(arguments.python, engine, kind, at_once) for engine in ENGINES] for _ in range(arguments.turns)
        ]
        for place, measure in enumerate(["steps a second", "steps a CPU second"]):
            rates = [[each[place] for each in turn] for turn in turns]
            ratios = [own / max(others) for own, *others in rates]
            print_row([what, measure, *[figure(median(each)) for each in zip(*rates, strict=True)], spread(ratios)])
            claims.append(Claim(f"{what}: {measure}", figure(median(ratios)), f"{least}", median(ratios) >= least))
        flushes = [flushes_a_step(arguments.python, engine, kind, at_once) for engine in ENGINES]
        print_row([what, "flushes a step", *[f"{each:.3g}" for each in flushes], ""])
        claims.append(Claim(f"{what}: flushes", f"{flushes[0]:.3g}", f"{most}", flushes[0] <= most))
    print_claims(claims)


def no_store(arguments):
    print_table(["steps a CPU second, with no store", "this bdi", "the other", "ratio"])
    for kind, at_once in WAYS:
        turns = [
            [speeds(sys.executable, "no-store", kind, at_once, each)[1] for each in (HERE.parent, arguments.against)]
            for _ in range(arguments.turns)
        ]
        medians = [figure(median(each)) for each in zip(*turns, strict=True)]
        print_row([f"{kind}, {at_once} at once", *medians, spread([own / other for own, other in turns])])


def open_agent(path, **options):
    import bdi

    agent = bdi.Agent.from_source(WAITING, store=path, max_pending=10**7, **options)
    agent.action(lambda _: None, name="note")
    return agent


def megabytes(path):
    return sum(file.stat().st_size for file in Path(path).parent.iterdir()) / 1e6


def fill(path, goals, beliefs):
    """Make a store, and end as a crash does."""
    agent = open_agent(path)
    agent.run()
    for start in range(0, beliefs, 10_000):
        with agent.batch():
            for number in range(start, min(beliefs, start + 10_000)):
                agent.believe("stock", f"item{number}", number % 97)
    with agent.batch():
        for number in range(goals):
            agent.adopt("ship", number)
    agent.run()


def open_and_work(path):
    """Return the CPU seconds to open a store and take a step, and the median for one more goal with one action."""
    import bdi.host.agent  # noqa: F401 - importing is not part of opening

    started = time.process_time()
    agent = open_agent(path)
    agent.run()
    opening, times = time.process_time() - started, []
    for number in range(300):
        started = time.process_time()
        agent.adopt("work", number)
        agent.run()
        times.append(time.process_time() - started)
    return opening, median(times)


def growth(_):
    print_table(["waiting goals", "beliefs", "size", "opening", "one more goal"])
    for goals, beliefs in [(10, 10), (10_000, 100_000), (100_000, 1_000_000)]:
        with TemporaryDirectory() as folder:
            apart(fill, path := f"{folder}/agent.db", goals, beliefs)
            size, (opening, each) = megabytes(path), apart(open_and_work, path)
        print_row([f"{goals:,}", f"{beliefs:,}", f"{size:.1f} MB", f"{opening:.2f} s", f"{each * 1000:.2f} ms"])


def retention(_):
    """A thousand goals come and go each second of a virtual clock, and are kept for ten seconds."""
    import bdi

    print_table(["goals that have ended", "size, with the log"])
    with TemporaryDirectory() as folder:
        agent = bdi.Agent.from_source("+!work(_).", store=(path := f"{folder}/a.db"), clock="virtual", keep_ended=10)
        for second in range(1, 1001):
            with agent.batch():
                for number in range(1000):
                    agent.adopt("work", number, id=f"{second}-{number}")
            agent.run()
            agent.system.clock.advance(1)
            if second in (10, 100, 1000):
                print_row([f"{second * 1000:,}", f"{megabytes(path):.1f} MB"])


def main():
    parts = {"peers": peers, "growth": growth, "retention": retention, "no-store": no_store}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART")
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--against", type=Path, default=HERE.parent, metavar="CHECKOUT")
    parser.add_argument("--turns", type=int, default=3)
    arguments = parser.parse_args()
    for name in arguments.parts or parts:
        parts[name](arguments)


if __name__ == "__main__":
    main()
