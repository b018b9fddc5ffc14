"""Programs that are deep, long or endless."""

import gc
import tracemalloc

import pytest

import bdi
from bdi.compiler import runtime

pytestmark = pytest.mark.slow


def test_subgoals_go_100_000_deep(run):
    outcome = run("!go. +!go <- !d(100000, N); .print(N). +!d(0, 0). +!d(K, N) <- !d(K - 1, M); N = M + 1.")
    assert outcome.printed == ["100000"]


def test_a_failure_climbs_100_000_levels(run):
    outcome = run("!go. +!go <- !d(100000). -!go <- .print(caught). +!d(K) : K > 0 <- !d(K - 1); .print(never).")
    assert outcome.printed == ["caught"]


@pytest.mark.parametrize(
    "plans",
    [
        "+!a(N, _) : N > 0 <- !a(N - 1, x).",
        "+!a(N, _) : N > 0 <- !b(N). +!b(N) <- !c(N). +!c(N) <- !a(N - 1, x).",
        "+!a(N, _) : N > 0 <- if (N mod 2 == 0) { !a(N - 1, x) } else { !b(N) }. +!b(N) <- !a(N - 1, x).",
        "+!a(N, _) : N > 0 <- -+n(N). +n(N) <- !a(N - 1, x).",
        "+!a(N, _) : N > 0 <- G = a(N - 1, x); !G.",
        "+!a(N, _) : N > 0 & .intend(_) <- !a(N - 1, x).",
        "@[atomic] +!a(N, _) : N > 0 <- !b(N). @[atomic] +!b(N) <- !a(N - 1, x).",
        "+!a(N, _) : N > 0 <- .fail. -!a(N, _) <- !a(N - 1, x).",
        "+!a(N, R) : N > 0 <- !a(N - 1, R). -!a(_, _).",
        "+!a(N, R) : N > 0 <- !b(N, R). +!b(N, R) <- !a(N - 1, R). -!a(_, _). -!b(_, _).",
        "+!a(N, _) : N > 0 <- !a(N - 1, x). ^!a(0, _)[state(failed)].",
        "+!a(N, _) : N > 0 <- !b(N). +!b(N) <- !a(N - 1, x). ^!_[state(failed)].",
        "+!a(N, _) <- -+n(N); while (n(K) & K > 0) { -+n(K - 1) }; measure.",
    ],
)
def test_loops_run_in_constant_memory(plans):
    def held_after(rounds):
        sizes = []
        agent = bdi.Agent(library)
        agent.action(lambda: (gc.collect(), sizes.append(tracemalloc.get_traced_memory()[0])), name="measure")
        agent.adopt("go", rounds)
        tracemalloc.start()
        try:
            agent.run()
        finally:
            tracemalloc.stop()
        return sizes[0]

    library = bdi.parse(f"+!go(N) <- !a(N, _). +!a(0, _) <- .wait(1); measure. {plans}")
    held_after(10)
    assert held_after(3000) - held_after(1000) < 2000 * 30  # a frame alone is larger than 30 bytes


@pytest.mark.parametrize(
    "rule",
    [
        "d(0, 0). d(K, N) :- K > 0 & d(K - 1, M) & N = M + 1.",
        "d(K, N) :- K == 0 & N = 0 | K > 0 & d(K - 1, M) & N = M + 1.",
        "d(K, N) :- .findall(I, .range(I, 1, K), L) & size(L, N). size([], 0). size([_ | T], N + 1) :- size(T, N).",
    ],
)
def test_a_rule_recurses_100_000_deep(run, rule):
    assert run(f"{rule} !go. +!go : d(100000, N) <- .print(N).").printed == ["100000"]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("r(X) :- r(X).", "the rule r/1 has more than 20,000 calls open"),
        ("r(X) :- r(X) & q.", "the rule r/1 has more than 20,000 calls open"),
        ("r(X) :- .range(X, 1, 1000000000) & s(X). s(X) :- X < 0 & s(X).", "has taken more than 100,000 steps"),
        ("r(X) :- not r(X).", "nested too deeply"),
        ("r(X) :- .count(r(X), _).", "nested too deeply"),
    ],
)
def test_an_endless_rule_fails_its_plan_and_nothing_else(run, monkeypatch, rule, message):
    monkeypatch.setattr(runtime, "MAX_OPEN_RULES", 20_000)
    monkeypatch.setattr(runtime, "MAX_RULE_STEPS", 100_000)
    outcome = run(f"{rule} !go. !other. +!go <- ?r(_). +!other <- .print(alive).")
    assert message in outcome.failures[0].message
    assert outcome.printed == ["alive"]


