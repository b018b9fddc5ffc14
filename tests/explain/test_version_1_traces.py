"""Traces and recordings of format 1. Commit 0c6216b made those in version-1.tar.xz, from the plan files beside them."""

import json
import math
import tarfile
from pathlib import Path

import pytest

import bdi
from bdi.explain.trace_reader import read_trace

ARCHIVE = Path(__file__).parent / "version-1.tar.xz"
with tarfile.open(ARCHIVE) as archive:
    FILES = {member.name: archive.extractfile(member).read() for member in archive}
TRACES = sorted(name for name in FILES if name.endswith(".jsonl"))
REPEATABLE = ["async", "beliefs", "courier", "host", "loops", "restored", "watcher"]


@pytest.fixture(autouse=True)
def _unpacked(_in_a_scratch_folder):
    for name, content in FILES.items():
        Path(name).write_bytes(content)


def is_within(old, new):
    """Whether the new value is the old one, but for fields that were added."""
    if isinstance(old, dict):
        return all(name in new and is_within(value, new[name]) for name, value in old.items())
    return len(old) == len(new) and all(map(is_within, old, new)) if isinstance(old, list) else old == new


@pytest.mark.parametrize("name", TRACES)
def test_every_record_is_read_with_all_that_it_had(name):
    _, *written = map(json.loads, FILES[name].splitlines())
    header, *read = read_trace(name)
    assert (header["version"], header["migrated_from"]) == (2, 1)
    for old, new in zip(written, read, strict=True):
        old.pop("facts", None)
        assert is_within(old, new)


@pytest.mark.slow
@pytest.mark.parametrize("name", TRACES)
def test_each_opens_in_the_viewer(cli, name):
    result = cli("view", name)
    assert (result.status, result.err) == (0, "")


@pytest.mark.parametrize("name", ["beliefs", "courier"])
def test_migrated_beliefs_are_those_of_the_same_run_today(cli, name):
    def beliefs(path):
        records = [each for each in read_trace(path) if each["kind"] == "belief"]
        return [(each["predicate"], each["fact"], each["annotations"], "goes_last" in each) for each in records]

    cli("run", *next(read_trace(f"{name}.trace.jsonl"))["files"], "--clock", "virtual", "--trace", "today.jsonl")
    assert beliefs(f"{name}.trace.jsonl") == beliefs("today.jsonl") != []


@pytest.mark.parametrize(
    ("name", "goal", "at", "part"),
    [
        ("courier.trace", "post(p1)", 3, "needs van, held by tour"),
        ("courier.trace", "climb", 99, "at(peak) is false; it believes only at(base)"),
        ("courier.recording", "chat", 2, "[clerk] file(p1) is active since t=0"),
        ("beliefs.trace", "g", 1, "it believes only seen(é)"),
        ("beliefs.trace", "g", 2, "it has no seen/1 belief at all"),
        ("host.recording", "ship(o2)", 1.5, "stock(N) is false"),
        ("loops.trace", "walk(0)", 99, "walk(3) failed at t=3"),
        ("loops.trace", "job", 3, "Another job failed at t=2"),
        ("endless.trace", "g", 99, "limit(Infinity)"),
    ],
)
def test_why_answers(cli, name, goal, at, part):
    assert part in cli("why", f"{name}.jsonl", goal, "--at", at).out


def test_a_failure_is_linked_to_the_intention_that_it_ended():
    records = list(read_trace("loops.trace.jsonl"))
    endings = {each["id"]: each["t"] for each in records if each.get("outcome") == "failed"}
    assert endings == {each["intention"]: each["t"] for each in records if each["kind"] == "failure"} == {1: 3, 3: 2}


def test_needs_and_claims_are_taken_apart():
    over = ["van(1)", "not open", "!sleep", "motive eat(bread)"]
    reason = {"kind": "conflict", "options": [{"blockers": [{"goal": "g", "over": over}]}]}
    move = {"t": 0, "agent": "a", "kind": "goal", "goal": "needs not at(x)", "id": 1, "from": None, "to": "new"}
    lines = map(json.dumps, [{"kind": "header", "version": 1}, move | {"reason": reason}])
    Path("old.jsonl").write_text("\n".join(lines) + "\n")
    _, record = read_trace("old.jsonl")
    assert record["need"] == {"literal": "at(x)", "positive": False}
    kinds = [["literal", "van"], ["negation", "open"], ["goal", "sleep"], ["motive", "eat"]]
    assert record["reason"]["options"][0]["blockers"][0]["kinds"] == kinds


def test_a_bare_infinity_is_read():
    (program,) = [each for each in read_trace("endless.trace.jsonl") if each["kind"] == "program"]
    assert program["changes"]["goals"]["add"][0]["deadline"]["value"] == math.inf


@pytest.mark.parametrize("name", REPEATABLE)
def test_a_recording_is_replayed(cli, name):
    result = cli("replay", f"{name}.recording.jsonl")
    assert (result.status, result.err.splitlines()[-1]) == (0, "the replay matches the recording")


@pytest.mark.parametrize(
    "name", ["async.recording", "courier.recording", "courier.trace", "host.recording", "world.trace"]
)
def test_a_regression_test_is_made_and_passes(cli, name):
    result = cli("regress", f"{name}.jsonl")
    assert result.status == 0, result.err
    assert "def test_" in result.out


@pytest.mark.parametrize(
    ("name", "difference"),
    [
        (
            "guards",
            "recorded: guards: goal decide ready active (free_plan)\n  replayed: guards: goal decide ready prev",
        ),
        ("paused", "replayed: payer: failure interrupted"),
    ],
)
def test_a_run_that_a_changed_default_alters_diverges_and_says_so(cli, name, difference):
    replayed, regressed = cli("replay", f"{name}.recording.jsonl"), cli("regress", f"{name}.recording.jsonl")
    assert difference in replayed.err
    for result in (replayed, regressed):
        assert result.status == 1
        assert "recorded by bdi 0.1, and some defaults have changed" in result.err


@pytest.mark.parametrize("change", [("deadline 50", "deadline 1"), ("T < 15", "T < 0"), ("T < 15", "T < 8")])
def test_other_plans_still_diverge(change):
    with pytest.raises(bdi.Divergence):
        bdi.replay("watcher.recording.jsonl", {"watcher": bdi.parse(Path("watcher.bdi").read_text().replace(*change))})


@pytest.mark.parametrize("goal", ["goal idle when temp(10) drop temp(20).", "goal idle when temp(5)."])
def test_a_goal_that_only_the_replay_has_is_a_divergence(goal):
    with pytest.raises(bdi.Divergence, match="replayed: watcher: goal idle new"):
        bdi.replay("watcher.recording.jsonl", {"watcher": bdi.parse(Path("watcher.bdi").read_text() + goal)})
