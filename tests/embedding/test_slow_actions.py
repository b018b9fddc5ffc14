"""Async and blocking actions under `run` and `step`, and what happens when they are interrupted."""

import asyncio
import threading
from concurrent.futures import Future

import pytest

RIVALS = """
resource arm.
repeatable lift(_).
goal chore priority 0.1.
goal alarm when fire priority 0.9 urgent true.
+!chore uses arm {clauses} <- lift(X); note(X).
+!alarm uses arm <- note(alarm).
"""


def settle(agent):
    while agent.step():
        pass


def test_other_intentions_go_on_while_one_waits(run):
    gate = asyncio.Event()

    async def wait():
        await gate.wait()
        return 7

    async def release():
        gate.set()

    outcome = run("!a. !b. +!a <- wait(X); .print(X). +!b <- .print(b); release.", wait=wait, release=release)
    assert outcome.printed == ["b", "7"]


def test_step_alone_finishes_an_async_action(start):
    outcome = start("!a. +!a <- get(X); .print(X).", get=lambda: asyncio.sleep(0, 7))
    for _ in range(5):
        outcome.agent.step()
    assert outcome.printed == ["7"]


def test_run_works_inside_a_running_loop(run):
    async def notebook():
        return run("!a. +!a <- get(X); .print(X).", get=lambda: asyncio.sleep(0.001, 7))

    assert asyncio.run(notebook()).printed == ["7"]


@pytest.mark.parametrize(
    ("error", "message"), [(OSError("down"), "raised OSError: down"), (asyncio.CancelledError(), "was cancelled")]
)
def test_an_async_action_that_raises_fails_its_step(run, error, message):
    async def call():
        raise error

    assert run("repeatable call. !a. +!a <- call. -!a[error_msg(M)] <- .print(M).", call=call).printed == [
        f"call {message}"
    ]


@pytest.mark.parametrize("blocking", [False, True])
def test_an_action_that_hangs_times_out(start, blocking):
    outcome, gate = start("!a. +!a <- hang. -!a[error(E)] <- .print(E); .stopMAS."), threading.Event()
    hang = (lambda: gate.wait(10)) if blocking else asyncio.Event().wait
    outcome.agent.action(hang, name="hang", blocking=blocking, timeout=0.01)
    outcome.agent.run()
    gate.set()
    assert outcome.printed == ["action_timeout"]
    assert outcome.agent.system.clock.now() == 0.01


def test_a_quick_action_takes_no_virtual_time(run):
    outcome = run("!a. +!a timeout 60 <- nap; .print(clock.now).", nap=lambda: asyncio.sleep(0.001))
    assert outcome.printed == ["0"]


@pytest.mark.parametrize(
    ("clauses", "expected"),
    [
        ("", ["lift", "unwound", "alarm", "lift", "up"]),
        ("on_pause { note(pause) }", ["lift", "unwound", "pause", "alarm", "lift", "up"]),
        ("cleanup { note(tidy) }", ["lift", "unwound", "tidy", "alarm", "lift", "up", "tidy"]),
    ],
)
def test_an_interrupted_action_has_unwound_before_its_successor_acts(start, clauses, expected):
    log = []
    agent = start(RIVALS.replace("{clauses}", clauses), note=log.append).agent

    @agent.action
    async def lift():
        log.append("lift")
        if len(log) == 1:
            try:
                agent.believe("fire")
                await asyncio.Event().wait()
            finally:
                await asyncio.sleep(0.005)
                log.append("unwound")
        return "up"

    agent.adopt("chore")
    agent.run()
    assert log == expected


def test_a_subgoal_s_action_keeps_its_parent_s_resources_too(start):
    log = []
    source = RIVALS.replace("{clauses} <- lift(X); note(X)", "<- !part") + "+!part cost 0.1 <- lift."
    agent = start(source, note=log.append).agent

    @agent.action
    async def lift():
        agent.believe("fire")
        try:
            await asyncio.Event().wait()
        except asyncio.CancelledError:
            await asyncio.sleep(0.005)
            log.append("unwound")

    agent.adopt("chore")
    agent.run()
    assert log == ["unwound", "alarm"]


