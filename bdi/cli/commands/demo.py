"""Watch a bundled agent play a short game, and compare it with one that acts at random."""

from __future__ import annotations

import argparse
from importlib import resources

from rich.console import Console

from bdi.cli.main import UsageError
from bdi.cli.watching import MOMENTS_A_SECOND, watch
from bdi.cli.worlds import make_world
from bdi.runtime.agent import Agent
from bdi.runtime.system import System

_SHORT_GAME = ["holes=25", "gamma=16"]


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("world", nargs="?", default="tileworld", choices=["tileworld"])
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="a parameter of the world")
    parser.add_argument("--seed", type=int, default=0, metavar="N")
    parser.add_argument("--speed", type=float, default=MOMENTS_A_SECOND, metavar="N", help="moves shown each second")


def execute(arguments: argparse.Namespace) -> int:
    if not arguments.speed >= 0.1:
        raise UsageError("--speed must be at least 0.1")
    blind, random = _player("blind", arguments), _player("random", arguments)
    watch(blind.system, speed=arguments.speed, console=Console())
    random.run()
    print(f"effectiveness {_effectiveness(blind):.3f} (a random agent on the same seed: {_effectiveness(random):.3f})")
    print(f"The agent is the plan file {blind.library.sources[0].file}")
    return 0


def _player(name: str, arguments: argparse.Namespace) -> Agent:
    world = make_world(arguments.world, [*_SHORT_GAME, *arguments.set], arguments.seed)
    with resources.as_file(resources.files("bdi.plans") / arguments.world / f"{name}.bdi") as file:
        return Agent.from_file(file, system=System(seed=arguments.seed, world=world))


def _effectiveness(agent: Agent) -> float:
    assert agent.system.world is not None
    return agent.system.world.measures(agent.name)["effectiveness"]
