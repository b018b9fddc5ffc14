"""The agent, as a host program sees it."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Self, TypeVar, overload

from bdi.compiler import frames
from bdi.compiler.checks import Checker
from bdi.compiler.program import Program
from bdi.compiler.queries import Every, First
from bdi.execution.events import Event
from bdi.execution.executor import logger
from bdi.execution.mind import Action
from bdi.language.parser import parse_expression
from bdi.lifecycle import belief_revision
from bdi.model import Library, LoadError
from bdi.model.errors import did_you_mean
from bdi.model.syntax import Variable, variables
from bdi.runtime import host_code
from bdi.runtime.adoption import AdoptedGoal
from bdi.runtime.messages import Message, as_filter
from bdi.runtime.programs import load, parse, program_for, require_host_calls
from bdi.runtime.simulation import Body, WorldAction
from bdi.runtime.system import ClockChoice, Subscriber, System
from bdi.society.mail import Mail
from bdi.society.member import Member
from bdi.terms.literals import SELF
from bdi.terms.term import Terms
from bdi.terms.values import to_python, to_term, to_terms

Function = TypeVar("Function", bound=Callable[..., Any])


class Agent:
    """`believe`, `forget`, `perceive` and `adopt` are safe from any thread, and from inside an action."""

    def __init__(
        self,
        library: Library,
        *,
        name: str = "agent",
        clock: ClockChoice = None,
        seed: int | None = None,
        system: System | None = None,
    ) -> None:
        if system is not None and clock is not None:
            raise ValueError("an agent in a system uses the system's clock")
        self.name = name
        self.library = library
        self.system = system or System(clock=clock, seed=seed or 0)
        program = program_for(library, frozenset())
        self.mind = Member(name, program, self.system.society, self.system.seed if seed is None else seed)
        """The engine's side of the agent. It is not part of the public interface."""
        self._actions: dict[str, Action] = {}
        self._functions: dict[str, Callable[..., Any]] = {}
        self.mind.actions, self.mind.functions = self._actions, self._functions
        self._has_beliefs = False
        self._waiting_to_start: list[AdoptedGoal] | None = []
        self.system.admit(self)
        if self.system.simulation is not None:
            self._enter_world(self.system.simulation.add(name, self.perceive))

    @classmethod
    def from_file(cls, path: str | os.PathLike[str], *, name: str | None = None, **options: Any) -> Self:
        """Named after the file, unless a name is given. The options are those of `Agent`."""
        return cls(load(path), name=name or Path(path).stem, **options)

    @classmethod
    def from_source(cls, text: str, **options: Any) -> Self:
        return cls(parse(text), **options)

    def __repr__(self) -> str:
        return f"<agent {self.name}>"

    @overload
    def action(self, function: Function, /, *, name: str | None = None) -> Function: ...
    @overload
    def action(self, /, *, name: str | None = None) -> Callable[[Function], Function]: ...
    def action(self, function: Callable[..., Any] | None = None, /, *, name: str | None = None) -> Any:
        """Let plans call a function as a step. Returning False, or raising, fails the step."""
        if function is None:
            return partial(self.action, name=name)
        name = name or function.__name__
        self._actions[name] = host_code.as_action(name, function)
        return function

    @overload
    def function(self, function: Function, /, *, name: str | None = None) -> Function: ...
    @overload
    def function(self, /, *, name: str | None = None) -> Callable[[Function], Function]: ...
    def function(self, function: Callable[..., Any] | None = None, /, *, name: str | None = None) -> Any:
        """Let expressions and conditions call a function. It must be pure."""
        if function is None:
            return partial(self.function, name=name)
        name = name or function.__name__
        known = self.mind.program.vocabulary.host_functions
        keys = known | {f"{name}/{arity}" for arity in host_code.arities(function)}
        if keys != known:
            if self._waiting_to_start is None:
                raise RuntimeError(f"register the function {name} before the agent's first step")
            self._recompile(program_for(self.library, keys))
        self._functions[name] = host_code.as_function(name, function)
        return function

    def believe(self, name: str, /, *values: Any) -> None:
        """Add a belief. The values are data, and are never parsed."""
        self._change(self.mind.believe, *_fact((name, *values)), SELF)

    def forget(self, name: str, /, *values: Any) -> None:
        """Remove every belief that matches. `bdi.ANY` matches any value."""
        self._change(self.mind.abolish, *_fact((name, *values)))

    def perceive(self, percepts: Iterable[Sequence[Any] | str]) -> None:
        """Give the whole current view, as `(name, value, ...)`. Percepts that are not in it are forgotten."""
        view = [_fact((percept,) if isinstance(percept, str) else percept) for percept in percepts]
        self._change(belief_revision.perceive, self.mind, view)

    def query(self, condition: str, /, **values: Any) -> list[dict[str, Any]]:
        """The variables' values for each solution. Pass data as keywords, never inside the condition's text."""
        with self.system.reading():
            self._take_in_beliefs()
            names, every, _ = _compiled_query(self.mind.program, condition, tuple(values))
            rows = every(self.mind, *map(to_term, values.values()))
        return [dict(zip(names, map(to_python, row), strict=True)) for row in rows]

    def holds(self, condition: str, /, **values: Any) -> bool:
        with self.system.reading():
            self._take_in_beliefs()
            _, _, first = _compiled_query(self.mind.program, condition, tuple(values))
            return first(self.mind, *map(to_term, values.values())) is not None

    def adopt(self, name: str, /, *values: Any, **clauses: Any) -> AdoptedGoal:
        """Post a goal. The keywords are goal clauses: numbers, or for a condition, its text."""
        key, args = _fact((name, *values))
        program = self.mind.program
        if f"+!{key}" not in program.managed and not program.has_plans(f"+!{key}"):
            known = {plan.trigger.literal.key for plan in self.library.plans if plan.trigger.literal.kind == "literal"}
            raise ValueError(f"{self.name} has no plan for the goal {key}{did_you_mean(key, known)}")
        goal = AdoptedGoal(self.mind, self.system.submit, name, args, clauses)
        self.system.submit(
            lambda: goal.post() if self._waiting_to_start is None else self._waiting_to_start.append(goal)
        )
        return goal

    def accept(self, accepts: Callable[[Message], bool]) -> Callable[[Message], bool]:
        """Have each message put to this function first, and dropped if it says False. Usable as a decorator."""
        self.mind.accepts = as_filter(accepts)
        return accepts

    def receive(self, sender: str, performative: str, content: Any) -> None:
        """Deliver a message from outside the system. The content is data: a name, a `Structure`, or a list of them."""
        self._change(self.mind.deliver, Mail(sender, performative, to_term(content)))

    def step(self) -> bool:
        """One cycle, for a host with a loop of its own. True if there is more to do at once."""
        return self.system.step()

    def run(self, seconds: float = math.inf) -> None:
        """Until nothing more can happen, or for so long on the agent's clock."""
        self.system.run(seconds)

    def subscribe(self, callback: Subscriber) -> None:
        """Have the callback given each of the agent's events. If it raises, that is logged and the agent goes on."""

        def guarded(event: Event) -> None:
            try:
                callback(event)
            except Exception:
                logger.exception("[%s] a subscriber failed", self.name)

        self.mind.subscribers += (guarded,)

    def start(self) -> None:
        """Check that the plans have their actions, and post the initial goals. The first step does this."""
        if self._waiting_to_start is None:
            return
        require_host_calls(self.mind.program, self._actions)
        self._take_in_beliefs()
        adopted, self._waiting_to_start = self._waiting_to_start, None
        if self.system.world is not None:
            self.perceive(self.system.world.percepts(self.name))
        belief_revision.post_initial_goals(self.mind)
        for goal in adopted:
            goal.post()
        if any(goal.is_generated for goal in self.library.goals):
            self.mind.lifecycle()

    def offspring(self, library: Library, name: str) -> Agent:
        """A new agent in the same system, with this one's actions, functions and filter for messages."""
        child = Agent(library, name=name, system=self.system)
        child._recompile(program_for(library, self.mind.program.vocabulary.host_functions))
        for table, inherited in ((child._actions, self._actions), (child._functions, self._functions)):
            table.update({key: code for key, code in inherited.items() if key not in table})
        child.mind.accepts = self.mind.accepts
        return child

    def _change(self, change: Callable[..., None], *args: Any) -> None:
        def apply() -> None:
            self._take_in_beliefs()
            change(*args)

        self.system.submit(apply)

    def _take_in_beliefs(self) -> None:
        if not self._has_beliefs:
            self._has_beliefs = True
            belief_revision.take_in_program(self.mind)

    def _recompile(self, program: Program) -> None:
        """Nothing has run yet, so each intention is still just the call for an event."""
        self.mind.use(program)
        for intention in self.mind.intentions.values():
            event = frames.event_of(intention.frame)
            assert event is not None
            intention.frame = (program.code[event.key()], *intention.frame[1:])

    def _enter_world(self, body: Body) -> None:
        assert self.system.world is not None
        for name in self.system.world.actions:
            self._actions[name] = partial(_world_action, body, name)
        for name, function in self.system.world.functions().items():
            self.function(function, name=name)


def _world_action(body: Body, name: str, args: Terms) -> WorldAction:
    return WorldAction(body, (name, *map(to_python, args)))


def _fact(parts: Sequence[Any]) -> tuple[str, Terms]:
    name = parts[0]
    if not isinstance(name, str) or not name or "(" in name:
        raise ValueError(f"give a name, and then the values one by one, as in ('at', 'base'); not {name!r}")
    return f"{name}/{len(parts) - 1}", to_terms(parts[1:])  # type: ignore[arg-type]


@lru_cache(1024)
def _compiled_query(program: Program, text: str, inputs: tuple[str, ...]) -> tuple[tuple[str, ...], Every, First]:
    try:
        condition = parse_expression(text)
        list(Checker(program.vocabulary.catalogue).condition(condition))
    except LoadError as error:
        raise error.locate("<query>", text) from None
    names = variables(condition)
    for name in inputs:
        if name not in names:
            raise TypeError(f"the condition has no variable {name}{did_you_mean(name, names)}")
    queries = program.queries("<query>", "query")
    return (
        names,
        queries.every(condition, inputs, [Variable(name=name) for name in names]),
        queries.first(condition, inputs),
    )
