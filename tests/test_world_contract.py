"""A user's own world, with plan files and with Python policies."""

import json
import sys

import pytest

import bdi

LAMPS = """
import bdi

class Settings(bdi.Parameters):
    lamps: int = 2
    delay: float = 3

class Lamps(bdi.World):
    parameter_model = Settings
    actions = {"light": 1}

    def __init__(self, seed=0, **parameters):
        super().__init__(seed, **parameters)
        self.lit = {}

    def percepts(self, agent):
        return [("lit" if lamp in self.lit else "dark", lamp) for lamp in range(self.parameters.lamps)]

    def duration(self, agent, action):
        return self.parameters.delay

    def act(self, agent, action):
        if action[1] >= self.parameters.lamps:
            raise IndexError("no such lamp")
        return self.lit.setdefault(action[1], agent) == agent

    def is_over(self):
        return len(self.lit) == self.parameters.lamps

    def score(self, agent):
        return list(self.lit.values()).count(agent) + self.seed

class Unfinished(bdi.World):
    def percepts(self, agent):
        return []
"""


@pytest.fixture
def lamps(tmp_path, monkeypatch):
    """The class, which is also `lamps:Lamps` in the current folder."""
    (tmp_path / "lamps.py").write_text(LAMPS)
    (tmp_path / "all.bdi").write_text("+dark(L) <- light(L).")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    namespace = {}
    exec(LAMPS, namespace)
    yield namespace["Lamps"]
    sys.modules.pop("lamps", None)


def run_in(world, **programs):
    system, events = bdi.System(world=world), []
    system.subscribe(events.append)
    for name, source in programs.items():
        bdi.Agent.from_source(source, name=name, system=system)
    system.run()
    return [(e.t, e.agent, e.text) for e in events if isinstance(e, bdi.PrintEvent)]


def test_a_world_is_found_by_module_and_class_and_scored_over_seeds(cli, lamps):
    result = cli("run", "all.bdi", "--world", "lamps:Lamps", "--set", "lamps=5", "--seed", 1, "--runs", 3, "--json")
    assert (result.status, json.loads(result.out)) == (0, {"score": 5 + 2})


def test_one_agent_does_one_action_at_a_time(lamps):
    printed = run_in(lamps(), a="+dark(L) <- light(L); .print(done).")
    assert printed == [(3, "a", "done"), (6, "a", "done")]


def test_agents_act_at_once_and_the_first_to_join_wins_a_tie(lamps):
    program = "!go. +!go <- light(0); .print(won). -!go <- .print(lost)."
    assert run_in(lamps(), a=program, b=program) == [(3, "a", "won"), (3, "b", "lost")]


def test_an_idle_agent_sees_what_another_does(lamps):
    assert run_in(lamps(), a="!go. +!go <- light(1).", b="+lit(L) <- .print(L).") == [(3, "b", "1")]


def test_an_interrupted_action_has_no_effect_and_is_done_afresh(lamps):
    program = """
        resource hand.
        goal slow priority 0.1. goal alarm priority 0.9 begin 1 urgent true.
        !slow. !alarm.
        +!slow uses hand <- light(0); .print(slow).
        +!alarm : dark(0) uses hand <- light(1); ?dark(0); .print(alarm).
    """
    assert run_in(lamps(), a=program) == [(4, "a", "alarm"), (7, "a", "slow")]


@pytest.mark.parametrize(
    ("step", "settings", "cause"),
    [
        ("light(9)", [], "light(9) raised IndexError: no such lamp"),
        ("A = light(0, 1); A", [], "light takes 1 argument(s), not 2"),
        ("light(0)", ["--set", "delay=-1"], "a duration must be finite and at least 0"),
    ],
)
def test_a_bad_action_fails_only_its_own_plan(cli, lamps, tmp_path, step, settings, cause):
    (tmp_path / "a.bdi").write_text(f"!bad. !good.\n+!bad <- {step}.\n+!good <- .sleep(9); .print(fine).")
    result = cli("run", "a.bdi", "--world", "lamps:Lamps", *settings)
    assert (result.status, result.printed) == (1, ["fine"])
    assert cause in result.err
    assert "a.bdi:2" in result.err


def test_python_policies_play_the_same_world(lamps):
    def first_dark(percepts):
        return next(("light", lamp) for state, lamp in percepts if state == "dark")

    scores = bdi.play(lamps(lamps=3), {"busy": first_dark, "idle": lambda percepts: None})
    assert scores == {"busy": {"score": 3}, "idle": {"score": 0}}


@pytest.mark.parametrize(
    ("action", "cause"), [(("light", 9), "no such lamp"), (("dim", 0), "no action dim"), ("light", "is a tuple")]
)
def test_a_policy_hears_of_its_bad_action(lamps, action, cause):
    with pytest.raises((IndexError, TypeError, ValueError), match=cause):
        bdi.play(lamps(), lambda percepts: action)


@pytest.mark.parametrize(
    ("world", "setting", "cause"),
    [
        ("tileworld", "gama=3", "did you mean gamma"),
        ("tileworld", "gamma=fast", "--set gamma: Input should be a valid number"),
        ("tileworld", "gamma=0", "--set gamma: Input should be greater"),
        ("tileworld", "gamma=NaN", "--set gamma"),
        ("tileworld", "gamma", "KEY=VALUE"),
        ("tileworld", "seed=1", "KEY=VALUE"),
        ("tileworld", "self=1", "no parameter self"),
        ("tileworld", "holes=1000000000", "--set holes"),
        ("tileworld", "life=[9,3]", "--set life: a range is [least, most]"),
        ("tileworld", "obstacles=400", "room for at most 398 obstacles"),
        ("tilewrld", "gamma=1", "did you mean tileworld"),
        ("lamps:Lamp", "lamps=1", "can't load the world lamps:Lamp"),
        ("lamps:Settings", "lamps=1", "not a subclass of bdi.World"),
        ("lamps:Unfinished", "lamps=1", "must define act, actions, is_over, score"),
        ("./lamps.py:Lamps", "lamps=1", "package.module:Class"),
    ],
)
def test_a_bad_world_or_setting_is_refused_with_its_cause(cli, lamps, world, setting, cause):
    result = cli("run", "all.bdi", "--world", world, "--set", setting)
    assert result.status == 2
    assert cause in result.err
