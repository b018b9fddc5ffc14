"""What a trace costs: the CPU time of the goal_churn workload with one, against that without."""

import contextlib
import io
import tempfile
import time
from pathlib import Path

import bdi

WORKLOAD = Path(__file__).parent / "workloads" / "goal_churn.bdi"
GOALS = 10_000
RUNS = 5


def cpu_seconds(trace: Path, *, is_traced: bool) -> float:
    agent = bdi.Agent.from_file(WORKLOAD)
    agent.forget("size", bdi.ANY)
    agent.believe("size", GOALS)
    with trace.open("w", encoding="utf-8") as file, contextlib.redirect_stdout(io.StringIO()):
        start, writer = time.process_time(), bdi.TraceWriter(file)
        if is_traced:
            agent.subscribe(writer)
        agent.run()
        writer.close()
        return time.process_time() - start


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder) / "trace.jsonl"
        runs = [(cpu_seconds(trace, is_traced=False), cpu_seconds(trace, is_traced=True)) for _ in range(RUNS)]
        off, on = map(min, zip(*runs, strict=True))
        print(f"{off / GOALS * 1e6:.1f} µs a goal without a trace, {on / GOALS * 1e6:.1f} with: {on / off:.2f} times")
        print(f"{trace.stat().st_size / GOALS:.0f} bytes a goal")


if __name__ == "__main__":
    main()
