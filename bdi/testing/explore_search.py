"""A bounded search for the order and timing of events that breaks a claim.

A run is a script of calls on a scenario. Runs are tried by how many things happen in them, fewest first. Each is made
by doing its script afresh, so the test that is printed is the very run that failed.
"""

from __future__ import annotations

import heapq
import io
import logging
import math
import warnings
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from bdi.testing import scripts
from bdi.testing.fakes import Pattern, seconds_in
from bdi.testing.fault_injection import UNUSED
from bdi.testing.function_text import Spelt
from bdi.testing.may import Possibility
from bdi.testing.scenario import Claim, Scenario, claim_text
from bdi.testing.scenario_system import RECENT, BrokenClaim, FakeCall, ScenarioFailure, Warned
from bdi.testing.scripts import ScriptCall, source_of
from bdi.testing.unused_possibilities import Usage

__tracebackhide__ = True

_MAX_TICKS = 100_000
_MAX_WARNINGS_SHOWN = 3


@dataclass(frozen=True)
class Exploration:
    """How far a search looked. `limits` is empty if that was everything."""

    runs: int
    states: int
    skipped: int
    """Runs that were cut short at a state seen before."""
    depth: int
    """The most things that happened in one run."""
    limits: tuple[str, ...]

    @property
    def is_complete(self) -> bool:
        return not self.limits

    def __str__(self) -> str:
        looked = f"{self.runs:,} runs with up to {self.depth} of the things that may happen"
        looked += f"; {self.states:,} states, and {self.skipped:,} runs ended at one seen before."
        return f"{looked} That is " + (f"not everything: {'; '.join(self.limits)}." if self.limits else "everything.")


class Counterexample(ScenarioFailure):
    """`test` is the source of a test that fails in the same way, and `scenario` is the run, where it went wrong."""

    def __init__(self, cause: str, test: str, scenario: Scenario, runs: int) -> None:
        latest = {each.text: each for each in scenario.stage.events.of_kind(Warned)}.values()
        warned = [f"At t={each.t:g} {each.agent} warned: {each.text}" for each in latest][-_MAX_WARNINGS_SHOWN:]
        found = f"Found in run {runs:,}. No run in which fewer things happen fails. As a test:"
        super().__init__("\n".join([cause, *warned, found, "", test]))
        self.cause, self.test, self.scenario, self.runs = cause, test, scenario, runs


class _Run(NamedTuple):
    faults: tuple[ScriptCall, ...] = ()
    """They count calls, so they can all be stated at the start."""
    moves: tuple[ScriptCall, ...] = ()
    used: tuple[int, ...] = ()
    """How often each possibility has happened."""
    mid_instant: int = 0
    """How many things happened while the agents were busy. A test without those is easier to read."""
    calls_decided: int = 0
    """If its last choice was about a call of a fake: how many calls that makes."""


def explore(
    scenario: Scenario | Callable[[], Scenario],
    possibilities: Sequence[Possibility],
    *,
    always: Claim | Sequence[Claim] = (),
    eventually: Claim | Sequence[Claim] = (),
    depth: int = 3,
    horizon: float = 3600,
    tick: float | None = None,
    max_runs: int = 20_000,
    max_cycles: int = 500_000,
    skip_seen: bool = True,
) -> Exploration:
    """Raise `Counterexample` for the shortest run that breaks a claim, or has a failure that no plan handles.

    Up to `depth` things happen in a run, within `horizon` seconds: after any cycle that does something, half-way
    through any wait, and with a `tick`, at each multiple of it. `eventually` must hold once nothing more can happen;
    or if the agent never settles, at some time in a second horizon. A possibility that never applies is a `ValueError`.
    """
    if not all(isinstance(each, Possibility) for each in possibilities):
        raise TypeError("the things that may happen are made by bdi.testing.may, as in may.fail('drive(_)')")
    if depth < 0 or max_runs < 1 or max_cycles < 1:
        raise ValueError("depth must be at least 0, and max_runs and max_cycles at least 1")
    if tick is not None and not (tick > 0 and horizon / tick <= _MAX_TICKS):
        raise ValueError(f"tick must be above 0, and the horizon at most {_MAX_TICKS:,} ticks")
    setup = _Setup(scenario, _listed(always, "always"), _listed(eventually, "eventually"))
    search = _Search(setup, list(possibilities), depth, seconds_in("horizon", horizon), tick, skip_seen)
    try:
        with quiet():
            exploration = search.through(max_runs, max_cycles)
    except Counterexample as found:
        RECENT.append(found.scenario.stage)
        raise
    print(f"explored {exploration}")
    if search.gave_up:
        warnings.warn(f"explore gave up after {exploration}", stacklevel=2)
    elif depth and (untried := list(search.usage.never_tried())):
        warnings.warn(f"{'; '.join(untried)}, because it needs more than depth={depth}", stacklevel=2)
    return exploration


