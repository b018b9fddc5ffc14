"""Writes a recorded run as a Scenario test: its inputs at their times, its actions as fakes, its output asserted."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from traceback import walk_tb
from typing import Any, NamedTuple

from bdi.explain.condition_text import written
from bdi.host.world import World
from bdi.model import Library
from bdi.model.syntax import Literal, walk
from bdi.terms.values import Structure, to_python
from bdi.testing import scripts
from bdi.testing.explore_search import quiet
from bdi.testing.names import names_of, plain
from bdi.testing.recorded_run import RecordedCall, RecordedRun, values_in
from bdi.testing.scenario import MAX_CYCLES
from bdi.testing.scripts import ScriptCall, source_of

_MAX_LINE_LENGTH = 116
_LATEST_VIRTUAL_TIME = 1e8


class GeneratedTest(NamedTuple):
    """The source of a test that repeats a recorded run."""

    source: str
    problem: str
    """How the test fails, if it does."""


def regression_test(run: RecordedRun, name: str, seed: int, world: World[Any] | None = None) -> GeneratedTest:
    """Write a test for the run, and run it to find the coarsest rounding of real times with which it passes."""
    tried: dict[str, str] = {}
    for counts_cycles in (False, True) if run.inputs else (False,):
        for digits in (1, 3, 6):
            source = _Writer(run, digits, counts_cycles).module(name, seed, world)
            if source not in tried:
                tried[source] = _problem(source, name)
            if not tried[source]:
                return GeneratedTest(source, "")
    return GeneratedTest(*next(iter(tried.items())))


def _problem(source: str, name: str) -> str:
    names: dict[str, Any] = {}
    try:
        with quiet():
            exec(compile(source, "<test>", "exec"), names)
            names[name]()
    except Exception as error:
        lines = (line for frame, line in walk_tb(error.__traceback__) if frame.f_code.co_filename == "<test>")
        line = next(lines, 1)
        return f"line {line}: {str(error) or source.splitlines()[line - 1].strip()[:_MAX_LINE_LENGTH]}"
    return ""


class _Writer:
    """Writes one version of the test: with real times rounded to `digits`, and perhaps with cycles counted."""

    def __init__(self, run: RecordedRun, digits: int, counts_cycles: bool) -> None:
        self._run, self._digits, self._counts_cycles = run, digits, counts_cycles
        self._first = next(iter(run.libraries))
        self._is_real = run.start > _LATEST_VIRTUAL_TIME
        self._start = round(run.start, digits) if self._is_real and self._reads_calendar() else 0
        self._start = self._start if self._is_real else run.start
        self._in_fakes: set[int] = set()
        """The places of the inputs that are the effects of actions."""

    def module(self, name: str, seed: int, world: World[Any] | None) -> str:
        """Return the source of a module that has the test."""
        setup = [*self._fakes(), *self._tables(), *self._allowed_failures()]
        if not (claims := list(self._assertions())):
            raise ValueError("nothing was done in this run, so there is nothing to assert")
        lines = [*self._opening(seed, world), *[line for call in (*setup, *self._moves()) for line in _lines(call)]]
        kind = type(world)
        imports = [] if world is None else [f"from {kind.__module__} import {kind.__name__}"]
        return scripts.module_with_test(name, [*lines, *claims], imports)

    def _opening(self, seed: int, world: World[Any] | None) -> Iterator[str]:
        for agent, library in self._run.libraries.items():
            if not library.sources:
                raise ValueError(f"{agent}'s library was built in Python, so there is no file for a test to load")
            source = library.sources[0]
            is_file = not source.file.startswith("<")
            if is_file and not os.path.isfile(source.file):
                raise ValueError(f"there is no {source.file} here; run this in the folder where the run was made")
            if agent != self._first:
                program = source_of(source.file) if is_file else f"bdi.parse({source_of(source.text)})"
                yield f"s.add({program}, name={source_of(agent)})"
            else:
                busiest = sum(len(each.actions) + len(each.sent) for each in self._run.output.values())
                options = {"name": agent, "seed": seed, "start": self._start}
                options["max_cycles"] = 10 * busiest if 10 * busiest > MAX_CYCLES else 0
                how = ("from_file", (source.file,)) if is_file else ("from_source", (source.text,))
                made = ScriptCall(*how, {key: value for key, value in options.items() if value}).written("Scenario")
                yield f"s = {made}" if world is None else f"s = {made[:-1]}, world={_world(world)})"
            yield from (self._to(agent, call).written() for call in _given_at_start(library))

    def _fakes(self) -> Iterator[ScriptCall]:
        """Yield a fake for each action, as it went most often, and one for each call that went otherwise."""
        by_action: defaultdict[tuple[str, str], list[RecordedCall]] = defaultdict(list)
        for attempt in self._run.attempts:
            by_action[attempt.agent, attempt.action].append(attempt)
        for (agent, action), attempts in by_action.items():
            each_options = [None if each.was_cut_short else self._fake_options(each) for each in attempts]
            known = {repr(options): options for options in each_options if options is not None}
            counts = Counter(repr(options) for options in each_options if options is not None)
            usual = known[counts.most_common(1)[0][0]] if known else {}
            if usual or action.startswith("."):
                yield self._to(agent, ScriptCall("fake", (action,), usual))
            for number, (attempt, options) in enumerate(zip(attempts, each_options, strict=True), 1):
                if options is None:
                    lasted = self._time(min(attempt.ended, self._run.end)) - self._time(attempt.began)
                    options = usual if usual.get("takes", 0) > lasted else {"takes": int(2 * lasted) + 1}
                if options != usual:
                    which = {"call": number} if attempts[1:] else {}
                    yield self._to(agent, ScriptCall("fake", (action,), options | which))

    def _fake_options(self, attempt: RecordedCall) -> dict[str, Any]:
        assert attempt.outcome is not None
        outcome, ended = attempt.outcome, self._time(attempt.ended)
        takes = 0 if attempt.is_instant else round(ended - self._time(attempt.began), 9)
        options: dict[str, Any] = {"takes": scripts.tidy_number(takes)} if takes else {}
        if outcome.problem:
            return options | {"fails": True}
        for place in attempt.inputs:
            time, agent, call, _, actions_before = self._run.inputs[place]
            is_last_thing = self._time(time) == ended and actions_before == attempt.actions_before_end
            is_its_effect = agent == attempt.agent and (attempt.is_instant or is_last_thing)
            if is_its_effect and call.method in ("believe", "forget") and place not in self._in_fakes:
                self._in_fakes.add(place)
                belief = plain(str(Structure(call.args[0], call.args[1:])))
                options.setdefault("adds" if call.method == "believe" else "removes", []).append(belief)
        values = tuple(map(to_python, outcome.values))
        return options | {"returns": values[0] if len(values) == 1 else values} if values else options

    def _tables(self) -> Iterator[ScriptCall]:
        for (agent, name), rows in self._run.tables.items():
            yield self._to(agent, ScriptCall("fake_function", (name, list(map(tuple, rows.values())))))

    def _allowed_failures(self) -> Iterator[ScriptCall]:
        for agent, output in self._run.output.items():
            yield from (self._to(agent, ScriptCall("allow_failures", (text,))) for text in output.failures)

    def _moves(self) -> Iterator[ScriptCall]:
        now, rounds = self._start, 0
        for place, (time, agent, call, rounds_before, _) in enumerate(self._run.inputs):
            rounds += rounds_before
            if place in self._in_fakes:
                continue
            if self._time(time) > now or rounds:
                is_stepped = self._counts_cycles and self._time(time) == now
                yield ScriptCall("step", (rounds,)) if is_stepped else scripts.advance(now, self._time(time))
            now, rounds = self._time(time), 0
            yield self._move(agent, call)
        yield scripts.advance(now, self._time(self._run.end))

    def _move(self, agent: str, call: ScriptCall) -> ScriptCall:
        if call.method == "batch":
            return self._to(agent, call._replace(args=tuple([self._move(agent, each) for each in call.args])))
        mentioned = names_of(self._run.libraries[agent]).mentioned if agent in self._run.libraries else set()
        facts = {"believe": [call.args], "forget": [call.args], "perceive": call.args[0]}.get(call.method, ())
        if any(f"{name}/{len(values)}" not in mentioned for name, *values in facts):
            call = call._replace(method=f"agent.{call.method}")  # which a scenario would take for a typo
        return self._to(agent, call)

    def _assertions(self) -> Iterator[str]:
        for agent, output in self._run.output.items():
            subject = "s" if agent == self._first else f"s[{source_of(agent)}]"
            for what in ("actions", "sent", "printed"):
                if done := getattr(output, what):
                    yield from _with_list(f"assert {subject}.{what} == ", done, "")
            for goal, state in output.states.items():
                yield f"assert {subject}.state({source_of(goal)}) == {source_of(state)}"

    def _to(self, agent: str, call: ScriptCall) -> ScriptCall:
        return call._replace(agent=None if agent == self._first else agent)

    def _time(self, recorded: float) -> float:
        return self._start + round(recorded - self._run.start, self._digits) if self._is_real else recorded

    def _reads_calendar(self) -> bool:
        libraries = self._run.libraries.values()
        nodes = walk(*[definition for library in libraries for definition in library.definitions()])
        return (
            any(isinstance(node, Literal) and node.name in ("clock.now", ".time", ".date") for node in nodes)
            or any(goal.due is not None or goal.schedule is not None for library in libraries for goal in library.goals)
            or any("due" in each.call.options for each in self._run.inputs)
        )


def _given_at_start(library: Library) -> Iterator[ScriptCall]:
    """Yield calls for the beliefs and goals that a command line or a project added to the plan file."""
    files = {source.file for source in library.sources}
    # These were put behind each other, and `believe` puts each in front.
    given = [("believe", belief.head) for belief in reversed(library.beliefs) if belief.file not in files]
    given += [("adopt", initial.goal) for initial in library.initial_goals if initial.file not in files]
    for method, literal in given:
        yield ScriptCall(method, (literal.full_name, *values_in(written(literal, whole=True))))


def _world(world: World[Any]) -> str:
    parameters: Mapping[str, Any] = world.parameters.model_dump(exclude_unset=True)
    return ScriptCall(type(world).__name__, (world.seed,), parameters).written("")[1:]


def _lines(call: ScriptCall) -> list[str]:
    if call.args and isinstance(call.args[-1], list) and not call.options:
        opening = call._replace(args=(*call.args[:-1], [])).written().removesuffix("[])")
        return _with_list(opening, call.args[-1], ")")
    return [call.written()]


def _with_list(before: str, items: Sequence[Any], after: str) -> list[str]:
    if len(line := f"{before}{source_of(list(items))}{after}") <= _MAX_LINE_LENGTH:
        return [line]
    return [f"{before}[", *[f"    {source_of(item)}," for item in items], f"]{after}"]
