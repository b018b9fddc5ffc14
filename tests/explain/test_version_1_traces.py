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
REPEATABLE = ["async", "beliefs", "courier", "host", "loops", "restored"]


@pytest.fixture(autouse=True)
def _unpacked(_in_a_scratch_folder):
    for name, content in FILES.items():
        Path(name).write_bytes(content)


@pytest.mark.parametrize("name", TRACES)
def test_every_record_is_read_with_all_that_it_had(name):
    _, *written = map(json.loads, FILES[name].splitlines())
    header, *read = read_trace(name)
    assert (header["version"], header["migrated_from"]) == (2, 1)
    for old, new in zip(written, read, strict=True):
        old.pop("facts", None)
        assert old.items() <= new.items()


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


def test_a_divergence_says_that_defaults_have_changed():
    other = {"beliefs": bdi.parse("n(5).")}
    with pytest.raises(bdi.Divergence, match=r"recorded by bdi 0\.1, and some defaults have changed"):
        bdi.replay("beliefs.recording.jsonl", other)
