"""How the time to make and restore a snapshot grows with the number of beliefs, and of live goals."""

import time

import bdi

WAITING = "goal ship(I) drop cancelled(I). +!ship(I) <- .wait(paid(I))."


def measure(label: str, agent: bdi.Agent) -> None:
    started = time.perf_counter()
    data = agent.snapshot()
    saved = time.perf_counter()
    bdi.Agent(agent.library).restore(data)
    restored = time.perf_counter()
    print(f"| {label} | {saved - started:.2f} s | {restored - saved:.2f} s | {len(data) / 1e6:.1f} MB |", flush=True)


def main() -> None:
    print("| | snapshot | restore | size |\n|---|---|---|---|")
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
