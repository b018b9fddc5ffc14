"""Kills a service again and again, with a new plan file each time, and checks that nothing is lost or done twice.

python tests/store/kill_harness.py sqlite --kills 1000
python tests/store/kill_harness.py postgresql --kills 100 --trouble stop restart full-disk two-writers

The seed fixes the choices, but not the timing. Each life is forked from this process, which has imported bdi.
"""

import argparse
import logging
import os
import random
import resource
import select
import shutil
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter, defaultdict
from contextlib import ExitStack, suppress
from pathlib import Path

import killed_service as service
from postgresql_server import Server

import bdi
from bdi.store import Store

TROUBLES = {
    "kill": set(),
    "stop": {"StoreError", "CommitFailed"},
    "full-disk": {"CommitFailed"},
    "restart": {"CommitFailed"},
    "two-writers": {"StoreInUse"},
}
"""With the errors that may end a life."""
KILLS_FOR_EACH_STORE = 20
PATIENCE = 60


class Trial:
    """The lives of one store. `log` has the lines that they reported, in order, each split into words."""

    def __init__(self, location, chance, server, small_disk):
        self.location, self.chance, self.server, self.small_disk = location, chance, server, small_disk
        self.reading, self.writing = os.pipe()
        self.log, self.unread, self.version, self.alive = [], b"", 0, set()

    def start(self, work=None, standby=False):
        """Fork a life with the next version of the plans, and return its process id."""
        self.version += 1
        libraries = [service.library(text, self.version) for text in (service.DESK, service.DEPOT)]
        way, unanswered = self.chance.choice(["asyncio", "thread", "step"]), self.unanswered()
        if pid := os.fork():
            self.alive.add(pid)
            return pid
        try:
            life = service.Service(self.location, libraries, self.writing, standby)
            work(life) if work else life.serve(way, sorted(unanswered), self.version * 100_000)
        except bdi.StoreError as error:
            os.write(self.writing, f"{os.getpid()} stopped {type(error).__name__}\n".encode())
        except BaseException:
            traceback.print_exc()
            os.write(self.writing, f"{os.getpid()} stopped unexpectedly\n".encode())
        finally:
            os._exit(0)

    def read(self, seconds):
        """Take in the lines that come within so long. Return False if none does."""
        if not select.select([self.reading], [], [], seconds)[0]:
            return False
        *lines, self.unread = (self.unread + os.read(self.reading, 1 << 16)).split(b"\n")
        self.log += [[int(word) if word.isdigit() else word for word in line.decode().split()] for line in lines]
        return True

    def wait_for(self, pid, count=1, *, word=None):
        """Wait until a life has reported so many lines, or such a line, or has stopped."""
        give_up = time.monotonic() + PATIENCE
        while True:
            words = [line[1] for line in self.log if line[0] == pid]
            if "stopped" in words or (word in words if word else len(words) >= count):
                return
            assert self.read(PATIENCE) and time.monotonic() < give_up, f"a life is stuck after {words[-3:]}"  # noqa: PT018

    def seen(self, word):
        return {line[2] for line in self.log if line[1] == word}

    def unanswered(self):
        """The requests whose latest try was cut short. A standby may try again one that has been accepted meanwhile."""
        latest = {line[2]: line[1] for line in self.log if line[1] in ("asked", "accepted")}
        return {request for request, word in latest.items() if word == "asked"}

    def let_it_work(self, pid):
        self.wait_for(pid, self.chance.randint(1, self.chance.choice([10, 40, 40, 200])))
        time.sleep(self.chance.uniform(0, 0.002))

    def kill(self, pid):
        os.write(self.writing, f"{pid} killed\n".encode())
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
        self.alive.remove(pid)
        while self.read(0):
            pass

    def close(self):
        for pid in list(self.alive):
            self.kill(pid)
        os.close(self.reading)
        os.close(self.writing)

    # The troubles. Each ends with its processes killed.

    def with_kill(self):
        pid = self.start()
        if self.chance.random() < 0.1:  # perhaps while it opens the store
            time.sleep(self.chance.uniform(0, 0.02))
        else:
            self.let_it_work(pid)
        self.kill(pid)

    def with_stop(self):
        """Ask for a clean stop, and perhaps kill the life before that is over."""
        self.let_it_work(pid := self.start())
        os.kill(pid, signal.SIGTERM)
        if self.chance.random() < 0.5:
            self.wait_for(pid, word="stopped")
        else:
            time.sleep(self.chance.uniform(0, 0.01))
        self.kill(pid)

    def with_full_disk(self):
        """Fill the small disk if there is one, and otherwise let the process that writes the files write no more."""
        self.let_it_work(pid := self.start())
        if self.small_disk:
            with suppress(OSError), open(self.small_disk / "filler", "wb", buffering=0) as filler:
                while True:
                    filler.write(bytes(1 << 16))
        elif self.server:
            self.server.limit_file_size(self.chance.randint(0, 8192))
        else:
            resource.prlimit(pid, resource.RLIMIT_FSIZE, (self.chance.randint(0, 8192),) * 2)
        self.wait_for(pid, word="stopped")
        self.kill(pid)
        if self.small_disk:
            (self.small_disk / "filler").unlink()
        if self.server:
            self.server.stop()
            self.server.start()

    def with_restart(self):
        self.let_it_work(pid := self.start())
        self.server.stop()
        self.server.start()
        self.wait_for(pid, word="stopped")
        self.kill(pid)

    def with_two_writers(self):
        self.let_it_work(first := self.start())
        standby, refused = self.start(standby=True), self.start()
        self.wait_for(refused)
        self.kill(refused)
        self.kill(first)
        self.let_it_work(standby)
        self.kill(standby)
        assert [refused, "stopped", "StoreInUse"] in self.log, "a second writer was not refused"
        assert self.log.index([first, "killed"]) < self.log.index([standby, "opened"]), "a standby didn't wait"

    def finish(self):
        accepted = self.seen("accepted")
        self.wait_for(pid := self.start(lambda life: life.finish(accepted)), word="failures")
        self.kill(pid)