def test_the_stated_limit_of_recursion(run):
    (failure,) = run("r(X) :- r(X). !go. +!go <- ?r(1).").failures
    assert (failure.error, "1,000,000 calls open" in failure.message) == ("endless_rule", True)


LONG = 600
CHAIN = " & ".join(f"next(X{i}, X{i + 1})" for i in range(LONG))
BRANCHES = " elif ".join(f"(X == {i}) {{ .print({i}) }}" for i in range(LONG + 1))
LINKS = "".join(f"next({i}, {i + 1}). " for i in range(LONG))


@pytest.mark.parametrize(
    "program",
    [
        f"{LINKS} +!go : X0 = 0 & {CHAIN} <- .print(X{LONG}).",
        f"{LINKS} far(X0, X{LONG}) :- {CHAIN}. +!go : far(0, X) <- .print(X).",
        f"next(X, Y) :- Y = X + 1. far(X0, X{LONG}) :- {CHAIN}. +!go : far(0, X) <- .print(X).",
        f"+!go : ({' | '.join(f'X = {i}' for i in range(LONG + 1))}) & X >= {LONG} <- .print(X).",
        f"+!go <- X0 = 0; {''.join(f'X{i + 1} = X{i} + 1; ' for i in range(LONG))} .print(X{LONG}).",
        f"+!s(X, X + 1). +!go <- X0 = 0; {''.join(f'!s(X{i}, X{i + 1}); ' for i in range(LONG))} .print(X{LONG}).",
        f"+!go <- {'if (false) { .print(no) }; ' * LONG} .print({LONG}).",
        f"+!go <- {'for (false) { .print(no) }; ' * LONG} .print({LONG}).",
        f"+!go <- X = {LONG}; if {BRANCHES}.",
        f"+!go <- X = 1; .length([{', '.join(['X'] * LONG)}], N); .print(N).",
        f"+!go <- !g({LONG}). {''.join(f'+!g(X) : X == {i} <- .print(X). ' for i in range(LONG + 1))}",
        f"{''.join(f'r(X) :- X = {i}. ' for i in range(LONG))} +!go <- .print(.count(r(_))).",
    ],
    ids=range(12),
)
def test_long_programs(run, program):
    outcome = run(f"!go. {program}")
    assert (outcome.printed, outcome.failures) == ([str(LONG)], [])


NESTINGS = [
    ("+!go <- X = ", "f(", "a", ")", "; .print(ok)."),
    ("+!go <- X = ", "[", "a", "]", "; .print(ok)."),
    ("+!go <- !h(_). +!h(", "f(", "X", ")", ") <- .print(ok)."),
    ("+!go : ", "not not ", "true", "", " <- .print(ok)."),
    ("p(1). +!go : ", "(p(X) | p(Y) & ", "true", ")", " <- .print(ok)."),
    ("+!go <- ", "if (true) { ", ".print(ok)", " }", "."),
    ("+!go <- ", "for (true) { ", ".print(ok)", " }", "."),
]


def nested(nesting, depth):
    before, opening, inside, closing, after = nesting
    return f"!go. {before}{opening * depth}{inside}{closing * depth}{after}"


@pytest.mark.parametrize("nesting", NESTINGS)
def test_nesting_within_the_limit_runs(run, nesting):
    assert run(nested(nesting, 36)).printed == ["ok"]


@pytest.mark.parametrize("nesting", NESTINGS)
def test_nesting_past_the_limit_is_refused(nesting):
    with pytest.raises(bdi.LoadError, match="nested more than 80 levels deep"):
        bdi.parse(nested(nesting, 3000))


def test_a_term_that_grows_too_deep_fails_only_its_plan(run):
    outcome = run("!g(100000, a). !h. +!g(0, T) <- .print(T). +!g(N, T) <- !g(N - 1, f(T)). +!h <- .print(alive).")
    assert "alive" in outcome.printed


def test_a_recursion_of_subgoals_that_never_ends_fails_only_its_own_intention(run):
    outcome = run("!deeper(0). !other. +!deeper(N) <- !deeper(N + 1); .print(never). +!other <- .sleep(1); .print(on).")
    assert [failure.error for failure in outcome.failures] == ["stack_overflow"]
    assert "2,000,000 deep" in outcome.failures[0].message
    assert outcome.printed == ["on"]
