"""Damaged traces, through every command that reads one: a result or a located error, and never a traceback.

For a longer search, set BDI_FUZZ_CASES to the number of damaged copies of each trace.
"""

import json
import os
import re
from pathlib import Path
from random import Random
from threading import Thread

import pytest

import bdi

pytestmark = pytest.mark.slow

CASES = int(os.environ.get("BDI_FUZZ_CASES", "25"))
COURIER = """
resource van. single at(Place). at(base). parcel(p1).
motive rest intensity 0.2 threshold 0.5.
goal nap for rest.
goal tour priority 0.4.
goal post(P) when parcel(P) priority 0.6 begin 1 deadline 20 urgent_from 5.
goal climb deadline 9.
!tour. !climb. !chat. !slip.
+!tour uses van <- .print("touring"); drive(hill); .sleep(30).
+!post(P) uses van ensures sent(P) <- !stamp(P); +sent(P).
+!stamp(P) takes 1 <- ?ink.
+!stamp(P) takes 2 <- .sleep(2).
+!climb : at(peak).
+!chat <- .delegate(clerk, file(p1)); .send(clerk, tell, thanks); .wait(never).
+!slip <- .sleep(2); ?at(sea).
-!slip <- -+at(port).
"""
CLERK = "+!file(P) takes 50 <- .sleep(50)."
GOALS = ["tour", "post(_)", "climb", "chat", "slip", "nap", "stamp(_)", "file(_)", "fill(_)"]
ODD_VALUES = [
    *(None, True, -1, 0, 7, 10**30, 10**400, 1e299, -1e299, 0.5, float("nan"), float("inf")),
    *("", "x", "active", "f(", '"' * 99, "\ud800", "{0.a}", "[" * 3000, "X", "1", "a\0b"),
    *([], [None], [[]], ["x"], [{}], {}, {"kind": "conflict"}, {"x": []}, {"term": 5}),
]


@pytest.fixture(scope="module")
def traces(tmp_path_factory):
    from bdi.cli.main import main

    folder = tmp_path_factory.mktemp("traces")
    system = bdi.System(clock="virtual")
    courier = bdi.Agent.from_source(COURIER, name="courier", system=system)
    bdi.Agent.from_source(CLERK, name="clerk", system=system)
    courier.action(lambda place: None, name="drive")
    with system.record(folder / "recorded"):
        system.run(3)
        courier.believe("parcel", "p2")
        courier.receive("boss", "tell", "hurry")
        system.run(37)
    player = Path(bdi.__file__).parent / "plans" / "tileworld" / "blind.bdi"
    settings = ["--set", "holes=3", "--set", "gamma=16", "--until", "300"]
    main(["run", str(player), "--world", "tileworld", *settings, "--trace", str(folder / "world")])
    return {path.name: path.read_text(encoding="utf-8").splitlines() for path in folder.iterdir()}


def _slots(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from _slots(value[key])


def _with_a_field_changed(line, random):
    record = json.loads(line)
    slots = list(_slots(record))
    holder, key = random.choice(slots)
    if (choice := random.random()) < 0.2:
        del holder[key]
    else:
        other, its_key = random.choice(slots)
        holder[key] = json.loads(json.dumps(other[its_key])) if choice < 0.4 else random.choice(ODD_VALUES)
    return json.dumps(record)


def damaged(lines, random):
    lines, choice = list(lines), random.random()
    by_kind = {}
    for at, line in enumerate(lines):
        by_kind.setdefault(json.loads(line)["kind"], []).append(at)
    at = random.choice(random.choice(list(by_kind.values())))
    if choice < 0.7:
        lines[at] = _with_a_field_changed(lines[at], random)
    elif choice < 0.78:
        del lines[at : at + random.choice([1, 1, 20])]
    elif choice < 0.86:
        lines.insert(random.randrange(1, len(lines)), lines[at])
    content = bytearray("".join(f"{line}\n" for line in lines).encode())
    if choice >= 0.93:
        del content[random.randrange(len(content)) :]
    elif choice >= 0.86:
        content[random.randrange(len(content))] = random.randrange(256)
    return content


@pytest.mark.parametrize("command", ["why", "view", "replay", "regress"])
@pytest.mark.parametrize("name", ["recorded", "world"])
def test_a_damaged_trace_gives_a_result_or_an_error_that_names_it(traces, cli, name, command):
    statuses = set()
    for seed in range(CASES):
        random = Random(f"{name} {command} {seed}")
        Path("t.jsonl").write_bytes(damaged(traces[name], random))
        question = [random.choice(GOALS[:-1]) if name == "recorded" else GOALS[-1], "--at", random.choice([3, 6, 999])]
        result = cli(command, "t.jsonl", *(question if command == "why" else ()))
        assert "Traceback" not in result.err, seed
        assert result.status in (0, 1) or re.search(r"t\.jsonl|has no goal|can't read", result.err), (seed, result.err)
        statuses.add(result.status)
    assert 2 in statuses
    assert 0 in statuses or (name, command) == ("world", "replay")


@pytest.mark.parametrize("command", ["replay", "regress"])
def test_a_recording_that_was_cut_off_is_used_as_far_as_it_goes(traces, cli, command):
    lines = traces["recorded"]
    counts = [at + 1 for at, line in enumerate(lines) if json.loads(line).get("to") == "ready" and '"t": 0' not in line]
    assert len(counts) > 5
    for count in counts[::2]:
        Path("t.jsonl").write_text("\n".join(lines[:count]) + "\n", encoding="utf-8")
        result = cli(command, "t.jsonl")
        assert result.status == 0, result.err
        assert f"t.jsonl:{count}: the trace is cut off at t=" in result.err


def test_a_named_pipe_is_refused_if_the_answer_needs_a_second_reading(traces, cli):
    if not hasattr(os, "mkfifo"):
        pytest.skip("there are no named pipes here")
    os.mkfifo("pipe")
    feeder = Thread(target=Path("pipe").write_text, args=("\n".join(traces["recorded"]),))
    feeder.start()
    result = cli("why", "pipe", "climb")
    feeder.join()
    assert (result.status, result.err.endswith("must be a file and not a pipe\n")) == (2, True)
