"""Test an agent's reasoning as you would a function: in virtual time, with fake actions.

pytest imports this package in every run, for the plugin, so each name is imported only when it is asked for.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bdi.testing import may
    from bdi.testing.explore_search import Counterexample, Exploration, explore
    from bdi.testing.scenario import Scenario
    from bdi.testing.scenario_system import BrokenClaim, ScenarioFailure, UnhandledFailure, Unsettled

__all__ = [
    "BrokenClaim",
    "Counterexample",
    "Exploration",
    "Scenario",
    "ScenarioFailure",
    "UnhandledFailure",
    "Unsettled",
    "explore",
    "may",
]

_MODULES = {
    "Scenario": "scenario",
    **dict.fromkeys(("Counterexample", "Exploration", "explore"), "explore_search"),
    **dict.fromkeys(("BrokenClaim", "ScenarioFailure", "UnhandledFailure", "Unsettled"), "scenario_system"),
}


def __getattr__(name: str) -> Any:
    if name == "may":
        return import_module(f"{__name__}.may")
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
