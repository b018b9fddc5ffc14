"""Whatever state a goal is in, `why` has an answer, and a trace has the same one."""

from random import Random

import pytest
from random_programs import random_program, traced_run

from bdi.explain.why_traced import why_traced

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("seed", range(25))
def test_live_and_traced_answers_agree(seed, tmp_path):
    random, trace = Random(seed), tmp_path / "trace.jsonl"
    program = random_program(random)
    agent = traced_run(random, program, trace)
    for goal in program.goals:
        live, traced = agent.why(goal), why_traced(trace, goal)
        assert live.startswith(goal)
        assert live.split("\n")[0] == traced.split("\n")[0]