def faults_in(trial, trouble):
    """Yield a sentence for each broken promise."""
    accepted, done, calls = trial.seen("accepted"), trial.seen("done"), defaultdict(list)
    unknown = {tuple(line[2:]) for line in trial.log if line[1] == "unknown"}
    wanted = trial.seen("wanted") - trial.unanswered()  # a try can be killed between its believe and its forget
    goals = {line[2]: line[3:] for line in trial.log if line[1] == "goal"}
    for line in trial.log:
        if line[1] == "call":
            calls[line[2]].append(line[3:])
    if stops := trial.seen("stopped") - TROUBLES[trouble]:
        yield f"a life stopped: {stops}"
    if trial.seen("failures") != {0} or trial.seen("finished") != {len(done)}:
        yield f"{trial.seen('failures')} unhandled failures; {len(done)} done, and {trial.seen('finished')} counted"
    for request in sorted(accepted):
        kind = service.kind_of(request)
        goal = {"adopt": ["achieved", request * 2], "drop": ["dropped", request]}.get(kind)
        is_kept = request not in wanted if kind in ("drop", "forget") else request in done
        if not is_kept or goals.get(request) != goal:
            yield f"{kind} {request} was accepted, and is lost"
    for request in sorted({*calls, *done}):
        if cause := fault_of_order(request, calls[request], unknown, request in done & trial.seen("shipped")):
            yield f"order {request} {cause}: {[call[:2] for call in calls[request]]}"
    steps = {(request, call[0], call[2]) for request, each in calls.items() for call in each}
    if not len(steps) == len({step[:2] for step in steps}) == len({step[2] for step in steps}):
        yield "steps and their keys are not one to one"


def fault_of_order(request, calls, unknown, is_done):
    counts, places = Counter(call[0] for call in calls), [service.ORDER_OF_ACTIONS.index(call[0]) for call in calls]
    if any(counts[action] > 1 for action in service.NOT_REPEATABLE):
        return "had an action twice"
    if places != sorted(places):
        return "went back to an action that was done"
    if not is_done or not all(counts[each] or (request, each) in unknown for each in service.ORDER_OF_ACTIONS):
        return "was not finished"
    if len({version for action, version, _ in calls if action in ("quote", "notify")}) > 1:
        return "changed its plan half-way"
    return None


def plant_fault():
    """Make each commit return early, and write its rows only when the next one comes."""
    commit, late = Store.commit, []

    def commit_late(store, puts=(), deletes=()):
        if late:
            commit(store, *late.pop())
        late.append((list(puts), list(deletes)))

    Store.commit = commit_late


def warm_up(folder):
    """Serve a request here, so that each life starts with all imported and built."""
    with open(os.devnull, "w") as nowhere:
        libraries = [service.library(text, 0) for text in (service.DESK, service.DEPOT)]
        for request in (0, 1):
            life = service.Service(f"{folder}/warm.db", libraries, nowhere.fileno())
            life.submit(request)
            life.system.run()
            life.system.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database", choices=["sqlite", "postgresql"])
    parser.add_argument("--kills", type=int, default=100, help="for each trouble")
    parser.add_argument("--trouble", nargs="+", choices=TROUBLES, default=["kill"])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--small-disk", type=Path, help="a folder on a file system of its own, which full-disk fills")
    parser.add_argument("--plant-fault", action="store_true", help="break the store, to see that the checks notice")
    arguments = parser.parse_args()
    if "restart" in arguments.trouble and arguments.database == "sqlite":
        parser.error("SQLite has no server to restart")
    if arguments.small_disk and shutil.disk_usage(arguments.small_disk).total > 1 << 30:
        parser.error("--small-disk will be filled, so it must be at most 1 GiB")
    logging.disable(logging.CRITICAL)
    chance, faults = random.Random(arguments.seed), []
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(dir=arguments.small_disk))
        server = stack.enter_context(Server(arguments.small_disk)) if arguments.database == "postgresql" else None
        warm_up(folder)
        if arguments.plant_fault:
            plant_fault()
        for trouble in arguments.trouble:
            totals = Counter()
            for first in range(0, arguments.kills, KILLS_FOR_EACH_STORE):
                location = server.new_store() if server else f"{folder}/{trouble}{first}.db"
                trial = Trial(location, chance, server, arguments.small_disk)
                try:
                    for _ in range(min(KILLS_FOR_EACH_STORE, arguments.kills - first)):
                        getattr(trial, f"with_{trouble.replace('-', '_')}")()
                    trial.finish()
                finally:
                    trial.close()
                faults += [f"{trouble}: {fault}" for fault in faults_in(trial, trouble)]
                totals.update(line[1] for line in trial.log)
            counts = f"{totals['accepted']} requests, {totals['call']} calls, {totals['unknown']} unknown outcomes"
            print(f"{trouble}: {arguments.kills} times, {counts}", flush=True)
    print(*faults[:20], f"{len(faults)} faults", sep="\n")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
