"""Whatever state a goal is in, `why` has an answer, and a trace has the same one."""

from random import Random

import pytest
from random_programs import ACTIONS, apply_input, random_program, random_script

import bdi
from bdi.explain.why_traced import why_traced


@pytest.mark.parametrize("seed", range(25))
def test_live_and_traced_answers_agree(seed, tmp_path):
    random, trace = Random(seed), tmp_path / "trace.jsonl"
    program = random_program(random)
    agent = bdi.Agent.from_source(str(program), clock="virtual")
    for name in ACTIONS:
        agent.action(lambda plan: None, name=name)
    with trace.open("w", encoding="utf-8") as file:
        agent.subscribe(writer := bdi.TraceWriter(file))
        for seconds, kind, argument in random_script(random, program):
            agent.run(seconds)
            apply_input(agent, kind, argument)
        agent.run(0.5)
        writer.close()
    assert writer.error is None
    for goal in program.goals:
        live, traced = agent.why(goal), why_traced(trace, goal)
        assert live.startswith(goal)
        assert live.split("\n")[0] == traced.split("\n")[0]
