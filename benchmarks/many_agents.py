"""Start 10,000 agents from one plan file and run each to rest, on bdi and on python-agentspeak.

Also pass a million messages between two agents, to see that memory stays flat.
"""

from __future__ import annotations

import os
import subprocess
import sys
import time
from statistics import median

from engines import BUILD_AGENTSPEAK
from workload_table import FOLDER

AGENTS = 10_000
REPEATS = 5

_SPAWN = {
    "bdi": """
import sys, bdi
library, system = bdi.load(sys.argv[1]), bdi.System()
agents = [bdi.Agent(library, name=f"ag{number}", system=system) for number in range(int(sys.argv[2]))]
system.run()
print(sum(agent.holds("ready") for agent in agents))
""",
    "python-agentspeak": BUILD_AGENTSPEAK
    + """
environment.run()
print(sum(len(agent.beliefs["ready", 0]) for agent in environment.agents.values()))
""",
}
_RALLY = """
import sys, bdi
system = bdi.System()
player = bdi.parse("+!ball(0) <- +over. +!ball(N)[source(Other)] <- .send(Other, achieve, ball(N - 1)).")
a, b = (bdi.Agent(player, name=name, system=system) for name in "ab")
a.receive("b", "achieve", bdi.Structure("ball", (int(sys.argv[2]),)))
system.run()
print(sys.argv[2] if a.holds("over") or b.holds("over") else "unfinished")
"""


def whole_process(script: str, size: int) -> tuple[float, float]:
    """Seconds and peak megabytes. The script must print the size."""
    started = time.perf_counter()
    command = [sys.executable, "-c", script, str(FOLDER / "spawn.asl"), str(size)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        printed = process.stdout.read() if process.stdout else ""
        kilobytes = os.wait4(process.pid, 0)[2].ru_maxrss
    if printed.strip() != str(size):
        raise RuntimeError(f"expected {size}, and got {printed!r}")
    return time.perf_counter() - started, kilobytes / 1024


def main() -> None:
    rounds = [{engine: whole_process(script, AGENTS) for engine, script in _SPAWN.items()} for _ in range(REPEATS)]
    for engine in _SPAWN:
        seconds, megabytes = (median(each[engine][column] for each in rounds) for column in (0, 1))
        print(f"{engine}: {AGENTS:,} agents in {seconds:.2f} s and {megabytes:.0f} MB, whole process")
    for messages in (10_000, 1_000_000):
        print(f"bdi: {whole_process(_RALLY, messages)[1]:.1f} MB at most over {messages:,} messages")


if __name__ == "__main__":
    main()
