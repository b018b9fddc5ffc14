"""A live run, with a real clock, threads and asyncio, is recorded and repeated."""

import asyncio
import json
import random
import threading

import pytest

import bdi

SHOP = """
resource till. repeatable price(_, _). repeatable pack(_, _).
+order(Id, Item) : stocked(Item) <- !!serve(Id, Item).
+!serve(Id, Item) uses till timeout 0.004 on_pause { .print(paused) }
   <- price(Item, P); .random(R); +billed(Id, tax(P), R, clock.now); pack(Id, Box); .send(clerk, tell, packed(Box)).
+!serve(Id, Item) cost 0.5 <- apologise(Id).
+sorry(Id) <- .print(sorry, Id).
+!idle <- .wait(never).
+!spin(0).
+!spin(N) <- .print(N); !spin(N - 1).
"""


def shop(chance):
    system = bdi.System(seed=3)
    agent = bdi.Agent.from_source(SHOP, name="shop", system=system)
    clerk = bdi.Agent.from_source(
        "!a. +!a <- .create_agent(helper). +packed(B) <- .print(B).", name="clerk", system=system
    )
    clerk.accept(lambda message: chance.random() < 0.8)
    agent.function(lambda price: price * chance.random(), name="tax")
    agent.action(lambda order: object(), name="pack", blocking=True)
    agent.action(lambda order: agent.believe("sorry", order), name="apologise")
    agent.plan("+billed(Id, Sum, _, _)")(lambda id: agent.holds("X = tax(1)") and agent.forget("order", id, bdi.ANY))

    @agent.action
    async def price(item: str) -> float:
        await asyncio.sleep(chance.random() * 0.003)
        if chance.random() < 0.3:
            raise OSError("no price")
        return chance.random()

    return system, agent


async def trade(agent):
    async with agent:
        agent.perceive([("stocked", "tea"), ("stocked", {"size": 1})])
        thread = threading.Thread(target=lambda: [agent.believe("order", n, "tea") for n in range(8)])
        thread.start()
        dropped = [agent.adopt("idle"), agent.adopt("idle", deadline=99, target="never")]
        await asyncio.gather(*[agent.achieve("spin", 2) for _ in range(300)])
        agent.receive("web", "tell", bdi.Structure("order", ("w", "tea")))
        await agent.achieve("serve", "x", "tea", priority=0.1)
        for goal in dropped:
            goal.drop()
        agent.adopt("serve", "y", "tea")
        await asyncio.sleep(0.001)
        thread.join()
    agent.run(0.02)
    agent.close()


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_a_live_run_is_repeated_exactly(tmp_path, seed):
    (system, agent), live, again = shop(random.Random(seed)), [], []
    with system.record(tmp_path / "run.jsonl"):
        system.subscribe(live.append)
        asyncio.run(trade(agent))
    repeated = bdi.replay(tmp_path / "run.jsonl", subscriber=again.append)
    assert {"goal", "action", "belief", "print"} <= {event.kind for event in live}
    assert again == live
    assert repeated.agents["shop"].query("billed(A, B, C, D)") == agent.query("billed(A, B, C, D)")


@pytest.fixture
def trace(tmp_path):
    (tmp_path / "door.bdi").write_text("+knock(Who) <- lookup(Who, Name);\n  .print(hello, Name).")
    agent = bdi.Agent.from_file(tmp_path / "door.bdi")
    agent.action(lambda who: who.title(), name="lookup")
    with agent.record(tmp_path / "run.jsonl"):
        agent.believe("knock", "ann")
        agent.run()
    return tmp_path / "run.jsonl"


def test_the_command_needs_only_the_trace(trace, cli, capsys):
    trace.with_name("door.bdi").unlink()
    capsys.readouterr()
    result = cli("replay", trace)
    assert (result.status, result.printed) == (0, ["helloAnn"])


@pytest.mark.parametrize(
    ("plans", "status", "said"),
    [
        ("\n\n+knock(W) <- lookup(W, N); .print(hello, N).", 0, "matches"),
        (
            "+knock(W) <- lookup(W, N);\n.print(bye, N); true.",
            1,
            "recorded: door: print helloAnn\n  replayed: door: print byeAnn",
        ),
        ("+knock(W) <- true;\nlookup(bob, N); .print(N).", 1, "replayed: door: action lookup(bob,_) (FILE:2)"),
        ("+knock(W) <- lookup(W, N).", 1, "replayed: nothing more happens"),
        ("+knock(W) <- lookup(W, N); .print(hello, N); .print(more).", 1, "replayed: door: print more"),
    ],
)
def test_changed_plans_are_tried_against_the_recording(trace, cli, plans, status, said):
    (file := trace.with_name("new.bdi")).write_text(plans)
    result = cli("replay", trace, f"door={file}")
    assert result.status == status
    assert said.replace("FILE", str(file)) in result.err
    assert status == 0 or f"{trace}:" in result.err


def test_a_trace_that_a_crash_cut_short_is_replayed_as_far_as_it_goes(trace):
    lines = trace.read_text().splitlines(keepends=True)
    for count in range(1, len(lines)):
        trace.write_text("".join(lines[:count]) + lines[count][:10])
        system = bdi.replay(trace)
    assert system.agents["door"].holds("knock(ann)")


def test_what_can_not_be_replayed_is_refused(trace, cli):
    assert "has no agent other" in cli("replay", trace, f"other={trace.with_name('door.bdi')}").err
    records = [json.loads(line) for line in trace.read_text().splitlines()]
    line = next(at for at, record in enumerate(records) if record.get("input") == "believe")
    records[line]["args"] = [1]
    trace.write_text("".join(json.dumps(record) + "\n" for record in records))
    result = cli("replay", trace)
    assert result.status == 2
    assert f"{trace}:{line + 1}: this input is damaged" in result.err
    trace.write_text('{"kind": "header", "version": 1}\n')
    assert "has no inputs" in cli("replay", trace).err


def test_a_recording_starts_at_the_start(tmp_path):
    agent = bdi.Agent.from_source("")
    agent.believe("early")
    with pytest.raises(RuntimeError, match="before the agents are given anything"), agent.record(tmp_path / "t"):
        pass


def test_a_run_from_the_command_line_with_an_async_action_is_replayed(tmp_path, cli):
    plans, tools, trace = tmp_path / "a.bdi", tmp_path / "tools.py", tmp_path / "run.jsonl"
    plans.write_text("!a. +!a <- roll(X); .print(X).")
    tools.write_text("import random\nasync def roll():\n    return random.random()\n")
    live = cli("run", plans, "--actions", tools, "--record", trace)
    again = cli("replay", trace)
    assert (again.status, again.printed) == (0, live.printed)
    assert 0 <= float(live.printed[0]) < 1
