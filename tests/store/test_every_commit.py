"""After every commit the rows say what a snapshot would, and a run that goes on from them is the unbroken run."""

import math
from pathlib import Path

import pytest
from broken_runs import check_generated
from checked_runs import StoredRun, short_history

import bdi

pytestmark = pytest.mark.slow

TESTS = Path(__file__).parent.parent
CASES = sorted(
    path
    for path in (TESTS / "cases").rglob("*")
    if path.suffix in (".bdi", ".asl") and "//!" not in path.read_text(encoding="utf-8")
)


@pytest.fixture(autouse=True)
def _short_history():
    with short_history():
        yield


def check(library, until=math.inf, **keywords):
    plain, stored = (StoredRun(library, is_broken=is_broken, **keywords) for is_broken in (False, True))
    for run in (plain, stored):
        run.until(until)
    assert plain.events
    assert stored.store.comparisons or stored.cycles % stored.cycles_between_crashes == 0
    assert stored.events == plain.events


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.parent.name}/{case.stem}")
def test_case(case):
    check(bdi.load(case))


@pytest.mark.parametrize("cycles", [3, 1000])
@pytest.mark.parametrize(("file", "names"), [("team.bdi", ("boss", "clerk", "spare")), ("program.bdi", ("agent",))])
def test_sample(monkeypatch, file, names, cycles):
    monkeypatch.setattr(StoredRun, "cycles_between_crashes", cycles)
    check(bdi.load(TESTS / "snapshots" / "samples" / file), names=names)


@pytest.mark.parametrize(
    "source",
    [
        "!go. +!go <- .set.add(S, a); +kept(S); .sleep(1); .set.add(S, b); .sleep(1); !!show. "
        "+!show : kept(S) <- .print(S).",
        "goal g(X). !go. +!go <- !g(f(Y)); .print(Y). +!g(f(Z)) <- .sleep(1); Z = 3; .sleep(1).",
        "!go([], 40). +!go(L, 0) <- .print(L). +!go(L, N) <- .sleep(1); !go([N | L], N - 1).",
        "!go(a, 60). +!go(T, 0) <- +t(T); .print(T). +!go(T, N) <- step; !go(f([T]), N - 1).",
        "belief p(_) lasts 2. !go. +!go <- +p(1); .sleep(1); +p(1); +>p(2); .sleep(3). -p(X) <- .print(X).",
        '!go. +!go <- .at("now +2 s", {+e}); .kill_agent(agent, 5); .stopMAS(9000); .print(go); .sleep(7). '
        "+e <- .print(e).",
        '!go. +!go <- .df_register("a"); .df_subscribe("a"); .sleep(1); .df_deregister("a"); .print(math.random).',
        "!go. +!go <- .set_random_seed(7); .random(X); .sleep(1); .random(Y); .sleep(1); .print(X, Y, math.random).",
        "!go. +!go <- for (.range(N, 1, 4)) { .send(self, achieve, m(N)) }. +!m(N) <- step; .print(N).",
        "!a. !b. !c. @p[atomic] +!a <- step; .sleep(1); step. +!b <- step; .print(b). +!c <- if (step) { .print(c) }.",
        "!go. +!go <- .add_plan({@n +!n <- .remove_plan(n); .sleep(1); .print(n)}); !!n; +{ r :- true }; .clone(twin); "
        ".sleep(2); .kill_agent(twin).",
        "goal g when clock.now > 2.2. !go. +!g <- .print(g). +!go <- .wait(math.round(clock.now) > 3); .print(go).",
    ],
)
@pytest.mark.parametrize("cycles", [2, 1000])
def test_each_kind_of_state(monkeypatch, tmp_path, source, cycles):
    monkeypatch.setattr(StoredRun, "cycles_between_crashes", cycles)
    monkeypatch.setattr("bdi.persistence.rows._MIN_BYTES_BETWEEN_SWEEPS", -1)
    (tmp_path / "agent.bdi").write_text(source)
    check(bdi.load(tmp_path / "agent.bdi"), 100)


@pytest.mark.parametrize("seed", range(16))
def test_generated_program(monkeypatch, seed):
    monkeypatch.setattr(StoredRun, "cycles_between_crashes", (7, 1000)[seed % 2])
    check_generated(seed, StoredRun)


def test_a_change_that_is_not_tracked_is_found(monkeypatch):
    monkeypatch.setattr("bdi.persistence.changes.SystemChanges._take_timers", lambda self: None)
    with pytest.raises(AssertionError, match=r"state\.agents\.agent\.timers"):
        check(bdi.parse('!go. +!go <- .at("now +2 s", {+e}). +e <- .print(e).'))
