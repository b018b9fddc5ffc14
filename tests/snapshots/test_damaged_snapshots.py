"""Whatever is done to a snapshot, it is refused at `restore`, or else the agents go on without a fault."""

import json
import random
from pathlib import Path

import pytest
from damage import at, check_damaged, sealed

import bdi

pytestmark = pytest.mark.slow

LIBRARY = bdi.load(Path(__file__).parent / "samples" / "program.bdi")


def new_agent():
    return bdi.Agent(LIBRARY, clock="virtual")


@pytest.fixture(scope="module")
def snapshot():
    agent = new_agent()
    agent.run(4.5)
    return agent.snapshot()


def test_damaged_text_is_always_refused(snapshot):
    chance, agent, whole = random.Random(0), new_agent(), snapshot.encode()
    for _ in range(100):
        start = chance.randrange(len(whole) - 1)
        put_in = chance.choice([b"", b"7", b'"', b"]", b"\xff", b"\0", b"9" * 5000, b"[" * 5000])
        damaged = whole[:start] + put_in + whole[start + chance.choice([1, 50, len(whole)]) :]
        if damaged != whole:
            with pytest.raises(bdi.SnapshotError):
                agent.restore(damaged)


@pytest.mark.parametrize("seed", range(8))
def test_wrong_contents_are_refused_with_their_place_or_do_no_harm(seed):
    assert check_damaged(seed, 15) > 0


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        ("system.time", "inf", "at state.system.time"),
        ("agents.agent.agent.colour", 1, "at state.agents.agent.agent.colour: Extra inputs"),
        ("agents.agent.agent.last_intention", 1, "its id has not been given out"),
        ("agents.agent.goals.2.declaration", "poem", "at state.agents.agent.goals.2: 'poem' is missing or unknown"),
        ("agents.agent.goals.2.state", "asleep", "at state.agents.agent.goals.2.state: Input should be"),
        ("agents.agent.goals.1.claims", [], "at state.agents.agent.goals.1: it doesn't hold what it claims"),
        ("agents.agent.intentions.2.frames", [{"kind": "pickle"}], "at state.agents.agent.intentions.2.frames.0"),
        ("agents.agent.intentions.2.frames", [{"kind": "end"}], "a plan's frame has no call under it"),
        (
            "terms.variables.0",
            ["X", {"variable": 0}],
            "a term has no end",
        ),
    ],
)
def test_what_is_wrong_is_named(snapshot, path, value, message):
    state, (*outer, last) = json.loads(snapshot)["state"], path.split(".")
    at(state, outer)[last] = value
    with pytest.raises(bdi.SnapshotError) as refusal:
        new_agent().restore(sealed(state))
    assert message in str(refusal.value)
