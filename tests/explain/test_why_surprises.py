"""`why` where the plain facts mislead: spent goals, kept values, percepts, and plans that were passed over."""

import io
import json
from pathlib import Path

import pytest

import bdi
from bdi.explain.trace_reader import read_trace
from bdi.explain.why_traced import why_traced
from bdi.testing import Scenario

ADVICE = "If a new value is meant there, use another name."
WAY_OUT = "They must turn false and true again. To repeat it while they hold, give it a rest such as `every 60`."


@pytest.fixture
def both(agent_of):
    """The answer after a host has done something with the agent. The trace must give the same."""

    def ask(source, goal, host):
        agent = agent_of(source)
        with open("a.jsonl", "w", encoding="utf-8") as file:
            writer = bdi.TraceWriter(file)
            agent.subscribe(writer)
            host(agent)
            live = "\n".join(line for line in agent.why(goal).splitlines() if "beliefs of now" not in line)
            writer.close()
        assert why_traced("a.jsonl", goal) == live
        return live

    return ask


def perceiving(*percepts):
    def host(agent):
        agent.perceive(percepts)
        agent.run()

    return host


def endings(records, agent):
    return [record["t"] for record in records if record.get("status") == "ended" and record["agent"] == agent]


def test_an_intention_whose_last_step_is_a_wait_ends_in_the_trace_when_the_wait_does(cli):
    Path("c.bdi").write_text("!a. +!a <- .send(w, askOne, f(_), R); .sleep(100).")
    Path("w.bdi").write_text("+?f(1) <- .sleep(1).")
    cli("run", "c.bdi", "w.bdi", "--clock", "virtual", "--trace", "t.jsonl")
    assert (endings(read_trace("t.jsonl"), "w"), endings(read_trace("t.jsonl"), "c")) == ([1], [101])


def test_a_killed_agents_intentions_end_in_the_trace_when_it_is_killed(cli):
    Path("c.bdi").write_text("!a. +!a <- .sleep(2); .kill_agent(w); .sleep(100).")
    Path("w.bdi").write_text("!b. +!b <- .sleep(50); .print(late).")
    cli("run", "c.bdi", "w.bdi", "--clock", "virtual", "--trace", "t.jsonl")
    assert endings(read_trace("t.jsonl"), "w") == [2]


def test_an_intention_that_the_host_drops_ends_in_the_trace_at_once(agent_of):
    agent, file = agent_of("+!g <- .wait(never)."), io.StringIO()
    agent.subscribe(bdi.TraceWriter(file))
    goal = agent.adopt("g")
    agent.run(3)
    goal.drop()
    assert endings(map(json.loads, file.getvalue().splitlines()), "a") == [agent.system.clock.now()]


def test_a_goal_is_spent_straight_after_it_has_expired():
    scenario = Scenario.from_source("cold. goal g when cold deadline 9. +!g <- .wait(warm).")
    with pytest.raises(AssertionError, match="missed its deadline"):
        scenario.run()
    assert "it is spent" in scenario.why("g")
    assert scenario.why("g").endswith(WAY_OUT)


def test_the_way_out_of_being_spent_works(why):
    source = "cold. goal g when cold deadline 9 retry forever {}. +!g <- .wait(warm). -!g."
    assert why(source.format(""), "g")[-1] == f"{WAY_OUT} Its `retry` is for plans that fail, and ends at the deadline."
    assert why(source.format("every 60"), "g", until=70)[0].startswith("g is active since t=69")


def test_an_error_in_when_is_the_answer_for_that_goal_alone(both):
    source = "dry(B) :- wet(B, M) & M / M < 30. goal water(B) when dry(B). +!water(_)."
    host = perceiving(("wet", 1, 10), ("wet", 2, "off"), ("wet", 3, 10))
    answer = both(source, "water(2)", host)
    assert answer.startswith("water(2) was never created: in its `when`, dry(2) (a.bdi:1) can't be worked out")
    assert both(source, "water(3)", host).startswith("water(3) was achieved")


