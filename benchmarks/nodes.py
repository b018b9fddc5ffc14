"""Nodes: their messages beside SPADE's, two nodes against one, and twenty nodes of 500 agents.

python benchmarks/nodes.py [peers] [cores] [many] [--python PYTHON] [--turns N]

PYTHON has spade and greenlet. It needs nats-server and Linux's /proc. Every server listens on 127.0.0.1 only.
"""

import argparse
import os
import signal
import socket
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import ExitStack
from functools import cached_property, partial
from itertools import product
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from tables import Claim, figure, print_claims, print_row, print_table, spread

HERE = Path(__file__).parent
sys.path.append(str(HERE.parent / "tests/nodes"))
from servers import Server  # noqa: E402

MODES = {"ping": ("round trips", 1.5), "flood": ("one way", 4)}
ECHO = """
single count(N). count(0).
+?ping(N, N).
+!item(_) : count(N) <- +count(N + 1).
+?end(N) : count(N) <- +count(0)."""
CLIENT = """
!go.
+!go : job(Mode, Count) <- .send(echo, askOne, end(_), _); .print(started);
                           Start = clock.now; !run(Mode, Count); .print(clock.now - Start).
+!run(ping, Count) <- for (.range(N, 1, Count)) { .send(echo, askOne, ping(N, _), ping(_, N)) }.
+!run(flood, Count) <- for (.range(N, 1, Count)) { .send(echo, achieve, item(N)) };
                       .send(echo, askOne, end(_), end(Count))."""
WORKER = """
+!fib(N, N) : N < 2.
+!fib(N, F) <- !fib(N - 1, A); !fib(N - 2, B); F = A + B."""
BOSS = """
single left(N). !go.
+!go : workers(Workers) <- for (.member(W, Workers)) { .delegate(W, fib(5, 5)) };
   .print(started); Start = clock.now; +left(40); !feed_all(Workers); .print(clock.now - Start).
+!feed_all([]).
+!feed_all([W|Rest]) <- !feed(W) |&| !feed_all(Rest).
+!feed(W) : left(N) & N > 0 <- +left(N - 1); .delegate(W, fib(21, 10946)); !feed(W).
+!feed(_).
-!go[error_msg(Text)] <- .print(Text)."""
MEMBER = """
single answers(N). answers(0). hello. !go.
+!go <- .my_name(Me); .replace(Me, "{own}", "{next}", Other); .send(Other, askOne, hello, hello);
        .send({own}1, achieve, count).
+!count : answers(N) <- +answers(N + 1); if (N + 1 == {agents}) {{ .all_names(All); .print(.length(All)) }}."""


class Processes(ExitStack):
    """A folder, and processes that are killed when the block ends."""

    def __enter__(self):
        super().__enter__()
        self.folder, self.processes = Path(self.enter_context(TemporaryDirectory())), []
        return self

    @cached_property
    def broker(self):
        server = Server(self.folder / "broker")
        self.callback(server.kill)
        self.processes.append(server.process)
        return server

    def start(self, *command):
        environment = os.environ | {"PYTHONPATH": str(HERE.parent), "PYTHONUNBUFFERED": "1"}
        options = {"cwd": self.folder, "stdout": subprocess.PIPE, "text": True, "env": environment}
        process = self.enter_context(subprocess.Popen(map(str, command), process_group=0, **options))
        self.callback(os.killpg, process.pid, signal.SIGKILL)  # SPADE's server has children
        self.processes.append(process)
        return process

    def node(self, name, files, *options):
        """Start `bdi run` on these plan files, which are given by their names."""
        for file, source in files.items():
            (self.folder / file.partition("#")[0]).write_text(source)
        command = sys.executable, "-m", "bdi", "run", *files, "--node", name, "--broker", self.broker.url
        return self.start(*command, *options)

    def timed(self, client):
        """Return the seconds that a client says its work took, and the CPU seconds of all the processes meanwhile."""
        assert client.stdout.readline().endswith("started\n")
        before = sum(map(cpu_seconds, self.processes))
        return last_number(client), sum(map(cpu_seconds, self.processes)) - before


def last_number(process):
    """Wait for a process to print a line, and return the number that ends it."""
    return float(process.stdout.readline().split()[-1])


def cpu_seconds(process):
    return sum(int(each.read_text().split()[0]) for each in Path(f"/proc/{process.pid}/task").glob("*/schedstat")) / 1e9