class _Setup:
    """Makes the scenario afresh, and says how a test would."""

    def __init__(self, given: Scenario | Callable[[], Scenario], always: list[Claim], eventually: list[Claim]) -> None:
        if isinstance(given, Scenario):
            for fault in given.stage.faults:  # it is their copies that are used
                UNUSED.pop(fault, None)
        elif not callable(given):
            raise TypeError(f"explore takes a Scenario, or a function that makes one, not {given!r}")
        self.eventually = eventually
        self._given = given if isinstance(given, Scenario) else Spelt(given, "make_scenario")
        self._script = list(given.stage.script) if isinstance(given, Scenario) else []
        self._claims = [ScriptCall("always", (claim,)) for claim in always]
        self._made: Scenario | None = None
        self.lines = [*self._opening(), *[claim.written() for claim in self._claims]]

    def make(self) -> Scenario:
        if isinstance(self._given, Scenario):
            scenario: Scenario = self._script[0].apply(Scenario)
        else:
            scenario = self._given()
            if not isinstance(scenario, Scenario) or scenario is self._made:
                raise TypeError(f"{self._given.text} must return a new Scenario each time")
        for call in (*self._script[1:], *self._claims):
            call.apply(scenario)
        self._made = scenario
        return scenario

    def _opening(self) -> list[str]:
        if not isinstance(self._given, Scenario):
            return [f"s = {self._given.text}()"]
        script, advice = self._script, "so give explore a function that makes the scenario"
        if self._given.address is not None:
            raise ValueError("give explore the scenario's first agent; a claim that is a function can ask any")
        if not script or not script[0].method.startswith("from_"):
            raise ValueError(f"a scenario that is made from a Library can't be written into a test, {advice}")
        for call in script:
            is_python = any(callable(value) for value in (*call.args, *call.options.values()))
            if call.method in ("agent", "expect_failure") or is_python:
                what = "Python code" if is_python else f"s.{call.method}"
                raise ValueError(f"this scenario was set up with {what}, which can't be done again from here, {advice}")
        try:
            return [f"s = {script[0].written('Scenario')}", *[call.written() for call in script[1:]]]
        except ValueError as error:
            raise ValueError(f"{error}, {advice}") from None