def test_an_action_that_completes_anyway_is_a_finished_step(start):
    log = []
    agent = start(RIVALS.replace("{clauses}", ""), note=log.append).agent

    @agent.action
    async def lift():
        log.append("lift")
        agent.believe("fire")
        try:
            await asyncio.Event().wait()
        except asyncio.CancelledError:
            return "kept"

    agent.adopt("chore")
    agent.run()
    assert log == ["lift", "alarm", "kept"]


def test_a_blocking_action_keeps_its_resources_and_is_not_run_again(start):
    log, gate = [], threading.Event()
    agent = start(RIVALS.replace("{clauses}", ""), note=log.append).agent

    @agent.action(blocking=True)
    def lift():
        gate.wait(10)
        log.append("lift")
        return threading.current_thread() is not threading.main_thread()

    chore = agent.adopt("chore")
    settle(agent)
    agent.believe("fire")
    settle(agent)
    assert (chore.state, log) == ("suspended", [])
    gate.set()
    agent.run()
    assert log == ["lift", "alarm", True]


def test_a_hung_thread_does_not_hold_up_a_fallback_that_shares_nothing_with_it(start):
    outcome, gate = start("repeatable hang. !a. +!a timeout 0.01 <- hang. +!a cost 0.5 <- release."), threading.Event()
    outcome.agent.action(lambda: outcome.events.append(gate.wait(10)), name="hang", blocking=True)
    outcome.agent.action(gate.set, name="release")
    outcome.agent.run()
    assert True in outcome.events


def test_an_action_can_return_a_future(start):
    futures, log = [], []
    agent = start(RIVALS.replace("{clauses}", ""), note=log.append).agent

    @agent.action
    def lift():
        futures.append(Future())
        return futures[-1]

    agent.adopt("chore")
    settle(agent)
    agent.believe("fire")
    for _ in range(10):
        agent.step()
    assert [future.cancelled() for future in futures] == [True, False]
    futures[1].set_result("up")
    agent.step()
    assert log == ["alarm", "up"]


def test_close_waits_for_an_action_only_as_long_as_its_grace(start, caplog):
    agent, gate = start("!a. +!a <- hang.").agent, threading.Event()
    agent.action(lambda: gate.wait(10), name="hang", blocking=True)
    agent.system.grace = 0.01
    agent.step()
    agent.close()
    gate.set()
    assert "without waiting any longer for the action hang" in caplog.text


@pytest.mark.parametrize("method", ["step", "run", "close"])
@pytest.mark.parametrize("driver", ["step", "run"])
def test_an_async_action_that_runs_or_closes_the_agent_harms_nothing_else(start, method, driver):
    outcome = start("!a. +!a cleanup { .print(tidy) } <- meddle; .sleep(9).")

    @outcome.agent.action
    async def meddle():
        getattr(outcome.agent, method)()

    for _ in range(10):
        getattr(outcome.agent, driver)()
    assert outcome.printed == ["tidy"]
    assert ["being run already" in failure.message for failure in outcome.failures] == [True] * (method != "close")


def test_a_host_that_steps_inside_its_own_event_loop_lends_it_to_the_actions(start):
    outcome = start("!a. +!a cleanup { .print(tidy) } <- hang.")
    agent, loops = outcome.agent, []

    @agent.action
    async def hang():
        loops.append(asyncio.get_running_loop())
        await asyncio.Event().wait()

    async def frames():
        for frame in range(12):
            agent.step()
            await asyncio.sleep(0)
            if frame == 3:
                assert loops == [asyncio.get_running_loop()]
                with pytest.raises(RuntimeError, match="would block the event loop"):
                    agent.run()
                agent.close()

    asyncio.run(frames())
    assert outcome.printed == ["tidy"]


def test_a_future_that_is_late_is_cancelled(start):
    outcome, future = start("!a. +!a <- ask. -!a[error(E)] <- .print(E)."), Future()

    @outcome.agent.action(timeout=0.01)
    def ask() -> Future:
        return future

    outcome.agent.run()
    assert (outcome.printed, future.cancelled()) == (["action_timeout"], True)
