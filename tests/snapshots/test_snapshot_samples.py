"""Snapshots of every format version keep opening, and the schema doesn't change unnoticed.

To write the samples of a new version, run this file.
"""

import json
import re
from pathlib import Path

import pytest

import bdi
from bdi.persistence import schema
from bdi.persistence.snapshot import FORMAT_VERSION

SAMPLES = Path(__file__).parent / "samples"
PROGRAM = SAMPLES / "program.bdi"
SCHEMA = SAMPLES / f"v{FORMAT_VERSION}-schema.json"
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


@pytest.mark.slow
@pytest.mark.parametrize("sample", sorted(SAMPLES.glob("v*-at-*.json")), ids=lambda sample: sample.stem)
def test_a_stored_snapshot_goes_on_as_the_unbroken_run(sample):
    (whole, all_printed), (restored, printed) = new_agent(), new_agent()
    whole.run()
    assert restored.restore(sample.read_bytes()) == []
    since = restored.system.clock.now()
    restored.run()
    assert printed == [(time, text) for time, text in all_printed if time > since] != []


def kinds_in(field):
    """The types, records and constants that a field's JSON Schema mentions."""
    if isinstance(field, list):
        return {kind for each in field for kind in kinds_in(each)}
    if not isinstance(field, dict):
        return set()
    own = {field[key].rpartition("/")[2] for key in ("type", "$ref", "const") if isinstance(field.get(key), str)}
    return own | set(field.get("enum", ())) | kinds_in(list(field.values()))


def fields_of_records():
    whole = schema.SystemState.model_json_schema()
    return {
        f"{name}.{field_name}": f"{' '.join(sorted(kinds_in(field)))} = {field.get('default', 'required')}"
        for name, record in sorted((whole["$defs"] | {"State": whole}).items())
        for field_name, field in record["properties"].items()
    }


def test_the_schema_is_the_pinned_one():
    assert fields_of_records() == json.loads(SCHEMA.read_bytes())


def test_a_snapshot_names_nothing_private():
    assert not re.findall(r'"(?:_[a-z]\w*|bdi\.[\w.]+)"', snapshot_at(4.5))


if __name__ == "__main__":
    SCHEMA.write_text(json.dumps(fields_of_records(), indent=0) + "\n", encoding="utf-8")
    for time in TIMES:
        (SAMPLES / f"v{FORMAT_VERSION}-at-{time}.json").write_text(snapshot_at(time) + "\n", encoding="utf-8")
