"""Agents in an asyncio loop, and among threads."""

import asyncio
import contextvars
import functools
import threading

import pytest

import bdi


def in_loop(test):
    @functools.wraps(test)
    def run_test(*args, **keywords):
        asyncio.run(asyncio.wait_for(test(*args, **keywords), 30))

    return run_test


@in_loop
async def test_achieve_gives_the_goal_or_says_why_not():
    agent = bdi.Agent.from_source("+!price(tea, P) <- ask(P).\n+!price(air, P) <- broken.")
    agent.action(lambda: asyncio.sleep(0, 3), name="ask")
    agent.action(lambda: 1 / 0, name="broken")
    async with agent:
        assert (await agent.achieve("price", "tea", bdi.ANY)).values == ("tea", 3)
        with pytest.raises(bdi.GoalFailed, match="ZeroDivisionError") as caught:
            await agent.achieve("price", "air", bdi.ANY)
        assert (caught.value.state, type(caught.value.__cause__)) == ("failed", ZeroDivisionError)
        assert "<source>:2" in str(caught.value)
        with pytest.raises(bdi.GoalFailed) as caught:
            await agent.achieve("price", "gold", 1, deadline=0.01)
        assert caught.value.state == "expired"


@pytest.mark.parametrize("step", [".drop_all_intentions", ".stopMAS", ".kill_agent(agent)"])
@in_loop
async def test_a_goal_that_is_cut_short_is_not_achieved(step):
    async with bdi.Agent.from_source(f"+!a <- !!b; .sleep(99). +!b <- {step}.") as agent:
        with pytest.raises(bdi.GoalFailed) as caught:
            await agent.achieve("a")
    assert caught.value.state == "dropped"


@in_loop
async def test_mistakes_in_hosting_are_named():
    agent = bdi.Agent.from_source("+!a <- grab.")
    with pytest.raises(RuntimeError, match="inside `async with agent`"):
        await agent.achieve("a")
    with pytest.raises(bdi.LoadError, match="no action grab"):
        await agent.__aenter__()
    agent.action(print, name="grab")
    async with agent:
        with pytest.raises(RuntimeError, match="being run already"):
            agent.run()


class Hanging:
    """An agent whose goal `work` hangs in its action the first time."""

    def __init__(self, clauses):
        self.log, self.started = [], asyncio.Event()
        self.agent = bdi.Agent.from_source(f"+!work {clauses} <- note(first); hang; note(last).")
        self.agent.action(self.hang, repeatable=True)
        self.agent.action(self.note)

    async def note(self, text):
        self.log.append(text)

    async def hang(self):
        if not self.started.is_set():
            self.started.set()
            try:
                await asyncio.Event().wait()
            finally:
                await asyncio.sleep(0.001)
                self.log.append("unwound")


@in_loop
async def test_cancelling_achieve_drops_the_goal():
    hanging = Hanging("cleanup { note(tidy) }")
    async with hanging.agent as agent:
        task = asyncio.create_task(agent.achieve("work"))
        await hanging.started.wait()
        (goal,) = agent.goals
        task.cancel()
        with pytest.raises(bdi.GoalFailed):
            await goal.wait()
    assert (goal.state, hanging.log, task.cancelled()) == ("dropped", ["first", "unwound", "tidy"], True)


@in_loop
async def test_cancelling_one_of_two_who_share_a_goal_leaves_it_to_the_other():
    async with bdi.Agent.from_source("goal g target done.") as agent:
        first, second = (asyncio.create_task(agent.achieve("g")) for _ in range(2))
        await asyncio.sleep(0.01)
        first.cancel()
        await asyncio.sleep(0.01)
        agent.believe("done")
        assert (await second).state == "achieved"


@pytest.mark.parametrize(
    ("clauses", "paused", "resumed"),
    [("", [], []), ("on_pause { note(pause) } on_resume { note(resume) }", ["pause"], ["resume"])],
)
@in_loop
async def test_leaving_pauses_the_plans_and_entering_again_resumes_them(clauses, paused, resumed):
    hanging = Hanging(clauses)
    async with hanging.agent as agent:
        goal = agent.adopt("work")
        await hanging.started.wait()
    await asyncio.sleep(0.005)
    assert hanging.log == ["first", "unwound", *paused]
    assert not goal.state.has_ended
    assert len(asyncio.all_tasks()) <= 2
    async with agent:
        await goal.wait()
    assert hanging.log == ["first", "unwound", *paused, *resumed, "last"]


