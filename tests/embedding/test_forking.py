"""A process that is forked after an agent has run async actions."""

import os
import subprocess
import sys

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")]

START = """
import asyncio, os, signal, sys, threading
import bdi

plans = "goal task retry 1. goal thread retry 1. +!quick <- fetch. +!task <- awaited. +!thread <- blocking."
agent = bdi.Agent.from_source(plans)
release = threading.Event()
agent.action(lambda: release.wait(), name="blocking", blocking=True)

@agent.action
async def fetch():
    await asyncio.to_thread(threading.Event().wait, 0.02)

@agent.action
async def awaited():
    await asyncio.to_thread(release.wait)

def finish(goal):
    agent.run()
    return goal.state

def in_child(work):
    if not (child := os.fork()):
        signal.alarm(20)
        print("child", work(), flush=True)
        sys.exit()
    os.waitpid(child, 0)

assert finish(agent.adopt("quick")) == "achieved"
"""


def output(program):
    return subprocess.run([sys.executable, "-c", START + program], capture_output=True, text=True, timeout=60).stdout


def test_both_processes_go_on_running_async_actions():
    program = """
in_child(lambda: finish(agent.adopt("quick")))
in_child(agent.close)
print("parent", finish(agent.adopt("quick")))
"""
    assert output(program) == "child achieved\nchild None\nparent achieved\n"


@pytest.mark.parametrize("goal", ["task", "thread"])
def test_an_action_in_flight_fails_in_the_child_and_ends_in_the_parent(goal):
    program = f"""
goal = agent.adopt("{goal}")
agent.run(0.05)
in_child(lambda: finish(goal))
release.set()
print("parent", finish(goal))
"""
    assert output(program) == "child failed\nparent achieved\n"
