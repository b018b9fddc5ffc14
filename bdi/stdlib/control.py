"""The agent and its system."""

from __future__ import annotations

from bdi.compiler.builtins import Form
from bdi.execution.mind import Mind
from bdi.stdlib.registry import action
from bdi.terms.term import Atom, Term


@action(".fail")
def fail(_: Mind) -> bool:
    """Fail."""
    return False


@action(".my_name", Form.VALUE)
def my_name(mind: Mind) -> Term:
    """`.my_name(Name)`: the agent's name."""
    return Atom(mind.name)


@action(".stopMAS", ends_turn=True, step_only=True)
def stop_system(mind: Mind) -> None:
    """Stop every agent, and end the run."""
    mind.scheduler.is_stopped = True