class _Search:
    def __init__(
        self, setup: _Setup, may: list[Possibility], depth: int, horizon: float, tick: float | None, skip_seen: bool
    ) -> None:
        self._setup, self._may, self._depth, self._horizon, self._tick = setup, may, depth, horizon, tick
        self._skip_seen = skip_seen
        self._patterns = {place: Pattern(each.calls[0].args[0]) for place, each in enumerate(may) if each.upsets_action}
        self._queue: list[tuple[int, int, int, _Run]] = []
        self._serial = count()
        self._seen: set[Hashable] = set()
        self._limits: dict[str, None] = {}
        self._runs = self._skipped = self._deepest = self._cycles = self._max_runs = 0
        self.gave_up = False
        self.usage = Usage(may, self._patterns)

    def through(self, max_runs: int, max_cycles: int) -> Exploration:
        self._max_runs = max_runs
        self._check_names()
        self._add(_Run(used=(0,) * len(self._may)))
        while self._queue and self._runs < max_runs and self._cycles < max_cycles:
            size, _, _, run = heapq.heappop(self._queue)
            self._runs, self._deepest = self._runs + 1, size
            self._try(run)
        if self._queue:
            self.gave_up = True
            self._limits[f"it reached {'max_runs' if self._runs == max_runs else 'max_cycles'}"] = None
        idle = list(self.usage.never_applied())
        if idle and not self.gave_up:
            bounds = f", or widen the search: {'; '.join(self._limits)}" if self._limits else ""
            raise ValueError("\n".join([*idle, f"Correct it or leave it out{bounds}."]))
        self._limits |= dict.fromkeys([*idle, *self.usage.never_tried()])
        return Exploration(self._runs, len(self._seen), self._skipped, self._deepest, tuple(self._limits))

    def _check_names(self) -> None:
        """A mistake in a possibility shows now, even if the search would never get to it."""
        scenario = self._setup.make()
        for possibility in self._may:
            for call in possibility.calls:
                call.written()
                call.apply(scenario)

    def _add(self, run: _Run) -> None:
        if sum(run.used) > self._depth:
            self._limits[f"more could happen in a run than depth={self._depth}"] = None
        elif len(self._queue) <= self._max_runs:  # any more would never be reached
            heapq.heappush(self._queue, (sum(run.used), run.mid_instant, next(self._serial), run))

    def _try(self, run: _Run) -> None:
        scenario = self._setup.make()
        walk, upsets_of_setup = _Walk(scenario, run), list(scenario.stage.faults)
        claims = [(claim, scenario.tester(claim)) for claim in self._setup.eventually]
        end, ending = scenario.now + self._horizon, [ScriptCall("run").written()]
        try:
            for call in (*run.faults, *run.moves):
                call.apply(scenario)
            if not self._follow(walk, end):
                return
            if scenario.stage.due() < math.inf:
                self._limits[f"the agent goes on past horizon={self._horizon:g}"] = None
                last = [ScriptCall("until", (claim,), {"within": self._horizon}) for claim, _ in claims]
                last.insert(0, scripts.advance(walk.last_choice, end))
                ending = [call.written() for call in last]
                scenario.advance_to(end)
                for call in last[1:]:
                    call.apply(scenario)
                return
            for claim, holds in claims:
                if not holds():
                    asked = f"s.holds({source_of(claim)})" if isinstance(claim, str) else f"{source_of(claim)}(s)"
                    ending.append(f"assert {asked}")
                    cause = f"at t={scenario.now:g} nothing more can happen, and this is false: {claim_text(claim)}"
                    raise BrokenClaim(cause)
        except AssertionError as failure:
            if ending == [ScriptCall("run").written()] and not self._settles(run):
                ending = [scripts.advance(walk.last_choice, scenario.now).written()]
            body = [*self._setup.lines, *[call.written() for call in (*run.faults, *run.moves)], *ending]
            test = scripts.module_with_test("test_found_by_explore", body)
            raise Counterexample(str(failure), test, scenario, self._runs) from None
        finally:
            self._cycles += scenario.stage.cycles
            self.usage.note_run(run.used, upsets_of_setup)
            scenario.stage.stop_tasks()

    def _settles(self, run: _Run) -> bool:
        """Whether a test could end with `run()` once what it shows is mended."""
        scenario = self._setup.make()
        scenario.stage.checks.clear()
        scenario.stage.tolerated.append((None, "", []))
        try:
            for call in (*run.faults, *run.moves, ScriptCall("advance", (self._horizon,))):
                call.apply(scenario)
        except AssertionError:
            return True
        return scenario.stage.due() == math.inf

    def _follow(self, walk: _Walk, end: float) -> bool:
        """Go on with nothing more happening, and queue a run for all that could. False at a state seen before."""
        stage, run = walk.scenario.stage, walk.run
        walk.last_choice = walk.since = stage.clock.now()
        is_news = not run.calls_decided
        while True:
            now, due = stage.clock.now(), stage.due()
            if due > now and (walk.cycles or not run.calls_decided):
                if not self._is_new(walk):
                    self._skipped += 1
                    return False
                for moment in self._moments(now, min(due, end) if due < math.inf else now):
                    walk.rest_until(moment)
                    self._branch(walk, is_busy=False)
            elif is_news:
                self._branch(walk, is_busy=walk.cycles > 0 or bool(run.mid_instant))
            if due > end:
                return True
            events, calls, before = len(stage.events), len(stage.calls), walk.moves()
            walk.cycle()
            is_news = len(stage.events) > events
            for place in range(max(calls, run.calls_decided), len(stage.calls)):
                self._inject_fault(walk, before, place)

    def _moments(self, now: float, due: float) -> list[float]:
        moments = {now, (now + due) / 2}
        if self._tick is not None:
            ticks = range(math.floor(now / self._tick), math.ceil(due / self._tick))
            moments.update(self._tick * number for number in ticks)
        return sorted(moment for moment in moments if moment == now or now < moment < due)

    def _is_new(self, walk: _Walk) -> bool:
        stage = walk.scenario.stage
        state = [walk.run.used, stage.fingerprint(), *[each.prospects() for each in stage.cast.values()]]
        state += stage.under_way.values()
        if stage.keeps_hidden_state:
            state += map(repr, stage.events)
        known = len(self._seen)
        self._seen.add(tuple(state))
        return len(self._seen) > known or not self._skip_seen

    def _branch(self, walk: _Walk, *, is_busy: bool) -> None:
        run = walk.run
        for place, possibility in enumerate(self._may):
            if not possibility.upsets_action and run.used[place] < possibility.times:
                self.usage.note_moment(place, walk.scenario)
                call = possibility.calls[run.used[place] % len(possibility.calls)]
                self._add(_Run(run.faults, (*walk.moves(), call), _with(run.used, place), run.mid_instant + is_busy))

    def _inject_fault(self, walk: _Walk, moves: tuple[ScriptCall, ...], number: int) -> None:
        run, calls = walk.run, walk.scenario.stage.calls
        call = calls[number]
        for place, pattern in self._patterns.items():
            possibility = self._may[place]
            (general,) = possibility.calls
            subject = general.subject(walk.scenario)
            self.usage.note_call(place, subject, call)
            if run.used[place] < possibility.times and subject.matches(pattern, call):
                exact = _exact(call, pattern)
                nth = sum(subject.matches(exact, each) for each in calls[walk.calls_before : number + 1])
                fault = general._replace(args=(exact.text, *general.args[1:]), options={"call": nth} if nth > 1 else {})
                self._add(_Run((*run.faults, fault), moves, _with(run.used, place), run.mid_instant, number + 1))


