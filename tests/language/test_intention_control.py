"""Looking at desires and intentions, and stopping them, for plain and for managed goals."""

import pytest

import bdi

WORK = "+!work <- !inner; .print(after). +!inner <- .wait(100); .print(inner)."
both_kinds = pytest.mark.parametrize("declared", ["", "goal work.", "goal inner.", "goal work. goal inner."])


def go(steps, rest=WORK, declared=""):
    return f"{declared} !go. +!go <- {steps}. {rest}"


@both_kinds
def test_intend_sees_subgoals(run, declared):
    steps = "!!work; .wait(10); .intend(work); .intend(inner); .wait(200); not .desire(inner); .print(ok)"
    assert run(go(steps, declared=declared)).printed == ["inner", "after", "ok"]


@both_kinds
@pytest.mark.parametrize("goal", ["work", "inner"])
def test_a_suspended_goal_is_still_desired(run, declared, goal):
    steps = f"""!!work; .wait(10); .suspend({goal}); .wait(500); .desire({goal}); not .intend({goal});
        .suspended({goal}, _); .print(resuming); .resume({goal})"""
    outcome = run(go(steps, declared=declared))
    assert outcome.printed == ["resuming", "inner", "after"]


@both_kinds
@pytest.mark.parametrize(
    "action", [".drop_desire(work)", ".drop_intention(work)", ".drop_all_desires", ".drop_all_intentions"]
)
def test_dropping(run, declared, action):
    outcome = run(
        go(f"!!work; .wait(10); {action}; not .desire(work); not .desire(inner); .print(ok)", declared=declared)
    )
    assert (outcome.printed, outcome.failures) == (["ok"], [])


@both_kinds
@pytest.mark.parametrize("action", [".drop_desire(work)", ".drop_event(work)", ".drop_all_events"])
def test_a_goal_is_dropped_before_it_starts(run, declared, action):
    outcome = run(
        f"{declared} !go. @[atomic] +!go <- !!work; .desire(work); {action}; .print(ok). +!work <- .print(never)."
    )
    assert outcome.printed == ["ok"]


@both_kinds
def test_succeed_and_fail(run, declared):
    steps = "!!work; .wait(10); .succeed_goal(inner); .wait(10); !!work; .wait(10); .fail_goal(inner)"
    outcome = run(go(steps, WORK + " -!work[error(E)] <- .print(E).", declared))
    assert (outcome.printed, outcome.failures) == (["after", "fail_goal"], [])


def test_a_goal_that_is_made_to_fail_is_not_reported(run):
    outcome = run(go("!!work; .wait(10); .fail_goal(work)"))
    assert (outcome.printed, outcome.failures) == ([], [])


def test_a_plan_ends_its_own_goals(run):
    outcome = run("""
        !go.
        +!go <- !a; .print(1); !b; .print(2); !c; .print(3); .drop_intention; .print(never).
        @[atomic] +!a <- !deep; .print(never).
        +!deep <- .succeed_goal(a); .print(never).
        +!b <- .fail_goal(b); .print(never).
        -!b.
        +!c <- .done; .print(never).
    """)
    assert outcome.printed == ["1", "2", "3"]


def test_a_suspended_atomic_plan_lets_the_others_run(run):
    outcome = run("""
        !a. !b.
        @[atomic] +!a <- .print(a1); .suspend; .print(a2); .print(a3).
        +!b <- .print(b1); .resume(a); .print(b2).
    """)
    assert outcome.printed == ["a1", "b1", "a2", "a3", "b2"]


@pytest.mark.parametrize("label", ["", "@[atomic]"])
@pytest.mark.parametrize("steps_between", [1, 2])
def test_events_that_an_atomic_plan_holds_back_are_not_overtaken(capsys, label, steps_between):
    source = f"@[atomic] +e(1) <- .print(1); .print(1); .print(1). {label} +e(N) <- .print(N); +seen(N)."
    agent = bdi.Agent.from_source(source, name="a", clock="virtual")
    for number in range(1, 7):
        agent.believe("e", number)
        for _ in range(steps_between):
            agent.step()
    agent.run()
    assert capsys.readouterr().out.split()[1::2] == list("11123456")


def test_a_context_tells_its_own_event_from_an_intention(run):
    outcome = run("""
        !go.
        +!go <- for (.range(I, 1, 3)) { !!one(I) }.
        +!one(I) : not .intend(one(_)) <- .wait(10); .print(I).
        +!one(_).
    """)
    assert outcome.printed == ["1"]


def test_goals_that_suspend_themselves_are_resumed_one_at_a_time(run):
    outcome = run("""
        !go.
        +!go <- for (.range(I, 1, 3)) { !!g(I) }.
        +!g(I) : not .intend(g(_)) <- .print(I); .wait(10); .print(I); !!next.
        +!g(I) <- .suspend; !!g(I).
        +!next <- .resume(g(_)).
    """)
    assert outcome.printed == ["1", "1", "2", "2", "3", "3"]


