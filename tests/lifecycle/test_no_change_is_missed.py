"""Conditions are judged as if after each change, and never inside one."""

import asyncio
import contextlib
import random
import threading

import pytest

import bdi
from bdi.testing import Scenario


def agent_of(source, **keywords):
    """Return a started agent, and the list to which its action `note` adds."""
    agent, notes = bdi.Agent.from_source(source, **{"clock": "virtual", **keywords}), []
    agent.action(lambda what: notes.append(str(what) if isinstance(what, bdi.Structure) else what), name="note")
    return agent, notes


def settle(agent):
    while agent.step():
        pass


def blink(agent, *belief):
    agent.forget(*belief)
    agent.believe(*belief)


@pytest.mark.parametrize("when", ["dirty(K)", "stale(K)", "on & dirty(K)", "dirty(K) | lost(K)"])
def test_a_request_that_comes_straight_back_is_served(when):
    agent, notes = agent_of(f"on. stale(K) :- dirty(K). goal sync(K) when {when}. +!sync(K) <- note(K); -dirty(K).")
    agent.believe("dirty", 1)
    while agent.holds("dirty(1)"):
        agent.step()
    agent.believe("dirty", 1)
    agent.run()
    assert notes == [1, 1]


@pytest.mark.parametrize("drop", ["not open", "shut"])
def test_a_door_that_shut_and_opened_between_two_cycles(drop):
    agent, notes = agent_of(
        f"shut :- not open. goal alarm when open begin 300 drop {drop}. +!alarm <- note(clock.now)."
    )
    agent.believe("open")
    agent.run(290)
    blink(agent, "open")
    agent.run()
    assert notes == [590]


def test_a_new_reading_is_not_a_blink():
    source = "single temp(T). goal page when temp(T) & T > 60. +!page <- note(paged). +!warm <- -+temp(80)."
    agent, notes = agent_of(source)
    for reading in (70, 71, 72):
        agent.believe("temp", reading)
        agent.run()
    agent.adopt("warm")
    agent.run()
    assert notes == ["paged"]


def test_a_whole_view_is_one_change():
    agent, notes = agent_of("goal page when temp(T) & T > 60. +!page <- note(paged).")
    for reading in (70, 71, 72):
        agent.perceive([("temp", reading)])
        agent.run()
    assert notes == ["paged"]


BLINKS = {
    "when": ("goal g when not p. +!g <- note(seen).", ["seen"]),
    "a spent goal": ("goal g when p. +!g <- note(seen).", ["seen"]),
    "a spent goal of a motive": ("motive m when p. goal g for m. +!g <- note(seen).", ["seen"]),
    "a motive": ("motive m when not p. goal g for m. +!g <- note(seen).", ["seen"]),
    "drop": ("goal g drop not p. !g. +!g cleanup { note(ended) } <- .sleep(5); note(done).", ["ended"]),
    "target": ("goal g target not p. !main. +!main <- !g; note(achieved). +!g <- .wait(never).", ["achieved"]),
    "wait": ("!g. +!g <- .wait(not p); note(seen).", ["seen"]),
    "while": ("!g. +!g while p on_pause { note(paused) } <- .sleep(5); note(done).", ["paused", "done"]),
}


@pytest.mark.slow
@pytest.mark.parametrize(("source", "wanted"), BLINKS.values(), ids=BLINKS)
@pytest.mark.parametrize("by", ["host", "plans", "messages", "thread"])
def test_a_blink_is_seen(source, wanted, by):
    agent, notes = agent_of(f"{source} +!off <- -p[source(_)]. +!on <- +p. +!hold <- hold.")

    @agent.action
    def hold():
        thread = threading.Thread(target=blink, args=(agent, "p"))
        thread.start()
        thread.join()

    if by == "messages":
        agent, notes = agent_of(f"{source} p[source(web)].")
    else:
        agent.believe("p")
    settle(agent)
    notes.clear()
    if by == "host":
        blink(agent, "p")
    elif by == "messages":
        agent.receive("web", "untell", "p")
        agent.receive("web", "tell", "p")
    else:
        for goal in ("off", "on") if by == "plans" else ("hold",):
            agent.adopt(goal)
    agent.run()
    assert notes == wanted


