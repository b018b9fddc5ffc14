"""Watch a bundled agent play a short game, and compare it with one that acts at random."""

from __future__ import annotations

import argparse
from importlib import resources

from rich.console import Console

from bdi.cli.main import UsageError
from bdi.cli.watching import MOMENTS_A_SECOND, watch
from bdi.cli.worlds import make_world
from bdi.runtime.agent import Agent
from bdi.runtime.simulation import play
from bdi.runtime.system import System

_SHORT_GAME = ["holes=25", "gamma=16"]


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("world", nargs="?", default="tileworld", choices=["tileworld"])
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="a parameter of the world")
    parser.add_argument("--seed", type=int, default=0, metavar="N")
    parser.add_argument("--speed", type=float, default=MOMENTS_A_SECOND, metavar="N", help="moves shown each second")


def execute(arguments: argparse.Namespace) -> int:
    from bdi.worlds.tileworld import random_policy

    if not arguments.speed >= 0.1:
        raise UsageError("--speed must be at least 0.1")
    seed, settings = arguments.seed, [*_SHORT_GAME, *arguments.set]
    world = make_world(arguments.world, settings, seed)
    system = System(seed=seed, world=world)
    with resources.as_file(resources.files("bdi.plans") / "tileworld" / "blind.bdi") as plans:
        agent = Agent.from_file(plans, system=system)
    watch(system, speed=arguments.speed, console=Console())
    baseline = play(make_world(arguments.world, settings, seed), {"random": random_policy(seed)})["random"]
    ours = world.measures(agent.name)
    print(
        f"effectiveness {ours['effectiveness']:.3f} (a random agent on the same seed: {baseline['effectiveness']:.3f})"
    )
    print(f"The agent is the plan file {plans}")
    return 0
