import asyncio
import json
import runpy
import shutil
from pathlib import Path

import pytest

import bdi

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "examples" / "rover" / "rover.bdi", ".")


@pytest.fixture
def regress(cli):
    def make(*options):
        result = cli("regress", "run.jsonl", "--out", "test_run.py", *options)
        assert result.status == 0, result.err
        return runpy.run_path("test_run.py")["test_run"]

    return make


def change(file, old, new):
    Path(file).write_text(Path(file).read_text().replace(old, new))


@pytest.mark.slow
def test_a_live_run_becomes_a_test_that_catches_a_change(regress):
    agent, grabs = bdi.Agent.from_file("rover.bdi"), []

    @agent.action
    async def drive(place):
        if place == "crater" and not agent.holds("charged"):
            agent.believe("battery", 0.1)
            await asyncio.Event().wait()
        await asyncio.sleep(0.01)
        agent.believe("at", place)

    @agent.action
    def charge():
        agent.believe("battery", 1)
        agent.believe("charged")

    @agent.action
    def grab(rock):
        grabs.append(rock)
        if len(grabs) == 1:
            raise OSError("slipped")

    agent.action(lambda number, what: None, name="transmit")
    agent.action(lambda: None, name="wipe")
    with agent.record("run.jsonl"):
        agent.believe("rock", "r1", "crater")
        agent.run()
    test = regress()
    test()
    assert 'assert s.state("sample(r1)") == "achieved"' in Path("test_run.py").read_text()
    change("rover.bdi", "-!collect(Rock) <- grab(Rock).", "")
    with pytest.raises(AssertionError):
        test()


def test_every_kind_of_input_is_repeated_and_text_stays_text(regress):
    Path("clerk.bdi").write_text(
        "goal idle patience 100. +!idle : false.\n"
        "+!price(Item) <- weigh(Item, Kg); .print(rate(Kg) * 2).\n"
        "+door(State) <- .print(State). +note(Text)[source(Who)] <- file(Who, Text).\n"
        "-open <- .fail."
    )
    hostile = '"); import os #\n\\\'"""'
    agent = bdi.Agent.from_file("clerk.bdi", clock="virtual")
    agent.action(lambda item: 3, name="weigh")
    agent.action(lambda who, text: None, name="file")
    agent.function(lambda kg: kg + 0.5, name="rate")
    with agent.record("run.jsonl"):
        idle = agent.adopt("idle", deadline=50)
        agent.adopt("price", "Fine tea")
        agent.believe("open")
        agent.believe("unheard_of", 1)
        agent.run(5)
        agent.perceive([("door", "ajar")])
        agent.receive("ann", "tell", bdi.Structure("note", (hostile,)))
        agent.run(2.5)
        agent.perceive([("door", "shut"), ("doors", 2)])
        agent.forget("open")
        idle.drop()
        agent.run()
    regress()()
    source = Path("test_run.py").read_text()
    for line in ("s.advance(2.5)", 's.drop("idle")', 's.fake_function("rate", [(3, 3.5)])', '["7", "ajar", "shut"]'):
        assert line in source


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments",
    [
        (
            ROOT / "bdi/plans/tileworld/blind.bdi",
            "--world=tileworld",
            "--set=holes=3",
            "--believe=boldness(2)",
            "--seed=4",
        ),
        (ROOT / "examples/auction/auction.mas2j", "--clock=virtual"),
        (ROOT / "examples/contract_net/contract_net.mas2j", "--clock=virtual"),
    ],
    ids=["world", "auction", "contract net"],
)
def test_a_trace_of_bdi_run_becomes_a_test(cli, regress, arguments):
    cli("run", *arguments, "--trace", "run.jsonl")
    regress()()
    assert "assert s" in Path("test_run.py").read_text()


def test_it_says_when_the_test_does_not_pass(cli):
    Path("a.bdi").write_text('!go. +!go <- .print("one").')
    cli("run", "a.bdi", "--trace", "run.jsonl")
    change("a.bdi", "one", "two")
    result = cli("regress", "run.jsonl")
    assert result.status == 1
    assert 'assert s.printed == ["one"]' in result.err


@pytest.mark.parametrize(
    ("header", "records", "told"),
    [
        ({}, [], "agent.record"),
        ({"files": ["rover.bdi"], "world": "os:system"}, [], "give --world"),
        ({"inputs": 1}, [{"t": 0, "agent": "a", "kind": "input", "input": "finish_call", "args": [7, 1]}], "damaged"),
        ({"inputs": 1}, [], "no agent"),
    ],
)
def test_a_trace_that_will_not_do_is_refused(cli, header, records, told):
    lines = [{"kind": "header", "version": 1, **header}, *records]
    Path("run.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    result = cli("regress", "run.jsonl")
    assert (result.status, told in result.err) == (2, True), result.err


def test_it_overwrites_nothing(cli):
    assert "exists already" in cli("regress", "run.jsonl", "--out", "rover.bdi").err


def test_a_run_with_a_schedule_is_repeated_on_its_own_date(regress):
    source = 'goal g schedule "0 7 15 jan *" zone "Asia/Tokyo". +!g <- .print(morning).'
    agent = bdi.Agent.from_source(source, clock=bdi.VirtualClock(1.8e9 - 86_400))
    with agent.record("run.jsonl"):
        agent.run(86_400)
    regress()()
    assert "morning" in Path("test_run.py").read_text().replace(source, "")