@pytest.mark.parametrize("name", BLINKS)
@pytest.mark.parametrize("by", ["host", "action", "thread"])
def test_a_blink_inside_one_change_is_not_seen(name, by):
    agent, notes = agent_of(f"p. {BLINKS[name][0]} +!act <- act.")

    def in_a_batch():
        with agent.batch():
            agent.forget("p")
            with agent.batch():
                agent.believe("other")
            agent.believe("p")

    @agent.action
    def act():
        thread = threading.Thread(target=in_a_batch)
        (thread.start(), thread.join()) if by == "thread" else in_a_batch()

    settle(agent)
    notes.clear()
    in_a_batch() if by == "host" else agent.adopt("act")
    agent.run(1)
    assert notes == []
    assert agent.holds("other")


def test_a_lapse_in_what_is_maintained_makes_a_goal_that_needs_no_plan():
    s = Scenario.from_source("p. goal keep maintain p. +!keep <- mend.")
    s.run()
    blink(s, "p")
    s.run()
    assert s.state("keep") == "achieved"
    assert s.actions == []


def test_an_action_of_another_agent_makes_a_change_with_each_call():
    system = bdi.System(clock="virtual")
    watcher, notes = agent_of("p. goal g when p. +!g <- note(seen).", system=system, clock=None)
    actor = bdi.Agent.from_source("!go. +!go <- .sleep(1); act.", system=system, name="actor")
    actor.action(lambda: blink(watcher, "p"), name="act")
    system.run()
    assert notes == ["seen", "seen"]


def test_what_is_given_before_the_first_step_is_one_change():
    agent, notes = agent_of("goal job(O) when order(O) & not done(O). +!job(O) <- note(O).")
    for belief in [("order", 1), ("order", 2), ("done", 1)]:
        agent.believe(*belief)
    agent.run()
    assert notes == [2]


# Batches.


def test_a_batch_that_raises_changes_nothing():
    agent, notes = agent_of("+!g <- note(ran).")
    with agent.batch():
        agent.believe("kept")
        with contextlib.suppress(KeyError), agent.batch():
            agent.believe("lost")
            goal = agent.adopt("g")
            raise KeyError
        assert not agent.holds("kept")
    agent.run()
    assert agent.holds("kept & not lost")
    assert goal.state == "dropped"
    assert notes == []


def test_a_batch_holds_back_no_other_task():
    async def main():
        agent, _ = agent_of("", clock="real")
        inside = asyncio.Event()

        async def other():
            await inside.wait()
            agent.believe("theirs")

        async def afterwards():
            agent.believe("later")

        async with agent:
            task = asyncio.create_task(other())
            with agent.batch():
                agent.believe("mine")
                inside.set()
                await task
                assert agent.holds("theirs & not mine")
                task = asyncio.create_task(afterwards())
            await task
            assert agent.holds("mine & later")

    asyncio.run(main())


def test_running_inside_a_batch_is_refused():
    agent, _ = agent_of("")
    for run in (agent.step, agent.run):
        with pytest.raises(RuntimeError, match="after the block"), agent.batch():
            run()


def test_a_recording_keeps_batches_apart_from_single_calls(tmp_path, cli, capsys):
    (tmp_path / "a.bdi").write_text("p. goal g when p. +!g <- .print(seen).")
    agent, events, again = bdi.Agent.from_file(tmp_path / "a.bdi", clock="virtual"), [], []
    agent.subscribe(events.append)
    with agent.record(tmp_path / "run.jsonl"):
        agent.run()
        with agent.batch():
            blink(agent, "p")
        agent.run()
        blink(agent, "p")
        agent.run()
    bdi.replay(tmp_path / "run.jsonl", subscriber=again.append)
    assert again == events
    assert sum(event.kind == "print" for event in events) == 2
    capsys.readouterr()
    test = cli("regress", str(tmp_path / "run.jsonl")).out
    assert "with s.batch():" in test
    names = {}
    exec(test, names)
    next(function for name, function in names.items() if name.startswith("test"))()


# The order of ties.

QUEUES = [
    "order(O)",
    "open & order(O)",
    "limit(L) & order(O) & O < L",
    "todo(O)",
    "order(O) | rush(O)",
    "order(O) & clock.now >= 2",
]


@pytest.mark.parametrize("when", QUEUES)
@pytest.mark.parametrize("given", ["in the file", "before the start", "one by one", "in a batch", "in a view"])
def test_equal_goals_are_served_in_order_of_arrival(when, given):
    numbers = [2, 3, 1, 4]
    facts = "".join(f"order({number}). " for number in numbers if given == "in the file")
    plan = "+!ship(O) uses robot <- .sleep(10); note(O)."
    agent, notes = agent_of(f"{facts} resource robot. todo(O) :- order(O) & open. goal ship(O) when {when}. {plan}")
    if given != "before the start":
        settle(agent)
    if given == "in a view":
        agent.perceive([("order", number) for number in numbers])
    elif given == "in a batch":
        with agent.batch():
            for number in numbers:
                agent.believe("order", number)
    elif given != "in the file":
        for number in numbers:
            agent.believe("order", number)
    agent.believe("open")
    agent.believe("limit", 9)
    agent.run()
    assert notes == numbers