@pytest.mark.parametrize("how", ["inside", "awaited", "after"])
@in_loop
async def test_close_runs_async_cleanup(how):
    hanging = Hanging("cleanup { note(tidy) } on_pause { true }")
    async with hanging.agent as agent:
        goal = agent.adopt("work")
        await hanging.started.wait()
        if how == "inside":
            agent.close()
        elif how == "awaited":
            await agent.aclose()
            assert hanging.log[-1] == "tidy"
    agent.close()
    assert (goal.state, hanging.log) == ("dropped", ["first", "unwound", "tidy"])


@in_loop
async def test_an_idle_agent_never_looks_at_its_clock():
    class Counting(bdi.RealClock):
        looks = 0

        def now(self):
            self.looks += 1
            return super().now()

    clock = Counting()
    async with bdi.Agent.from_source("+!a <- .wait(go).", clock=clock) as agent:
        goal = agent.adopt("a")
        for _ in range(200):  # turns of the loop, however long its slices take
            await asyncio.sleep(0)
        before = clock.looks
        await asyncio.sleep(0.05)
        assert clock.looks == before
        threading.Thread(target=agent.believe, args=["go"]).start()
        await goal.wait()


@in_loop
async def test_one_long_cycle_is_cut_into_slices_and_every_intention_gets_its_turn():
    agent, turns, seen_by_host = bdi.Agent.from_source("+!spin(N) <- turn(N); !spin(N)."), [], set()
    agent.action(turns.append, name="turn")
    for number in range(5000):
        agent.adopt("spin", number)
    async with agent:
        while len(turns) < 10_000:
            seen_by_host.add(len(turns))
            await asyncio.sleep(0)
    assert any(count % 5000 for count in seen_by_host)
    assert set(turns) == set(range(5000))


@in_loop
async def test_a_system_carries_messages_and_takes_newcomers(caplog):
    system = bdi.System()
    asker = bdi.Agent.from_source("+!ask(X) <- .send(b, askOne, n(_), n(X)).", name="a", system=system)
    async with system:
        bdi.Agent.from_source("!a. +!a <- missing.", name="broken", system=system)
        bdi.Agent.from_source("n(4).", name="b", system=system)
        assert (await asker.achieve("ask", bdi.ANY)).values == (4,)
    assert "no action missing" in caplog.text


def flood(agent, each):
    def work(thread):
        for number in range(each):
            agent.believe("n", thread, number)

    threads = [threading.Thread(target=work, args=[thread]) for thread in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


@pytest.mark.parametrize("host", ["asyncio", "thread"])
@in_loop
async def test_threads_lose_nothing_and_wait_for_room(host):
    agent, seen = bdi.Agent.from_source("+n(T, N) <- see(T, N). +!end <- true; true.", max_pending=100), []
    agent.action(lambda *pair: seen.append(pair), name="see")
    if host == "asyncio":
        async with agent:
            await asyncio.to_thread(flood, agent, 1000)
            await agent.achieve("end")
    else:
        runner = threading.Thread(target=lambda: agent.run(keep_waiting=True), daemon=True)
        runner.start()
        await agent.adopt("end").wait()
        flood(agent, 1000)
        while len(seen) < 4000:
            await asyncio.sleep(0.001)
        agent.close()
        runner.join(10)
        assert not runner.is_alive()
    assert sorted(seen, key=lambda pair: pair[0]) == [(thread, n) for thread in range(4) for n in range(1000)]


def test_too_much_input_is_refused_and_nothing_is_lost():
    agent, seen = bdi.Agent.from_source("+n(N) <- see(N).", max_pending=3), []
    agent.action(seen.append, name="see")
    for number in range(3):
        agent.believe("n", number)
    with pytest.raises(bdi.Overloaded, match="max_pending"):
        agent.believe("n", 3)
    agent.run()
    agent.believe("n", 4)
    agent.run()
    assert seen == [0, 1, 2, 4]


@in_loop
async def test_actions_see_the_context_in_which_the_block_was_entered():
    request, seen = contextvars.ContextVar("request"), []
    agent = bdi.Agent.from_source("+!a <- look.")
    agent.action(lambda: seen.append(request.get()), name="look")
    request.set("none")
    async with agent:
        await asyncio.sleep(0.005)
        request.set("someone's")
        await agent.achieve("a")
    assert seen == ["none"]
