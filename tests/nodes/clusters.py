"""Several nodes in one process, which the test steps in turn. Their clock moves only when no mail is on its way."""

import asyncio
import json
import math
from dataclasses import dataclass, field

from servers import Proxy, until

import bdi


class SteppedClock:
    def __init__(self):
        self.time = 0

    def now(self):
        return self.time

    def wait_until(self, moment, interruption):
        interruption.wait(0.01)


@dataclass
class Cluster:
    server: object
    clock: SteppedClock = field(default_factory=SteppedClock)
    systems: dict = field(default_factory=dict)
    agents: dict = field(default_factory=dict)
    printed: list = field(default_factory=list)
    """The time, the agent and the text of each `.print`."""
    proxies: list = field(default_factory=list)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for system in self.systems.values():
            system.grace = 0
            system.close()
        for proxy in self.proxies:
            proxy.close()

    def proxy(self):
        self.proxies.append(Proxy(self.server))
        return self.proxies[-1]

    def node(self, name, agents, url=None, store=None, max_pending=100_000, **settings):
        """Start a node. `agents` gives each agent's source or library, by its name."""
        broker = bdi.Broker(url or self.server.url, **settings)
        system = bdi.System(node=name, broker=broker, store=store, clock=self.clock, max_pending=max_pending)
        self.systems[name] = system
        system.subscribe(self._note)
        for agent, source in agents.items():
            library = bdi.parse(source) if isinstance(source, str) else source
            self.agents[agent] = bdi.Agent(library, name=agent, system=system)
        return system

    def apart(self, **agents):
        """Start each agent on a node of its own, named after it, and wait until they know of each other."""
        for name, source in agents.items():
            self.node(f"{name}_node", {name: source})
        self.meet()

    def meet(self):
        for system in self.systems.values():
            system.wait_for_agents([name for each in self.systems.values() for name in each.agents], 30)

    def close(self, name):
        system = self.systems.pop(name)
        system.grace = 0.5
        system.close()

    @property
    def lines(self):
        return [text for _, _, text in self.printed]

    def step(self):
        """Let each node do what it can at once. Return True if any did something."""
        had_work = False
        for system in list(self.systems.values()):
            for _ in range(200):
                if system.next_time() > self.clock.time:
                    break
                had_work = True
                system.step()
        return had_work

    def until(self, condition):
        """Step the nodes, with the clock standing still, until the condition holds."""
        until(lambda: (self.step(), condition())[1])

    def run(self, seconds=math.inf):
        """Run until nothing more can happen, or for so long on the clock."""
        limit = self.clock.time + seconds
        while True:
            until(lambda: not self.step() and self._is_quiet() and not self.step() and self._is_quiet())
            due = min(system.next_time() for system in self.systems.values())
            if due > limit or due == math.inf:
                self.clock.time = limit if limit < math.inf else self.clock.time
                return
            self.clock.time = max(self.clock.time, due)

    def _is_quiet(self):
        """Return True if each node has had all that the others have sent, which only their insides can tell."""
        nodes = [system.runner.node for system in self.systems.values()]
        states = [node.loop.result_of(_state(node)) for node in nodes]
        for node in nodes:
            for other in nodes:
                if peer := node._peers.peers.get((other.name, other.id)):
                    back = other._peers.peers.get((node.name, node.id))
                    if peer.sent > (back.received if back else 0):
                        return False
        return all(is_idle and read >= max(written for _, _, written in states) for is_idle, read, _ in states)

    def _note(self, event):
        if isinstance(event, bdi.PrintEvent):
            self.printed.append((event.t, event.agent, event.text))

    def publish(self, subject, payload):
        """Publish as a faulty or a later node might."""
        import nats

        async def send():
            client = await nats.connect(self.server.url)
            await client.jetstream().publish(
                subject, payload if type(payload) is bytes else json.dumps(payload).encode()
            )
            await client.close()

        asyncio.run(send())


async def _state(node):
    link = node._link
    is_busy = link.fault or link.names.is_writing or link.mail._markers or link.mail._releases or link._has_changes
    is_busy = is_busy or any(peer.node in link.names.table.down and not peer.refusal for peer in link.mail.find_mail())
    return not is_busy, link.names.revision, link.names.written