def test_goals_of_different_declarations_are_served_in_order_of_arrival():
    agent, notes = agent_of("""resource r. goal a(X) when p(X). goal b(X) when q(X) & paid(X). goal c when s.
        +!a(X) uses r <- note(a(X)). +!b(X) uses r <- note(b(X)). +!c uses r <- note(c).""")
    for belief in [("q", 1), ("q", 2), ("paid", 2), ("s",), ("p", 1), ("paid", 1), ("p", 2)]:
        agent.believe(*belief)
    agent.run()
    assert notes == ["b(2)", "c", "a(1)", "b(1)", "a(2)"]


# At random, against a model that asks each condition afresh after each change.

RULES = """
    r(X) :- a(X) & not b(X).
    r(X) :- e(X, Y) & c(Y).
    rr(X) :- r(X) & not on.
    rr(2) :- b(_).
    reach(X) :- c(X).
    reach(X) :- e(X, Y) & Y < X & reach(Y).
    some :- a(X) & b(X).
    pair(f(X, Y)) :- e(X, Y).
"""
WHENS = [
    "a(X)",
    "on & a(X)",
    "not on & b(X)",
    "not c(Y) & a(X)",
    "a(X) & not b(X)",
    "a(X) | b(X)",
    "c(L) & e(X, V) & V >= L",
    "a(Y) & e(Y, Z) & e(Z, X)",
    "e(X, X)",
    "(a(Y) | c(Y)) & (e(Y, X) | b(X))",
    "r(X)",
    "rr(X)",
    "r(X) & rr(Y) & X < Y",
    "reach(X)",
    "some & c(X)",
    "pair(f(X, _))",
    "pair(P) & P = f(_, X)",
    ".count(a(_), N) & N > 1 & b(X)",
    "a(Y) & X = Y + 1 & e(X, _)",
]
ENDINGS = ["false", "c(X)", "not a(X)", "r(X)", "on & b(X)"]


def random_belief(chance):
    name = chance.choice(["a", "b", "c", "e", "e", "r", "on"])
    return name, *[chance.randint(1, 3) for _ in range({"on": 0, "e": 2}.get(name, 1))]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3 * len(WHENS)))
def test_goals_follow_each_change_between_two_cycles(seed):
    chance = random.Random(seed)
    when, drop, target = WHENS[seed % len(WHENS)], chance.choice(ENDINGS), chance.choice(ENDINGS)
    library = bdi.parse(f"""{RULES} goal g(X) when {when} drop {drop} target {target}.
        +!g(X) <- .wait(finish(X)); .fail. -!g(X).""")
    agent, model, events = bdi.Agent(library, clock="virtual"), bdi.Agent.from_source(RULES), []
    agent.subscribe(events.append)
    settle(agent)
    alive, spent, had_break = set(), set(), set()

    def judge():
        for condition, state in ((target, "achieved"), (drop, "dropped")):
            for x in [x for x in alive if model.holds(f"X = X & ({condition})", X=x)]:
                alive.remove(x)
                yield f"g({x})", state
        wanted = {row["X"] for row in model.query(f"({when}) & not ({target}) & not ({drop})")}
        spent.intersection_update(wanted)
        had_break.update(alive - wanted)
        for x in wanted - alive - spent:
            alive.add(x)
            had_break.discard(x)
            yield f"g({x})", "new"

    def check(expected):
        seen = [(each.goal, each.state) for each in events if each.kind == "goal"]
        events.clear()
        assert sorted(each for each in seen if each[1] not in ("ready", "active")) == sorted(expected), (when, seed)

    for _ in range(25):
        expected = []
        for _ in range(chance.randint(1, 6)):
            with agent.batch():
                for _ in range(chance.choice([1, 1, 3])):
                    method, belief = chance.choice(["believe", "forget"]), random_belief(chance)
                    getattr(agent, method)(*belief)
                    getattr(model, method)(*belief)
            expected += judge()
        settle(agent)
        check(expected)
        if alive and chance.random() < 0.5:
            x = chance.choice(sorted(alive))
            agent.believe("finish", x)
            agent.forget("finish", x)
            settle(agent)
            alive.remove(x)
            spent.update({x} - had_break)
            check([(f"g({x})", "failed"), *judge()])
        if chance.random() < 0.2:
            agent.restore(agent.snapshot())
