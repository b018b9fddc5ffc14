"""What the agent can do. Each function is an action that plans call by name; returning False, or raising, fails it."""

import bdi


def setup(agent: bdi.Agent) -> None:
    """Not an action: `bdi run` calls it before the agent starts. Connect your sensors here."""
    agent.believe("dry", "beans")
    agent.believe("dry", "leeks")


def open_valve(bed: str) -> None:
    print(f"opening the valve for the {bed}")


def close_valve(bed: str) -> None:
    print(f"closing the valve for the {bed}")
