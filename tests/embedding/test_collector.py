"""The collector's settings are the host's, except while agents are at work."""

import asyncio
import gc
import threading

import pytest

import bdi
from bdi.collector import PATIENT_THRESHOLD
from bdi.testing import Scenario

HOSTS = (123, 4, 5)
PATIENT = (PATIENT_THRESHOLD, 4, 5)


@pytest.fixture(autouse=True)
def _hosts_thresholds():
    before = gc.get_threshold()
    gc.set_threshold(*HOSTS)
    yield
    gc.set_threshold(*before)


def calling(action, **options):
    agent = bdi.Agent.from_source("!main. +!main <- act.", **options)
    agent.action(action, name="act")
    return agent


def in_asyncio(action):
    async def host():
        async with calling(action) as agent:
            await agent.achieve("main")

    asyncio.run(host())


def in_scenario(action):
    scenario = Scenario.from_source("!main. +!main <- act.")
    scenario.action(action, name="act")
    scenario.run()


@pytest.mark.parametrize("run", [lambda action: calling(action).run(), in_asyncio, in_scenario])
def test_the_threshold_is_raised_only_during_the_work(run):
    seen = set()
    run(lambda: seen.add(gc.get_threshold()))
    assert (seen, gc.get_threshold()) == ({PATIENT}, HOSTS)


@pytest.mark.parametrize("first", [0, 10 * PATIENT_THRESHOLD])
def test_a_collector_that_is_off_or_more_patient_is_left_alone(first):
    seen = []
    gc.set_threshold(first)
    calling(lambda: seen.append(gc.get_threshold()[0])).run()
    assert (seen, gc.get_threshold()[0]) == ([first], first)


def test_in_asyncio_it_is_put_back_when_the_agent_rests_or_is_left():
    async def host():
        async with bdi.Agent.from_source("+!spin <- !spin.") as agent:
            goal = agent.adopt("spin")
            await turns()
            assert gc.get_threshold() == PATIENT
            goal.drop()
            await turns()
            assert gc.get_threshold() == HOSTS
            agent.adopt("spin")
            await turns()
        assert gc.get_threshold() == HOSTS

    async def turns():
        for _ in range(20):
            await asyncio.sleep(0)

    asyncio.run(host())


def test_what_the_host_sets_meanwhile_stays():
    calling(lambda: gc.set_threshold(77)).run()
    assert gc.get_threshold() == (77, 4, 5)


def test_it_is_put_back_after_an_interrupt():
    def interrupt():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        calling(interrupt).run()
    assert gc.get_threshold() == HOSTS


def test_the_last_of_two_threads_puts_it_back():
    has_begun, may_end = threading.Event(), threading.Event()
    other = threading.Thread(target=calling(lambda: has_begun.set() or may_end.wait()).run)
    calling(lambda: other.start() or has_begun.wait()).run()
    meanwhile = gc.get_threshold()
    may_end.set()
    other.join()
    assert (meanwhile, gc.get_threshold()) == (PATIENT, HOSTS)


def test_it_is_put_back_while_the_agent_waits():
    class Clock:
        time, seen = 0, []

        def now(self):
            return self.time

        def wait_until(self, time, _):
            self.time = time
            self.seen.append(gc.get_threshold())

    bdi.Agent.from_source("!main. +!main <- .sleep(5).", clock=Clock()).run()
    assert Clock.seen == [HOSTS]
