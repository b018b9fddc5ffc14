"""What every command does with its output: the encoding, a full disk, and a pipe whose reader has gone."""

import errno
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import bdi

pytestmark = pytest.mark.slow

PROGRAM = 'goal café. !café. +!café <- .print("thé 茶"); +servi; .print(fini).'
COMMANDS = [
    ["run", "a.bdi"],
    ["graph", "a.bdi"],
    ["why", "a.jsonl", "café"],
    ["view", "a.jsonl"],
    ["regress", "a.jsonl"],
    ["check", "a.bdi", "--json"],
    ["fmt", "--diff", "a.bdi"],
    ["test", "-v"],
    ["init", "new"],
    ["--help"],
]
needs_dev_full = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no /dev/full")


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    Path("a.bdi").write_text(PROGRAM, encoding="utf-8")
    Path("test_a.bdi").write_text("@t[test] +!t <- true.")
    cli("run", "a.bdi", "--clock", "virtual", "--record", "a.jsonl")


def command(*args, **keywords):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.run([sys.executable, "-m", "bdi", *args], timeout=120, **streams | keywords)


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_what_is_piped_is_utf8_whatever_the_locale(encoding):
    environment = os.environ | {"PYTHONIOENCODING": encoding}
    assert "café" in command("graph", "a.bdi", "--format", "dot", env=environment).stdout.decode()
    assert "thé 茶" in command("run", "a.bdi", env=environment).stdout.decode()
    assert "has no goal thé" in command("why", "a.jsonl", "thé", env=environment).stderr.decode()


@needs_dev_full
@pytest.mark.parametrize("args", COMMANDS, ids=lambda args: args[0])
def test_output_that_a_full_disk_loses_is_an_error(args):
    with open("/dev/full", "wb") as full:
        result = command(*args, stdout=full)
    assert (result.returncode, result.stderr) == (2, b"the output is incomplete: No space left on device\n")


@needs_dev_full
def test_a_plan_goes_on_when_its_prints_are_lost(cli):
    with open("/dev/full", "wb") as full:
        command("run", "a.bdi", "--trace", "b.jsonl", stdout=full)
    assert cli("why", "b.jsonl", "café").out.startswith("café was achieved")


@pytest.mark.parametrize("args", COMMANDS, ids=lambda args: args[0])
def test_a_closed_pipe_ends_a_command_quietly(args):
    reader, writer = os.pipe()
    os.close(reader)
    result = command(*args, stdout=writer)
    os.close(writer)
    assert (result.returncode, result.stderr) == (1, b"")


def test_a_closed_pipe_is_known_by_the_error_that_windows_gives(monkeypatch):
    from bdi.cli.output import guarded_output

    def refuse(text):
        raise OSError(errno.EINVAL, "Invalid argument")

    with open("out", "w") as stream, monkeypatch.context() as patch:
        stream.write = refuse
        patch.setattr(sys, "stdout", stream)
        patch.setattr(sys, "platform", "win32")
        with pytest.raises(SystemExit) as ending, guarded_output():
            print("text")
    assert ending.value.code == 1


@needs_dev_full
@pytest.mark.parametrize("option", ["--trace", "--record"])
@pytest.mark.parametrize("beliefs", [1, 2000])
def test_a_trace_that_a_full_disk_cuts_is_an_error_and_the_run_goes_on(cli, option, beliefs):
    Path("b.bdi").write_text(f"!g. +!g <- for (.range(N, 1, {beliefs})) {{ +n(N) }}; .print(done).")
    result = cli("run", "b.bdi", "--clock", "virtual", option, "/dev/full")
    assert (result.status, result.printed) == (2, ["done"])
    assert "/dev/full is incomplete: [Errno 28] No space left on device" in result.err


@needs_dev_full
def test_a_recording_that_a_full_disk_cuts_raises_when_it_ends():
    agent = bdi.Agent.from_source(PROGRAM, clock="virtual")
    with pytest.raises(OSError, match="/dev/full is incomplete"), agent.record("/dev/full"):
        agent.run()
    assert agent.holds("servi")


@needs_dev_full
@pytest.mark.parametrize("args", [["graph", "a.bdi", "--format", "dot"], ["view", "a.jsonl"]], ids=lambda a: a[0])
def test_a_file_that_a_full_disk_loses_is_an_error(cli, args):
    os.symlink("/dev/full", "full.html")
    result = cli(*args, "--out", "full.html")
    assert (result.status, result.err) == (2, "can't write full.html: No space left on device\n")


def test_measures_that_are_not_finite_are_null_in_json(cli, monkeypatch):
    from bdi.worlds.vacuum.world import Vacuum

    monkeypatch.setattr(Vacuum, "measures", lambda *_: {"ratio": float("nan"), "score": 1})
    result = cli("run", "a.bdi", "--world", "vacuum", "--until", 1, "--json")
    assert json.loads(result.out.splitlines()[-1]) == {"ratio": None, "score": 1}
