"""What a delegation costs, against a local managed subgoal. Both pursue the same managed goal."""

from measuring import cpu_seconds

import bdi

STEPS = 5000
RUNS = 7
PROGRAM = """
+!work(N, R) cost 0.1 <- R = N + 1.
+!run(0) <- +finished.
+!run(N) <- STEP; R > N; !run(N - 1).
+!main(N) cost 0.1 <- !run(N).
"""


def seconds_for(step: str) -> float:
    system, library = bdi.System(clock="virtual"), bdi.parse(PROGRAM.replace("STEP", step))
    asker, _ = (bdi.Agent(library, name=name, system=system) for name in "ab")
    asker.adopt("main", STEPS)
    seconds = cpu_seconds(system.run)
    assert asker.holds("finished")
    return seconds / STEPS


def main() -> None:
    runs = [(seconds_for("!work(N, R)"), seconds_for(".delegate(b, work(N, R))")) for _ in range(RUNS)]
    local, delegated = map(min, zip(*runs, strict=True))
    print(f"{local * 1e6:.0f} µs a subgoal, {delegated * 1e6:.0f} µs a delegation: {delegated / local:.2f} times")


if __name__ == "__main__":
    main()
