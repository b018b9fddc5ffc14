import math
from pathlib import Path

import pytest

import bdi


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def agent_of():
    """An agent on a virtual clock, whose plans are in a.bdi."""

    def make(source):
        Path("a.bdi").write_text(source.strip("\n"), encoding="utf-8")
        return bdi.Agent.from_file("a.bdi", clock="virtual")

    return make


@pytest.fixture
def traced():
    """Run an agent, with its trace going to a.jsonl."""

    def run(agent, seconds=math.inf):
        with open("a.jsonl", "w", encoding="utf-8") as file:
            writer = bdi.TraceWriter(file)
            agent.subscribe(writer)
            agent.run(seconds)
            writer.close()
        return agent

    return run


@pytest.fixture
def why(agent_of, traced, cli):
    """The lines of the answer from a trace. An agent that had no trace must give the same, but for its caveat."""

    def ask(source, goal, until=math.inf):
        traced(agent_of(source), until)
        untraced = agent_of(source)
        untraced.run(until)
        live = [line for line in untraced.why(goal).splitlines() if "beliefs of now" not in line]
        cli("why", "a.jsonl", goal)  # this takes up what the agents printed
        result = cli("why", "a.jsonl", goal)
        assert (result.status, result.out.splitlines()) == (0, live)
        return live

    return ask
