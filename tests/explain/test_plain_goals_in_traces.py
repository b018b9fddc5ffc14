"""Which intention each record is of, and what `why` makes of that."""

import json
import math
import subprocess
import sys
from pathlib import Path

import pytest

import bdi
from bdi.explain.trace_reader import read_trace


@pytest.fixture
def records(agent_of, traced):
    def of(source, *kinds):
        agent = agent_of(source)
        agent.action(lambda: None, name="act")
        traced(agent)
        return [record for record in read_trace("a.jsonl") if record["kind"] in kinds]

    return of


def test_all_that_a_plan_does_names_its_intention(records):
    source = "goal m. fact. !g(1). !g(2). +!g(N) <- .sleep(N); +b(N); act; .print(N); .send(a, tell, x); !!m; ?no. +!m."
    found = records(source, "belief", "action", "print", "message", "posted", "step_failed", "failure")
    for number in (1, 2):
        own = [record["kind"] for record in found if record.get("intention") == number and record["t"] == number]
        assert own == ["belief", "action", "print", "message", "posted", "step_failed", "failure"]
    assert [record["fact"] for record in found if "intention" not in record] == ["fact", "x"]


def test_a_managed_goals_records_lead_to_its_intention(records):
    standing, action = records("goal m. !m. +!m <- .sleep(1); act.", "standing", "action")
    assert standing["run"]["intention"]["id"] == action["intention"]


@pytest.mark.parametrize("step", ["!!child(1)", "G = child(1); !!G", "!!child(1); .intend(main)"])
def test_a_post_names_both_intentions(records, step):
    posted, printed = records(f"!main. +!main <- {step}. +!child(N) <- .print(N).", "posted", "print")
    assert (posted["goal"], posted["by"], posted["intention"]) == ("child(1)", "main", 1)
    assert posted["new_intention"] == printed["intention"] == 2


def test_a_post_of_a_managed_goal_has_that_goals_id(records):
    posted, created = records("goal m. !main. +!main <- !!m.", "posted", "goal")[:2]
    assert (posted["id"], posted["intention"]) == (created["id"], 1)


def test_a_managed_subgoal_names_the_intention_that_waits_for_it(records):
    assert records("goal m. !other. !main. +!other. +!main <- !m.", "goal")[0]["intention"] == 2


@pytest.mark.parametrize(
    ("rest", "outcome"),
    [
        ("+!g <- .sleep(2).", "achieved"),
        ("+!g <- .sleep(2); +done.", "achieved"),
        ("+!g <- .sleep(2); .fail. -!g.", "achieved"),
        ("+!g <- .sleep(2); ?no.", "failed"),
        ("+!g <- .sleep(2). !h. +!h <- .sleep(1); .fail_goal(g).", "failed"),
        ("+!g <- .sleep(2). !h. +!h <- .sleep(1); .succeed_goal(g).", "achieved"),
        ("+!g <- .sleep(2). !h. +!h <- .sleep(1); .drop_intention(g).", "dropped"),
        ("+!g <- .sleep(2). !h. +!h <- .sleep(1); .kill_agent(a).", "dropped"),
    ],
)
def test_an_intention_says_how_it_ended(records, rest, outcome):
    assert [each for each in records(f"!g. {rest}", "intention") if each["id"] == 1][-1]["outcome"] == outcome


def test_a_failure_from_outside_is_of_the_intention_that_failed(records):
    found = records("!g. +!g <- .sleep(2). !h. +!h <- .sleep(1); .fail_goal(g).", "step_failed")
    assert [record["intention"] for record in found] == [1]


@pytest.mark.slow
@pytest.mark.parametrize(
    "plans",
    [
        "+!ping(N) : N < 3 <- .sleep(1); !ping(N + 1).",
        "+!ping(N) : N < 3 <- .sleep(1); !pong(N). +!pong(N) <- !ping(N + 1).",
        "+!ping(N) <- .sleep(1); !!pong(N). +!pong(N) : N < 3 <- !!ping(N + 1).",
        "+!ping(N) : N < 3 <- .sleep(1); -+count(N). +count(N) <- !ping(N + 1).",
        "+!ping(N) : N < 3 <- .sleep(1); Next = ping(N + 1); !Next.",
    ],
)
def test_a_loop_that_failed_is_not_said_to_have_ended_well(why, plans):
    answer = "\n".join(why(f"!ping(0). {plans}", "ping(0)"))
    assert "(3) failed at" in answer
    assert "ended well" not in answer


def test_two_goals_with_one_text_are_told_apart(why):
    source = "!job. !job. +!job : not first <- +first; .sleep(5). +!job <- .sleep(2); .fail."
    running, failed = why(source, "job", until=3)
    assert running.startswith("job is unfinished")
    assert failed.startswith("Another job failed at t=2")


def test_a_failure_plan_that_did_not_apply_is_put_on_the_right_failure(why):
    source = "!job(1). !job(2). +!job(N) <- .sleep(1); .fail. -!job(2)."
    assert "No plan for -!job(1) applied to the failure." in why(source, "job(1)")
    assert why(source, "job(2)")[-1] == "The failure went to a plan for -!job(2)."


def test_an_outer_failure_plan_that_never_ran_is_not_named(why):
    answer = why("!top. +!top <- !job(1). +!job(N) <- .fail. -!job(2). -!top.", "top")
    assert answer[0].startswith("top failed")
    assert not any("went to a plan" in line for line in answer)


def test_beliefs_are_met_in_the_order_that_the_agent_had(why):
    source = "goal g. !g. !fill. +!fill <- +>n(1); +>n(2); +n(3); +>n(4). +!g : n(X) & X > 9."
    assert "X = 3" in "\n".join(why(source, "g"))


def test_every_line_is_strict_json(agent_of):
    agent = agent_of("goal g deadline 1e999. limit(1e999). +!g : limit(L) & L < 1e999.")
    with agent.record("r.jsonl"):
        agent.believe("reading", -math.inf)
        agent.adopt("g", deadline=math.inf)
        agent.run()
    with open("t.jsonl", "w", encoding="utf-8") as file:
        bdi.TraceWriter(file, odd=[math.nan, -math.inf], text='"$float": NaN').close()
    for line in (Path("r.jsonl").read_text() + Path("t.jsonl").read_text()).splitlines():
        json.loads(line, parse_constant=pytest.fail)
    header = next(read_trace("t.jsonl"))
    assert (repr(header["odd"]), header["text"]) == ("[nan, -inf]", '"$float": NaN')
    assert "L < Infinity is false" in bdi.replay("r.jsonl").agents["a"].why("g")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("start", "step"),
    [
        ("with agent.record('r.jsonl')", "die"),
        ("with agent.record('r.jsonl')", "X = fatal(1); .print(X)"),
        ("with open('r.jsonl', 'w') as file: agent.subscribe(bdi.TraceWriter(file)); agent.run()\nif False", "die"),
    ],
    ids=["action", "function", "trace"],
)
def test_what_happened_before_a_crash_is_on_record(cli, start, step):
    program = f"""import bdi, os
agent = bdi.Agent.from_source("!g. +!g <- one; +half; {step}.", clock="virtual")
agent.action(lambda: None, name="one")
agent.action(lambda: os._exit(7), name="die")
agent.function(lambda _: os._exit(7), name="fatal")
{start}: agent.run()"""
    assert subprocess.run([sys.executable, "-c", program], timeout=120).returncode == 7
    last = list(read_trace("r.jsonl"))[-1]
    assert last.get("action", last.get("fact")) == ("die" if step == "die" else "half")
    assert cli("why", "r.jsonl", "g").status == 0
