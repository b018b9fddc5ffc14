"""A run that is saved, and restored into a new agent, after every cycle is the run that was never broken."""

import math
import random
from pathlib import Path

import pytest
from broken_runs import Run, check_generated

import bdi

pytestmark = pytest.mark.slow

CASES = sorted(
    path
    for path in (Path(__file__).parent.parent / "cases").rglob("*")
    if path.suffix in (".bdi", ".asl") and "//!" not in path.read_text(encoding="utf-8")
)


def check(library, until=math.inf, **keywords):
    unbroken, broken = (Run(library, is_broken=is_broken, **keywords) for is_broken in (False, True))
    for run in (unbroken, broken):
        run.until(until)
    assert unbroken.events
    assert broken.events == unbroken.events


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.parent.name}/{case.stem}")
def test_case(case):
    check(bdi.load(case))


def test_team():
    check(bdi.load(Path(__file__).parent / "samples" / "team.bdi"), names=("boss", "clerk", "spare"))


@pytest.mark.parametrize(
    "condition", ["clock.now > 2.2", "math.round(clock.now * 10) > 21", "start(T) & Now = clock.now & Now - T > 2"]
)
@pytest.mark.parametrize(
    "use",
    [
        "goal g when CONDITION. +!g <- .print(now).",
        "goal g target CONDITION. !g. +!g <- .sleep(9).",
        "goal g drop CONDITION. !g. +!g <- .sleep(9).",
        "goal g. !g. +!g : CONDITION <- .print(now).",
        "!g. +!g while not (CONDITION) <- .sleep(9).",
        "motive m when CONDITION. goal g for m. +!g <- .print(now).",
        "!g. +!g <- .wait(CONDITION); .print(now).",
    ],
)
def test_a_condition_on_the_clock_is_noticed_at_the_same_time(use, condition):
    ticking = "start(0). !tick(12). +!tick(0). +!tick(N) <- .sleep(0.3); !tick(N - 1). "
    check(bdi.parse(ticking + use.replace("CONDITION", condition)), 5)


@pytest.mark.parametrize(
    "source",
    [
        "goal g(X) when p(X) & q. !go. +!go <- +p(3); +p(1); +p(2); .sleep(1); +q. +!g(X) <- .print(X).",
        "goal g(X) when q & .member(X, [c, a, b]) every 1. q. +!g(X) <- .print(X).",
        "goal g when p(X) every 1 priority X. p(0.2). !go. +!go <- +p(0.9); +p(0.1); .sleep(1); -p(0.2). "
        "+!g uses r <- .sleep(1). resource r. goal h every 1. +!h uses r <- .sleep(1).",
        "!w(1). !w(2). !w(3). !go. +!w(N) <- .sleep(3 - N); .wait({+e}); !!say(N). "
        "+!say(N) <- .print(N). +!go <- .sleep(4); +e.",
        "!go. +!go <- .add_plan({+!n <- .sleep(1); .print(n)}); +{ r :- true }; .clone(twin); .send(twin, achieve, m)."
        "+!m <- .sleep(1); ?r; !n.",
    ],
)
def test_those_who_wait_for_one_thing_keep_their_order(tmp_path, source):
    (tmp_path / "agent.bdi").write_text(source)
    check(bdi.load(tmp_path / "agent.bdi"), 6)


@pytest.mark.parametrize("seed", [*range(20), 1236, 2049, 2598, 5062])
def test_generated_program(seed):
    check_generated(seed)


def competing_jobs(chance):
    """Jobs with deadlines that need one or two of three resources, some with alternatives or with wrong estimates."""
    lines = ["resource a. resource b. resource c capacity 2."]
    for number in range(chance.randint(3, 7)):
        begin, priority = chance.choice((0, 0, 1, 3)), chance.choice((0.2, 0.5, 0.8))
        lines.append(f"motive m{number} when not done({number}) priority {priority}.")
        for name in [f"g{number}", f"h{number}"][: chance.choice((1, 1, 2))]:
            takes, uses = chance.randint(1, 6), ", ".join(chance.sample("abc", chance.randint(1, 2)))
            deadline, lasts = begin + takes + chance.randint(1, 12), takes * chance.choice((1, 1, 0.5, 2))
            lines += [
                f"goal {name} for m{number} utility {chance.random():.1f} begin {begin} deadline {deadline}.",
                f"+!{name} uses {uses} takes {takes} <- .sleep({lasts}); +done({number}). -!{name}.",
            ]
    return "\n".join(lines)


@pytest.mark.parametrize("seed", range(6))
def test_the_look_ahead_decides_the_same(seed):
    check(bdi.parse(competing_jobs(random.Random(seed))), 25)
