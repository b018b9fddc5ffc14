"""Carries out one line of the console on a system's agents, and returns the answer as text."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, islice
from typing import TypeVar

from bdi.explain.live_view import LiveView
from bdi.explain.questions import known_goals
from bdi.explain.term_text import read_goal, read_term
from bdi.host import queries
from bdi.host.agent import Agent
from bdi.host.failed_goal import FailedGoal
from bdi.host.goal_handle import MAX_ID_LENGTH, AdoptedGoal
from bdi.host.system import System
from bdi.model.errors import LoadError, did_you_mean
from bdi.terms.keys import key_name, split_key
from bdi.terms.literals import literal, literal_parts
from bdi.terms.printing import show
from bdi.terms.term import Term, Terms, Text
from bdi.terms.unification import detached, is_ground, unify_all

MAX_LINES = 200
MAX_LINE_LENGTH = 100_000
HELP = """\
+belief  -belief  -+belief  change a belief, as a plan would
!goal                       adopt a goal
?condition                  show the solutions
goals [PATTERN]             list the goals that have not ended
failed [PATTERN]            list the latest goals that failed or expired
beliefs [NAME or PATTERN]   list the beliefs
why GOAL                    explain a goal. GOAL is a pattern such as order(_), or an id
pause GOAL                  suspend a goal, until resume GOAL
priority GOAL NUMBER        set a managed goal's priority, from 0 to 1
retry GOAL [anyway]         adopt a failed goal again; with `anyway`, even if an action's outcome is unknown
drop GOAL                   end a goal. Write `drop all GOAL` if several match, and likewise for the others
agent [NAME]                list the agents, or turn to one
wait SECONDS                let the agents run for so long
quit"""
COMMANDS = (
    "agent",
    "beliefs",
    "drop",
    "failed",
    "goals",
    "help",
    "pause",
    "priority",
    "resume",
    "retry",
    "wait",
    "why",
)
_READING = ("agent", "beliefs", "failed", "goals", "help", "why", "?")
_STEP = re.compile(r"(-\+|\+(?!!)|-|\+?!!?|\?|\w*)\s*(.*?)\s*[.;]?", re.DOTALL)
_PATTERN = re.compile(r"[!+~]*[^\W\d_][\w:.~]*\s*([(\[]|$)")
"""How a goal starts. Any other text can only be an id."""
Listed = TypeVar("Listed", AdoptedGoal, FailedGoal)


class Console:
    """One operator's view of a system. `let_run` lets the agents run for some seconds, or with 0, until they rest.

    If there is no `let_run`, the console is read-only.
    """

    def __init__(self, system: System, let_run: Callable[[float], None] | None) -> None:
        self._system, self._let_run = system, let_run
        self.name = next(iter(system.agents), "")
        """Of the agent that the commands are for."""

    def execute(self, line: str) -> str:
        """Carry out a command, and return its answer. A mistake gives a line that starts with `error:`."""
        try:
            return "\n".join(self._answer(line.strip()))
        except Exception as error:
            return f"error: {error}"

    def words(self) -> list[str]:
        """List what may be typed: the commands, and the names of the agents, goals and beliefs."""
        names = {*COMMANDS, "quit", *self._system.agents.copy()}
        if (agent := self._system.agents.get(self.name)) is not None:
            names |= {
                plan.trigger.literal.name for plan in agent.library.plans if plan.trigger.literal.kind == "literal"
            }
            with self._system.runner.reading(agent.agent_host):
                names |= {key_name(key) for key, relation in agent.core.beliefs.items() if relation}
        return sorted(names)

    def _answer(self, line: str) -> Iterable[str]:
        if len(line) > MAX_LINE_LENGTH:
            raise ValueError(f"a command has at most {MAX_LINE_LENGTH:,} characters")
        if re.search("[\udc80-\udcff]", line):
            raise ValueError("the command is not in UTF-8")
        if not line or line.startswith("//"):
            return []
        command, rest = _STEP.fullmatch(line).groups()  # type: ignore[union-attr]
        if command not in COMMANDS and (not command or command[0].isalnum() or command[0] == "_"):
            advice = did_you_mean(command, COMMANDS) or "; a condition starts with ?, and `help` lists the commands"
            raise ValueError(f"there is no command {command or line[:20]}{advice}")
        if self._let_run is None and command not in _READING:
            raise ValueError("this is a copy of a store, which can only be read. Start its process to change it")
        if self._system.scheduler.is_stopped and command not in _READING:
            raise ValueError("the system has stopped, so it can only be read")
        if command in COMMANDS:
            lines: Iterable[str] = getattr(self, f"_{command}")(rest)
            return lines
        if command == "?":
            return self._solve(rest)
        return self._adopt(rest) if command.endswith("!") else self._change_belief(command, rest)

    @property
    def _current(self) -> Agent:
        if (agent := self._system.agents.get(self.name)) is None:
            raise ValueError(f"there is no agent {self.name} any more; `agent` lists the others")
        return agent

    def _settle(self) -> None:
        assert self._let_run is not None
        self._let_run(0)

    # What a plan could do.

    def _solve(self, condition: str) -> Iterable[str]:
        agent = self._current
        with self._system.runner.reading(agent.agent_host):
            rows = queries.solution_terms(agent.core, condition, {})
        lines = (", ".join(f"{name} = {show(value)}" for name, value in row.items()) for row in rows)
        return _at_most(lines if rows and rows[0] else ["true"] * bool(rows), "false")

    def _evaluated(self, text: str, kind: str) -> Term:
        """Read a literal, and work out the arithmetic and the functions in it."""
        read_goal(text, kind)
        agent = self._current
        with self._system.runner.reading(agent.agent_host):
            try:
                return queries.solution_terms(agent.core, f"The_term = {text}", {})[0]["The_term"]
            except LoadError as error:
                cause = error.cause
            except queries.QueryError as error:
                cause = str(error).partition(", in the query The_term")[0]
        raise ValueError(f"{text} can't be worked out: {cause}. To mean text, put it in double quotes")

    def _change_belief(self, operator: str, text: str) -> Iterable[str]:
        agent, belief = self._current, self._evaluated(text, "belief")
        if operator != "-" and not is_ground(belief):
            raise ValueError(f"{text} has a variable. To mean text, put it in double quotes")
        if operator == "-" and not agent.holds(text):
            raise ValueError(f"{agent.name} does not believe {text}")
        if operator == "-" and not literal_parts(belief)[2] and not agent.holds(f"{text}[source(self)]"):
            raise ValueError(f"{agent.name} has that from another source; to remove it, write -{text}[source(_)]")
        agent.agent_host.give(agent.agent_host.change_belief, operator, (belief,))
        self._settle()
        return []

    def _adopt(self, text: str) -> Iterable[str]:
        name, args, annots = literal_parts(self._evaluated(text, "goal"))
        if annots:
            raise ValueError("a goal from the console can't have annotations")
        goal = self._current.adopt(name, *args)
        self._settle()
        if goal.state != "achieved":
            return [goal.why()]
        return [f"{show(literal(name, goal.result))} is achieved."]

    # Looking.

    def _help(self, _: str) -> Iterable[str]:
        return [HELP]

    def _agent(self, name: str) -> Iterable[str]:
        names = list(self._system.agents.copy())
        if not name:
            return _at_most([f"{each} (current)" if each == self.name else each for each in names], "no agents")
        if name not in names:
            raise ValueError(f"there is no agent {name}{did_you_mean(name, names)}")
        self.name = name
        return []

    def _beliefs(self, text: str) -> Iterable[str]:
        agent = self._current
        name, args, _ = literal_parts(read_goal(text, "belief")) if text else ("", (), ())
        with self._system.runner.reading(agent.agent_host):
            relations = [each for key, each in sorted(agent.core.beliefs.items()) if name in ("", key_name(key))]
            found = (
                show(literal(key_name(relation.key), fact.args, tuple(fact.annots))).removesuffix("[source(self)]")
                for relation in relations
                for fact in relation
                if not args or _matches(args, fact.args)
            )
            return _at_most(found, "no beliefs")

    def _goals(self, text: str) -> Iterable[str]:
        return _at_most(map(_summary, self._matching(self._current.goals, text)), "no goals")

    def _failed(self, text: str) -> Iterable[str]:
        found = self._matching(self._current.failed_goals, text)[::-1]
        return _at_most((f"{_summary(each)}: {each.reason.splitlines()[0]}" for each in found), "no failed goals")

    def _why(self, text: str) -> Iterable[str]:
        if not text:
            raise ValueError("say which goal, as in: why deliver(_)")
        agent = self._current
        for identity in _possible_ids(text):
            if (named := agent.goal(identity[:MAX_ID_LENGTH])) is not None:
                return [named.why()]
        if not _PATTERN.match(text):
            raise ValueError(f"{self.name} has no goal with the id {text}")
        return [agent.why(pattern) for pattern in self._patterns(text)]

    def _patterns(self, text: str) -> list[str]:
        """Return a pattern for each of the agent's goals that has this bare name, or else the text as it is."""
        agent, (name, args, annots) = self._current, literal_parts(read_goal(text))
        if args or annots:
            return [text]
        with self._system.runner.reading(agent.agent_host):
            keys = sorted(map(split_key, known_goals(LiveView(agent.core))))
        return [f"{name}({', '.join('_' * n)})" if n else name for each, n in keys if each == name] or [text]

    # Steering.

    def _pause(self, text: str) -> Iterable[str]:
        return self._steer(text, AdoptedGoal.pause)

    def _resume(self, text: str) -> Iterable[str]:
        return self._steer(text, AdoptedGoal.resume)

    def _drop(self, text: str) -> Iterable[str]:
        return self._steer(text, AdoptedGoal.drop)

    def _priority(self, text: str) -> Iterable[str]:
        goal, _, number = text.rpartition(" ")
        priority = _number(number, "priority deliver(p1) 0.9")
        return self._steer(goal.strip(), lambda handle: setattr(handle, "priority", priority))

    def _steer(self, text: str, change: Callable[[AdoptedGoal], None]) -> Iterable[str]:
        goals = self._chosen(self._current.goals, text, "goal that has not ended")
        with self._current.batch():
            for goal in goals:
                change(goal)
        self._settle()
        return _at_most(map(_summary, goals), "")

    def _retry(self, text: str) -> Iterable[str]:
        goal = text.removesuffix(" anyway")
        failed = self._chosen(self._current.failed_goals, goal.strip(), "failed goal")
        with self._current.batch():
            goals = [each.retry(anyway=goal != text) for each in failed]
        self._settle()
        return _at_most(map(_summary, goals), "")

    def _wait(self, text: str) -> Iterable[str]:
        assert self._let_run is not None
        self._let_run(_number(text, "wait 10"))
        return []

    def _chosen(self, goals: Sequence[Listed], text: str, what: str) -> list[Listed]:
        """Return the one goal that the text names or, if it starts with `all`, those that match the rest."""
        pattern = text.removeprefix("all ").strip()
        if not pattern:
            raise ValueError("say which goal, by a pattern such as deliver(_) or by its id")
        found = self._matching(goals, pattern)
        if not found:
            raise ValueError(f"{self.name} has no {what} that matches {pattern}")
        if len(found) > 1 and pattern == text:
            raise ValueError(f"{len(found)} goals match. Name one, or write `all {pattern}`")
        return found

    def _matching(self, goals: Sequence[Listed], text: str) -> list[Listed]:
        """Return the goal with this id, or else those that match this pattern or have this name."""
        ids = _possible_ids(text)
        if named := [goal for goal in goals if not text or goal.id in ids]:
            return named
        if not _PATTERN.match(text):
            return []
        name, args, _ = literal_parts(read_goal(text))
        return [goal for goal in goals if goal.name == name and (not args or _matches(args, goal.args))]


def _possible_ids(text: str) -> list[str]:
    """List the ids that the text may stand for: itself and, if it is in double quotes, the text inside them."""
    inside = read_term(text) if text.startswith('"') else None
    return [text, str(inside)] if isinstance(inside, Text) and inside else [text]


def _matches(pattern: Terms, args: Terms) -> bool:
    return len(pattern) == len(args) and unify_all(detached(pattern), detached(args), [])


def _summary(goal: AdoptedGoal | FailedGoal) -> str:
    return f"{goal}{'' if goal.id is None else f' with id {goal.id}'} is {goal.state}"


def _number(text: str, example: str) -> float:
    if not re.fullmatch(r"\d*\.?\d+", text) or math.isinf(number := float(text)):
        raise ValueError(f"this needs a number, as in: {example}")
    return number


def _at_most(lines: Iterable[str], if_none: str) -> list[str]:
    shown = list(islice(lines, MAX_LINES + 1))
    more = [f"and more than these {MAX_LINES}; a narrower pattern shows the rest"] * (len(shown) > MAX_LINES)
    return list(chain(shown[:MAX_LINES], more)) or [if_none]
