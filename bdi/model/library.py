"""The library: all the definitions of one program."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Self

from pydantic import BaseModel, ConfigDict, model_validator

from bdi.model.definitions import (
    Belief,
    Conflict,
    Definition,
    Function,
    Goal,
    InitialGoal,
    Lifetime,
    Motive,
    Plan,
    Repeatable,
    Resource,
    Single,
)
from bdi.model.errors import LoadError, did_you_mean
from bdi.model.syntax import Literal, Node
from bdi.terms.keys import split_key


class Source(BaseModel):
    """The text that was read, kept so that messages can show a line of it."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    file: str
    text: str


class Library(BaseModel):
    """Everything that one agent starts with. It never changes, so any number of agents can share it."""

    model_config = Node.model_config

    beliefs: tuple[Belief, ...] = ()
    initial_goals: tuple[InitialGoal, ...] = ()
    motives: tuple[Motive, ...] = ()
    goals: tuple[Goal, ...] = ()
    plans: tuple[Plan, ...] = ()
    singles: tuple[Single, ...] = ()
    lifetimes: tuple[Lifetime, ...] = ()
    resources: tuple[Resource, ...] = ()
    conflicts: tuple[Conflict, ...] = ()
    functions: tuple[Function, ...] = ()
    repeatables: tuple[Repeatable, ...] = ()
    sources: tuple[Source, ...] = ()

    def definitions(self) -> Iterator[Definition]:
        """Yield every definition, one kind after another."""
        for field, group in self:
            yield from () if field == "sources" else group

    def rules_by_key(self) -> dict[str, list[Belief]]:
        """Return the beliefs that have a condition, by the key of their head."""
        rules: dict[str, list[Belief]] = {}
        for belief in self.beliefs:
            if belief.condition is not None:
                rules.setdefault(belief.head.key, []).append(belief)
        return rules

    def with_source_line(self, error: LoadError) -> LoadError:
        """Give the error the text of the line that it points at, and return it."""
        for source in self.sources:
            if source.file == error.file:
                error.locate(source.file, source.text)
        return error

    @model_validator(mode="after")
    def _verify(self) -> Self:
        return self.verified()

    def verified(self) -> Self:
        """Return the library, or raise `LoadError` if something is used but not declared, or declared twice."""
        try:
            _declared_once("single", self.singles)
            motives = _declared_once("motive", self.motives)
            _require_agreement(self.resources)
            resources = {resource.head.key for resource in self.resources}
            for goal in self.goals:
                if goal.motive is not None:
                    _require_declared("motive", goal.motive, motives, goal)
            users: tuple[Goal | Plan, ...] = (*self.goals, *self.plans)
            for user in users:
                for resource in user.uses or ():
                    _require_declared("resource", resource, resources, user)
        except LoadError as error:
            raise self.with_source_line(error) from None
        return self


def _declared_once(kind: str, declarations: Sequence[Motive | Single]) -> set[str]:
    first: dict[str, Definition] = {}
    for declaration in declarations:
        earlier = first.setdefault(declaration.head.key, declaration)
        if earlier is not declaration:
            place = f"{earlier.file}:{earlier.line}"
            raise declaration.error(f"{kind} {declaration.head.name} is already declared, at {place}")
    return set(first)


def _require_agreement(resources: Sequence[Resource]) -> None:
    first: dict[str, Resource] = {}
    for resource in resources:
        if (earlier := first.setdefault(resource.head.key, resource)).shared != resource.shared:
            difference = "is shared here, but not" if resource.shared else "is not shared here, but is"
            raise resource.error(f"resource {resource.head.name} {difference} at {earlier.file}:{earlier.line}")


def _require_declared(kind: str, used: Literal, declared: set[str], user: Definition) -> None:
    if used.key in declared:
        return
    arities = dict(map(split_key, sorted(declared)))
    if used.full_name in arities:
        cause = f"{kind} {used.name} is declared with {arities[used.full_name]} argument(s), not {len(used.args)}"
    else:
        cause = f"there is no {kind} {used.name}" + (did_you_mean(used.name, arities) or f"; declare it with `{kind}`")
    raise user.error(cause, used)