class _Walk:
    """Takes a run on from its last choice, and knows the shortest calls that would lead to where it is."""

    def __init__(self, scenario: Scenario, run: _Run) -> None:
        self.scenario, self.run = scenario, run
        self.calls_before = len(scenario.stage.calls)
        self.last_choice = self.since = scenario.now
        self.cycles = 0
        self._rested_at: float | None = None
        self._cycles_since_rest = 0

    def rest_until(self, moment: float) -> None:
        self.scenario.stage.play(moment)
        self._rested_at, self._cycles_since_rest = moment, 0

    def cycle(self) -> None:
        stage = self.scenario.stage
        self.cycles += 1
        self._cycles_since_rest += 1
        if self._cycles_since_rest > stage.max_cycles:
            raise stage.unsettled(is_stuck=True)
        stage.cycle(stage.due())

    def moves(self) -> tuple[ScriptCall, ...]:
        waits = [] if self._rested_at is None else [scripts.advance(self.since, self._rested_at)]
        steps = [ScriptCall("step", (self._cycles_since_rest,))] if self._cycles_since_rest else []
        return *self.run.moves, *waits, *steps


def _exact(call: FakeCall, general: Pattern) -> Pattern:
    """The call as text, unless it has an argument that text can't stand for."""
    try:
        source_of(call.args)
        return Pattern(call.text)
    except ValueError:
        return general


def _with(used: tuple[int, ...], place: int) -> tuple[int, ...]:
    return *used[:place], used[place] + 1, *used[place + 1 :]


def _listed(claims: Claim | Sequence[Claim], keyword: str) -> list[Claim]:
    listed = [claims] if isinstance(claims, str) or callable(claims) else claims
    return [Spelt(each, f"{keyword}_{number}") if callable(each) else each for number, each in enumerate(listed, 1)]


@contextmanager
def quiet() -> Iterator[None]:
    """Thousands of runs would drown the one that matters, in output and in the report on a failed test."""
    logger, unused = logging.getLogger("bdi"), dict(UNUSED)

    def drop(_: logging.LogRecord) -> bool:
        return False

    logger.addFilter(drop)  # after the stage's, which still has the warnings for its timeline
    try:
        with redirect_stdout(io.StringIO()):
            yield
    finally:
        logger.removeFilter(drop)
        RECENT.clear()
        UNUSED.clear()
        UNUSED.update(unused)
