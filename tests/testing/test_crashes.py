"""Crashes in scenarios, and in `explore`."""

import asyncio

import pytest

import bdi
from bdi.testing import Counterexample, Scenario, explore, may

PAY = "+!order(Id) <- !pay(Id); .sleep(10); !deliver(Id). +!deliver(Id) <- ship(Id). +!pay(Id) <- charge(Id)."
ASK = "-!pay(Id)[outcome(unknown)] <- if (not charged(Id)) { !pay(Id) }. repeatable ship(_)."


def test_a_crash_loses_the_action_in_flight_and_nothing_else():
    s = Scenario.from_source(PAY + ASK + "+busy. +charged(_).")
    s.fake("charge(Id)", takes=5, during="busy", adds="charged(Id)")
    goal = s.adopt("order", 1)
    s.advance(2)
    s.crash(downtime=1)
    assert (s.now, s.holds("busy"), goal.state) == (3, False, "active")
    s.run()
    assert (s.actions, s.now, s.state("order(1)")) == (["charge(1)", "charge(1)", "ship(1)"], 18, "achieved")
    assert "CRASH" in s.timeline()


def test_a_sleep_goes_on_while_the_agents_are_down():
    s = Scenario.from_source(PAY)
    s.adopt("order", 1, id="a")
    s.advance(2)
    s.crash(downtime=5)
    s.run()
    assert (s.now, s.agent.goal("a").state) == (10, "achieved")


@pytest.mark.parametrize(("has_effect", "charges"), [(True, 1), (False, 2)])
@pytest.mark.parametrize("takes", [0, 5])
def test_a_crash_in_an_action_comes_before_or_after_its_effect(has_effect, charges, takes):
    s = Scenario.from_source(PAY + ASK)
    s.fake("charge(Id)", takes=takes, adds="charged(Id)")
    s.crash_in("charge", has_effect=has_effect)
    s.adopt("order", 1)
    s.run()
    assert s.actions == ["charge(1)"] * charges + ["ship(1)"]


def test_a_real_action_is_cut_short_and_keeps_its_key():
    s, keys = Scenario.from_source("repeatable send. !go. +!go <- send; +sent."), []

    @s.action
    async def send():
        keys.append(bdi.action_key())
        await asyncio.sleep(10)

    s.advance(5)
    s.crash()
    s.run()
    assert (s.now, s.holds("sent"), len(keys), len(set(keys))) == (15, True, 2, 1)


@pytest.mark.parametrize("takes", [0, 10])
@pytest.mark.parametrize("is_async", [False, True])
def test_a_fake_has_its_steps_key_whenever_its_code_runs(takes, is_async):
    s, keys = Scenario.from_source("!go. +!go <- send; send."), []

    def send():
        keys.append(bdi.action_key())

    async def send_later():
        await asyncio.sleep(1)
        send()

    s.fake("send", send_later if is_async else send, takes=takes)
    s.run()
    assert len(keys) == len(set(keys)) == 2


def test_a_new_plan_file_applies_to_later_subgoals():
    s = Scenario.from_source(PAY)
    s.adopt("order", 1)
    s.advance(1)
    s.crash(bdi.parse("+!order(Id) <- !deliver(Id). +!deliver(Id) <- post(Id); +posted(Id)."))
    s.adopt("order", 2)
    s.run()
    assert s.actions == ["charge(1)", "post(2)", "post(1)"]
    assert s.holds("posted(1)")


@pytest.mark.slow
def test_mail_and_delegations_survive():
    assert explore(team, [may.crash(times=2)], eventually="got(soup)").is_complete


def team():
    s = Scenario.from_source("!go. +!go <- .delegate(cook, make(X)); +got(X).")
    s.add(bdi.parse("repeatable stir. +!make(soup) <- .sleep(3); stir."), name="cook")
    return s


def ordered(source):
    s = Scenario.from_source(source)
    s.fake("charge(Id)", adds="charged(Id)")
    s.adopt("order", 1)
    return s


@pytest.mark.slow
def test_explore_finds_a_crash_in_an_instant_action_and_writes_a_test_for_it():
    with pytest.raises(Counterexample, match=r's\.crash_in\("charge\(1\)"\)') as found:
        explore(ordered(PAY), [may.crash()])
    namespace = {}
    exec(found.value.test, namespace)
    with pytest.raises(AssertionError, match="interrupted"):
        namespace["test_found_by_explore"]()
    assert explore(ordered(PAY + ASK), [may.crash(times=2)], eventually="charged(1)").is_complete


def test_explore_finds_a_handler_that_assumes_the_effect():
    hopeful = PAY + "-!pay(_)[outcome(unknown)]. repeatable ship(_)."
    with pytest.raises(Counterexample, match="has_effect=False"):
        explore(ordered(hopeful), [may.crash()], eventually="charged(1)")


def test_explore_finds_a_deploy_that_strands_a_plan(tmp_path):
    (tmp_path / "next.bdi").write_text("+!order(Id) <- !pay(Id). +!pay(Id) <- charge(Id)." + ASK)
    with pytest.raises(Counterexample, match="deliver"):
        explore(ordered(PAY + ASK), [may.crash(tmp_path / "next.bdi")])


def test_a_time_limit_dies_with_its_action():
    s = Scenario.from_source("repeatable send. !go. +!go <- send; +sent.")

    @s.agent.action(timeout=12)
    async def send():
        await asyncio.sleep(10)

    s.advance(5)
    s.crash()
    s.run()
    assert (s.now, s.holds("sent")) == (15, True)


def test_an_action_can_be_registered_for_a_later_plan_file():
    s = Scenario.from_source("+!order <- ship.")
    s.agent.action(lambda: 7, name="quote")
    s.crash(bdi.parse("+!order <- quote(Price); +price(Price)."))
    s.adopt("order")
    s.run()
    assert s.holds("price(7)")
    assert "ship" not in s.actions


@pytest.mark.slow
def test_explore_crashes_in_an_agent_that_a_plan_created(tmp_path):
    (tmp_path / "cook.bdi").write_text("+!make <- stir; .send(boss, tell, made).")
    (tmp_path / "boss.bdi").write_text(
        '+made. !go. +!go <- .create_agent(cook, "cook.bdi"); .send(cook, achieve, make).'
    )
    with pytest.raises(Counterexample, match=r's\["cook"\]\.crash_in\("stir"\)'):
        explore(Scenario.from_file(tmp_path / "boss.bdi"), [may.crash()])
    (tmp_path / "cook.bdi").write_text("repeatable stir. +!make <- stir; .send(boss, tell, made).")
    assert explore(Scenario.from_file(tmp_path / "boss.bdi"), [may.crash(times=2)], eventually="made").is_complete
