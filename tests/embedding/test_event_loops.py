"""Async actions under the host's own asyncio settings."""

import asyncio
import sys

import pytest

import bdi


@pytest.mark.skipif(sys.version_info < (3, 12), reason="needs eager tasks")
def test_an_eager_task_sees_its_own_changes():
    async def main():
        asyncio.get_running_loop().set_task_factory(asyncio.eager_task_factory)
        agent = bdi.Agent.from_source("+!g <- look.")

        @agent.action
        async def look():
            agent.believe("seen")
            return agent.holds("seen")

        async with agent:
            return await agent.achieve("g")

    assert asyncio.run(main()).state == "achieved"
