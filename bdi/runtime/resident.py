"""The engine's side of an `Agent`. Whoever calls it holds the kernel still."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import chain, count
from typing import TYPE_CHECKING, Any

from bdi.compiler import frames
from bdi.execution.failure import FailedElsewhere, Failure, HostError
from bdi.execution.mind import Action
from bdi.lifecycle import belief_revision
from bdi.model import Library
from bdi.runtime import pursuits, stopping
from bdi.runtime.actions import HostAction, HostFunction, HostPredicate
from bdi.runtime.calls import Call
from bdi.runtime.host_code import MOST_ARGUMENTS
from bdi.runtime.journal import Answer, is_input
from bdi.runtime.outcomes import DONE, FAILED, Cancel, Outcome, Pending
from bdi.runtime.percepts import Fact, Given, Percepts, View
from bdi.runtime.programs import host_calls
from bdi.runtime.pursuits import Pursuit
from bdi.runtime.requirements import program_with, require_answers
from bdi.runtime.simulation import Body, WorldAction
from bdi.society.mail import Mail
from bdi.society.member import Member
from bdi.terms.literals import SELF
from bdi.terms.printing import show_literal
from bdi.terms.term import Atom, Term, Terms, make_list
from bdi.terms.values import to_python

if TYPE_CHECKING:
    from bdi.runtime.adoption import AdoptedGoal
    from bdi.runtime.kernel import Kernel

_NOTHING: frozenset[str] = frozenset()
_FILTER = "the filter for messages"


class Resident:
    def __init__(self, kernel: Kernel, name: str, library: Library, seed: int) -> None:
        self.kernel = kernel
        self.name = name
        self.library = library
        self.mind = Member(name, program_with(library, _NOTHING, _NOTHING), kernel.society, seed)
        self.mind.examine = _examine
        self.actions: dict[str, HostAction | int | None] = {}
        """The host's code; or for a world's action, its number of arguments; or in a replay, nothing."""
        self.functions: dict[str, HostFunction] = {}
        self.accepts: Callable[[Terms], Outcome] | None = None
        self.is_stale = False
        """The host has registered something that the mind has not been told of."""
        self.has_beliefs = self.has_started = self.is_closed = False
        self.percepts = Percepts()
        self.calls: dict[int, Call] = {}
        """The actions in flight."""
        self.waiting_goals: list[AdoptedGoal] = []
        """Adopted before the start."""
        self.held: dict[Pursuit, None] = {}
        """What was paused because the host stopped running the agent."""
        self._body: Body | None = None

    def enter_world(self) -> None:
        simulation = self.kernel.simulation
        assert simulation is not None
        self._body = simulation.add(self.name, self._see)
        self.actions.update(simulation.world.actions)
        self.functions.update({name: HostFunction(each) for name, each in simulation.world.functions().items()})
        self.is_stale = True

    def add_actions(self, actions: Mapping[str, HostAction]) -> None:
        with self.kernel.lock:
            self.actions.update(actions)
            self._note_change()

    def add_function(self, name: str, function: HostFunction) -> None:
        self._require_unstarted(f"the function {name}")
        self.functions[name] = function
        self.is_stale = True

    def add_plan(self, library: Library, actions: Mapping[str, HostAction]) -> None:
        self._require_unstarted("plans")
        self.library = library
        self.add_actions(actions)

    def set_filter(self, accepts: Callable[[Terms], Outcome]) -> None:
        self.accepts = accepts
        self._note_change()

    def free_name(self, wanted: str) -> str:
        """For the action that is a Python plan's body."""
        taken = self.actions.keys() | {call.literal.full_name for _, call in host_calls(self.library)}
        return next(name for name in chain([wanted], (f"{wanted}_{n}" for n in count(2))) if name not in taken)

    def knows_goal(self, key: str) -> bool:
        program = self.mind.program if self.has_started else program_with(self.library, _NOTHING, _NOTHING)
        return f"+!{key}" in program.managed or program.has_plans(f"+!{key}")

    def give(self, change: Callable[..., object], *args: Any) -> None:
        """Input from the host, on any thread."""
        if not self.mind.is_alive:
            raise RuntimeError(f"{self.name} has {'been closed' if self.is_closed else 'been killed'}")
        self.kernel.require_room(self)
        self.kernel.submit(self._take, change, args)

    def _take(self, change: Callable[..., object], args: tuple[Any, ...]) -> None:
        if self.is_stale or not self.has_beliefs:
            self.prepare()
        change(*args)

    def _note_change(self) -> None:
        self.is_stale = True
        if self.has_started:
            self.kernel.submit(self.prepare)

    def _require_unstarted(self, what: str) -> None:
        if self.has_started:
            raise RuntimeError(f"register {what} before the agent's first step")

    def welcome(self, goal: AdoptedGoal) -> None:
        if self.is_closed or (self.has_started and not self.kernel.is_hosted):
            goal._post()
        else:
            (self.kernel.arriving if self.has_started else self.waiting_goals).append(goal)

    def prepare(self) -> None:
        """Before anything else is done with the mind. Compiling is put off until here, and so is done once."""
        self.configure_if_stale()
        if not self.has_beliefs:
            self.take_in_program()

    def configure_if_stale(self) -> None:
        if self.is_stale:
            keys = [
                f"{name}/{arity}"
                for name, function in self.functions.items()
                for arity in function.signature.counts[: MOST_ARGUMENTS + 1]
            ]
            predicates = [name for name, each in self.functions.items() if isinstance(each, HostPredicate)]
            self.configure(self.library, list(self.actions), keys, predicates, self.accepts is not None)
            self.is_stale = False

    def start(self) -> None:
        if self.has_started:
            return
        self.prepare()
        require_answers(self.mind.program, self.actions)
        if self.kernel.simulation is not None:
            self._see(self.kernel.simulation.world.percepts(self.name))
        self.post_initial_goals()
        if self.waiting_goals:
            self.kernel.arriving += self.waiting_goals
            self.waiting_goals = []

    def start_as_child_of(self, parent: Resident) -> None:
        """With the parent's actions, functions and filter for messages."""
        self.actions = parent.actions | self.actions
        self.functions = parent.functions | self.functions
        self.accepts = parent.accepts
        vocabulary = parent.mind.program.vocabulary
        predicates = [name for name in parent.mind.functions if name in vocabulary.catalogue.actions]
        self._configure(list(self.actions), vocabulary.host_functions, predicates, parent.mind.accepts is not None)
        self.is_stale = False
        self.start()

    def perceive(self, view: View) -> None:
        gone, new = self.percepts.changes(view, self.mind.perceived)
        if gone or new:
            self.change_percepts(gone, new)

    def launch(self, call: Call, pending: Pending) -> Cancel:
        kernel = self.kernel
        number = next(kernel.call_numbers)
        self.calls[number] = call
        kernel.calls_in_flight += 1
        return pending.launch(kernel.workers, partial(kernel.submit, self.finish_call, number))

    @property
    def backlog(self) -> int:
        """How much input it has been given and has not yet taken up."""
        mind = self.mind
        messages = 0 if mind.engine is None else len(mind.engine.messages)
        return len(mind.runnable) + len(mind.mailbox) + len(self.waiting_goals) + messages

    # What the host can do to the agent.

    @is_input
    def configure(
        self, library: Library, actions: Sequence[str], keys: Sequence[str], predicates: Sequence[str], filters: bool
    ) -> None:
        self.library = library
        self._configure(actions, frozenset(keys), predicates, filters)

    @is_input
    def take_in_program(self) -> None:
        self.has_beliefs = True
        belief_revision.take_in_program(self.mind)

    @is_input
    def post_initial_goals(self) -> None:
        self.has_started = True
        belief_revision.post_initial_goals(self.mind)
        if any(goal.is_generated for goal in self.library.goals):
            self.mind.lifecycle()

    @is_input
    def believe(self, key: str, args: Terms) -> None:
        self.mind.believe(key, args, SELF)

    @is_input
    def forget(self, key: str, pattern: Terms) -> None:
        self.mind.abolish(key, pattern)

    @is_input
    def change_percepts(self, gone: Sequence[Fact], new: Sequence[Fact]) -> None:
        belief_revision.change_percepts(self.mind, gone, new)

    @is_input
    def receive(self, sender: str, performative: str, content: Term) -> None:
        self.mind.deliver(Mail(sender, performative, content))

    @is_input
    def adopt(self, name: str, args: Terms, clauses: Mapping[str, Any]) -> Pursuit:
        return pursuits.post(self.mind, name, args, clauses)

    @is_input
    def drop(self, pursuit: Pursuit) -> None:
        pursuits.drop(self.mind, pursuit)
        stopping.take_effect(self.mind)

    @is_input
    def finish_call(self, number: int, outcome: Outcome) -> None:
        self.kernel.calls_in_flight -= 1
        self.calls.pop(number).finish(outcome)

    @is_input
    def pause_all(self) -> None:
        stopping.pause_all(self.mind, self.held)

    @is_input
    def resume_all(self) -> None:
        stopping.resume_all(self.mind, self.held)

    @is_input
    def drop_all(self) -> None:
        self.is_closed = True
        stopping.drop_all(self.mind)

    @is_input
    def halt(self) -> None:
        self.mind.halt()

    # What the agent asks of the host.

    def _configure(
        self, actions: Sequence[str], keys: frozenset[str], predicates: Sequence[str], filters: bool
    ) -> None:
        mind = self.mind
        mind.actions = {name: self._step_for(name) for name in actions}
        mind.functions = {name: partial(self._evaluate, name) for name in {key.rpartition("/")[0] for key in keys}}
        mind.functions |= {name: partial(self._solve, name) for name in predicates}
        mind.actions |= {name: partial(self._first_solution, name) for name in predicates}
        mind.accepts = self._accepts if filters else None
        if self.has_started or (program := program_with(self.library, keys, frozenset(predicates))) is mind.program:
            return
        mind.use(program)
        # Nothing has run yet, so each intention is still just the call for an event.
        for intention in mind.intentions.values():
            event = frames.event_of(intention.frame)
            assert event is not None
            intention.frame = (program.code[event.key()], *intention.frame[1:])

    def _step_for(self, name: str) -> Action:
        body = self._body
        if isinstance(self.actions.setdefault(name), int) and body is not None:
            return lambda args: WorldAction(body, (name, *map(to_python, args)))
        return partial(self._act, name)

    def _ask(self, name: str, args: Terms, answer: Callable[[Terms], Answer]) -> Answer:
        journal = self.kernel.journal
        return answer(args) if journal is None else journal.ask(self.name, name, args, answer)

    def _act(self, name: str, args: Terms) -> bool | Call:
        kernel, action = self.kernel, self.actions[name]
        perform = action.perform if isinstance(action, HostAction) else _not_performed
        # Between two steps, the agent can take the calls that the action makes.
        was_busy, kernel.is_busy = kernel.is_busy, False
        try:
            outcome = perform(args) if kernel.journal is None else kernel.journal.ask(self.name, name, args, perform)
        finally:
            kernel.is_busy = was_busy
        if outcome is DONE:
            return True
        if isinstance(outcome, Pending):
            return Call(self, name, args, outcome)
        if outcome == FAILED:
            return False
        if (failure := outcome.apply(self.mind, name, args)) is not None:
            raise FailedElsewhere(failure)
        return True

    def _solve(self, name: str, *args: Term) -> Terms:
        outcome = self._ask(name, args, lambda args: self.functions[name].evaluate(args))
        if outcome.problem:
            raise HostError(f"{show_literal(name, args)} {outcome.problem}") from outcome.exception
        return outcome.values

    def _evaluate(self, name: str, *args: Term) -> Term:
        return self._solve(name, *args)[0]

    def _first_solution(self, name: str, args: Terms) -> bool:
        return any(self.mind.unify(make_list(args), row) for row in self._solve(name, *args))

    def _accepts(self, mail: Mail) -> bool:
        outcome = self._ask(
            _FILTER, (Atom(mail.sender), Atom(mail.performative), mail.content), self.accepts or (lambda _: FAILED)
        )
        if outcome.problem and outcome != FAILED:
            raise HostError(f"{_FILTER} {outcome.problem}") from outcome.exception
        return not outcome.problem

    def _see(self, percepts: Iterable[Given]) -> None:
        self.prepare()
        self.perceive(self.percepts.view(percepts))


def _examine(mind: Member, failure: Failure) -> list[str]:
    from bdi.explain.why import causes

    return causes(mind, failure)


def _not_performed(_: Terms) -> Outcome | Pending:
    """An agent in a replay has the names of its actions, and nothing behind them."""
    return FAILED
