"""SPADE's side of benchmarks/nodes.py, which runs this file in a Python that has SPADE.

python spade_agents.py server PORT | echo PORT | ping PORT N | flood PORT N
"""

import asyncio
import sys
import time

import loguru
import pyjabber.server
import spade
from pyjabber.server_parameters import Parameters

HOST = "127.0.0.1"


async def serve(port):
    """Run SPADE's own server, on the loopback address alone and without its web pages."""
    loguru.logger.remove()
    pyjabber.server.setup_query_local_ip = lambda: None  # it would also listen on the machine's network address
    plugins = [each for each in Parameters().plugins if "upload" not in each]
    settings = {"database_in_memory": True, "plugins": plugins}
    server = pyjabber.server.Server(Parameters(host=HOST, client_port=port, server_port=0, **settings))
    pyjabber.server.HTTPFieldUpload(None)  # every session needs this singleton, even with uploads turned off
    running = asyncio.create_task(server.start())
    await server.ready.wait()
    print("ready", flush=True)
    await running


class Echo(spade.behaviour.CyclicBehaviour):
    """Answers each `ping`, and the `end` of a flood with the number of messages before it."""

    count = 0

    async def run(self):
        if (message := await self.receive(timeout=3600)) is None:
            return
        if message.body.startswith("item"):
            self.count += 1
            return
        answer = message.make_reply()
        if message.body == "end":
            answer.body, self.count = str(self.count), 0
        await self.send(answer)


class Client(spade.behaviour.OneShotBehaviour):
    """Prints the seconds that so many round trips, or one-way messages, take."""

    async def run(self):
        mode, count = sys.argv[1], int(sys.argv[3])
        await self.tell("end")
        await self.receive(timeout=60)
        print("started", flush=True)
        start = time.perf_counter()
        for number in range(count):
            await self.tell(f"{'ping' if mode == 'ping' else 'item'}({number})")
            if mode == "ping":
                assert (await self.receive(timeout=60)).body == f"ping({number})"
        if mode == "flood":
            await self.tell("end")
            assert int((await self.receive(timeout=600)).body) == count
        print(time.perf_counter() - start, flush=True)

    async def tell(self, body):
        await self.send(spade.message.Message(to=f"echo@{HOST}", body=body))


async def main(mode, port):
    """Run one agent, until its process is killed."""
    agent = spade.agent.Agent(f"{mode}@{HOST}", "benchmark", port=port)
    agent.add_behaviour(Echo() if mode == "echo" else Client())
    await agent.start(auto_register=True)
    if mode == "echo":
        print("ready", flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    role, number = sys.argv[1], int(sys.argv[2])
    spade.run(serve(number) if role == "server" else main(role, number))
