"""A sum with no value yet, in the pattern of an internal action, matches no number."""

import pytest

SUMS = ["N + 1", "-N", "2 * (N - 1)", "math.abs(N)", "_ + 1"]


@pytest.mark.parametrize("unknown", SUMS)
@pytest.mark.parametrize("trigger", ["g(_)", "g(N)"])
def test_it_matches_nothing(run, caplog, unknown, trigger):
    outcome = run(f"""p(3). !g(_).
        +!{trigger} <- .abolish(p({unknown})); ?p(3);
            if (.member({unknown}, [3]) | .member(q(X, {unknown}), [q(1, 3)])
                | .belief(p({unknown}))) {{ .print(found) }};
            .print(over); .member({unknown}, [3]).
        -!g(_)[error(Error)] <- .print(Error).""")
    assert outcome.printed == ["over", "ia_failed"]
    assert not [message for message in caplog.messages if "no value" in message]


def test_it_is_worked_out_once_it_has_a_value(run):
    source = """p(3). p(4). !g(_).
        +!g(N) <- .abolish(p(N + 1)); N = 2; .member(q(X, N + 1), [q(a, 2), q(b, 3)]); .belief(p(N + 1));
            .abolish(p(N + 1)); .findall(P, p(P), Left); .print(X, Left)."""
    assert run(source).printed == ["b[4]"]


@pytest.mark.parametrize("action", [".drop_desire", ".drop_intention", ".succeed_goal", ".fail_goal", ".suspend"])
def test_it_matches_no_goal(run, action):
    source = f"""!w(3). !g. +!w(_) <- .sleep(2); .print(woke).
        +!g <- .sleep(1); not .desire(w(N + 1)); not .intend(w(N + 1)); {action}(w(N + 1)); .print(over)."""
    assert run(source).printed == ["over", "woke"]
