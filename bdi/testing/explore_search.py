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
from functools import partial
from itertools import count
from typing import NamedTuple

from bdi.testing import scripts
from bdi.testing.call_patterns import FakeCall, Pattern
from bdi.testing.event_log import Warned
from bdi.testing.fakes import seconds_in
from bdi.testing.fault_injection import UNUSED
from bdi.testing.may import Possibility
from bdi.testing.scenario import Claim, Scenario, claim_text
from bdi.testing.scenario_system import RECENT, BrokenClaim, ScenarioFailure
from bdi.testing.scripts import NamedFunction, ScriptCall, source_of
from bdi.testing.unused_possibilities import PossibilityUsage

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
        """True if no bound cut the search short."""
        return not self.limits

    def __str__(self) -> str:
        looked = f"{self.runs:,} runs with up to {self.depth} of the things that may happen"
        looked += f"; {self.states:,} states, and {self.skipped:,} runs ended at one seen before."
        return f"{looked} That is " + (f"not everything: {'; '.join(self.limits)}." if self.limits else "everything.")


class Counterexample(ScenarioFailure):
    """A run that broke a claim. `test` is the source of a test that repeats it, and `scenario` is its last state."""

    def __init__(self, cause: str, test: str, scenario: Scenario, runs: int) -> None:
        latest = {each.text: each for each in scenario.system.events.of_kind(Warned)}.values()
        warned = [f"At t={each.t:g} {each.agent} warned: {each.text}" for each in latest][-_MAX_WARNINGS_SHOWN:]
        found = f"Found in run {runs:,}. No run in which fewer things happen fails. As a test:"
        super().__init__("\n".join([cause, *warned, found, "", test]))
        self.cause, self.test, self.scenario, self.runs = cause, test, scenario, runs


class _Run(NamedTuple):
    """A run that is waiting to be tried: the calls that lead to its last choice."""

    faults: tuple[ScriptCall, ...] = ()
    """The calls of `fail` and `delay`. Each counts calls of an action, so all can be made at the start."""
    moves: tuple[ScriptCall, ...] = ()
    used: tuple[int, ...] = ()
    """How often each possibility has happened."""
    mid_instant: int = 0
    """How many things happened while the agents were busy. A test without those is easier to read."""
    calls_decided: int = 0
    """If its last choice was a fault: how many calls of fakes there were, up to and including the faulty one."""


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
            exploration = search.search_all(max_runs, max_cycles)
    except Counterexample as found:
        RECENT.append(found.scenario.system)
        raise
    print(f"explored {exploration}")
    if search.gave_up:
        warnings.warn(f"explore gave up after {exploration}", stacklevel=2)
    elif depth and (untried := list(search.usage.never_tried())):
        warnings.warn(f"{'; '.join(untried)}, because it needs more than depth={depth}", stacklevel=2)
    return exploration


class _Setup:
    """Makes a fresh scenario for each run. `lines` is the source with which a test would make it."""

    def __init__(self, given: Scenario | Callable[[], Scenario], always: list[Claim], eventually: list[Claim]) -> None:
        if isinstance(given, Scenario):
            for fault in given.system.faults:  # it is their copies that are used
                UNUSED.pop(fault, None)
            opening, (first, *calls) = _written_setup(given), given.system.script
            self._new: Callable[[], Scenario] = partial(first.apply, Scenario)
        elif callable(given):
            self._new = NamedFunction(given, "make_scenario")
            opening, calls = [f"s = {self._new}()"], []
        else:
            raise TypeError(f"explore takes a Scenario, or a function that makes one, not {given!r}")
        claims = [ScriptCall("always", (claim,)) for claim in always]
        self.lines = [*opening, *[claim.written() for claim in claims]]
        self.eventually = eventually
        self._calls = [*calls, *claims]
        self._made: Scenario | None = None

    def make(self) -> Scenario:
        """Return a new scenario, with the `always` claims set."""
        scenario = self._new()
        if not isinstance(scenario, Scenario) or scenario is self._made:
            raise TypeError(f"{self._new} must return a new Scenario each time")
        for call in self._calls:
            call.apply(scenario)
        self._made = scenario
        return scenario


