"""`bdi.action_key()` is the same for one step, and differs for all others."""

import asyncio
import uuid
from concurrent.futures import Future
from decimal import Decimal

import pytest

import bdi


def payer(source, keys, kind="plain", **options):
    def pay(*_):
        keys.append(bdi.action_key())
        assert bdi.action_key() == keys[-1]

    async def pay_later(*_):
        await asyncio.create_task(asyncio.to_thread(pay))

    async def pay_for_ever(*_):
        pay()
        await asyncio.sleep(1000 if len(keys) == 1 else 0)

    agent = bdi.Agent.from_source(source, clock="virtual")
    function = {"async": pay_later, "awaitable": lambda *_: pay_later(), "hangs": pay_for_ever}.get(kind, pay)
    agent.action(function, name="pay", blocking=kind == "blocking", **options)
    return agent


def steps(agent, count=5):
    for _ in range(count):
        agent.step()


@pytest.mark.parametrize("kind", ["plain", "blocking", "async", "awaitable"])
def test_every_step_of_every_agent_has_its_own_key(kind):
    keys = []
    for _ in range(2):
        source = """goal lap. !go. !go. !lap.
            +!go <- pay(1); for (.range(_, 1, 2)) { pay(1) }; (pay(1) |&| pay(1)).
            +!lap : not again <- pay(1); +again; !lap.
            +!lap <- pay(1)."""
        payer(source, keys, kind).run()
    assert len({uuid.UUID(key) for key in keys}) == len(keys) == 24


@pytest.mark.parametrize("kind", ["plain", "blocking", "async"])
def test_a_step_has_the_same_key_after_a_restore(kind):
    source, keys = "+!go(X) <- .sleep(5); pay(X, Y); pay(X, Y).", []
    first, second = payer(source, keys, kind), payer(source, keys, kind)
    first.adopt("go", {"amount": Decimal("1.50"), "items": list(range(40))})
    first.run(1)
    second.restore(first.snapshot())
    first.run()
    second.run()
    assert keys[:2] == keys[2:]
    assert keys[0] != keys[1]


def test_another_call_in_the_same_place_after_a_restore_has_another_key():
    keys = []
    agent = payer("+!go(X) <- pay(X).", keys)
    text = agent.snapshot()
    for amount in (1, 2):
        agent.restore(text)
        agent.adopt("go", amount)
        agent.run()
    assert len(set(keys)) == 2


def test_an_action_in_flight_keeps_its_key_through_a_pause_and_a_restore(tmp_path):
    source, keys = "repeatable pay(_). !go. +!go while not held <- pay(1); +paid.", []
    first, second = payer(source, keys, "hangs"), payer(source, keys, "hangs")
    with first.record(tmp_path / "run.jsonl"):
        steps(first)
        second.restore(first.snapshot())
        first.believe("held")
        steps(first)
        first.forget("held")
        first.run()
    second.run()
    assert keys == keys[:1] * 3
    assert all(agent.holds("paid") for agent in (first, second, bdi.replay(tmp_path / "run.jsonl").agents["agent"]))


def test_a_plan_does_not_start_over_to_call_it_with_a_new_key():
    keys = []
    agent = payer("+!go while not held cleanup { +tidy } <- pay(1); .sleep(10).", keys, repeatable=True)
    goal = agent.adopt("go")
    agent.run(1)
    agent.believe("held")
    agent.run(1)
    agent.forget("held")
    agent.run()
    assert (len(keys), goal.state) == (1, "failed")
    assert "pay with a new key" in goal.why()


def test_a_time_out_is_not_retried_with_a_new_key():
    keys = []
    source = "goal go retry 3. !go. +!go <- pay(1). -!go[outcome(unknown)] <- +ask."
    agent = payer(source, keys, "hangs", repeatable=True, timeout=0.05)
    agent.run()
    assert (len(keys), agent.holds("ask")) == (1, True)


def test_there_is_no_key_outside_a_step():
    with pytest.raises(RuntimeError, match="only inside an action"):
        bdi.action_key()


def test_a_key_stays_the_same_when_the_agent_is_renamed():
    keys, saved = [], None
    for name in ("loans", "loans_2", "loans_3", "loans"):
        agent = bdi.Agent.from_source("repeatable pay. !go. +!go <- pay.", name=name)
        agent.action(lambda: keys.append(bdi.action_key()) or Future(), name="pay")
        if saved:
            agent.restore(saved)
        agent.run(0.01)
        saved = agent.snapshot()
    assert keys == [keys[0]] * 4
