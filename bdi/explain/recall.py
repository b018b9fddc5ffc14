"""The scene of an agent in a trace. One pass keeps what is alive and the latest of what is over; no more."""

from __future__ import annotations

import os
import re
from collections import deque
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from operator import itemgetter
from typing import NoReturn

from pydantic import ValidationError

from bdi.compiler.program import Program
from bdi.explain.probe import Probe, Unknown
from bdi.explain.recalled_beliefs import BeliefLog, RecalledBeliefs
from bdi.explain.records import Data, safely_shown
from bdi.explain.scene import FAILURES_KEPT, Move, Scene, Story, origin_of
from bdi.explain.term_text import read_term
from bdi.explain.trace_reader import TraceError, numbered_records
from bdi.explain.traced_programs import changed
from bdi.model import Library, LoadError
from bdi.model.errors import did_you_mean
from bdi.stdlib import CATALOGUE
from bdi.terms.literals import literal_parts
from bdi.terms.printing import show_literal
from bdi.terms.term import Term
from bdi.terms.unification import is_ground

_MOST_ENDED_GOALS = 200
_MOST_MOMENTS = 4
"""Each earlier moment takes another pass over the trace."""


def recall(path: str | os.PathLike[str], goal: Term, until: float, agent: str | None) -> list[TracedScene]:
    """A scene for each agent, or for the one named, with what bears on the goal."""
    scenes: dict[str, TracedScene] = {}
    programs: dict[int, TracedProgram] = {}
    names: dict[str, None] = {}
    may_be_goal, began, now = _sieve(goal), None, 0.0
    records = numbered_records(path)
    next(records)
    for position, record in records:
        if began is None:
            began = record["began"] if isinstance(record.get("began"), int | float) else record["t"]
            until += origin_of(began) if until < began - 1e6 else 0
        if record["t"] > until:
            now = until
            if any(scene.traced is not None for scene in scenes.values()):
                break
        else:
            now = record["t"]
        name = record["agent"]
        names[name] = None
        try:
            if record["kind"] == "program" and "changes" in record:
                programs[record["id"]] = TracedProgram(record, programs.get(record.get("base", -1)), path, position)
            if agent in (None, name):
                if name not in scenes:
                    scenes[name] = TracedScene(path, name, may_be_goal, began)
                if record["kind"] == "program":
                    scenes[name].traced = programs[record["id"]]
                elif record["t"] <= until:
                    scenes[name].take(record, position)
        except (KeyError, TypeError, AttributeError) as error:
            raise damaged(f"{path}:{position}", error) from None
    if agent is not None and agent not in names:
        raise TraceError(f"{path} has no agent named {agent}{did_you_mean(agent, names)}")

    def scene_of(name: str) -> TracedScene | None:
        if name in names and name not in scenes:
            scenes[name] = recall(path, goal, until, name)[0]
        return scenes.get(name)

    for scene in scenes.values():
        scene.now, scene.scene_of = now, scene_of
    found = [scene for scene in scenes.values() if scene.traced is not None]
    if not found:
        raise TraceError(f"{path} has no program in it: it was cut short, or the run ended before it began")
    return found


def damaged(place: str, error: Exception) -> TraceError:
    cause = f"a record lacks {error}" if isinstance(error, KeyError) else "a field has a value of the wrong kind"
    return TraceError(f"{place}: the trace is damaged: {cause}")


class TracedProgram:
    def __init__(self, record: Data, base: TracedProgram | None, path: object, position: int) -> None:
        self._parts: Data = changed({} if base is None else base._parts, record["changes"])
        self._place = f"{path}:{position}"
        self.functions = frozenset(record["functions"])

    @cached_property
    def program(self) -> Program:
        try:
            return Program(Library.model_validate(self._parts), CATALOGUE, self.functions)
        except (ValidationError, LoadError):
            raise TraceError(f"{self._place}: the program here is damaged, or is from a newer bdi") from None


