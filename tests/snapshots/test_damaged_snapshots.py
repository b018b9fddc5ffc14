"""Whatever is done to a snapshot, restoring it and going on give a result or a `SnapshotError`."""

import json
import random
from contextlib import suppress
from pathlib import Path

import pytest
from damage import Damager, at, sealed

import bdi

LIBRARY = bdi.load(Path(__file__).parent / "samples" / "program.bdi")


def new_agent():
    return bdi.Agent(LIBRARY, clock="virtual")


def go_on(agent):
    """By steps, since it may have been given endless work."""
    for _ in range(200):
        if not agent.step():
            agent.system.clock.advance(1)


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


def test_wrong_contents_are_taken_or_refused_with_their_place(snapshot):
    damager, refusals = Damager(snapshot), 0
    for seed in range(80):
        text, what = damager.damaged(random.Random(seed))
        agent = new_agent()
        before = agent.snapshot()
        try:
            agent.restore(text)
        except bdi.SnapshotError as error:
            refusals, message = refusals + 1, str(error)
        else:
            with suppress(bdi.SnapshotError):
                go_on(agent)
            continue
        assert "damaged at state" in message or "agent" in message, what
        assert agent.snapshot() == before, what
    assert refusals > 20


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (["time"], float("inf"), "at state.time: it is not a time"),
        (["timers", 0], 3, "at state.timers[0]: a timer must"),
        (["frames", 1, 1], 3, "at state.frames[1]: a frame must"),
        (["records", 2, 2], {}, "at state.records[2]: '"),
        (["records", 2, 0], "pickle", "at state.records[2]: 'pickle' is missing or unknown"),
        (["parts", "0", "fields", "colour"], 1, "at state.parts['0']: 'colour' is missing or unknown"),
        (["parts", "0", "fields", "began"], "x", "at state.parts['0']: began must be a number"),
        (["parts", "0", "fields", "intentions", "map", 0, 0], -1, "at state.agents[0]: intention -1 is not sound"),
        (["parts", "0.engine.scheduler.prevented", "fields", "tickets", "map", 0, 1], [], "has no ticket for"),
        (["places", 0, 0, "kind"], "poem", "at state.places[0]["),
    ],
)
def test_what_is_wrong_is_named(snapshot, path, value, message):
    state = json.loads(snapshot)["state"]
    at(state, path[:-1])[path[-1]] = value
    with pytest.raises(bdi.SnapshotError) as refusal:
        new_agent().restore(sealed(state))
    assert message in str(refusal.value)


def test_parts_that_disagree_are_reported_when_they_are_used(snapshot):
    state = json.loads(snapshot)["state"]
    for kind, _, fields in state["records"]:
        if kind == "timer":
            fields["argument"] = 0
    agent = new_agent()
    agent.restore(sealed(state))
    with pytest.raises(bdi.SnapshotError, match="the restored agents can't go on"):
        go_on(agent)
