"""A few agents on one virtual clock, and all that they did."""

import bdi


class Team:
    def __init__(self, seed=0, /, **sources):
        self.system = bdi.System(clock="virtual", seed=seed)
        self.events = []
        self.system.subscribe(self.events.append)
        self.agents = {
            name: bdi.Agent(bdi.parse(source) if isinstance(source, str) else source, name=name, system=self.system)
            for name, source in sources.items()
        }

    def __getitem__(self, name):
        return self.agents[name]

    def run(self, *seconds):
        self.system.run(*seconds)
        return self

    def of(self, kind):
        return [event for event in self.events if event.kind == kind]

    @property
    def printed(self):
        return [f"{event.agent}@{event.t:g} {event.text}" for event in self.of("print")]

    @property
    def said(self):
        return [f"{event.agent} {event.performative}" for event in self.of("message")]