def megabytes(process):
    return int(Path(f"/proc/{process.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def time_bdi(has_store, mode, count):
    """Time so many round trips, or one-way messages."""
    with Processes() as run:
        stores = [("--store", f"{name}.db") if has_store else () for name in "ab"]
        run.node("a", {"echo.bdi": ECHO}, *stores[0])
        options = "--believe", f"job({mode}, {count})", "--wait-for", "echo", *stores[1]
        return run.timed(run.node("b", {"client.bdi": CLIENT}, *options))


def time_spade(python, mode, count):
    """Do as `time_bdi` does, with SPADE's agents and its own server."""
    with Processes() as run:
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        script = python, HERE / "spade_agents.py"
        for role in "server", "echo":
            assert run.start(*script, role, port).stdout.readline() == "ready\n"
        return run.timed(run.start(*script, mode, port, count))


def peers(arguments):
    timers = {"bdi": partial(time_bdi, False), "bdi, with stores": partial(time_bdi, True)}
    if arguments.python:
        timers["SPADE"] = partial(time_spade, arguments.python)
    counts = {"bdi": (2000, 50_000), "bdi, with stores": (300, 50_000), "SPADE": (1000, 8000)}
    rates, costs = defaultdict(list), defaultdict(list)
    for _, mode, name in product(range(arguments.turns), MODES, timers):
        count = counts[name][mode == "flood"]
        seconds, cpu = timers[name](mode, count)
        rates[name, mode].append(count / seconds)
        costs[name, mode].append(1e6 * cpu / count)
    head = ["between two processes", "round trips a second", "CPU µs each", "one way, a second", "CPU µs each"]
    print_table(head, [[name, *(spread(of[name, mode]) for mode in MODES for of in (rates, costs))] for name in timers])
    for mode, (what, goal) in MODES.items() if arguments.python else ():
        ratios = [ours / theirs for ours, theirs in zip(rates["bdi", mode], rates["SPADE", mode], strict=True)]
        yield Claim(f"{what}, against SPADE", spread(ratios), f"{goal} times", median(ratios) >= goal)


def time_workers(is_apart):
    """Time forty jobs that two workers share. Their boss is on the first one's node."""
    with Processes() as run:
        files, second = {"boss.bdi": BOSS, "first.bdi": WORKER}, {"second.bdi": WORKER}
        if is_apart:
            run.node("b", second)
        options = "--believe", "workers([first, second])", "--wait-for", "second"
        return run.timed(run.node("a", files if is_apart else files | second, *options))


def cores(arguments):
    turns = [(time_workers(False), time_workers(True)) for _ in range(arguments.turns)]
    rows = [[nodes, *(spread([turn[nodes - 1][kind] for turn in turns]) for kind in (0, 1))] for nodes in (1, 2)]
    print_table(["nodes", "seconds", "CPU seconds, of all processes"], rows)
    ratios = [one / two for (one, _), (two, _) in turns]
    yield Claim("two nodes' work, against one's", spread(ratios), "1.7 times", median(ratios) >= 1.7)


def many(_, agents=500, idle_seconds=5):
    head = ["nodes", "agents", "until all have an answer", "CPU, each node", "memory, each node"]
    print_table([*head, "idle CPU, each node", "the broker's CPU"])
    for count in 5, 20:
        with Processes() as run:
            names, started = [f"n{number}_" for number in range(count)], time.monotonic()
            everyone = "--wait-for", ",".join(f"{name}{agents}" for name in names)
            nodes = [
                run.node(own, {f"{own}.bdi#{agents}": MEMBER.format(own=own, next=other, agents=agents)}, *everyone)
                for own, other in zip(names, [*names[1:], names[0]], strict=True)
            ]
            assert {last_number(node) for node in nodes} == {count * agents}
            seconds, busy = time.monotonic() - started, list(map(cpu_seconds, nodes))
            time.sleep(idle_seconds)
            idle = median([cpu_seconds(node) - before for node, before in zip(nodes, busy, strict=True)])
            cells = f"{seconds:.1f} s", f"{median(busy):.2f} s", f"{median(map(megabytes, nodes)):.0f} MB"
            broker = f"{cpu_seconds(run.broker.process):.1f} s"
            print_row([count, figure(count * agents), *cells, f"{idle / idle_seconds:.2%}", broker])
    return ()


if __name__ == "__main__":
    parts = {part.__name__: part for part in (peers, cores, many)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART")
    parser.add_argument("--python")
    parser.add_argument("--turns", type=int, default=3)
    given = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the processes are killed
    print_claims([claim for name in given.parts or parts for claim in parts[name](given)])
