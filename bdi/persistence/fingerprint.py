"""A value that is equal for two systems at rest if they will behave alike, so that a search can skip one of them."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Hashable, Iterator
from functools import cache
from types import FunctionType, MethodType
from typing import Any

from bdi.beliefs.index import Fact
from bdi.compiler.program import Program
from bdi.core.failure import Failure
from bdi.core.goal_scopes import Guard
from bdi.core.intention import Intention, Wait
from bdi.core.scheduler import Timer
from bdi.core.waits import TimeLimit
from bdi.lifecycle.goals import Handler, LiveGoal, LiveMotive
from bdi.lifecycle.modules.goal_generator import Cue
from bdi.lifecycle.options import Option, Run
from bdi.lifecycle.specs import GoalSpec, MotiveSpec, PlanSpec
from bdi.messaging.mailbox import MemberCore
from bdi.messaging.registry import AgentRegistry
from bdi.model.syntax import Node
from bdi.terms.numbers import RichNumber
from bdi.terms.printing import show
from bdi.terms.term import Opaque, Symbolic

_OPENED = (Intention, Wait, TimeLimit, LiveGoal, LiveMotive, Option, Run, Handler, Guard, Cue, Fact)
# Serial numbers, which matter only by their order, and what is kept only to explain. Any other field counts.
_IGNORED = frozenset({"id", "born", "wanted_since", "order", "since", "reason", "core", "__weakref__", "__dict__"})
_ITSELF = (int, float, bool, str, type(None))


def fingerprint(registry: AgentRegistry) -> Hashable:
    """What the host keeps, in its actions or in a world, is not in it."""
    walk, directory = _Walk(), registry.directory
    agents = [walk.of(list(_parts(member))) for member in registry.members.values()]
    timers = [(timer.time, timer.callback, timer.argument) for timer in registry.scheduler.pending()]
    # Their ages decide between the goals of agents that share resources.
    engines = [member.lifecycle.engine for member in registry.members.values() if member.lifecycle.engine]
    by_age = sorted([goal for engine in engines if engine.is_sharing for goal in engine.each_goal()])
    shared = walk.of([by_age, timers, directory.providers, directory.subscribers, registry.scheduler.is_stopped])
    return registry.scheduler.clock.now(), *agents, shared, *walk.contents()


def _parts(core: MemberCore) -> Iterator[Any]:
    yield (
        core.name,
        core.program,
        core.mailbox.unread,
        list(core.updates.perceived),
        list(core.intentions.values()),
        core.lock_holder,
    )
    yield [(key, facts) for key in sorted(core.beliefs) if (facts := list(core.beliefs[key]))]
    if core.generator is not None:
        yield hash(core.random.getstate()[:2])
    if (engine := core.lifecycle.engine) is not None:
        goals, cues = engine.goals(), engine.generator.cues
        yield goals, list(engine.motives.motives.values()), cues, engine.plans.experience
        # Whether each goal will be spent when it ends.
        yield [cue and cue.wanted_since <= g.born for g in goals for cue in [cues.get((g.spec.key, g.label.args))]]


class _Walk:
    """The engine's objects are numbered as they are met, so that equal graphs of them come out equal."""

    def __init__(self) -> None:
        self._numbers: dict[int, int] = {}
        self._unopened: deque[Any] = deque()

    def contents(self) -> Iterator[Any]:
        """Yield the fields of each object that has been met, including those that are met meanwhile."""
        while self._unopened:
            each = self._unopened.popleft()
            kind: type = type(each)
            values = [getattr(each, field, None) for field in _fields(kind)]
            yield kind, self.of(values), self.of(getattr(each, "__dict__", None))

    def of(self, value: Any) -> Any:
        """Return a hashable value that stands for this one."""
        kind = type(value)
        if kind in _ITSELF:
            return value
        if isinstance(value, tuple | list):
            return self._sequence(value)
        if isinstance(value, Symbolic | RichNumber):
            return value if kind is Opaque else ("term", show(value))
        if isinstance(value, dict):
            return self._sequence([*value, *value.values()])
        if kind is set:
            return frozenset(map(self.of, value))
        if isinstance(value, _OPENED):
            if id(value) not in self._numbers:
                self._numbers[id(value)] = len(self._numbers)
                self._unopened.append(value)
            return "object", self._numbers[id(value)]
        return _outline(value)

    def _sequence(self, items: Any) -> Hashable:
        found: list[Hashable] = []
        # A frame's second item is the frame under it, and a stack can be deeper than Python's own.
        while len(items) > 1 and type(items[1]) is tuple and callable(items[0]):
            found += [self.of(items[0]), self._sequence(items[2:])]
            items = items[1]
        return (*found, *[item if type(item) in _ITSELF else self.of(item) for item in items])


def _outline(value: Any) -> Any:
    """What is compiled counts by its identity. Watches and modules follow from the rest, and count by their kind."""
    if isinstance(value, Timer):
        return math.inf if value.callback is None else value.time
    if isinstance(value, Failure):
        return value.error, value.message, value.line
    if isinstance(value, str):
        return value
    if isinstance(value, FunctionType):
        return value if value.__closure__ is None else value.__code__
    if isinstance(value, MethodType):
        return value.__func__
    if isinstance(value, Node):
        return value.line, value.column
    return value if isinstance(value, Program | GoalSpec | MotiveSpec | PlanSpec) else type(value)


@cache
def _fields(kind: type) -> list[str]:
    return [name for each in kind.__mro__ for name in vars(each).get("__slots__", ()) if name not in _IGNORED]
