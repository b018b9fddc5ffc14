"""Agents that are closed or killed leave their system, and leave nothing behind."""

import asyncio
import gc
import os
import sys
import time
import weakref

import pytest

import bdi

BUSY = """
    resource r. goal tick every 70. goal watch when c(X) & clock.now > X. c(900). +!tick. +!watch.
    !start.
    +!start <- .df_register(mine); .df_subscribe(yours); !!ask; !!hand; !!wait; fetch; .sleep(99).
    +!ask <- .send(boss, askOne, slow(_), _).
    +!hand <- .delegate(boss, slow).
    +!wait uses r cleanup { +tidy } <- .wait(never).
    +die <- .my_name(Me); .kill_agent(Me).
"""
BOSS = "+?slow(1) <- .sleep(3). +!slow <- .sleep(3)."


async def fetch():
    await asyncio.sleep(0)


def close(agent):
    agent.close()


def kill(agent):
    agent.believe("die")
    agent.run(1)


def test_a_closed_agent_leaves_its_system():
    system = bdi.System(clock="virtual")
    agent = bdi.Agent.from_source("p(1).", name="a", system=system)
    agent.close()
    assert "a" not in system.agents
    again = bdi.Agent.from_source("p(2).", name="a", system=system)
    agent.close()
    assert system.agents == {"a": again}
    assert (agent.query("p(X)"), again.query("p(X)")) == ([{"X": 1}], [{"X": 2}])
    with pytest.raises(RuntimeError, match="closed"):
        agent.believe("q")


def test_others_no_longer_find_a_closed_agent():
    system = bdi.System(clock="virtual")
    gone = bdi.Agent.from_source("!g. +!g <- .df_register(taxi). +?fare(1) <- .wait(never).", name="b", system=system)
    asker = bdi.Agent.from_source(
        """!ask. +!ask <- .send(b, askOne, fare(_), _).
        -!ask[error(E)] <- .all_names(Names); .df_search(taxi, Taxis); +saw(E, Names, Taxis); !hand.
        +!hand <- .delegate(b, g). -!hand[error(E)] <- +handed(E).""",
        name="a",
        system=system,
    )
    system.run()
    gone.close()
    system.run()
    assert asker.holds("saw(ask_failed, [a], []) & handed(partner_gone)")


def test_an_answer_from_one_agent_does_not_hide_the_death_of_another():
    system = bdi.System(clock="virtual")
    source = "!g. +!g <- .send([b, c], askOne, p(_), _). -!g[error(E)] <- +failed(E)."
    asker = bdi.Agent.from_source(source, name="a", system=system)
    bdi.Agent.from_source("p(1).", name="b", system=system)
    bdi.Agent.from_source("+?p(1) <- .kill_agent(c).", name="c", system=system)
    system.run()
    assert asker.holds("failed(ask_failed)")


@pytest.mark.slow
@pytest.mark.parametrize("end", [close, kill])
def test_an_agent_that_has_left_is_freed(end):
    system = bdi.System(clock="virtual")
    bdi.Agent.from_source(BOSS, name="boss", system=system)
    agent = bdi.Agent.from_source(BUSY, name="a", system=system)
    agent.action(fetch)
    system.run(1)
    end(agent)
    system.run(5)
    reference = weakref.ref(agent.agent_host)
    del agent
    gc.collect()
    assert reference() is None
    assert system.next_time() == float("inf")


@pytest.mark.slow
@pytest.mark.skipif(not os.path.isdir("/proc/self/fd"), reason="counts file descriptors")
@pytest.mark.parametrize("end", [close, kill, lambda agent: agent.system.close(), lambda a: asyncio.run(a.aclose())])
def test_an_agent_that_has_ended_holds_no_file_descriptors(end):
    gc.collect()
    before = len(os.listdir("/proc/self/fd"))
    agent = bdi.Agent.from_source("!g. +!g <- fetch. +die <- .kill_agent(agent).", clock="virtual")
    agent.action(fetch)
    agent.run()
    assert len(os.listdir("/proc/self/fd")) > before
    end(agent)
    assert len(os.listdir("/proc/self/fd")) == before


