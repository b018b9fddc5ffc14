"""What it costs to have an agent inside a program.

python benchmarks/embedding.py [--quick]
"""

import asyncio
import gc
import sys
import time
import tracemalloc
from statistics import median

from measuring import cpu_seconds
from tables import print_table

import bdi

SIZE = 100 if "--quick" in sys.argv else 10_000


def reacting_agent(acted):
    agent = bdi.Agent.from_source("+alarm(N) <- act.")
    agent.action(acted, name="act")
    return agent


def believe_to_action_by_step():
    times, delays = [], []
    agent = reacting_agent(lambda: times.append(time.perf_counter()))
    for number in range(SIZE):
        start = time.perf_counter()
        agent.believe("alarm", number)
        agent.step()
        delays.append(times[number] - start)
    return f"{median(delays) * 1e6:.0f} µs"


async def believe_to_action_in_asyncio():
    acted, delays = asyncio.Queue(), []
    async with reacting_agent(lambda: acted.put_nowait(time.perf_counter())) as agent:
        for number in range(SIZE):
            start = time.perf_counter()
            agent.believe("alarm", number)
            delays.append(await acted.get() - start)
    return f"{median(delays) * 1e6:.0f} µs"


def perceive_with_ten_changed():
    agent, spent = bdi.Agent(bdi.Library()), []
    for turn in range(21):
        view = [("cell", at, f"room{at}", turn if at < 10 else at % 2 == 0) for at in range(SIZE)]
        start = time.thread_time()
        agent.perceive(view)
        spent.append(time.thread_time() - start)
        assert agent.holds("cell(9, _, Turn)", Turn=turn)
    return f"{median(spent) * 1e3:.1f} ms"


async def longest_hold_until(is_done):
    """The most CPU time between two turns of a task that always wants one, less the garbage collector's."""
    longest, collecting = 0.0, [0.0]

    def note(phase, _):
        collecting[0] += time.thread_time() * (1 if phase == "stop" else -1)

    gc.callbacks.append(note)
    while not is_done():
        start = time.thread_time() - collecting[0]
        await asyncio.sleep(0)
        longest = max(longest, time.thread_time() - collecting[0] - start)
    gc.callbacks.remove(note)
    return longest


async def actions_in_flight(clause):
    agent, flying, gate = bdi.Agent.from_source(f"+!job(N) {clause} <- call(N)."), [], asyncio.Event()

    @agent.action
    async def call(number: int):
        flying.append(number)
        await gate.wait()

    async with agent:
        start = time.thread_time()
        goals = [agent.adopt("job", number) for number in range(SIZE)]
        longest = await longest_hold_until(lambda: len(flying) == SIZE)
        gate.set()
        for goal in goals:
            await goal.wait()
        spent = time.thread_time() - start
    return f"{spent:.2f} s in all; starting them holds the loop for {longest * 1e3:.1f} ms at most"


async def busy_intentions():
    agent, turns = bdi.Agent.from_source("+!spin <- turn; !spin."), []
    agent.action(lambda: turns.append(None), name="turn")
    for _ in range(SIZE):
        agent.adopt("spin")
    async with agent:
        longest = await longest_hold_until(lambda: len(turns) > 10 * SIZE)
    return f"hold the loop for {longest * 1e3:.1f} ms at most"


def many_agents():
    library = bdi.parse("ready. !start. +!start : ready <- act.")

    def act():
        pass

    def make():
        system = bdi.System()
        for number in range(SIZE):
            bdi.Agent(library, name=f"a{number}", system=system).action(act)
        system.run()
        return system

    spent = cpu_seconds(make)
    tracemalloc.start()
    make()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{spent:.2f} s, {peak / 1e6:.0f} MB"


def main():
    rows = {
        "`believe` to the first action, with `step`": believe_to_action_by_step,
        "the same in `async with`, from idle": lambda: asyncio.run(believe_to_action_in_asyncio()),
        f"`perceive` of {SIZE:,} facts, ten of them changed": perceive_with_ten_changed,
        f"{SIZE:,} async actions in flight, of plain goals": lambda: asyncio.run(actions_in_flight("")),
        "the same, of managed goals": lambda: asyncio.run(actions_in_flight("cost 0.1")),
        f"{SIZE:,} intentions that never rest": lambda: asyncio.run(busy_intentions()),
        f"{SIZE:,} agents from one library, made and run": many_agents,
    }
    print_table(["what", "measured"], ((title, measure()) for title, measure in rows.items()))


if __name__ == "__main__":
    main()
