"""Snapshots that bdi 0.1.0 made open whole, and go on as an unbroken run does.

The archive has snapshots of each case at several moments. To make it, run this file with bdi 0.1.0 installed.
"""

import contextlib
import io
import json
import lzma
import math
import os
from functools import cache
from pathlib import Path

import pytest

import bdi

pytestmark = pytest.mark.slow

TESTS = Path(__file__).parent.parent
ARCHIVE = TESTS / "snapshots" / "samples" / "v1.jsonl.xz"
TEAM = "snapshots/samples/team.bdi"
MOST_CYCLES = 400


@cache
def archived():
    found = {}
    for entry in map(json.loads, lzma.decompress(ARCHIVE.read_bytes()).splitlines()):
        found.setdefault(entry["file"], []).append(entry)
    return found


def new_system(file):
    system, printed = bdi.System(clock="virtual"), []
    system.subscribe(lambda event: isinstance(event, bdi.PrintEvent) and printed.append([event.t, event.text]))
    for name in ("boss", "clerk", "spare") if file == TEAM else ("agent",):
        bdi.Agent.from_file(file, name=name, system=system)
    return system, printed


def contents(system):
    cores = {name: getattr(agent, "core", None) or agent.mind for name, agent in system.agents.items()}  # as in 0.1
    return {
        name: {
            "beliefs": sorted(f"{key} {it.args} {it.annots}" for key, facts in core.beliefs.items() for it in facts),
            "goals": [
                f"{goal.label} {goal.state}"
                for goal in (core.lifecycle.engine.goals() if core.lifecycle.engine else ())
            ],
            "intentions": list(core.intentions),
            "messages": len(core.mailbox.unread),
        }
        for name, core in cores.items()
    }


@pytest.mark.parametrize("file", archived() if __name__ != "__main__" else ())
def test_it_opens_whole_and_goes_on_as_the_unbroken_run(monkeypatch, file):
    monkeypatch.chdir(TESTS)
    whole, all_printed = new_system(file)
    whole.run(10**6)
    for entry in archived()[file]:
        system, printed = new_system(file)
        assert system.restore(json.dumps(entry["snapshot"])) == []
        assert contents(system) == entry["contents"], entry["cycle"]
        system.run(10**6 - system.clock.now())
        assert entry["printed"] + printed == all_printed, entry["cycle"]


def test_actions_that_were_in_flight_are_not_called_again(capsys):
    agent, calls = bdi.Agent.from_file(ARCHIVE.parent / "paying.bdi", clock="virtual"), []
    agent.action(calls.append, name="charge")
    notes = agent.restore((ARCHIVE.parent / "v1-paying.json").read_bytes())
    agent.run()
    assert (calls, ["was interrupted" in note for note in notes]) == ([], [True, True])
    assert sorted(capsys.readouterr().out.split()[1::2]) == ["interrupted", "interrupted", "tidy"]


def moments(file):
    system, printed = new_system(file)
    for cycle in range(MOST_CYCLES):
        snapshot = json.loads(system.snapshot())
        assert snapshot["version"] == 1
        yield {"file": file, "cycle": cycle, "printed": printed[:], "contents": contents(system), "snapshot": snapshot}
        if not system.step():
            if system.next_time() == math.inf:
                return
            system.clock.advance(max(0, system.next_time() - system.clock.now()))


def write_archive():
    os.chdir(TESTS)
    cases = [each for each in sorted(Path("cases").rglob("*.*")) if each.suffix in (".bdi", ".asl")]
    files = [each.as_posix() for each in cases if "//!" not in each.read_text(encoding="utf-8")]
    with lzma.open(ARCHIVE, "wt", preset=9) as archive, contextlib.redirect_stdout(io.StringIO()):
        for file in [*files, "snapshots/samples/program.bdi", TEAM]:
            found = list(moments(file))
            for entry in found[:: math.ceil(len(found) / (8 if file in files else 40))]:
                archive.write(json.dumps(entry, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    write_archive()
