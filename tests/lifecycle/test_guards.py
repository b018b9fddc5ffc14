"""A plan with no figures of its own is an option only while no earlier plan's guard holds."""

import pytest


@pytest.mark.parametrize(
    ("first", "second", "is_option"),
    [
        ("+!g(X) : ok", "+!g(X)", False),
        ("+!g(X) : ok while no", "+!g(X)", False),
        ("+!g(X) : ok takes 99", "+!g(X)", False),
        ("+!g(X) : ok", "+!g(X) : ok takes 1", False),
        ("+!g([a])", "+!g(X)", False),
        ("+!g([_])", "+!g([_ | _])", False),
        ("+!g(X)[source(self)]", "+!g(X)", False),
        ("+!g(X) : no", "+!g(X)", True),
        ("+!g([b])", "+!g(X)", True),
        ("+!g(X)", "+!g(Y)", True),
        ("+!g(X) while ok", "+!g([a])", True),
        ("+!g([a])", "+!g([a])", True),
        ("+!g([H | T])", "+!g([a])", True),
        ("+!g(X) : ok", "+!g(X) cost 0.1", True),
        ("+!g(X) : ok", "+!g(X) reliability 0.5", True),
        ("+!g(X) : ok", "+!g(X) learn 2", True),
    ],
)
def test_a_later_plan_is_tried_only_past_no_guard(run, first, second, is_option):
    outcome = run(f"ok. goal g(X) deadline 9. !g([a]). {first} <- .fail. {second} <- .print(second). -!g(_).")
    assert outcome.printed == ["second"] * is_option


def test_the_later_plan_is_an_option_once_the_guard_is_false(run):
    source = "ok. !g. !change. +!g : ok while no. +!g <- .print(clock.now). goal g. +!change <- .sleep(4); -ok."
    assert run(source).printed == ["4"]


@pytest.mark.parametrize("clauses", ["while no", "uses bank", "timeout 0.5"])
def test_why_says_that_a_plan_was_left_out(start, clauses):
    source = f"""resource bank. ok. goal g. !busy. !g. +!busy uses bank <- .sleep(9).
        +!g : ok {clauses} <- .sleep(5).
        +!g <- .print(decline). -!g."""
    agent = start(source).agent
    agent.run(1)
    assert "(<source>:3) is left out while the guard of plan +!g (<source>:2) holds" in agent.why("g")