class TracedScene(Scene):
    def __init__(self, path: str | os.PathLike[str], name: str, sieve: Callable[[str], bool], began: float) -> None:
        self.name, self.began, self.is_settled, self.has_forgotten = name, began, True, False
        self.traced: TracedProgram | None = None
        self.scene_of: Callable[[str], TracedScene | None] = lambda _: None
        """Another agent's, at the same moment."""
        self._path = path
        self._may_be_goal = sieve
        self._beliefs = BeliefLog()
        self._alive: dict[int, Story] = {}
        self._ended: deque[Story] = deque(maxlen=_MOST_ENDED_GOALS)
        self._other_ended: deque[Story] = deque(maxlen=_MOST_ENDED_GOALS)
        """Goals that were not asked about may still be part of the answer."""
        self._intentions: dict[int, Data] = {}
        self._failures: deque[Data] = deque(maxlen=FAILURES_KEPT)
        self._other_failures: deque[Data] = deque(maxlen=FAILURES_KEPT)
        self._moments: dict[int, Probe] = {}

    def take(self, record: Data, position: int) -> None:
        kind = record["kind"]
        if kind == "goal":
            self._move(record, Move(record["t"], record["to"], record["reason"], position))
        elif kind in ("belief", "start"):
            self._beliefs.take(record)
        elif kind == "decision" and (story := self._alive.get(record["id"])):
            story.add(Move(record["t"], story.state, record["reason"], position))
        elif kind == "standing" and (story := self._alive.get(record["id"])):
            story.standing = record
        elif kind == "intention" and record["status"] == "ended":
            self._intentions.pop(record["id"], None)
        elif kind == "intention":
            self._intentions[record["id"]] = record
        elif kind == "step_failed":
            is_asked = any(self._may_be_goal(level["goal"]) for level in record["stack"])
            (self._failures if is_asked else self._other_failures).append(record | {"position": position})

    @property
    def program(self) -> Program:  # type: ignore[override]
        assert self.traced is not None
        return self.traced.program

    @cached_property
    def probe(self) -> Probe:  # type: ignore[override]
        return self._probe(self._beliefs, self.now)

    def term(self, text: str) -> Term | None:
        return read_term(text)

    def probe_at(self, position: int) -> Probe | None:
        if position not in self._moments and len(self._moments) < _MOST_MOMENTS:
            beliefs, now = BeliefLog(), self.now
            for number, record in numbered_records(self._path):
                if number >= position:
                    now = record["t"]
                    break
                if record.get("agent") == self.name:
                    beliefs.take(record)
            self._moments[position] = self._probe(beliefs, now)
        return self._moments.get(position)

    def stories(self, pattern: Term) -> Iterator[Story]:
        may_match = _sieve(pattern)
        for story in (*self._alive.values(), *reversed(self._ended), *reversed(self._other_ended)):
            if may_match(story.label) and self.is_match(pattern, story.label):
                yield story

    def story(self, identity: int) -> Story | None:
        ended = (story for story in (*self._ended, *self._other_ended) if story.id == identity)
        return self._alive.get(identity) or next(ended, None)

    def named(self, label: str) -> list[Story]:
        return [story for story in self._alive.values() if story.label == label]

    def holders(self, claims: list[str]) -> list[Story]:
        active = [story for story in self._alive.values() if story.state == "active"]
        return [story for story in active if set(claims) & set(story.standing.get("holds", ()))]

    def intentions(self, pattern: Term) -> Iterator[Data]:
        for intention in self._intentions.values():
            yield from _with_strands(intention)
        for story in self._alive.values():
            if "intention" in (run := story.standing.get("run", {})):
                yield from (each | {"within": story.id} for each in _with_strands(run["intention"]))

    def failures(self) -> list[Data]:
        return sorted([*self._failures, *self._other_failures], key=itemgetter("position"))

    def undertaken(self, partner: str, identity: str) -> tuple[Scene, Data] | None:
        scene = self.scene_of(partner)
        for intention in () if scene is None else scene._intentions.values():
            if scene is not None and intention.get("undertaken", {}).get("id") == identity:
                return scene, intention
        return None

    def _move(self, record: Data, move: Move) -> None:
        story = self._alive.get(record["id"])
        if story is None:
            story = self._alive[record["id"]] = Story.begun(record["id"], record["goal"], move)
        else:
            story.add(move)
        if not story.is_alive:
            del self._alive[story.id]
            if self._may_be_goal(story.label):
                self.has_forgotten |= len(self._ended) == _MOST_ENDED_GOALS
                self._ended.append(story)
            else:
                self._other_ended.append(story)

    def _probe(self, beliefs: BeliefLog, now: float) -> Probe:
        assert self.traced is not None
        names = {key.rpartition("/")[0] for key in self.traced.functions}
        functions = {name: partial(_not_recorded, name) for name in names}
        return Probe(self.name, self.program, RecalledBeliefs(beliefs), list(beliefs.by_predicate), now, functions)


def _with_strands(intention: Data) -> Iterator[Data]:
    yield intention
    for strand in intention.get("strands", ()):
        yield from _with_strands(strand)


def _not_recorded(name: str, *_: Term) -> NoReturn:
    raise Unknown(f"calls the Python function {name}, which a trace does not record")


def _sieve(goal: Term) -> Callable[[str], bool]:
    """A quick test that passes the text of every goal that matches. Parsing each would take far longer."""
    name, args, _ = literal_parts(goal)
    parts = [re.escape(_unquoted(safely_shown(arg))) if is_ground(arg) else ".*" for arg in args]
    start = re.escape(_unquoted(show_literal(name, ())))
    if parts.count(".*") > 2:  # more gaps would make matching slow
        parts = [".*"]
    pattern = re.compile(rf"{start}\({','.join(parts)}\)" if args else start, re.DOTALL)
    return lambda text: pattern.fullmatch(_unquoted(text)) is not None


def _unquoted(text: str) -> str:
    """An atom matches the string with the same text."""
    return text.replace('"', "").replace("'", "")
