"""Snapshots of every format version keep opening.

To write the samples of a new version, run this file.
"""

from pathlib import Path

import pytest

import bdi
from bdi.snapshots.snapshot import FORMAT_VERSION

SAMPLES = Path(__file__).parent / "samples"
PROGRAM = SAMPLES / "program.bdi"
TIMES = (0.5, 4.5)


def new_agent():
    printed = []
    agent = bdi.Agent.from_source(PROGRAM.read_text(encoding="utf-8"), clock="virtual")
    agent.subscribe(lambda event: isinstance(event, bdi.PrintEvent) and printed.append((event.t, event.text)))
    return agent, printed


def snapshot_at(time):
    agent, _ = new_agent()
    agent.run(time)
    return agent.snapshot()


@pytest.mark.parametrize("sample", sorted(SAMPLES.glob("*.json")), ids=lambda sample: sample.stem)
def test_a_stored_snapshot_goes_on_as_the_unbroken_run(sample):
    (whole, all_printed), (restored, printed) = new_agent(), new_agent()
    whole.run()
    assert restored.restore(sample.read_bytes()) == []
    since = restored.system.clock.now()
    restored.run()
    assert printed == [(time, text) for time, text in all_printed if time > since] != []


if __name__ == "__main__":
    for time in TIMES:
        (SAMPLES / f"v{FORMAT_VERSION}-at-{time}.json").write_text(snapshot_at(time) + "\n", encoding="utf-8")
