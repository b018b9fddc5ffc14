"""What is known of the Python side of an agent: its actions, its functions, and the beliefs and goals it gives."""

from __future__ import annotations

import ast
import inspect
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bdi.host.actions.callables import HostAction
from bdi.host.agent import Agent
from bdi.host.percepts import fact_of
from bdi.host.world import World
from bdi.terms.literals import SELF
from bdi.tools.check.comments import GIVEN
from bdi.tools.check.spelling import name_of

_GIVING = {"believe": "", "adopt": "!", "achieve": "!"}


@dataclass(frozen=True)
class Host:
    """What the checker knows that an agent's host provides."""

    actions: Mapping[str, HostAction | int | None] | None = None
    """The host's actions by name, or None if they are not known."""
    functions: frozenset[str] = frozenset()
    given: frozenset[str] = frozenset()
    """The beliefs and goals that it gives, as in a `given` comment: `at/1`, `!deliver/2`, or with no number."""
    is_closed: bool = False
    """Whether it is known to give no other beliefs or goals."""
    percepts: frozenset[str] = frozenset()
    """Those of the given beliefs that are known to come only as percepts."""

    def giving(self, names: Iterable[str], *, closes: bool) -> Host:
        """Return a host that also gives these beliefs and goals, and with `closes`, no others."""
        return replace(self, given=self.given | set(names), is_closed=self.is_closed or closes)


def host_of(agent: Agent) -> Host:
    """Describe the host of an agent that has been set up."""
    agent_host, world = agent.agent_host, agent.system.world
    functions = frozenset(agent_host.bindings.names()[1])
    given = {f"!{goal.name}/{len(goal.values)}" for goal in agent.goals}
    given |= {key for key, relation in agent.core.beliefs.items() if any(True for _ in relation)}
    given -= {belief.head.key for belief in agent.library.beliefs}
    percepts = {key for key, _ in agent.core.updates.perceived or ()}
    if world is not None:
        percepts |= _percepts(world, agent.name)
    own = {key for key, relation in agent.core.beliefs.items() if any(SELF[0] in fact.annots for fact in relation)}
    actions = {**agent_host.bindings.actions, **dict.fromkeys(agent_host.bindings.names()[2])}
    only_perceived = percepts - own - set(map(name_of, own))
    return Host(actions, functions, frozenset(given | percepts), world is not None, frozenset(only_perceived))


def _percepts(world: World[Any], agent: str) -> set[str]:
    """Return the world's first percepts, and the names in its source, which may become percepts later."""
    first = {fact_of(percept)[0] for percept in world.percepts(agent)}
    seen = set(map(name_of, first))
    for kind in type(world).__mro__:
        if issubclass(kind, World) and kind is not World:
            with suppress(TypeError, OSError):
                first |= {name for name in names_in_python(Path(inspect.getfile(kind))) if name not in seen}
    return first


def names_in_python(path: Path) -> set[str]:
    """Return the beliefs and goals that a Python file could give, going by its string constants."""
    try:
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
    except (OSError, SyntaxError, ValueError):
        return set()
    counted = dict(_with_arities(nodes))
    words = {node.value for node in nodes if _is_name(node) and isinstance(node, ast.Constant) and node not in counted}
    return {*counted.values(), *[f"{sign}{word!s}" for word in words for sign in ("", "!")]}


def _with_arities(nodes: list[ast.AST]) -> Iterator[tuple[ast.AST, str]]:
    """Yield the node and the key of the name in each `agent.believe("at", place)` and `("at", place)`."""
    for node in nodes:
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr in _GIVING:
            sign, parts = _GIVING[node.func.attr], node.args
        elif isinstance(node, ast.Tuple) and not all(map(_is_name, node.elts)):
            sign, parts = "", node.elts
        else:
            continue
        if parts and _is_name(parts[0]) and not any(isinstance(part, ast.Starred) for part in parts):
            yield parts[0], f"{sign}{ast.literal_eval(parts[0])}/{len(parts) - 1}"


def _is_name(node: ast.AST) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, str) and bool(GIVEN.fullmatch(node.value))