@pytest.mark.slow
def test_a_loop_is_intended_once_and_at_all_times(run):
    outcome = run("""
        !loop(0). !watch.
        +!loop(5000).
        +!loop(N) <- .count(.intend(loop(_)), 1); !loop(N + 1).
        +!watch <- .intend(loop(_)); .wait(not .intend(loop(_))); .print(over).
    """)
    assert (outcome.printed, outcome.failures) == (["over"], [])


@pytest.mark.parametrize("rest", ["+!g <- .sleep(2).", "goal g deadline 2. -!g."])
def test_waiting_for_a_goal_to_end_between_turns(run, rest):
    assert run(go("!!g; .wait(not .desire(g)); .print(clock.now)", rest)).printed == ["2"]


def test_a_goal_that_is_being_retried_can_be_dropped(run):
    outcome = run(go("!!g; .wait(25); .drop_desire(g)", "+!g <- .print(try); .fail. -!g <- .wait(10); !g."))
    assert outcome.printed == ["try"] * 3


def test_drop_future_intention(run):
    rest = "+!a <- .wait(10); !b(1). +!c <- .wait(10); .print(c). +!b(_) <- .print(b)."
    assert run(go("!!a; !!c; .drop_future_intention(b(_))", rest)).printed == ["c"]


def test_the_stack_as_a_term(run):
    outcome = run("""
        !go(1).
        @top +!go(N) <- if (N > 0) { !look; .print(a) }; .print(b).
        +!look <- .intention(_, State, [_, im(top, Trigger, Steps, _)], current); .print(State, Trigger, Steps).
    """)
    assert outcome.printed[0] == "running{ +!go(1)[source(self)] }{ !look; .print(a); .print(b) }"


def test_signal_and_at(run):
    outcome = run("""
        !go.
        +!go <- N = 1; .at("now +2 s", {+!g(N + 1)}); .at("now +500", "+b(3)");
            .at("now +1 hour", {-b(4)}); .signal({+b(1)}).
        +!g(X) <- .print(X, " ", clock.now).
        +b(X) : not b(X) <- .print(X, " ", clock.now).
        -b(X) <- .print(X, " ", clock.now).
    """)
    assert outcome.printed == ["1 0", "3 0.5", "2 2", "4 3600"]


def test_at_refuses_other_times(run):
    (failure,) = run(go('.at("tomorrow", {+b})')).failures
    assert "is not a time" in failure.message


@pytest.mark.parametrize("declared", ["", "goal g(X)."])
@pytest.mark.parametrize("post", ["!g(2)", "!!g(2)"])
@pytest.mark.parametrize("awaited", [".wait({+!g(X)})", ".wait({+!G}); G = g(X)"])
def test_waiting_for_a_goal(run, declared, post, awaited):
    outcome = run(f"{declared} !other. +!other <- .wait(10); {post}. +!g(_). " + go(f"{awaited}; .print(X)"))
    assert outcome.printed == ["2"]


def test_waiting_for_a_failure(run):
    assert run(go(".wait({-!g}); .print(failed)", "!g. +!g <- .wait(5); .fail. -!g.")).printed == ["failed"]


STATES = "^!g[state(S)] <- .print(S). +!g <- .wait(20)."


@pytest.mark.parametrize(
    ("steps", "states"),
    [
        ("!g", "pending executing waiting executing achieved finished"),
        (
            "!!g; .wait(5); .suspend(g); .wait(50); .resume(g)",
            "pending executing waiting suspended resumed executing achieved finished",
        ),
        ("!!g; .wait(5); .drop_intention(g)", "pending executing waiting dropped finished"),
        ("!!g; .wait(5); .succeed_goal(g)", "pending executing waiting achieved finished"),
        ("!!g; .wait(5); .fail_goal(g)", "pending executing waiting failed finished"),
    ],
)
def test_a_goals_states_are_events(run, steps, states):
    assert run(go(steps, STATES)).printed == states.split()


def test_falling_asleep_and_waking(run):
    outcome = run(go(".wait(10); .print(work)", "+jag_sleeping <- .print(z); .print(zz). +jag_awaking <- .print(up)."))
    assert outcome.printed == ["z", "zz", "work", "up", "z", "zz"]


@pytest.mark.parametrize("declared", ["", "goal g(T)."])
def test_hard_deadline(run, declared):
    outcome = run(
        go(
            "!g(1)[hard_deadline(2000)]; .print(quick); !g(5)[hard_deadline(2000)]",
            "+!g(T) <- .sleep(T). -!go[error(E)] <- .print(E, clock.now).",
            declared,
        )
    )
    assert outcome.printed == ["quick", "deadline_reached3"]
