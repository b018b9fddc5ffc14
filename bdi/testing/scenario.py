"""`Scenario`: an agent under test, with the methods that set it up, run it and ask what it did."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Self, TypeAlias, TypeVar, Unpack

from bdi.core.events import ActionEvent, FailureEvent, GoalEvent, MessageEvent, PrintEvent
from bdi.host import queries
from bdi.host.agent import Agent
from bdi.host.goal_handle import AdoptedGoal
from bdi.host.percepts import Given, fact_of
from bdi.host.world import World
from bdi.model import Library
from bdi.model.errors import did_you_mean
from bdi.model.syntax import variables
from bdi.terms.keys import key_name, split_key
from bdi.terms.term import Terms
from bdi.terms.values import ANY, Structure, to_python
from bdi.testing.call_patterns import FakeCall, Pattern
from bdi.testing.event_log import Kind
from bdi.testing.fakes import Fake, FakeAction, FakeExecution, FakeOptions, call_number, seconds_in, tabulated
from bdi.testing.fault_injection import InjectedFault
from bdi.testing.library_cache import NO_PROGRAM, library_at, library_of, project_at
from bdi.testing.names import (
    Names,
    WrittenName,
    WrittenNames,
    beliefs_read,
    expression_in,
    likely_meant,
    literal_in,
    names_of,
    plain,
    require,
    state_named,
)
from bdi.testing.other_agents import BELIEVES, asked_of_agents, with_believes
from bdi.testing.scenario_system import BrokenClaim, ScenarioAgent, ScenarioFailure, ScenarioSystem
from bdi.testing.scripts import ScriptCall, function_text
from bdi.testing.timeline import timeline

if TYPE_CHECKING:
    from bdi.lifecycle.option_preview import PlanOption

__tracebackhide__ = True

Claim: TypeAlias = "str | Callable[[Scenario], object]"
Deployed: TypeAlias = "str | os.PathLike[str] | Library | Mapping[str, str | os.PathLike[str] | Library] | None"
Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")
Function = TypeVar("Function", bound=Callable[..., Any])
MAX_CYCLES = 20_000


def _scripted(
    method: Callable[Concatenate[Scenario, Parameters], Result],
) -> Callable[Concatenate[Scenario, Parameters], Result]:
    """Make a method note each call in the script, so that `explore` can repeat it and write it out."""

    @wraps(method)
    def noting(self: Scenario, /, *args: Parameters.args, **options: Parameters.kwargs) -> Result:
        result = method(self, *args, **options)
        if not self.system.is_in_cycle:
            self.system.script.append(ScriptCall(method.__name__, args, options, self.address))
        return result

    return noting


def _on_clock(time: float | datetime) -> float:
    return time.timestamp() if isinstance(time, datetime) else time


class Scenario:
    """An agent under test, on a virtual clock.

    Every action is a fake that is recorded and succeeds, until `fake` says otherwise. With several agents there is one
    `Scenario` for each, as `s["name"]`, and they share the clock.
    """

    def __init__(
        self,
        library: Library,
        *,
        name: str = "agent",
        seed: int = 0,
        world: World[Any] | None = None,
        start: float | datetime = 0,
        max_cycles: int = MAX_CYCLES,
    ) -> None:
        self.system = ScenarioSystem(self._attach, seed, world, _on_clock(start), max_cycles)
        ScenarioAgent(library, name=name, system=self.system)

    @classmethod
    def from_file(cls, path: str | os.PathLike[str], **options: Any) -> Self:
        """Make a scenario from a plan file, and name the agent after it. The options are those of `Scenario`."""
        scenario = cls(library_at(path), **{"name": Path(path).stem, **options})
        return scenario._made_by("from_file", path, options)

    @classmethod
    def from_source(cls, text: str, **options: Any) -> Self:
        """Make a scenario from the text of a plan file. The options are those of `Scenario`."""
        return cls(library_of(text), **options)._made_by("from_source", text, options)

    @classmethod
    def from_project(cls, path: str | os.PathLike[str], **options: Any) -> Self:
        """Make a scenario with all the agents of a `.mas2j` file, and return that of the first agent."""
        project = project_at(path)
        (name, library), *others = project.agents
        scenario = cls(library, name=name, **options)
        scenario.system.plan_folders += project.plan_folders
        for name, library in others:
            scenario.add(library, name=name)
        return scenario._made_by("from_project", path, options)

    def __getitem__(self, name: str) -> Scenario:
        if name not in self.system.scenarios:
            raise KeyError(f"the scenario has no agent named {name}{did_you_mean(name, self.system.scenarios)}")
        return self.system.scenarios[name]

    def __repr__(self) -> str:
        return f"<scenario {self.name} at t={self.now:g}>"

    @property
    def agent(self) -> Agent:
        """The `Agent` under test. Its methods don't check the names of beliefs."""
        self.system.script.append(ScriptCall("agent"))  # the script can't see what is done to the agent itself
        return self._agent

    # Setting up.

    @_scripted
    def add(self, program: str | os.PathLike[str] | Library | None = None, *, name: str | None = None) -> Scenario:
        """Add an agent and return its scenario. Without a plan file or a library, it only believes what it is told."""
        if name is None:
            if program is None or isinstance(program, Library):
                raise TypeError("an agent that is not from a file needs a name")
            name = Path(program).stem
        library = program if isinstance(program, Library) else NO_PROGRAM if program is None else library_at(program)
        return self[ScenarioAgent(library, name=name, system=self.system).name]

    @_scripted
    def fake(self, /, action: str, function: Callable[..., Any] | None = None, **options: Unpack[FakeOptions]) -> None:
        """Say what an action such as `drive(P)` does. Of the fakes that match a call, the latest counts."""
        self.install(Fake(action, function, **options))

    def install(self, fake: Fake) -> None:
        """Add a fake that has been made already. Raise ValueError if the plans have no such action."""
        self._require_action(fake.pattern)
        self._beliefs.update(belief.key for belief in fake.beliefs)
        self._fakes.append(fake)
        self._fake_by_default(fake.pattern.name)
        self.system.keeps_hidden_state |= fake.code is not None

    def action(self, function: Function, /, *, name: str | None = None) -> Function:
        """Use a real action, sync or async. Its `asyncio.sleep` passes virtual time. Usable as a decorator."""
        self.fake(name or function.__name__, function)
        return function

    @_scripted
    def function(self, function: Callable[..., Any], /, *, name: str | None = None) -> Callable[..., Any]:
        """Supply a function that the plans call in expressions. Usable as a decorator."""
        self._functions.add(name or function.__name__)
        return self._agent.function(function, name=name)

    @_scripted
    def fake_function(self, name: str, table: Sequence[Sequence[Any]]) -> None:
        """Supply a function as a table. Each row has its arguments, and then its value."""
        self._functions.add(name)
        self._agent.function(tabulated(name, table, self.system.problems), name=name)

    @_scripted
    def fail(self, action: str, *, call: int = 1) -> None:
        """Make one call of a fake fail: the next that matches, or the `call`th from now."""
        self._inject_fault(ScriptCall("fail", (action,)), call, fails=True)

    @_scripted
    def delay(self, action: str, seconds: float, *, call: int = 1) -> None:
        """Make one call of a fake take `seconds` longer: the next that matches, or the `call`th from now."""
        delay = seconds_in("a delay", seconds)
        asked = ScriptCall("delay", (action, delay if type(delay) is int else float(delay)))
        self._inject_fault(asked, call, delay=delay)

    @_scripted
    def crash_in(
        self,
        action: str,
        program: Deployed = None,
        *,
        call: int = 1,
        has_effect: bool = True,
        downtime: float | timedelta = 0,
    ) -> None:
        """Have a `crash` come in one call of a fake, before its result is kept, and perhaps before its effect."""
        restart = self._restart_with(program, downtime)
        self._inject_fault(ScriptCall("crash_in", (action,)), call, restart=restart, has_effect=has_effect)

    @_scripted
    def always(self, claim: Claim) -> None:
        """Fail the test if the claim, a condition or a function of the scenario, is false after any later cycle."""
        holds = self.predicate_for(claim)

        def check() -> None:
            if not holds():
                raise BrokenClaim(f"at t={self.now:g} this is false: {claim_text(claim)}")

        self.system.checks.append(check)

    @_scripted
    def allow_failures(self, text: str = "") -> None:
        """Let the test pass despite this agent's unhandled failures that have `text` in their message."""
        self.system.allowed_failures.append((self.name, text, []))

    @contextmanager
    def expect_failure(self, text: str = "") -> Iterator[list[FailureEvent]]:
        """Require an unhandled failure with `text` in its message during the block. Yield the list of those seen."""
        entry: tuple[str, str, list[FailureEvent]] = (self.name, text, [])
        self.system.allowed_failures.append(entry)
        self.system.script.append(ScriptCall("expect_failure"))
        try:
            yield entry[2]
        finally:
            self.system.allowed_failures[:] = [each for each in self.system.allowed_failures if each is not entry]
        if not entry[2]:
            raise ScenarioFailure(f"{self.name} had no unhandled failure" + f" with {text!r} in it" * bool(text))

    # Things that happen to the agent. None of them runs it.

    @_scripted
    def believe(self, name: str, /, *values: Any) -> None:
        """Add a belief. Raise ValueError if the program never mentions it."""
        self._require_belief(name, len(values))
        self._agent.believe(name, *values)

    @_scripted
    def forget(self, name: str, /, *values: Any) -> None:
        """Remove the beliefs that match. Raise ValueError if the program never mentions them."""
        self._require_belief(name, len(values))
        self._agent.forget(name, *values)

    @_scripted
    def perceive(self, percepts: Iterable[Given], *, unread: str | Sequence[str] = ()) -> None:
        """Replace all of the agent's percepts. One that looks like a typo is refused, unless `unread` names it."""
        if not isinstance(percepts, str | Mapping):  # which the agent refuses
            percepts = list(percepts)
            for key in dict.fromkeys([fact_of(percept)[0] for percept in percepts]):
                self._require_no_typo(key, [unread] if isinstance(unread, str) else unread)
        self._agent.perceive(percepts)

    @_scripted
    def notice(self, name: str, /, *values: Any, instead_of: Given | None = None) -> None:
        """Add one percept and keep the others, except those that match `instead_of`."""
        self._require_belief(name, len(values))
        view = [(key_name(key), *map(to_python, args)) for key, args in self._agent.core.updates.perceived]
        if instead_of is not None:
            gone = (instead_of,) if isinstance(instead_of, str) else instead_of
            self._require_belief(gone[0], len(gone) - 1)
            pattern = Structure(gone[0], tuple(gone[1:]))
            view = [each for each in view if not self._agent.holds("A = B", A=Structure(each[0], each[1:]), B=pattern)]
        self._agent.perceive([*view, (name, *values)])

    @_scripted
    def adopt(self, name: str, /, *values: Any, **clauses: Any) -> AdoptedGoal:
        """Give the agent a goal, as `Agent.adopt` does, and return its handle."""
        goal = self._agent.adopt(name, *values, **clauses)
        self._adopted[plain(str(goal))] = goal
        return goal

    @_scripted
    def drop(self, goal: str) -> None:
        """Drop the latest such goal that `adopt` posted."""
        self._require_goal(goal)
        if plain(goal) not in self._adopted:
            raise ValueError(f"the test has not adopted {goal}{did_you_mean(goal, self._adopted)}")
        self._adopted[plain(goal)].drop()

    @_scripted
    def receive(self, sender: str, performative: str, content: Any) -> None:
        """Give the agent a message, as `Agent.receive` does."""
        self._agent.receive(sender, performative, content)

    @_scripted
    def crash(self, program: Deployed = None, *, downtime: float | timedelta = 0) -> None:
        """Kill all the agents, and restart them as a store would have them, `downtime` seconds later.

        `program` is a new plan file or library for this agent, or a dict of them by agents' names.
        """
        self.system.note_use()
        self._restart_with(program, downtime)()

    @contextmanager
    def batch(self) -> Iterator[None]:
        """Make the calls in a `with` block one change, as `Agent.batch` does."""
        script, start = self.system.script, len(self.system.script)
        try:
            with self._agent.batch():
                yield
        except BaseException:
            script[start:] = [call for call in script[start:] if call.agent != self.address]
            raise
        if script[start:]:
            script[start:] = [ScriptCall("batch", tuple(script[start:]), agent=self.address)]

    # Running. Each of these runs all the agents.

    @_scripted
    def advance(self, seconds: float | timedelta) -> None:
        """Run all that falls due in the next `seconds`, and leave the clock at their end."""
        self.system.run_until(self.now + seconds_in("the time to advance", seconds))

    @_scripted
    def advance_to(self, time: float | datetime) -> None:
        """Run all that falls due by `time`, and leave the clock there."""
        time = _on_clock(time)
        seconds_in("the time from now", time - self.now)
        self.system.run_until(time)

    @_scripted
    def run(self) -> None:
        """Run until nothing more can happen. Raise `Unsettled` after `max_cycles`."""
        self.system.run_until()

    @_scripted
    def step(self, cycles: int = 1) -> None:
        """Run `cycles` cycles. When there is nothing to do now, the clock first jumps to the next thing due."""
        self.system.note_use()
        for _ in range(cycles):
            if (moment := self.system.next_due()) < math.inf:
                self.system.cycle(moment)

    @_scripted
    def until(self, claim: Claim, *, within: float | None = None) -> None:
        """Run until the claim is true. Raise `BrokenClaim` if it isn't `within` seconds, or never will be."""
        holds = self.predicate_for(claim)
        if not holds():
            self.system.run_until(math.inf if within is None else self.now + seconds_in("within", within), holds)
        if not holds():
            raise BrokenClaim(f"by t={self.now:g} this has not come true: {claim_text(claim)}")

    # Asking.

    @property
    def now(self) -> float:
        """The time on the virtual clock."""
        return self.system.clock.now()

    @property
    def actions(self) -> list[str]:
        """The actions that the agent has started, in order, as text such as `drive(crater)`."""
        return WrittenNames([plain(event.action) for event in self._events(ActionEvent)], self._read_action)

    @property
    def printed(self) -> list[str]:
        """The lines that the agent has printed, in order."""
        return [event.text for event in self._events(PrintEvent)]

    @property
    def sent(self) -> list[tuple[str, str, str]]:
        """The receiver, the performative and the content of each message that the agent has sent."""
        sent = self._events(MessageEvent)
        return [(each.receiver, each.performative, WrittenName(plain(each.content), plain)) for each in sent]

    def holds(self, condition: str, /, **values: Any) -> bool:
        """Return True if the condition holds now. Raise ValueError if it reads a belief that the program lacks."""
        self._require_beliefs_in(condition)
        return self._evaluate(queries.holds, condition, values)

    def query(self, condition: str, /, **values: Any) -> list[dict[str, Any]]:
        """Return the variables' values in each solution of the condition. Its names are checked as in `holds`."""
        self._require_beliefs_in(condition)
        return self._evaluate(queries.solutions, condition, values)

    def state(self, goal: str) -> str:
        """Return the state of the latest goal that matches. Fail the test if there has been none."""
        if history := self.history(goal):
            return history[-1]
        raise ScenarioFailure(f"there has been no goal {goal}\n{self.why(goal)}")

    def history(self, goal: str) -> list[str]:
        """Return the states that the latest matching goal has been in, or an empty list if there has been none."""
        key, matches = self._require_goal(goal), self._matcher(goal)
        events = [event for event in self._events(GoalEvent) if matches(event.goal)]
        latest = max((event.id for event in events), default=None)
        states = [event.state for event in events if event.id == latest]
        if not states and (adopted := [each for text, each in self._adopted.items() if matches(text)]):
            state = adopted[-1].state
            states = ["active", state] if state.has_ended else [state]
        elif not states and key not in self._names.managed:
            raise ValueError(
                f"{key} is a plain goal, which has states only if the test adopts it; check its actions or beliefs"
            )
        return WrittenNames(map(str, states), state_named)

    def why(self, goal: str) -> str:
        """Explain why the goal is in its present state, or was never created."""
        self._require_goal(goal)
        return self._agent.why(goal)

    def options(self, goal: str) -> list[PlanOption]:
        """Return the plans that apply to the goal now, with their net utilities and which would be chosen."""
        self._require_goal(goal)
        term = self._agent.query(f"TheGoal = {goal}")[0]["TheGoal"]
        name, *args = (term.name, *term.args) if isinstance(term, Structure) else (term,)
        return [replace(each, blockers=tuple(map(plain, each.blockers))) for each in self._agent.options(name, *args)]

    def choice(self, goal: str) -> str | None:
        """Return the label of the plan that would be chosen for the goal now, or None if none would."""
        return next((option.plan for option in self.options(goal) if option.is_chosen), None)

    def timeline(self) -> str:
        """Return all that has happened in the scenario, as text with a line for each event."""
        return timeline(self.system.events, len(self.system.scenarios) > 1)

    # For the rest of bdi.testing.

    def predicate_for(self, claim: Claim) -> Callable[[], bool]:
        """Return a function that says whether the claim is true when it is called."""
        if callable(claim):
            self.system.keeps_hidden_state = True  # it may look at the past
            return lambda: bool(claim(self))
        self._require_beliefs_in(claim)
        return partial(self._evaluate, queries.holds, claim, {})

    def unachieved(self) -> list[str]:
        """Return the goals that were not achieved, latest first, and then the declared goals never created."""
        states: dict[str, str] = {event.goal: event.state for event in self._events(GoalEvent)}
        states |= {str(goal): goal.state for goal in self._adopted.values() if str(goal) not in states}
        seen = {text.partition("(")[0] for text in states}
        declared = [goal.head for goal in self._agent.library.goals if goal.is_generated]
        never = [str(Structure(head.full_name, (ANY,) * len(head.args))) for head in declared if head.name not in seen]
        missed = [text for text, state in states.items() if state != "achieved" and not text.startswith("needs ")]
        missed = [text for text in missed if text not in self._names.tests]
        return [*reversed(missed), *dict.fromkeys(never)]

    def fake_state(self) -> tuple[Any, ...]:
        """Return the counters that decide how later calls of fakes will go, for `explore` to compare states by."""
        fakes = [(fake.failures_left, fake.calls_to_go) for fake in self._fakes]
        return *fakes, *[(fault.pattern.text, fault.calls_to_go, fault.delay) for fault in self._faults]

    def matches(self, pattern: Pattern, call: FakeCall) -> bool:
        """Return True if this agent made the call, and it matches the pattern."""
        return call.agent is self._agent and pattern.solve(call) is not None

    def believes(self, name: str, /, *values: Any) -> bool:
        """Return True if the agent has a belief that matches the name and values."""
        return self._agent.holds("Belief", Belief=Structure(name, values))

    def uses_action(self, name: str) -> bool:
        """Return True if the plans call an action of this name, with any number of arguments."""
        return any(key.startswith(f"{name}/") for key in self._names.actions)

    def _attach(self, agent: Agent) -> Scenario:
        """Return a scenario for an agent that joins the system. One that a plan creates shares the first's fakes."""
        is_first = not self.system.scenarios
        scenario = self if is_first else object.__new__(type(self))
        scenario._bind(self.system, agent, [] if isinstance(agent, ScenarioAgent) else self._fakes)
        scenario.address = None if is_first else agent.name
        return scenario

    def _bind(self, system: ScenarioSystem, agent: Agent, fakes: list[Fake]) -> None:
        self.system, self._agent, self._fakes, self.name = system, agent, fakes, agent.name
        self.address: str | None = None
        """How a script refers to this agent: by its name, or None if it is the first."""
        self.settings: dict[str, dict[str, Any]] = {}
        """By action, the keywords that the application registered it with. They also hold for its later fakes."""
        self.unused_actions: dict[str, Callable[..., Any]] = {}
        """The registered actions that the plans don't call. Those of a later plan file may."""
        self._earlier_libraries: list[Library] = []
        self._faults: list[InjectedFault] = []
        self._adopted: dict[str, AdoptedGoal] = {}
        self._beliefs: set[str] = set()
        self._functions: set[str] = set()
        self._fake_new_actions(set())

    @property
    def _names(self) -> Names:
        names = names_of(self._agent.library)
        return names.together_with(map(names_of, self._earlier_libraries)) if self._earlier_libraries else names

    def _fake_new_actions(self, old: set[str]) -> None:
        world = self.system.world
        for name in sorted({key_name(key) for key in self._names.actions} - old):
            if name in self.unused_actions:
                self.install(Fake(name, self.unused_actions.pop(name)))
            # An unknown `.name` is more often a typo than the host's own, and a fake would hide it.
            elif not name.startswith(".") and (world is None or name not in world.actions):
                self._fake_by_default(name)

    def _restart_with(self, program: Deployed, downtime: float | timedelta) -> Callable[[], None]:
        """Check the arguments of a crash, and return the function that makes it happen."""
        from bdi.testing import crashes

        given = program if isinstance(program, Mapping) else {} if program is None else {self.name: program}
        new = [(self[name], each if isinstance(each, Library) else library_at(each)) for name, each in given.items()]
        deploys = [partial(scenario._deploy, library) for scenario, library in new]
        return partial(crashes.restart, self.system, self.name, seconds_in("downtime", downtime), deploys)

    def _deploy(self, library: Library) -> None:
        from bdi.testing import crashes

        old = {key_name(key) for key in self._names.actions}
        self._earlier_libraries.append(self._agent.library)
        self._agent.agent_host.library = library
        self._fake_new_actions(old)
        crashes.use_new_library(self._agent.agent_host)

    def _fake_by_default(self, name: str) -> None:
        def begin(terms: Terms) -> FakeExecution:
            call = FakeCall(self._agent, name, tuple(map(to_python, terms)))
            self.system.calls.append(call)
            return FakeExecution(self.system, call, terms, self._fakes, self._faults)

        self._agent.agent_host.add_actions({name: FakeAction(begin, self.settings.get(name, {}))})

    def _made_by(self, method: str, program: object, options: dict[str, Any]) -> Self:
        self.system.script[:] = [ScriptCall(method, (program,), options)]
        return self

    def _inject_fault(self, asked: ScriptCall, call: int, **how: Any) -> None:
        pattern = Pattern(asked.args[0])
        self._require_action(pattern)
        is_worlds = self.system.world is not None and pattern.name in self.system.world.actions
        if is_worlds and all(fake.pattern.name != pattern.name for fake in self._fakes):
            raise ValueError(
                f"{pattern.name} is the world's action, and only a fake can be made to fail, be late or crash"
            )
        asked = asked._replace(options={"call": call} if call_number(call) > 1 else {}, agent=self.address)
        fault = InjectedFault(pattern, call, asked.written(), **how)
        self._faults.append(fault)
        self.system.faults.append(fault)

    def _evaluate(self, query: Callable[..., Result], condition: str, values: Mapping[str, Any]) -> Result:
        """Evaluate a test's condition in this agent. With `.believes` it may read the others too."""
        core, reads_others = self._agent.core, BELIEVES in condition
        with self.system.runner.reading(*(self.system.agent_hosts() if reads_others else [self._agent.agent_host])):
            return query(core, condition, values, with_believes(core.program) if reads_others else None)

    def _events(self, kind: type[Kind]) -> list[Kind]:
        return [event for event in self.system.events.of_kind(kind) if event.agent == self.name]

    def _matcher(self, goal: str) -> Callable[[str], bool]:
        wanted, literal = plain(goal), literal_in(goal)
        if not variables(literal) and "_" not in goal:
            return lambda text: plain(text) == wanted
        start = f"{literal.full_name}("
        return lambda text: plain(text) == wanted or (text.startswith(start) and self._agent.holds(f"{goal} = {text}"))

    def _read_action(self, text: str) -> str:
        require("action", literal_in(text).key, self._names.actions, self.name)
        return plain(text)

    def _require_action(self, pattern: Pattern) -> None:
        if pattern.literal.args or not self.uses_action(pattern.name):
            require("action", pattern.literal.key, self._names.actions, self.name)

    def _require_goal(self, text: str) -> str:
        key = literal_in(text).key
        require("goal", key, self._names.goals, self.name)
        return key

    def _require_beliefs_in(self, condition: str) -> None:
        expression, scenarios = expression_in(condition), self.system.scenarios
        for name, asked in [(self.name, expression), *asked_of_agents(expression)]:
            if name is not None and name not in scenarios and not self._may_create_agents():
                raise ValueError(f"the scenario has no agent named {name}{did_you_mean(name, scenarios)}")
            readers = [scenarios[name]] if name in scenarios else list(scenarios.values())
            for literal in beliefs_read(asked):
                belief = literal.full_name, len(literal.args)
                if not any(literal.name in each._functions or each._could_believe(*belief) for each in readers):
                    readers[0]._require_belief(*belief)

    def _may_create_agents(self) -> bool:
        return any(key.startswith((".create_agent/", ".clone/")) for key in self._mentioned())

    def _require_belief(self, name: str, arity: int) -> None:
        if not self._could_believe(name, arity):
            require("belief", f"{name}/{arity}", self._mentioned(), self.name)

    def _require_no_typo(self, key: str, unread: Sequence[str]) -> None:
        name, arity = split_key(key)
        if name in unread or self._could_believe(name, arity):
            return
        if meant := likely_meant(key, self._mentioned() - self._names.actions - self._names.goals):
            advice = f'If it is a percept that no plan reads, say so with unread=["{name}"]'
            raise ValueError(f"{self.name} has no belief {key}; did you mean {meant}? {advice}")

    def _could_believe(self, name: str, arity: int) -> bool:
        key, names = f"{name}/{arity}", self._names
        if key in names.mentioned or key in self._beliefs or names.takes_any_belief or "(" in str(name):
            return True
        return key in self._mentioned() or self.believes(name, *(ANY,) * arity)

    def _mentioned(self) -> set[str]:
        return self._beliefs.union(*[each._names.mentioned for each in self.system.scenarios.values()])


def claim_text(claim: Claim) -> str:
    """Return a claim as a failure's message shows it: the condition, or the function's name or source."""
    return claim if isinstance(claim, str) else function_text(claim) or repr(claim)
