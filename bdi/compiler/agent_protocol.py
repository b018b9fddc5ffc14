"""Everything that generated code, and the helpers that it calls, may ask of the agent that runs it.

Each generated function takes that agent as its first argument, `core`. `bdi.core.agent_core.AgentCore` implements
this. Code for a condition uses only the first group of members.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import cache
from inspect import get_annotations
from typing import TYPE_CHECKING, Protocol

from bdi.terms.term import Term, TermError, Terms
from bdi.terms.unification import Trail

if TYPE_CHECKING:
    from bdi.compiler.frames import Code, Frame


class RunningIntention(Protocol):
    """The intention that is taking its turn. A step stores the next frame in it before it ends the turn."""

    id: int
    frame: Frame


class UpdateProtocol(Protocol):
    """The steps that change one predicate's beliefs. Each returns the frame to run next, or None to end the turn."""

    on_addition: Code | None
    on_removal: Code | None
    """The code of the plans for each change, if there are any."""

    def add(self, args: Terms, annots: Terms, then: Frame) -> Frame | None:
        """Run `+belief`."""

    def remove(self, args: Terms, annots: Terms, then: Frame) -> Frame | None:
        """Run `-belief`."""

    def replace(self, args: Terms, annots: Terms, then: Frame) -> Frame | None:
        """Run `-+belief`."""


class StepProtocol(Protocol):
    """The other steps that are not compiled in line. `then` is the frame for the rest of the plan."""

    __slots__ = ()

    def act(self, name: str, args: Terms, then: Frame) -> None:
        """Call one of the host's actions."""

    def fork(self, needs_all: bool, strands: tuple[Code, ...], values: Terms, then: Frame) -> None:
        """Run `|&|` if `needs_all`, and otherwise `|||`."""

    def open_scope(self, call: Frame, terms: Terms, listens_for: tuple[str, ...]) -> Frame:
        """Start to watch a plan's goal condition and the events of its sub-plans. Return the call to go on with."""

    def goal_posted(self, call: Frame) -> Frame:
        """Tell the waits and `^!` plans of a new goal, and start its hard deadline. Return the call to go on with."""

    def post_and_choose(self, key: str, args: Terms, annots: Terms, then: Frame) -> Frame | None:
        """Run `!!goal` and choose its plan at once, as Jason does, for a program that could tell the difference."""

    def call_test_plan(self, key: str, args: Terms, annots: Terms, then: Frame) -> Frame:
        """Return the call of the `+?` plans for a test goal that the beliefs don't answer."""

    def perform(self, step: Term, then: Frame) -> Frame:
        """Run a step, or a plan body, that a variable holds."""

    def post_term(self, goal: Term, then: Frame, is_separate: bool) -> Frame | None:
        """Run `!Goal`, or `!!Goal` if `is_separate`."""

    def query_term(self, condition: Term, then: Frame) -> Frame:
        """Run `?Condition`."""

    def update_term(self, belief: Term, then: Frame, operator: str) -> Frame | None:
        """Run `+Belief`, `-Belief` or any other update, of a belief, a rule or a plan."""


class AgentProtocol(Protocol):
    """An agent, as generated code sees it."""

    # For conditions.

    trail: Trail
    passed_over: list[Exception] | None

    @property
    def beliefs(self) -> Mapping[str, object]:
        """The relations, by keys such as `at/2`."""

    @property
    def indexes(self) -> Mapping[str, object]:
        """The indexes of the relations, by the names that `beliefs.store.index_name` gives."""

    @property
    def rules(self) -> Mapping[str, object]:
        """The compiled rules."""

    @property
    def functions(self) -> Mapping[str, Callable[..., Term]]:
        """The host's functions, by name."""

    @property
    def watch(self) -> object:
        """The watch whose condition is being evaluated, or None."""

    def solve(self, condition: Term) -> Iterator[None]:
        """Yield once for each solution of a condition that is given as a term."""

    def consult(self, name: str, args: Terms) -> Iterator[None]:
        """Call one of the host's actions as a test, and yield once if it succeeds."""

    def value_by_rule(self, predicate: str, args: Terms) -> Term:
        """Return the value of a function that a predicate defines."""

    def compare_with_clock(self, comparison: Callable[..., bool], *operands: Term) -> bool:
        """Evaluate a comparison that reads the clock."""

    def warn(self, condition: str, error: Exception) -> None:
        """Log that part of a condition is taken as false because of the error."""

    def pass_over(self, error: TermError) -> bool:
        """Keep the error of one solution for later and return False, or raise it."""

    def report_passed_over(self, error: TermError, found: object) -> None:
        """Log an error that was kept, or raise it if no solution was found."""

    # For plans.

    @property
    def code(self) -> Mapping[str, Code]:
        """The code that chooses a plan for each event, by keys such as `+!go/1`."""

    @property
    def intention(self) -> RunningIntention:
        """The intention that is taking its turn."""

    @property
    def writers(self) -> Mapping[str, UpdateProtocol]:
        """The steps that change a belief, by keys such as `at/2`."""

    @property
    def steps(self) -> StepProtocol:
        """The other steps that are not compiled in line."""

    def post(self, key: str, args: Terms, annots: Terms) -> object:
        """Run `!!goal`."""

    def pursue(self, key: str, call: Frame) -> None:
        """Run `!goal` for a managed goal."""

    def fail_step(self, frame: Frame) -> None:
        """Run the frame that a step returns when it fails, which `failure_sites` describes."""

    def fail_with(self, frame: Frame, error: Exception) -> None:
        """Fail the running intention at this frame, because its code has raised the error."""

    def lock(self) -> bool:
        """Make the running intention atomic. Return False if it is so already."""

    def unlock(self) -> None:
        """End the running intention's atomic plan."""

    def complete(self) -> None:
        """End the running intention, whose plans are done."""

    def note_states(self, call: Frame, *states: str) -> None:
        """Raise the events that tell `^!` plans of a goal's new states."""


_PARTS = {"intention": RunningIntention, "steps": StepProtocol}


@cache
def is_declared(member: str, of_part: str = "") -> bool:
    """Return whether `core.member`, or `core.member.of_part`, is in the protocol."""
    protocol, name = (_PARTS.get(member, object), of_part) if of_part else (AgentProtocol, member)
    return name in vars(protocol) or name in get_annotations(protocol)
