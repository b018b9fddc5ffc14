"""Ways to run a program as a user would, for every test to share."""

import logging
import re
import signal
from dataclasses import dataclass

import pytest

import bdi
from bdi.cli.main import main


@dataclass
class Outcome:
    """What a program did. `printed` is without the agents' names."""

    agent: bdi.Agent
    events: list

    @property
    def printed(self):
        return [event.text for event in self.events if isinstance(event, bdi.PrintEvent)]

    @property
    def failures(self):
        return [event for event in self.events if isinstance(event, bdi.FailureEvent)]

    def history(self, goal):
        """A managed goal's states, as in `active@4`."""
        return [f"{e.state}@{e.t:g}" for e in self.events if isinstance(e, bdi.GoalEvent) and e.goal == goal]


@pytest.fixture
def start():
    """An agent on a virtual clock that has not run yet. Keywords are its actions."""

    def start_agent(source, seed=0, **actions):
        outcome = Outcome(bdi.Agent.from_source(source, clock="virtual", seed=seed), [])
        outcome.agent.subscribe(outcome.events.append)
        for name, action in actions.items():
            outcome.agent.action(action, name=name)
        return outcome

    return start_agent


@pytest.fixture
def run(start):
    """As `start`, and then run until nothing more can happen."""

    def run_agent(source, **options):
        outcome = start(source, **options)
        outcome.agent.run()
        return outcome

    return run_agent


@dataclass
class Command:
    status: int
    out: str
    err: str

    @property
    def printed(self):
        return [re.sub(r"^\[[^\]]*\] ?", "", line).strip() for line in self.out.splitlines()]


@pytest.fixture
def cli(capsys, caplog):
    """The `bdi` command, in this process. `err` has what it logged too."""

    def command(*arguments):
        caplog.clear()
        with caplog.at_level(logging.WARNING, "bdi"):
            status = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return Command(status, out, "".join(f"{message}\n" for message in caplog.messages) + err)

    return command


@pytest.fixture
def interruptible():
    """Tests that were started in the background have Ctrl-C ignored, and their child processes would inherit that."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)
