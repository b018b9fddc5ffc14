"""The five invariants, on random systems of agents that share resources.

For a long search, run this file with a first and a last seed.
"""

import collections
import hashlib
import logging
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest
from system_oracle import play_team, random_team, random_team_script

from bdi.lifecycle import claims, engine, handlers, time_budget, work_set
from bdi.lifecycle.modules import filter_scheduler

pytestmark = pytest.mark.slow


def play_seeds(seeds, scripts=2):
    for seed in seeds:
        team = random_team(random.Random(seed))
        yield from play_team(team, [random_team_script(random.Random(f"{seed}/{n}"), team) for n in range(scripts)])


def decisions_across_agents(traces):
    reasons = [event.reason for trace in filter(None, traces) for event in trace if hasattr(event, "reason")]
    return collections.Counter(each["kind"] for each in reasons if "agent" in each or "delegator" in each["kind"])


def test_the_invariants_hold_after_every_round():
    traces = list(play_seeds(range(25)))
    assert traces.count(None) < 0.1 * len(traces)
    assert decisions_across_agents(traces).keys() >= {"preempted", "blocker_stopped", "deadlock"}


@pytest.mark.parametrize("seed", range(8))
def test_they_hold_if_weighings_are_cut_at_every_chance(monkeypatch, seed):
    def deliberate_with_no_time(self, deliberate=engine.Engine.deliberate):
        self.core.scheduler.is_time_up = lambda: True
        has_work = deliberate(self)
        self.core.scheduler.is_time_up = None
        return has_work

    for module in (work_set, time_budget):
        monkeypatch.setattr(module, "PORTION", 1)
    monkeypatch.setattr(engine.Engine, "deliberate", deliberate_with_no_time)
    assert all(play_seeds([seed], scripts=1))


@pytest.mark.parametrize("seed", [159, 194, 960, 1112, 1499])
def test_they_hold_in_deadlocks_that_run_through_delegations_and_handlers(seed):
    assert any(list(play_seeds([seed], scripts=5)))


def digest():
    return hashlib.sha256(repr(list(play_seeds(range(6)))).encode()).hexdigest()


def test_the_trace_is_the_same_under_another_hash_seed():
    other = "1" if os.environ.get("PYTHONHASHSEED") != "1" else "2"
    command = [sys.executable, "-c", f"import {Path(__file__).stem} as it; print(it.digest())"]
    path = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    environment = os.environ | {"PYTHONHASHSEED": other, "PYTHONPATH": path}
    assert subprocess.run(command, env=environment, capture_output=True, text=True).stdout.strip() == digest()


def own_handlers_only(self, wants, find=handlers.Handlers.in_the_way):
    return [handler for handler in find(self, wants) if handler.core is self._core]


def own_deadlocks_only(base, suspect, find=filter_scheduler.break_deadlock):
    if all(
        holder.core is base.core for claim in base.group.claims.held() for holder in base.group.claims.holders(claim)
    ):
        find(base, suspect)


@pytest.mark.parametrize(
    ("owner", "name", "fault", "complaint"),
    [
        (claims.SharingClaims, "keeper", lambda self, _: self, "over capacity"),
        (handlers.Handlers, "in_the_way", own_handlers_only, "another agent's handlers finish first"),
        (filter_scheduler, "break_deadlock", own_deadlocks_only, "there is no deadlock"),
        (engine.Engine, "stop", lambda self: self.generator.stop(), "has a live blocker|no wake-up is lost"),
    ],
)
def test_a_fault_put_in_on_purpose_is_found(monkeypatch, owner, name, fault, complaint):
    monkeypatch.setattr(owner, name, fault)
    with pytest.raises(AssertionError, match=complaint):
        list(play_seeds(range(100)))


if __name__ == "__main__":
    logging.disable()
    runs, decisions = collections.Counter(), collections.Counter()
    for trace in play_seeds(range(*map(int, sys.argv[1:])), scripts=5):
        runs["cut short" if trace is None else "checked to the end"] += 1
        decisions += decisions_across_agents([trace])
    print(dict(runs), dict(decisions))
