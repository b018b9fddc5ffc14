"""Snapshots of every format version keep opening, and the format doesn't change without a new version.

To write the samples of a new version, run this file.
"""

import json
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


def fields_in(snapshot):
    state = json.loads(snapshot)["state"]
    of_records = {(kind, field) for kind, _, fields in state["records"] for field in fields}
    return of_records | {(path, field) for path, part in state["parts"].items() for field in part.get("fields", ())}


@pytest.mark.parametrize("sample", sorted(SAMPLES.glob("*.json")), ids=lambda sample: sample.stem)
def test_a_stored_snapshot_goes_on_as_the_unbroken_run(sample):
    (whole, all_printed), (restored, printed) = new_agent(), new_agent()
    whole.run()
    assert restored.restore(sample.read_bytes()) == []
    since = restored.system.clock.now()
    restored.run()
    assert printed == [(time, text) for time, text in all_printed if time > since] != []


@pytest.mark.parametrize("time", TIMES)
def test_the_format_is_that_of_the_newest_samples(time):
    assert fields_in(snapshot_at(time)) == fields_in((SAMPLES / f"v{FORMAT_VERSION}-at-{time}.json").read_bytes())


if __name__ == "__main__":
    for time in TIMES:
        (SAMPLES / f"v{FORMAT_VERSION}-at-{time}.json").write_text(snapshot_at(time) + "\n", encoding="utf-8")
