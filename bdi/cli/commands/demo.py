"""Watch a bundled agent play a short game, and compare it with one that acts at random."""

from __future__ import annotations

import argparse
from importlib import resources
from typing import NamedTuple

from rich.console import Console

from bdi.cli.live_display import DEFAULT_SPEED, watch
from bdi.cli.main import UsageError
from bdi.cli.worlds import make_world
from bdi.host.agent import Agent
from bdi.host.system import System


class _Demo(NamedTuple):
    """A world's default agent, the measure to report, and the world's settings."""

    agent: str
    measure: str
    settings: list[str]


_DEMOS = {
    "tileworld": _Demo("blind", "effectiveness", ["holes=25", "gamma=16"]),
    "vacuum": _Demo("utility", "score", ["furniture=0.1"]),
    "field-visit": _Demo("best", "return", ["episodes=8"]),
}


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `bdi demo`."""
    parser.add_argument("world", nargs="?", default="tileworld", choices=list(_DEMOS))
    parser.add_argument("--agent", metavar="NAME", help="another of the world's bundled agents")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="a parameter of the world")
    parser.add_argument("--seed", type=int, default=0, metavar="N")
    parser.add_argument("--speed", type=float, default=DEFAULT_SPEED, metavar="N", help="moves shown each second")


def execute(arguments: argparse.Namespace) -> int:
    """Show the game, and then print the agent's score beside a random agent's."""
    if not arguments.speed >= 0.1:
        raise UsageError("--speed must be at least 0.1")
    demo = _DEMOS[arguments.world]
    player, random = _player(arguments.agent or demo.agent, arguments), _player("random", arguments)
    watch(player.system, speed=arguments.speed, console=Console())
    random.run()
    ours, baseline = (_measure(agent, demo.measure) for agent in (player, random))
    print(f"{demo.measure} {ours:.3f} (a random agent on the same seed: {baseline:.3f})")
    print(f"The agent is the plan file {player.library.sources[0].file}")
    return 0


def _player(name: str, arguments: argparse.Namespace) -> Agent:
    folder = resources.files("bdi.plans") / arguments.world.replace("-", "_")
    agents = sorted(file.name.removesuffix(".bdi") for file in folder.iterdir() if file.name.endswith(".bdi"))
    if name not in agents:
        raise UsageError(f"{arguments.world} has no agent {name}; it has {', '.join(agents)}")
    # A map gives the whole room, so the demo's own furniture must not be set beside it.
    has_map = any(setting.startswith("map=") for setting in arguments.set)
    settings = [*([] if has_map else _DEMOS[arguments.world].settings), *arguments.set]
    world = make_world(arguments.world, settings, arguments.seed)
    return Agent.from_file(str(folder / f"{name}.bdi"), system=System(seed=arguments.seed, world=world))


def _measure(agent: Agent, measure: str) -> float:
    assert agent.system.world is not None
    return agent.system.world.measures(agent.name)[measure]
