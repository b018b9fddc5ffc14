"""The parts that every agent has, by path. A snapshot holds what is in them, and never how they are wired together."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from bdi.beliefs.store import BeliefBase
from bdi.lifecycle.claims import Claims, Exclusions
from bdi.lifecycle.specs import Specs
from bdi.lifecycle.work_set import WorkSet
from bdi.messaging.directory import Directory
from bdi.messaging.member import Member
from bdi.messaging.registry import AgentRegistry
from bdi.snapshots.vocabulary import NAMES, fields_of

GIVEN_BY_HOST = ("name", "functions", "actions", "repeatable", "subscribers", "accepts", "tracer", "examine")
_FIELDS_OF_MEMBER = fields_of(Member)
_NOT_SAVED: dict[type, frozenset[str]] = {
    Member: frozenset(
        {*GIVEN_BY_HOST, "program", "code", "rules", "_reactions", "_declared", "indexes", "trail"}
        | {"engine", "intention", "recent_failures", "goal_index", "_listener_indexes", "passed_over"}
    ),
    AgentRegistry: frozenset({"members", "_numbers", "waits"}),
    Directory: frozenset({"_services"}),
    Claims: frozenset({"graph", "_after", "_before"}),
}


def parts_of(registry: AgentRegistry, members: list[Member]) -> dict[str, Any]:
    """A member's path is its place in the list, so that one agent's snapshot fits an agent of another name."""
    parts: dict[str, Any] = {"scheduler": registry.scheduler, "society": registry, "directory": registry.directory}
    for place, member in enumerate(members):
        parts |= {f"{place}": member, f"{place}.beliefs": member.beliefs}
        if member.engine is not None:
            parts |= _modules(f"{place}.engine", member.engine, member)
    return parts


def state_of(part: Any, paths: dict[int, str]) -> dict[str, Any]:
    left_out = _NOT_SAVED.get(type(part), ())
    return {
        field: value
        for field, value in attributes_of(part).items()
        if field not in left_out and id(value) not in paths and not _is_wiring(field, value)
    }


def attributes_of(part: Any) -> dict[str, Any]:
    if type(part) is Member:
        return {field: getattr(part, field) for field in _FIELDS_OF_MEMBER}
    return dict(getattr(part, "__dict__", {}))


def set_attributes(part: Any, attributes: dict[str, Any]) -> None:
    for field, value in attributes.items():
        setattr(part, field, value)


def _modules(path: str, engine: Any, member: Member) -> dict[str, Any]:
    found, seen = [(path, engine)], {id(engine), id(member)}
    for path, part in found:
        for field, value in _attributes(part):
            if id(value) not in seen and _is_module(value):
                seen.add(id(value))
                found.append((f"{path}.{field.lstrip('_')}", value))
    return dict(found)


def _attributes(part: Any) -> Iterator[tuple[str, Any]]:
    return iter(()) if isinstance(part, WorkSet | BeliefBase) else iter(vars(part).items())


def _is_module(value: object) -> bool:
    kind = type(value)
    is_engines = kind.__module__.startswith("bdi.lifecycle.") and kind not in NAMES and kind not in (Specs, Exclusions)
    return is_engines or kind is BeliefBase


def _is_wiring(field: str, value: object) -> bool:
    return field in ("_procedures", "_singles", "_members") or callable(value) or isinstance(value, Specs | Exclusions)
