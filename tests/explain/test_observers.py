"""The interface through which subscribers, traces, recordings, scenarios and coverage all observe."""

import dataclasses

import pytest

import bdi
from bdi.observers import NOBODY, Observers, Process
from bdi.trace.observer import Observer

HOOKS = [field.name for field in dataclasses.fields(Observers) if field.name != "all"]
EVERYTHING = """
goal errand deadline 9. goal shared target done.
!main. !nap. !job.
+!job <- work.
+!main <- +seen; .print(hi); .send(self, tell, news); .suspend(nap); !!shared; !errand.
+!nap <- .sleep(5).
+!errand <- !shared; .fail_goal(nothing); ?missing.
+!shared <- .sleep(1); +done.
"""


def noting(names, calls, tag=None):
    """An observer that has only the named hooks, and appends to `calls` for each call."""
    hooks = {name: lambda self, *args, name=name: calls.append(tag or name) for name in names}
    return type("Noting", (Observer,), hooks)()


def test_the_table_has_the_hooks_that_the_interface_declares():
    declared = {name for name in vars(Observer) if not name.startswith("_")} - {"attach", "detach", "attached_to"}
    assert declared == set(HOOKS)


@pytest.mark.slow
@pytest.mark.parametrize("hook", HOOKS)
def test_each_hook_is_called_when_it_is_the_only_one(agent_of, hook):
    observer = noting([hook], calls := [])
    observer.attach(Process)
    try:
        agent = agent_of(EVERYTHING)
        agent.action(lambda: None, name="work", blocking=True)
        observer.attach(agent.core)
        observer.attach(agent.system.runner)
        observer.attach(agent.system.scheduler)
        agent.believe("given")
        agent.run(20)
        agent.adopt("nap")
        agent.run(20)
        agent.restore(agent.snapshot())
    finally:
        observer.detach(Process)
    assert set(calls) == {hook}


def test_observers_are_called_in_the_order_in_which_they_were_attached(agent_of):
    agent, calls = agent_of("!go. +!go <- .print(a); .sleep(2); .print(b)."), []
    observers = [noting(["printed"], calls, tag) for tag in "xyz"]
    for observer in observers:
        observer.attach(agent.core)
    agent.run(1)
    observers[1].detach(agent.core)
    agent.run()
    assert "".join(calls) == "xyzxz"


def test_the_engine_has_no_hook_to_call_but_those_that_are_wanted(agent_of):
    agent = agent_of("")
    assert agent.core.observers is agent.system.runner.observers is NOBODY
    (observer := noting(["printed"], [])).attach(agent.core)
    assert [name for name in HOOKS if getattr(agent.core.observers, name)] == ["printed"]
    observer.detach(agent.core)
    assert agent.core.observers is NOBODY
    assert not any(getattr(NOBODY, name) for name in HOOKS)


def test_subscribers_share_each_event(agent_of):
    agent, first, second = agent_of("!go. +!go <- .send(self, tell, news)."), [], []
    agent.subscribe(first.append)
    agent.subscribe(second.append)
    agent.run()
    assert bdi.MessageEvent in map(type, first)
    assert list(map(id, first)) == list(map(id, second))
