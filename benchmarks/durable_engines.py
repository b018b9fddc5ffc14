"""Workflows of five trivial steps on bdi, LangGraph or DBOS, with each step on disk before the next begins.

`durable.py` runs this with an engine, `plain` or `async`, a number of workflows, how many run at once, and a folder.
It prints the steps a second, by the clock and by CPU time. Each engine has an SQLite file in WAL mode, and flushes it
at each commit. The engine `no-store` is bdi without one.
"""

import asyncio
import os
import sqlite3
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, closing
from typing import TypedDict

STEPS = 5
WARM_UP = 5
os.environ["LANGSMITH_TRACING"] = os.environ["LANGCHAIN_TRACING_V2"] = "false"


def add_one(number: int) -> int:
    return number + 1


async def add_one_later(number: int) -> int:
    return number + 1


@asynccontextmanager
async def on_bdi(path, is_async):
    import bdi

    def named(number):
        return {"id": str(number)} if path else {}

    steps = "; ".join(f"add_one(N{step}, N{step + 1})" for step in range(STEPS))
    agent = bdi.Agent.from_source(f"+!work(N0, N{STEPS}) <- {steps}.", **{"store": path} if path else {})
    agent.action(add_one_later if is_async else add_one, name="add_one")

    async def run(number):
        return (await agent.achieve("work", number, bdi.ANY, **named(number))).values[1]

    def run_plainly(number):
        goal = agent.adopt("work", number, bdi.ANY, **named(number))
        agent.run()
        return goal.values[1]

    if is_async:
        async with agent:
            yield run
    else:
        yield run_plainly


@asynccontextmanager
async def on_langgraph(path, is_async):
    from langgraph.checkpoint.sqlite import SqliteSaver
    from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
    from langgraph.graph import START, StateGraph

    class State(TypedDict):
        number: int

    def node(state):
        return {"number": state["number"] + 1}

    async def node_later(state):
        return node(state)

    def arguments(number):
        return {
            "input": {"number": number},
            "config": {"configurable": {"thread_id": str(number)}},
            "durability": "sync",
        }

    builder = StateGraph(State).add_sequence([(f"s{n}", node_later if is_async else node) for n in range(STEPS)])
    builder.add_edge(START, "s0")

    async def run(number):
        return (await graph.ainvoke(**arguments(number)))["number"]

    if is_async:
        async with AsyncSqliteSaver.from_conn_string(path) as saver:
            graph = builder.compile(saver)
            yield run
    else:
        with SqliteSaver.from_conn_string(path) as saver:
            graph = builder.compile(saver)
            yield lambda number: graph.invoke(**arguments(number))["number"]


@asynccontextmanager
async def on_dbos(path, is_async):
    from dbos import DBOS, SetWorkflowID

    with closing(sqlite3.connect(path)) as database:  # DBOS leaves SQLite in its slower default mode
        database.execute("PRAGMA journal_mode = WAL")
    quiet = {"log_level": "ERROR", "enable_otlp": False}
    DBOS(config={"name": "bench", "system_database_url": f"sqlite:///{path}", **quiet})
    step, step_later = DBOS.step()(add_one), DBOS.step()(add_one_later)

    @DBOS.workflow()
    def work(number):
        for _ in range(STEPS):
            number = step(number)
        return number

    @DBOS.workflow()
    async def work_later(number):
        for _ in range(STEPS):
            number = await step_later(number)
        return number

    async def run(number):
        with SetWorkflowID(str(number)):
            return await work_later(number)

    def run_plainly(number):
        with SetWorkflowID(str(number)):
            return work(number)

    DBOS.launch()
    yield run if is_async else run_plainly
    DBOS.destroy()


ENGINES = {"bdi": on_bdi, "LangGraph": on_langgraph, "DBOS": on_dbos}


async def run_all(run, is_async, numbers, at_once):
    """Keep so many workflows going until all are done, and check their results."""
    numbers = iter(numbers)

    def work_plainly():
        for number in numbers:
            assert run(number) == number + STEPS

    async def work():
        for number in numbers:
            assert await run(number) == number + STEPS

    if is_async:
        await asyncio.gather(*[work() for _ in range(at_once)])
    else:  # away from the event loop, which a plain program wouldn't have
        with ThreadPoolExecutor(at_once) as pool:
            for worker in [pool.submit(work_plainly) for _ in range(at_once)]:
                worker.result()


async def main(engine, kind, count, at_once, folder):
    is_async = kind == "async"
    path = os.path.join(folder, "workflows.db")
    async with on_bdi(None, is_async) if engine == "no-store" else ENGINES[engine](path, is_async) as run:
        await run_all(run, is_async, range(-WARM_UP, 0), 1)
        os.write(1, b"start\n")
        started, cpu = time.perf_counter(), time.process_time()
        await run_all(run, is_async, range(int(count)), int(at_once))
        steps, seconds, cpu = int(count) * STEPS, time.perf_counter() - started, time.process_time() - cpu
        os.write(1, f"result {steps / seconds} {steps / cpu}\n".encode())


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
