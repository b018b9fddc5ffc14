"""An assistant whose tools are slow and unreliable. The plans hold the policy, and the tools stay simple.

python assistant.py
"""

import asyncio
import logging
import math
from collections import Counter
from pathlib import Path

import bdi

HANG, ERROR = "hang", "error"
SEARCHES = {
    "tides": ["high water is at noon"],
    "trains": [ERROR, HANG, "the next train is at six"],
    "weather": [HANG],
    "lottery": [ERROR],
    "history": [HANG],
}
"""What the stand-in for a search service does on each try. The last entry repeats."""

agent = bdi.Agent.from_file(Path(__file__).with_name("assistant.bdi"))
tries: Counter[str] = Counter()


@agent.action(timeout=0.2)
async def search(question: str) -> str:
    script = SEARCHES[question]
    result = script[min(tries[question], len(script) - 1)]
    tries[question] += 1
    await asyncio.sleep(math.inf if result == HANG else 0)
    if result == ERROR:
        raise ConnectionError("the search service is down")
    return result


@agent.action(blocking=True)
def summarise(page: str) -> str:
    """Stands in for a client library that is not async."""
    return page.capitalize() + "."


async def ask(question: str, deadline: float) -> str:
    try:
        goal = await agent.achieve("answer", question, bdi.ANY, deadline=deadline)
    except bdi.GoalFailed as failure:
        return f"{question}: {failure.state}\n    " + str(failure).replace("\n", "\n    ")
    return f"{question}: {goal.values[1]}"


async def main() -> None:
    agent.believe("note", "weather", "It was dry yesterday.")
    deadlines = {"tides": 30, "trains": 30, "weather": 30, "lottery": 30, "history": 0.3}
    async with agent:
        answers = await asyncio.gather(*[ask(question, seconds) for question, seconds in deadlines.items()])
    print(*answers, sep="\n")


if __name__ == "__main__":
    logging.getLogger("bdi").setLevel(logging.CRITICAL)  # `ask` reports the failures
    asyncio.run(main())
