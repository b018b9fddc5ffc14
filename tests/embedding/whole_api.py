"""A user's program that touches all of the interface. It is run as a test, and checked with mypy --strict."""

import asyncio
import io
from collections.abc import Iterator
from concurrent.futures import Future
from pathlib import Path
from typing import Any, assert_type

import bdi

PLANS = """
resource arm.
+!sample(R) : rock(R, P) & road(base, P) & distance(base, P) < 9 uses arm <- drive(P); weigh(R, W); beep; grab(R, W).
"""


def make(library: bdi.Library, system: bdi.System | None = None) -> bdi.Agent:
    agent = bdi.Agent(library, name="rover", system=system)

    @agent.action
    def grab(rock: str, weight: float) -> bool:
        return weight < 5

    @agent.action(timeout=10)
    async def drive(place: str) -> None:
        await asyncio.sleep(0)

    @agent.action(name="weigh", blocking=True)
    def scales(rock: str) -> float:
        return 1.5

    @agent.action
    def beep() -> Future[None]:
        done: Future[None] = Future()
        done.set_result(None)
        return done

    @agent.function
    def distance(a: str, b: str) -> float:
        return 1

    @agent.predicate
    def road(origin: str, end: str) -> Iterator[tuple[str, str]]:
        yield "base", "crater"

    @agent.plan("+!report(Rock)", "rock(Rock, _)", cost=0.1, uses="arm")
    async def report(rock: str) -> None:
        await asyncio.sleep(0)

    @agent.accept
    def from_base(message: bdi.Message) -> bool:
        return message.sender == "base"

    assert_type(grab("r1", 1), bool)
    assert_type(scales("r1"), float)
    return agent


async def serve(agent: bdi.Agent) -> None:
    async with agent as same:
        goal = await same.achieve("report", "r1", deadline=60)
        assert_type(goal.values, tuple[Any, ...])
        await agent.adopt("sample", "r1").wait()
        (failure,) = await asyncio.gather(agent.achieve("report", "r9"), return_exceptions=True)
        assert isinstance(failure, bdi.GoalFailed)
        assert failure.state is bdi.State.FAILED
        assert "rock" in failure.goal.why()
    async with agent.system:
        await agent.aclose()


def main(folder: Path) -> None:
    (folder / "rover.bdi").write_text(PLANS)
    library = bdi.load(folder / "rover.bdi")
    assert isinstance(bdi.parse(PLANS).plans[0], bdi.Plan)
    agent = make(library, bdi.System(clock=bdi.VirtualClock(), seed=1, max_pending=100, grace=5))
    states: list[str] = []

    def note(event: bdi.Event) -> None:
        if isinstance(event, bdi.GoalEvent):
            states.append(event.state)

    agent.subscribe(note)
    with agent.record(folder / "run.jsonl"):
        agent.believe("rock", "r1", "crater")
        agent.forget("rock", "r2", bdi.ANY)
        agent.perceive([("at", "base"), ("battery", 0.8), "sunny"])
        agent.receive("base", "tell", bdi.Structure("rock", ("r2", "hill")))
        assert_type(agent.query("rock(R, Place)", Place="crater"), list[dict[str, Any]])
        assert agent.holds("at(base)")
        goal = agent.adopt("sample", "r1", deadline=600)
        assert_type(agent.step(), bool)
        agent.run()
    assert goal.state == states[-1] == "achieved"
    assert "achieved" in agent.why("sample(r1)")
    assert bdi.replay(folder / "run.jsonl").agents["rover"].holds("rock(r2, hill)")

    agent.adopt("sample", "r2", patience=5)
    data: str = agent.snapshot()
    agent.save(folder / "rover.json")
    agent.system.call_at(agent.system.next_time(), lambda: None).cancel()
    agent.close()

    fresh = make(library)
    writer = bdi.TraceWriter(io.StringIO())
    fresh.subscribe(writer)
    assert_type(fresh.restore(data), list[str])
    (waiting,) = fresh.goals
    waiting.drop()
    asyncio.run(serve(fresh))
    writer.close()

    other = bdi.Agent.from_file(folder / "rover.bdi", name="other", clock="virtual", seed=2)
    assert_type(bdi.Agent.from_source("", seed=1), bdi.Agent)
    other.close()