def _written_setup(scenario: Scenario) -> list[str]:
    """Return the source of the calls that set the scenario up. Raise ValueError if they can't be repeated."""
    script, advice = scenario.system.script, "so give explore a function that makes the scenario"
    if scenario.address is not None:
        raise ValueError(
            "give explore the scenario's first agent; a claim can ask any, with `.believes(Agent, Condition)`"
        )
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
    """The queue of runs to try, those in which the fewest things happen first, and the states seen so far."""

    def __init__(
        self, setup: _Setup, may: list[Possibility], depth: int, horizon: float, tick: float | None, skip_seen: bool
    ) -> None:
        self._setup, self._may, self._depth, self._horizon, self._tick = setup, may, depth, horizon, tick
        self._skip_seen = skip_seen
        self._patterns = {place: Pattern(each.calls[0].args[0]) for place, each in enumerate(may) if each.is_fault}
        self._queue: list[tuple[int, int, int, _Run]] = []
        self._serial = count()
        self._seen: set[Hashable] = set()
        self._limits: dict[str, None] = {}
        self._runs = self._skipped = self._deepest = self._cycles = self._max_runs = 0
        self.gave_up = False
        self.usage = PossibilityUsage(may, self._patterns)

    def search_all(self, max_runs: int, max_cycles: int) -> Exploration:
        """Try runs until none is left or a bound is reached. Raise `Counterexample` at the first that fails."""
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
        """Apply each possibility once, so that a mistake in it shows even if the search would never reach it."""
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
        """Make one run, queue the runs that branch from it, and raise `Counterexample` if it fails."""
        scenario = self._setup.make()
        cursor, setup_faults = _Cursor(scenario, run), list(scenario.system.faults)
        claims = [(claim, scenario.predicate_for(claim)) for claim in self._setup.eventually]
        end, ending = scenario.now + self._horizon, [ScriptCall("run").written()]
        try:
            for call in (*run.faults, *run.moves):
                call.apply(scenario)
            if not self._follow(cursor, end):
                return
            if scenario.system.next_due() < math.inf:
                self._limits[f"the agent goes on past horizon={self._horizon:g}"] = None
                last = [ScriptCall("until", (claim,), {"within": self._horizon}) for claim, _ in claims]
                last.insert(0, scripts.advance(cursor.last_choice, end))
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
                ending = [scripts.advance(cursor.last_choice, scenario.now).written()]
            body = [*self._setup.lines, *[call.written() for call in (*run.faults, *run.moves)], *ending]
            test = scripts.module_with_test("test_found_by_explore", body)
            raise Counterexample(str(failure), test, scenario, self._runs) from None
        finally:
            self._cycles += scenario.system.cycles
            self.usage.note_run(run.used, setup_faults)
            scenario.system.stop_tasks()

    def _settles(self, run: _Run) -> bool:
        """Return True if the run comes to rest within the horizon, so that its test can end with `run()`."""
        scenario = self._setup.make()
        scenario.system.checks.clear()
        scenario.system.allowed_failures.append((None, "", []))
        try:
            for call in (*run.faults, *run.moves, ScriptCall("advance", (self._horizon,))):
                call.apply(scenario)
        except AssertionError:
            return True
        return scenario.system.next_due() == math.inf

    def _follow(self, cursor: _Cursor, end: float) -> bool:
        """Run on undisturbed until `end`, queueing a run at each choice. Return False at a state seen before."""
        system, run = cursor.scenario.system, cursor.run
        cursor.last_choice = system.clock.now()
        has_new_events = not run.calls_decided
        while True:
            now, due = system.clock.now(), system.next_due()
            if due > now and (cursor.cycles or not run.calls_decided):
                if not self._is_new(cursor):
                    self._skipped += 1
                    return False
                for moment in self._moments(now, min(due, end) if due < math.inf else now):
                    cursor.rest_until(moment)
                    self._branch(cursor, is_busy=False)
            elif has_new_events:
                self._branch(cursor, is_busy=cursor.cycles > 0 or bool(run.mid_instant))
            if due > end:
                return True
            events, calls, before = len(system.events), len(system.calls), cursor.moves()
            cursor.cycle()
            has_new_events = len(system.events) > events
            for place in range(max(calls, run.calls_decided), len(system.calls)):
                self._inject_fault(cursor, before, place)
                self._crash_in(cursor, before, system.calls[calls : place + 1], place)

    def _moments(self, now: float, due: float) -> list[float]:
        moments = {now, (now + due) / 2}
        if self._tick is not None:
            ticks = range(math.floor(now / self._tick), math.ceil(due / self._tick))
            moments.update(self._tick * number for number in ticks)
        return sorted(moment for moment in moments if moment == now or now < moment < due)

    def _is_new(self, cursor: _Cursor) -> bool:
        system = cursor.scenario.system
        state = [cursor.run.used, system.fingerprint(), *[each.fake_state() for each in system.scenarios.values()]]
        state += system.running_fakes.values()
        if system.keeps_hidden_state:
            state += map(repr, system.events)
        known = len(self._seen)
        self._seen.add(tuple(state))
        return len(self._seen) > known or not self._skip_seen

    def _branch(self, cursor: _Cursor, *, is_busy: bool) -> None:
        run = cursor.run
        for place, possibility in enumerate(self._may):
            if not possibility.is_fault and run.used[place] < possibility.times:
                self.usage.note_moment(place, cursor.scenario)
                call = possibility.calls[run.used[place] % len(possibility.calls)]
                moves = (*cursor.moves(), call)
                self._add(_Run(run.faults, moves, _plus_one(run.used, place), run.mid_instant + is_busy))

    def _inject_fault(self, cursor: _Cursor, moves: tuple[ScriptCall, ...], number: int) -> None:
        run, calls = cursor.run, cursor.scenario.system.calls
        call = calls[number]
        for place, pattern in self._patterns.items():
            possibility = self._may[place]
            (general,) = possibility.calls
            subject = general.subject(cursor.scenario)
            self.usage.note_call(place, subject, call)
            if run.used[place] < possibility.times and subject.matches(pattern, call):
                exact = _exact(call, pattern)
                nth = sum(subject.matches(exact, each) for each in calls[cursor.calls_before : number + 1])
                fault = general._replace(args=(exact.text, *general.args[1:]), options={"call": nth} if nth > 1 else {})
                self._add(_Run((*run.faults, fault), moves, _plus_one(run.used, place), run.mid_instant, number + 1))

    def _crash_in(self, cursor: _Cursor, moves: tuple[ScriptCall, ...], calls: list[FakeCall], number: int) -> None:
        """Queue the runs that crash in the last of these calls, which are those that the cycle after `moves` made."""
        run, first, call = cursor.run, cursor.scenario, calls[-1]
        for place, possibility in enumerate(self._may):
            if possibility.is_crash and run.used[place] < possibility.times:
                (crash,), subject = possibility.calls, first[call.agent.name]
                exact, upgraded = _exact(call, Pattern(call.name)), crash.subject(first)
                programs = [
                    each if upgraded is subject or isinstance(each, dict) else {upgraded.name: each}
                    for each in crash.args
                ]
                nth = sum(subject.matches(exact, each) for each in calls)
                options = {**crash.options, **({"call": nth} if nth > 1 else {})}
                for effect in ({}, {"has_effect": False}):
                    move = ScriptCall("crash_in", (exact.text, *programs), options | effect, subject.address)
                    self._add(_Run(run.faults, (*moves, move), _plus_one(run.used, place), run.mid_instant, number + 1))