def team(*names):
    system = bdi.System(clock="virtual")
    for name in names:
        bdi.Agent.from_source("!g. +!g <- .df_register(taxi).", name=name, system=system)
    return system


@pytest.mark.slow
def test_a_restore_does_not_bring_back_a_closed_agent_however_many_came_and_went():
    system, library = team("a", "b"), bdi.parse("")
    system.run()
    system.agents["b"].close()
    for number in range(3000):
        bdi.Agent(library, name=f"visitor{number}", system=system).close()
    snapshot = system.snapshot()
    assert snapshot.count("visitor") < 1100
    restored = team("a", "b", "visitor2999")
    restored.restore(snapshot)
    assert list(restored.agents) == ["a"]


def test_an_agent_that_is_killed_after_a_restore_is_missed():
    def make():
        system = team("a")
        source = "!g. +!g <- .delegate(b, h). -!g[error(E)] <- .df_search(cab, L); +failed(E, L)."
        bdi.Agent.from_source(source, name="asker", system=system)
        bdi.Agent.from_source("+!h <- .df_register(cab); .wait(never).", name="b", system=system)
        return system

    first, second = make(), make()
    first.run()
    second.restore(first.snapshot())
    bdi.Agent.from_source("!g. +!g <- .kill_agent(b).", system=second)
    second.run()
    assert second.agents["asker"].holds("failed(partner_gone, [])")


def test_saving_after_closing_leaves_the_last_snapshot_alone(tmp_path):
    system = team("a")
    agent = system.agents["a"]
    system.save(path := tmp_path / "state.json")
    saved = path.read_text()
    system.close()
    for closed in system, agent:
        with pytest.raises(bdi.SnapshotError, match="closed"):
            closed.save(path)
    assert path.read_text() == saved


def test_closing_one_agent_after_stopmas_runs_its_cleanup():
    system = bdi.System(clock="virtual", grace=1)
    agent = bdi.Agent.from_source("!g. +!g cleanup { +tidy } <- .wait(never).", name="a", system=system)
    bdi.Agent.from_source("!g. +!g <- .sleep(1); .stopMAS.", system=system).run()
    agent.close()
    assert agent.holds("tidy")


def test_closing_others_does_not_extend_an_agents_grace():
    async def main():
        system = bdi.System(grace=0.05)
        stuck = bdi.Agent.from_source("!g. +!g cleanup { .wait(never) } <- +began; .wait(never).", system=system)
        async with system:
            while not stuck.holds("began"):
                await asyncio.sleep(0)
            stuck.close()
            gives_up = time.monotonic() + 20
            while "agent" in system.agents and time.monotonic() < gives_up:
                await bdi.Agent.from_source("", name="visitor", system=system).aclose()
            assert "agent" not in system.agents

    asyncio.run(main())


BYSTANDER = "!work. +!work on_pause { +paused } <- .wait(go); +ran; .wait(never). +?price(3). +!help."


def closer_and_bystander(system, cleanup):
    closer = bdi.Agent.from_source(f"!g. +!g cleanup {{ {cleanup}; +tidy }} <- .wait(never).", name="a", system=system)

    @closer.action
    async def release():
        await asyncio.sleep(0.001)

    bystander = bdi.Agent.from_source(BYSTANDER, name="b", system=system)
    system.run()
    bystander.believe("go")
    return closer, bystander


