"""Messages take effect exactly once and in order, whatever is killed or cut.

python tests/nodes/soak.py [MESSAGES [SEED]] runs the long version: 100,000 messages by default.

Two senders and a receiver are `bdi run` processes on stores of their own. Each of them and the broker is killed with
SIGKILL and restarted, and the proxy between them is cut and slowed, at moments that the seed and the progress decide.
A fourth node, in this process, lets the senders go only so far ahead, so every fault comes before the last message.
"""

import random
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from servers import Proxy, Server, until

import bdi

SENDER = """
single allowed(N). allowed(0).
!send(1).
+!send(N) : total(Total) & N > Total.
+!send(N) : allowed(Last) & N > Last <- .wait(allowed(Next) & Next >= N); !send(N).
+!send(N) : pace(Burst, Pause) <- .send(counter, achieve, n(N)); if (N mod Burst == 0) { .sleep(Pause) }; !send(N + 1).
+!allow(N) <- +allowed(N).
+counted(N) <- .print("heard ", N).
"""
DRIVER = "+!allow(N) <- .send([sender1, sender2], achieve, allow(N))."
# Nothing here is forgiving: a message that is repeated, lost or out of order leaves a `fault`, and spoils the sum.
COUNTER = """
single seen(Sender, Last, Count, Sum) per Sender.
seen(sender1, 0, 0, 0). seen(sender2, 0, 0, 0).
+!n(N)[source(S)] : seen(S, Last, Count, Sum) & total(Total)
 <- +seen(S, N, Count + 1, Sum + N);
    if (N \\== Last + 1) { +fault(S, Last, N); .print("out of order: ", S, " ", N, " after ", Last) };
    if (N mod (Total div 100) == 0) { .print(S, " ", N) };
    if (N == Total) { .send(S, tell, counted(Count + 1)) }.
"""
FAULTS = ("sender1", "sender2", "counter", "broker", "cut", "lose", "delay")


class Soak:
    def __init__(self, folder, server, messages, seconds):
        self.folder, self.server, self.each = Path(folder), server, messages // 2
        self.proxy, self.processes = Proxy(server), {}
        self.system = bdi.System(node="driver", broker=server.url, store=self.folder / "driver.db")
        self.driver = bdi.Agent.from_source(DRIVER, name="driver", system=self.system)
        self.pace = f"pace({max(1, self.each // 500)}, {seconds / min(500, self.each)})"
        for name in FAULTS[:3]:
            (self.folder / f"{name}.bdi").write_text(COUNTER if name == "counter" else SENDER)

    def start(self, name):
        command = [sys.executable, "-u", "-m", "bdi", "run", f"{name}.bdi", "--node", name, "--store", f"{name}.db"]
        command += ["--broker", self.proxy.url, "--believe", f"total({self.each})", "--believe", self.pace]
        with (self.folder / f"{name}.log").open("a") as log:
            self.processes[name] = subprocess.Popen(
                [*command, "--wait-for", "counter"], cwd=self.folder, stdout=log, stderr=log
            )

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def progress(self):
        """Return the percentage that has been counted, and restart any node that found no broker when it started."""
        for name, process in self.processes.items():
            if process.poll() is not None:
                assert "can't use the broker" in (last := self.log(name).splitlines()[-1]) or "be claimed" in last, last
                self.start(name)
        self.system.run(0.02)
        assert not re.findall(".*(?:out of order|missing|old copy|Traceback).*", "".join(map(self.log, FAULTS[:3])))
        return len({line for line in self.log("counter").splitlines() if line.startswith("[counter] sender")}) / 2

    def cause(self, fault, chance):
        if fault in self.processes:
            self.processes[fault].kill()
            self.processes[fault].wait()
            self.start(fault)
        elif fault == "broker":
            self.server.kill()
            time.sleep(chance.uniform(0, 0.2))
            self.server.start()
        else:
            self.proxy.loses_answers = fault == "lose"
            self.proxy.delay = chance.uniform(0.005, 0.05) if fault == "delay" else 0
            time.sleep(chance.uniform(0.05, 0.3))
            self.proxy.cut()
            self.proxy.delay = 0

    def run(self, rounds, seed):
        """Cause each kind of fault so many times, check the result, and return the faults."""
        chance = random.Random(seed)
        faults = [fault for _ in range(rounds) for fault in chance.sample(FAULTS, len(FAULTS))]
        share = 1 / (len(faults) + 2)
        try:
            for name in FAULTS[:3]:
                self.start(name)
            assert not self.system.wait_for_agents(FAULTS[:3], 120)
            for place, fault in enumerate(faults):
                self.driver.adopt("allow", int(self.each * share * (place + 2)))
                until(lambda place=place: self.progress() >= 100 * share * (place + 0.5), 120)
                time.sleep(chance.uniform(0, 0.02))
                assert self.progress() < 100
                self.cause(fault, chance)
            self.driver.adopt("allow", self.each)
            until(lambda: self.progress() and all(f"heard {self.each}" in self.log(name) for name in FAULTS[:2]), 120)
        finally:
            for process in self.processes.values():
                process.kill()
                process.wait()
            self.proxy.close()
            self.system.close()
        self.check()
        return Counter(faults)

    def check(self):
        system = bdi.System(node="counter", broker=self.server.url, store=self.folder / "counter.db")
        counter = bdi.Agent.from_source(COUNTER + f"total({self.each}). {self.pace}.", name="counter", system=system)
        system.run(0.2)  # in case the broker still has something to deliver again
        faults, seen = counter.query("fault(S, A, B)"), counter.query("seen(_, Last, Count, Sum)")
        system.close()
        assert faults == [], faults[-5:]
        assert seen == [{"Last": self.each, "Count": self.each, "Sum": self.each * (self.each + 1) // 2}] * 2


if __name__ == "__main__":
    messages, seed = (int(each) for each in [*sys.argv[1:], *["100000", "0"][len(sys.argv) - 1 :]])
    with tempfile.TemporaryDirectory() as folder:
        broker, started = Server(Path(folder) / "broker"), time.monotonic()
        try:
            caused = Soak(folder, broker, messages, seconds=100).run(10, seed)
        finally:
            broker.kill()
    print(f"{messages:,} messages took effect once and in order, in {time.monotonic() - started:.0f} s: {dict(caused)}")