class _Cursor:
    """A run as it goes on from its last choice. It keeps track of the calls that would lead a test to this point."""

    def __init__(self, scenario: Scenario, run: _Run) -> None:
        self.scenario, self.run = scenario, run
        self.calls_before = len(scenario.system.calls)
        self.last_choice = scenario.now
        self.cycles = 0
        self._rested_at: float | None = None
        self._cycles_since_rest = 0

    def rest_until(self, moment: float) -> None:
        """Let the clock go on to `moment`, while the agents have nothing to do."""
        self.scenario.system.run_until(moment)
        self._rested_at, self._cycles_since_rest = moment, 0

    def cycle(self) -> None:
        """Run one cycle. Raise `Unsettled` if there have been `max_cycles` since the agents last rested."""
        system = self.scenario.system
        self.cycles += 1
        self._cycles_since_rest += 1
        if self._cycles_since_rest > system.max_cycles:
            raise system.unsettled(is_stuck=True)
        system.cycle(system.next_due())

    def moves(self) -> tuple[ScriptCall, ...]:
        """Return the shortest sequence of calls that leads from the set-up to this point."""
        waits = [] if self._rested_at is None else [scripts.advance(self.last_choice, self._rested_at)]
        steps = [ScriptCall("step", (self._cycles_since_rest,))] if self._cycles_since_rest else []
        return *self.run.moves, *waits, *steps


def _exact(call: FakeCall, general: Pattern) -> Pattern:
    """Return a pattern for just this call, or `general` if one of its arguments can't be written as text."""
    try:
        source_of(call.args)
        return Pattern(call.text)
    except ValueError:
        return general


def _plus_one(used: tuple[int, ...], place: int) -> tuple[int, ...]:
    return *used[:place], used[place] + 1, *used[place + 1 :]


def _listed(claims: Claim | Sequence[Claim], keyword: str) -> list[Claim]:
    listed = [claims] if isinstance(claims, str) or callable(claims) else claims
    return [
        NamedFunction(each, f"{keyword}_{number}") if callable(each) else each for number, each in enumerate(listed, 1)
    ]


@contextmanager
def quiet() -> Iterator[None]:
    """Silence the output and the log of trial runs, and keep those runs out of the report on a failed test."""
    logger, unused = logging.getLogger("bdi"), dict(UNUSED)

    def drop(_: logging.LogRecord) -> bool:
        return False

    logger.addFilter(drop)
    try:
        with redirect_stdout(io.StringIO()):
            yield
    finally:
        logger.removeFilter(drop)
        RECENT.clear()
        UNUSED.clear()
        UNUSED.update(unused)