@pytest.mark.slow
@pytest.mark.parametrize("clock", ["real", "virtual"])
@pytest.mark.parametrize("cleanup", ["true", "release", ".sleep(0.01)", ".send(b, tell, bye); release"])
def test_aclose_neither_runs_nor_pauses_the_other_agents(clock, cleanup):
    system = bdi.System(clock=clock)
    closer, bystander = closer_and_bystander(system, cleanup)
    newcomer = bdi.Agent.from_source("!g. +!g <- +ran.", system=system)
    asyncio.run(closer.aclose())
    assert closer.holds("tidy")
    assert list(system.agents) == ["b", "agent"]
    assert not bystander.holds("ran | paused")
    assert not newcomer.holds("ran")
    system.run()
    assert bystander.holds("ran & not paused")
    assert newcomer.holds("ran")


@pytest.mark.parametrize(
    "cleanup",
    [
        ".send(b, askOne, price(_), price(3))",
        ".send(b, askOne, price(_), price(3), 20000)",
        ".send(b, tell, bye); .sleep(1)",
        ".delegate(b, help)",
    ],
)
def test_aclose_runs_the_other_agents_if_cleanup_waits_for_them(cleanup):
    closer, _ = closer_and_bystander(bdi.System(clock="virtual"), cleanup)
    asyncio.run(closer.aclose())
    assert closer.holds("tidy")


def test_two_agents_can_aclose_at_once_and_leave_a_third_alone():
    async def main():
        await asyncio.gather(closer.aclose(), second.aclose())

    system = bdi.System()
    second = bdi.Agent.from_source("!g. +!g cleanup { .sleep(0.02); +tidy } <- .wait(never).", system=system)
    closer, bystander = closer_and_bystander(system, "release")
    asyncio.run(main())
    assert closer.holds("tidy")
    assert second.holds("tidy")
    assert not bystander.holds("ran | paused")


def test_a_recording_repeats_an_aclose_that_left_the_others_alone(tmp_path):
    system = bdi.System(clock="virtual")
    with system.record(path := tmp_path / "run.jsonl"):
        closer, _ = closer_and_bystander(system, "release")
        asyncio.run(closer.aclose())
    replayed = bdi.replay(path).agents
    assert replayed["a"].holds("tidy")
    assert not replayed["b"].holds("ran")


def calls_made(work, size):
    count = 0

    def note(*_):
        nonlocal count
        count += 1

    sys.setprofile(note)
    try:
        work(size)
    finally:
        sys.setprofile(None)
    return count


def come_and_go(size):
    system, library = bdi.System(clock="virtual"), bdi.parse("!g. +!g <- .my_name(Me); .df_register(Me).")
    agents = [bdi.Agent(library, name=f"a{number}", system=system) for number in range(size)]
    system.run()
    for agent in agents:
        agent.close()


def aclose_one_by_one(size):
    async def main():
        system, library = bdi.System(), bdi.parse("")
        for agent in [bdi.Agent(library, name=f"a{number}", system=system) for number in range(size)]:
            await agent.aclose()
        assert not system.agents

    asyncio.run(main())


def close_at_different_speeds(size):
    system, library = bdi.System(clock="virtual"), bdi.parse("+!g(T) cleanup { .sleep(T) } <- .wait(never).")
    for number in range(size):
        bdi.Agent(library, name=f"a{number}", system=system).adopt("g", number + 1)
    system.run()
    system.close()
    assert system.clock.now() == size


def die_while_asked(size):
    system = bdi.System(clock="virtual")
    boss = bdi.Agent.from_source("+!g(A, T) <- .send(A, askOne, p(T), _). -!g(A, _) <- +lost(A).", system=system)
    library = bdi.parse("+?p(T) <- .sleep(T); .my_name(Me); .kill_agent(Me).")
    for number in range(size):
        boss.adopt("g", bdi.Agent(library, name=f"a{number}", system=system).name, number)
    system.run()
    assert len(boss.query("lost(A)")) == size


@pytest.mark.slow
@pytest.mark.parametrize("work", [come_and_go, aclose_one_by_one, close_at_different_speeds, die_while_asked])
def test_leaving_costs_the_same_however_many_agents_there_are(work):
    work(2)
    assert calls_made(work, 400) < 12 * calls_made(work, 40)