def test_an_error_in_a_rule_for_one_solution_of_when_is_the_answer_for_that_one(agent_of):
    agent = agent_of("bed(1). bed(2). dry(B) :- bed(B) & level(B) < 30. goal water(B) when dry(B). +!water(_).")
    agent.function(lambda bed: 10 // (bed - 2), name="level")
    agent.run()
    assert agent.why("water(1)").startswith("water(1) was achieved")
    assert "ZeroDivisionError" in agent.why("water(2)")


def test_a_when_that_holds_only_with_the_arguments_given(why):
    answer = why("bed(1). bed(2). busy(2). goal water(B) when not busy(B) & bed(B). +!water(_).", "water(1)")
    assert answer == [
        "water(1) was never created: in its `when`, which is solved before the goal's arguments are known, "
        "not busy(B) (a.bdi:1) is false; it believes busy(2); B gets its value only from a later conjunct."
    ]


def test_a_goal_that_is_about_to_be_created_is_not_called_spent(agent_of):
    agent = agent_of("goal g when cold. +!g.")
    agent.run()
    agent.believe("cold")
    assert agent.why("g").startswith("g is new since t=0: the agent has not run since it was created.")


TANK = "single tank(L). tank(20). !water. !drain. +!drain <- .sleep(1); +tank(19).\n"


def test_a_plan_that_began_again_because_its_while_kept_a_value(why):
    source = TANK + "+!water : tank(L) while tank(L) & L > 5 <- .sleep(10)."
    line = (
        "At t=1 plan +!water (a.bdi:2) began again from its first step: its `while` turned false, "
        f"because L keeps its value from the context. {ADVICE}"
    )
    assert why(source, "water", until=3)[-1] == why(source, "water")[-1] == line
    assert len(why(source.replace("while tank(L) & L", "while tank(M) & M"), "water")) == 1


def test_a_plan_that_is_paused_because_its_while_kept_a_value(why):
    lines = why(TANK + "+!water : tank(L) & L >= 20 while tank(L) & L > 5 <- .sleep(10).", "water", until=3)
    assert lines[1] == f"  L keeps the value 20 from the context; with L = 19 it would hold. {ADVICE}"


HEATER = "single temp(T). temp(0). goal heat when temp(T) & T < 2 target temp(T) & T >= 4 {}. +!heat <- +temp({}){}."
KEPT = f"T keeps the value 0 from its `when`; with T = 6 it would hold. {ADVICE}"


@pytest.mark.parametrize(("last_step", "until"), [("", 0.5), ("; .sleep(9)", 5)], ids=["settling", "running"])
def test_a_target_that_kept_a_value_from_when(why, last_step, until):
    assert "\n".join(why(HEATER.format("", 6, last_step), "heat", until)).count(KEPT) == 1
    assert "keeps" not in "\n".join(why(HEATER.format("", 3, last_step), "heat", until))


def test_a_target_that_is_meant_to_use_a_value_from_when_draws_no_remark_while_its_plan_runs(why):
    source = "order(p, hill). at(p, base). goal take(P) when order(P, To) target at(P, To). +!take(_) <- .sleep(9)."
    assert len(why(source, "take(p)", until=1)) == 1


def test_a_percept_that_a_plan_tries_to_remove(both):
    source = "goal water when dry target not dry. +!water settles 2 <- {}."
    answer = both(source.format("-dry"), "water", perceiving("dry"))
    assert "dry is a percept, which stays while the host reports it: `-dry` (a.bdi:1) does not remove it." in answer
    assert "its goal's target was still false 2 s later; the plan's `settles` sets how long to wait" in answer
    assert "percept" not in both("dry. " + source.format("if (false) { -dry }"), "water", bdi.Agent.run)


FROST = """
resource pump.
goal water priority 0.1.
goal protect urgent true priority 0.9 begin 1.
!water. !protect.
+!water uses pump <- .sleep(600).
@mist +!protect uses pump cost {} <- .sleep(5).
@heater +!protect cost 0.5 <- .sleep(5).
"""


@pytest.mark.parametrize("until", [2, 10])
def test_a_better_plan_that_was_blocked(why, until):
    assert why(FROST.format(0), "protect", until)[-1] == (
        "A better plan (net utility 0.95 against 0.70) was blocked when it chose, at t=1: "
        "plan mist (a.bdi:6) needs pump, held by water. "
        "Even an urgent goal displaces others only if none of its plans is free."
    )


def test_a_worse_plan_that_was_blocked_is_not_mentioned(why):
    assert "mist" not in "\n".join(why(FROST.format(0.9), "protect", 2))


@pytest.mark.parametrize(("clause", "last_step"), [("", ""), ("deadline 5", "; .sleep(9)")], ids=["failed", "expired"])
def test_a_goal_that_has_ended_with_a_target_that_kept_a_value(why, clause, last_step):
    assert "\n".join(why(HEATER.format(clause, 6, last_step), "heat")).count(KEPT) == 1


def test_what_a_failed_plan_ensures_is_shown_with_the_values_of_its_context(why):
    lines = why("route(hill). at(base). !go. +!go : route(To) ensures at(To).", "go")
    assert lines[-1] == "  In `ensures`, at(hill) (a.bdi:1) is false; it believes only at(base)."


@pytest.mark.slow
def test_a_goal_that_was_never_created_stays_so_however_many_others_end(why):
    source = "bed(1). goal water(B) when bed(B). goal protect when frost. goal poll every 1. +!poll. +!protect."
    assert why(source, "protect", until=1000)[0].startswith("protect was never created")
    assert why(source, "water(2)", until=1000)[0].startswith("water(2) was never created")


def test_a_goal_that_ended_long_ago_or_before_the_trace_is_not_said_never_to_have_been(agent_of, traced):
    agent = agent_of("x. goal once when x. goal never when y. goal poll every 1. +!poll. +!once.")
    agent.run(1000)
    traced(agent, 1)
    opening = "once is not alive, and if it ever was, that is too long ago to be on record: "
    assert agent.why("once").startswith(f"{opening}it is spent")
    assert why_traced("a.jsonl", "once").startswith(f"{opening}if there was one, it is spent")
    assert why_traced("a.jsonl", "never").startswith("never was never created")


OWED = "owed. motive m when owed intensity 0.8. goal r for m {}. +!r {} <- pay."


def paying(source):
    """Run a scenario in which `pay` takes 10 s, and give its answer for `r`, live and from its trace."""
    scenario = Scenario.from_source(source)
    scenario.allow_failures("")
    scenario.fake("pay", takes=10)
    with open("a.jsonl", "w", encoding="utf-8") as file:
        scenario.agent.subscribe(writer := bdi.TraceWriter(file))
        scenario.advance(100)
        writer.close()
    return scenario.why("r"), why_traced("a.jsonl", "r")


@pytest.mark.parametrize("clauses", [("", "timeout 5"), ("deadline 5", "")])
def test_a_goal_with_an_unknown_outcome_is_spent_though_its_motive_is_felt(clauses):
    for answer in paying(OWED.format(*clauses)):
        assert "again now: it is spent, because the outcome of an action is unknown, and its conditions" in answer


@pytest.mark.parametrize(
    ("items", "before", "after"),
    [
        (".member(X, [1, 2])", "the agent has not run since", "the search for all its solutions fails"),
        ("p(X)", "the agent has not run since", "g(2) is active"),
    ],
)
def test_an_error_in_another_solution_is_blamed_only_once_it_has_stopped_the_search(agent_of, items, before, after):
    agent = agent_of(f"p(1). p(2). goal g(X) when {items} & check(X) > 0. +!g(X) <- .sleep(9).")

    @agent.function
    def check(x):
        return 1 / (x - 1)

    assert before in agent.why("g(2)")
    agent.run(1)
    assert after in agent.why("g(2)")


@pytest.mark.parametrize("source", [OWED.format("", "timeout 5"), "!r. +!r <- !inner. +!inner timeout 5 <- pay."])
def test_a_failure_gives_its_place_and_its_wait_before_the_advice(source):
    for answer in paying(source):
        (line,) = [line for line in answer.splitlines() if "timed out" in line]
        what, advice = line.split(". The outcome is unknown, ")
        assert what.endswith(("timed out (<source>:1), waiting for the action pay", "timed out (<source>:1)"))
        assert advice.endswith("declare `repeatable pay.`")
