"""Goals fight over one arm while the host drops, pauses and closes at random. Its actions are slow to stop."""

import asyncio
import random

import pytest

import bdi

pytestmark = pytest.mark.slow

PLANS = """
resource arm.
+!job(N) : N mod 4 == 0 while not jam uses arm <- move(N); move(N).
+!job(N) : N mod 4 == 1 uses arm on_pause { move(N) } on_resume { move(N) } <- move(N); .sleep(0.001); move(N).
+!job(N) : N mod 4 == 2 while not jam uses arm cleanup { move(N) } <- !part(N); move(N).
+!job(N) : N mod 4 == 3 uses arm <- !part(N).
+!job(N) uses arm cost 0.5 <- move(N).
+!part(N) cost 0.1 <- move(N); move(N).
"""


async def turns(count):
    for _ in range(count):
        await asyncio.sleep(0)


async def fight(agent, chance):
    moving, overlaps, goals = [], [], []

    @agent.action
    async def move(job):
        overlaps.extend((other, job) for other in moving)
        moving.append(job)
        try:
            await turns(chance.randrange(8))
        except asyncio.CancelledError:
            await turns(chance.randrange(12))
            if chance.random() < 0.7:
                raise
        finally:
            moving.remove(job)
        return chance.random() < 0.9

    for _ in range(3):
        async with agent:
            for _ in range(25):
                match chance.randrange(6):
                    case 0 | 1:
                        goals.append(
                            agent.adopt("job", len(goals), priority=chance.random(), urgent=chance.random() < 0.5)
                        )
                    case 2 if goals:
                        chance.choice(goals).drop()
                    case 3:
                        agent.believe("jam")
                    case _:
                        agent.forget("jam")
                await turns(chance.randrange(10))
        assert moving == []
    async with agent:
        agent.forget("jam")
        await asyncio.gather(*[goal.wait() for goal in goals[::2]], return_exceptions=True)
        await agent.aclose()
    assert (moving, overlaps) == ([], [])
    assert all(goal.state.has_ended for goal in goals)


@pytest.mark.parametrize("seed", range(8))
def test_the_arm_never_has_two_users_and_the_run_can_be_replayed(seed, tmp_path):
    agent, live, again = bdi.Agent.from_source(PLANS), [], []
    with agent.record(tmp_path / "run.jsonl"):
        agent.subscribe(live.append)
        asyncio.run(asyncio.wait_for(fight(agent, random.Random(seed)), 60))
    bdi.replay(tmp_path / "run.jsonl", subscriber=again.append)
    assert again == live
