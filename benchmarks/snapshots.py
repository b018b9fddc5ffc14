"""How the CPU time to make and restore a snapshot grows with the number of beliefs, and of live goals."""

import gc

from measuring import cpu_seconds
from tables import print_row, print_table

import bdi

WAITING = "goal ship(I) drop cancelled(I). +!ship(I) <- .wait(paid(I))."


def measure(label: str, agent: bdi.Agent) -> None:
    gc.collect()  # so that freeing the agents of the row before is not counted
    made: list[str] = []
    saving = cpu_seconds(lambda: made.append(agent.snapshot()))
    restoring = cpu_seconds(lambda: bdi.Agent(agent.library).restore(made[0]))
    print_row([label, f"{saving:.2f} s", f"{restoring:.2f} s", f"{len(made[0]) / 1e6:.1f} MB"])


def main() -> None:
    print_table(["", "snapshot", "restore", "size"])
    for size in (10_000, 100_000, 1_000_000):
        agent = bdi.Agent.from_source("")
        for number in range(size):
            agent.believe("stock", f"item{number}", number % 97)
        measure(f"{size:,} beliefs", agent)
    for size in (1_000, 10_000):
        agent = bdi.Agent.from_source(WAITING)
        for number in range(size):
            agent.adopt("ship", number)
        agent.run()
        measure(f"{size:,} running goals", agent)


if __name__ == "__main__":
    main()
