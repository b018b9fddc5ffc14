"""The engine's side of an `Agent`: it holds the host's code, and turns the host's calls into changes of the core."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from contextvars import copy_context
from functools import partial
from itertools import chain, count
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

from bdi.compiler import frames
from bdi.compiler.program import Program
from bdi.core.failure import Failure
from bdi.core.intention import Intention
from bdi.host import host_goals
from bdi.host.actions.bindings import HostBindings
from bdi.host.actions.callables import HostAction, HostFunction
from bdi.host.actions.calls import LAUNCHED_STEP, ActionCall
from bdi.host.actions.outcomes import Cancel, Outcome, Pending
from bdi.host.actions.required_calls import require_answers
from bdi.host.batches import Change, batching, open_batch
from bdi.host.host_goals import HostGoal, TrackedGoal
from bdi.host.loading import host_calls, program_for
from bdi.host.percepts import Fact, Given, Percepts, View
from bdi.host.recorded_inputs import is_input
from bdi.host.running import pause_and_close
from bdi.host.running.store_protocol import StoreProtocol
from bdi.lifecycle.initial_goals import post_initial_goals
from bdi.lifecycle.modules import belief_revision
from bdi.lifecycle.named_goals import NamedGoal
from bdi.lifecycle.states import State
from bdi.messaging.mail import Mail
from bdi.messaging.mailbox import MemberCore, new_core
from bdi.model import Library
from bdi.terms.literals import SELF, literal_parts, with_source
from bdi.terms.term import Term, Terms

if TYPE_CHECKING:
    from bdi.host.running.runner import Runner


class AgentHost:
    """Connects one agent's core to the host program.

    `give`, `give_all`, `ask_to_drop` and the methods that register code can be called from any thread. The rest are
    called through the `Runner`, which keeps the agents from running meanwhile.
    """

    def __init__(self, runner: Runner, name: str, library: Library, seed: int) -> None:
        self.runner = runner
        self.name = name
        self.library = library
        self.core = new_core(name, program_for(library), runner.registry, seed)
        self.core.examine = _examine
        self.bindings = HostBindings(self)
        self.is_stale = False
        """The host has registered something that the core has not been told of."""
        self.has_beliefs = self.has_started = self.is_closed = False
        self.is_pausing = False
        """The host is leaving `async with`, so actions that are not repeatable are left to finish."""
        self.percepts = Percepts()
        self.calls: dict[int, ActionCall] = {}
        """The actions in flight."""
        self.waiting_goals: list[TrackedGoal] = []
        """Adopted before the start."""
        self._handles_by_id: WeakValueDictionary[str, TrackedGoal] | None = None
        self.held: dict[HostGoal, None] = {}
        """What was paused because the host stopped running the agent."""

    def enter_world(self) -> None:
        """Give the agent a body in the system's world, and the world's actions and functions."""
        simulation = self.runner.simulation
        assert simulation is not None
        self.bindings.body = simulation.add(self.name, self._see)
        self.bindings.actions.update(simulation.world.actions)
        self.bindings.functions.update(
            {name: HostFunction(each) for name, each in simulation.world.functions().items()}
        )
        self.is_stale = True

    def add_actions(self, actions: Mapping[str, HostAction]) -> None:
        """Register actions by name. This is allowed after the agent has started."""
        with self.runner.lock:
            self.bindings.actions.update(actions)
            self._note_change()

    def add_function(self, name: str, function: HostFunction) -> None:
        """Register a function or a predicate. Raise `RuntimeError` if the agent has started."""
        self._require_unstarted(f"the function {name}")
        self.bindings.functions[name] = function
        self.is_stale = True

    def add_plan(self, library: Library, actions: Mapping[str, HostAction]) -> None:
        """Take a library that has one more Python plan, and register the actions that the plan calls."""
        self._require_unstarted("plans")
        self.library = library
        self.add_actions(actions)

    def set_filter(self, accepts: Callable[[Terms], Outcome]) -> None:
        """Register the function that decides whether each message is accepted."""
        self.bindings.accepts = accepts
        self._note_change()

    def free_name(self, wanted: str) -> str:
        """Return `wanted`, numbered if it is taken, as the name of a Python plan and of the action that it calls."""
        taken = self.bindings.actions.keys() | {call.literal.full_name for _, call in host_calls(self.library)}
        taken |= {plan.label.name for plan in self.library.plans if plan.label is not None}
        return next(name for name in chain([wanted], (f"{wanted}_{n}" for n in count(2))) if name not in taken)

    def knows_goal(self, key: str) -> bool:
        """Return True if the agent has a plan or a declaration for the goal with this key, such as `go/1`."""
        program = self.core.program if self.has_started else program_for(self.library)
        return f"+!{key}" in program.managed or program.has_plans(f"+!{key}")

    def manages(self, name: str, args: Terms) -> bool:
        """Return True if the plan file makes this goal a managed one."""
        program = self.core.program if self.has_started else program_for(self.library)
        return f"+!{name}/{len(args)}" in program.managed

    def give(self, change: Callable[..., object], *args: Any) -> None:
        """Have one change made to the agent, as input from the host. Any thread may call this."""
        self.give_all(((change, args),))

    def give_all(self, calls: Sequence[Change], blocks: bool = True) -> None:
        """Have the calls taken as one change, or add them to the batch that the caller is in.

        If it `blocks`, a store has them on disk when this returns.
        """
        if not self.core.is_alive:
            raise RuntimeError(f"{self.name} has {'been closed' if self.is_closed else 'been killed'}")
        if (batch := open_batch(self.core)) is not None:
            batch.calls += calls
        else:
            self.runner.require_room(self)
            if self.runner.store is None:
                self.runner.submit(self.take, calls)
            else:
                self.runner.store.accept(self, calls, blocks=blocks)

    def batching(self) -> AbstractContextManager[None]:
        """Return a block whose calls the agent takes as one change. It doesn't wait for a store to write them."""
        return batching(self.core, partial(self.give_all, blocks=False), self._discard)

    def _discard(self, calls: Sequence[Change]) -> None:
        for change, args in calls:
            if change == self.queue_goal:  # or whoever holds the goal would wait for ever
                args[0].id = None  # the id stays free
                self.ask_to_drop(*args)

    def take(self, calls: Sequence[Change]) -> None:
        """Make these changes as one."""
        if self.is_stale or not self.has_beliefs or self.core.beliefs.needs_sweep:
            self.prepare()
        core = self.core
        if core.is_dirty and self._must_process():
            self.process_changes(True)
        if len(calls) > 1:
            calls = [(self.batch, ("begin",)), *calls, (self.batch, ("end",))]
        for change, args in calls:
            change(*args)
        if core.is_dirty:
            self._process_input()

    def _process_input(self) -> None:
        if self._must_process():
            self.process_changes(not self.runner.is_hosted and self.runner.scheduler.is_time_up is None)

    def _must_process(self) -> bool:
        """Return True if an input's change must be acted on now. Before the start, or inside an action, it waits."""
        core, scheduler = self.core, self.runner.scheduler
        is_running = self.has_started and core.is_alive and not scheduler.is_stopped
        return is_running and scheduler.running is not core and core.lifecycle.has_pending_changes

    def _end_call(self, number: int, outcome: Outcome) -> None:
        self.finish_call(number, outcome if self.runner.store is None else self.runner.store.checked(outcome))
        self._process_input()

    def _note_change(self) -> None:
        self.is_stale = True
        if self.has_started:
            self.runner.submit(self.prepare)

    def _require_unstarted(self, what: str) -> None:
        if self.has_started:
            raise RuntimeError(f"register {what} before the agent's first step")

    def queue_goal(self, goal: TrackedGoal) -> None:
        """Post an adopted goal now, or keep it until the agent starts, or until asyncio next runs the agents."""
        if goal.id is not None and (goal.retry_of or self.named_goal(goal.id) is None):
            first = self.handles_by_id().get(goal.id)
            self.handles_by_id()[goal.id] = goal if first is None or first.state.has_ended else first
        if self.is_closed or (self.has_started and not self.runner.is_hosted):
            self.post_goal(goal)
        elif self.has_started:
            self.runner.arriving.append((self, goal))
        else:
            self.waiting_goals.append(goal)

    def unposted_goals(self) -> list[TrackedGoal]:
        """List the goals that have been adopted, and neither posted nor dropped."""
        arriving = [goal for owner, goal in self.runner.arriving if owner is self]
        return [goal for goal in self.waiting_goals + arriving if goal.posted is None and not goal.state.has_ended]

    def post_goal(self, goal: TrackedGoal) -> None:
        """Post an adopted goal, unless it has been dropped. An error in posting it fails the goal."""
        if goal.posted is not None or goal.state.has_ended:
            return
        if self.is_closed or not self.core.is_alive:
            goal.mark_ended(State.DROPPED, None)
            return
        as_of = () if goal.adopted_at is None else (goal.adopted_at,)
        try:
            if goal.retry_of:
                self.require_failed(goal.retry_of)
                goal.follow(self.retry(goal.retry_of, goal.clauses or {}, *as_of))
            elif goal.id is None:
                goal.follow(self.adopt(goal.name, goal.args, goal.clauses or {}, *as_of))
            elif (named := self.named_goal(goal.id)) is None:
                goal.follow(self.adopt_named(goal.id, goal.name, goal.args, goal.clauses or {}, *as_of))
            else:  # it was adopted twice at once, from two threads or in a batch
                host_goals.require_same(goal.id, named, goal.name, goal.args)
                goal.follow_named(named)
            for change, value in goal.deferred:
                self.steer_goal(goal, change, value)
        except Exception as error:
            goal.mark_ended(State.FAILED, Failure.of(error))
            self.core.report(Failure.of(error))
        if self.runner.store is not None:
            self.runner.store.note_posted(self, goal)

    def named_goal(self, id: str) -> NamedGoal | None:
        """Return the goal that was posted with this id, unless it ended too long ago."""
        self.forget_ended()
        table = self.core.lifecycle.named_goals
        return None if table is None else table.by_id.get(id)

    def require_failed(self, number: int) -> None:
        """Raise `RuntimeError` unless the failed goal with this number can be retried."""
        table = self.core.lifecycle.ensure_failed_goals()
        if (entry := table.by_number.get(number)) is None:
            raise RuntimeError("that goal has been retried already, or is no longer among the latest that failed")
        named = None if entry.id is None else self.named_goal(entry.id)
        latest = max(each.number for each in table.by_number.values() if each.id == entry.id)
        if named is not None and (named.state is not entry.state or latest != number):
            raise RuntimeError(f"the id {entry.id!r} has been adopted again since that goal failed")

    def forget_ended(self) -> None:
        """Forget the goals with ids that ended more than `keep_ended` ago."""
        if (table := self.core.lifecycle.named_goals) is not None:
            table.forget_ended(self.runner.clock.now() - self.runner.keep_ended)

    def handles_by_id(self) -> WeakValueDictionary[str, TrackedGoal]:
        """Return the handles that exist on goals with ids, so that one id gives one handle."""
        if self._handles_by_id is None:
            self._handles_by_id = WeakValueDictionary()
        return self._handles_by_id

    def ask_to_drop(self, goal: TrackedGoal) -> None:
        """Have a goal dropped, from any thread. Inside a batch, that is part of the batch."""
        if (batch := open_batch(self.core)) is not None:
            batch.calls.append((self.drop_goal, (goal,)))
        elif self.runner.store is not None and (goal.posted or goal.call_number) and not goal.state.has_ended:
            self.runner.store.accept(self, [(self.drop_goal, (goal,))], blocks=True)
        else:
            self.runner.submit(self.drop_goal, goal)

    def drop_goal(self, goal: TrackedGoal) -> None:
        """Drop a goal, whether or not it has been posted."""
        if goal.posted is None and goal.id is not None:
            self._drop_unposted(goal, goal.id)
        elif goal.posted is None:
            goal.mark_ended(State.DROPPED, None)
        elif not goal.state.has_ended:
            self.drop(goal.posted)

    def steer_goal(self, goal: TrackedGoal, change: str, value: float) -> None:
        """Set whether a goal is "paused", or its "priority". Before the agent's start, do that when it is posted."""
        if self.has_started:
            self.post_goal(goal)
        if goal.posted is None:
            goal.deferred += ((change, value),)
        elif not goal.state.has_ended:
            self.steer(goal.posted, change, value)

    def _drop_unposted(self, goal: TrackedGoal, id: str) -> None:
        # Before a store's first step, the handle may have been dropped already, in a state that was only shown.
        if goal.state in (State.NEW, State.DROPPED) and self.named_goal(id) is None:
            self.note_dropped(id, goal.name, goal.args)
        goal.mark_ended(State.DROPPED, None)

    def withdraw_goal(self, goal: TrackedGoal) -> None:
        """Drop a goal, unless the host has also adopted it through another handle."""
        if not goal.let_go_if_shared():
            self.drop_goal(goal)

    def prepare(self) -> None:
        """Bring the core up to date before it is read or changed. Compiling waits for this, and so happens once."""
        self.configure_if_stale()
        if not self.has_beliefs:
            self.take_in_program()
        if self.core.beliefs.needs_sweep:
            self.core.sweep_beliefs()

    def configure_if_stale(self) -> None:
        """Tell the core of any code that the host has registered since it was last told."""
        if self.is_stale:
            self.configure(self.library, *self.bindings.names(), self.bindings.repeatable())
            self.is_stale = False

    def require_host_code(self) -> None:
        """Raise `LoadError` unless the host supplies all that the plans call."""
        self.prepare()
        require_answers(self.core.program, self.bindings.actions)

    def start(self) -> None:
        """Check that the host supplies all that the plans call, and post the initial and the adopted goals."""
        if self.has_started:
            return
        self.require_host_code()
        if self.runner.simulation is not None:
            self._see(self.runner.simulation.world.percepts(self.name))
        self.post_initial_goals()
        if self.waiting_goals:
            self.runner.arriving += [(self, goal) for goal in self.waiting_goals]
            for goal in [each for each in self.waiting_goals if each.deferred]:
                self.post_goal(goal)  # now, so that the first commit has what was deferred
            self.waiting_goals = []

    def start_as_child_of(self, parent: AgentHost) -> None:
        """Start an agent that a plan has created, with its creator's actions, functions and filter for messages."""
        self.bindings.inherit(parent.bindings)
        vocabulary = parent.core.program.vocabulary
        predicates = [name for name in parent.core.functions if name in vocabulary.catalogue.actions]
        keys, filters = sorted(vocabulary.host_functions), parent.core.mailbox.accepts is not None
        self.configure(self.library, list(self.bindings.actions), keys, predicates, filters, [*parent.core.repeatable])
        self.is_stale = False
        self.start()

    def perceive(self, view: View) -> None:
        """Update the agent's percepts to match a whole view."""
        perceived = self.core.updates.perceived
        gone, new = self.percepts.changes(view, perceived)
        if fading := self.core.updates.lifetimes:  # these are added again, which renews them
            new[:0] = [fact for fact in view[0].values() if fact[0] in fading and fact in perceived]
        if gone or new:
            self.change_percepts(gone, new)

    def _see(self, percepts: Iterable[Given]) -> None:
        self.prepare()
        self.perceive(self.percepts.view(percepts))

    def launch(self, call: ActionCall, pending: Pending) -> Cancel:
        """Start an action that takes time, and return a function that cancels it."""
        runner = self.runner
        number = next(runner.call_numbers)
        self.calls[number] = call
        runner.calls_in_flight += 1
        before = LAUNCHED_STEP.set((self, call.intention.id, call.intention.calls, call.name, call.args))
        try:
            launch = partial(pending.launch, runner.workers, partial(runner.submit, self._end_call, number))
            return launch() if runner.store is None else _after_commit(runner.store, launch)
        finally:
            LAUNCHED_STEP.reset(before)

    def backlog(self) -> int:
        """Return the amount of input that the agent has been given and has not yet dealt with."""
        core = self.core
        messages = 0 if core.lifecycle.engine is None else len(core.lifecycle.engine.messages)
        return len(core.runnable) + len(core.mailbox.unread) + len(self.waiting_goals) + messages

    # What the host can do to the agent.

    @is_input
    def configure(
        self,
        library: Library,
        actions: Sequence[str],
        keys: Sequence[str],
        predicates: Sequence[str],
        filters: bool,
        repeatable: Sequence[str] = (),
    ) -> None:
        """Connect the host's code to the core by name. Before the start, also compile the library to fit that code."""
        self.library, self.core.repeatable = library, dict.fromkeys(repeatable)
        self.bindings.connect(actions, keys, predicates, filters)
        if not self.has_started:
            _recompile(self.core, program_for(library, frozenset(keys), frozenset(predicates)))

    @is_input
    def take_in_program(self) -> None:
        """Add the program's initial beliefs."""
        self.has_beliefs = True
        belief_revision.take_in_program(self.core)

    @is_input
    def post_initial_goals(self) -> None:
        """Post the program's initial goals, and start generating goals."""
        self.has_started = True
        if self.runner.store is not None:
            self.runner.store.note_started(self.core)
        post_initial_goals(self.core)
        if any(goal.is_generated for goal in self.library.goals):
            self.core.lifecycle.ensure_engine()

    @is_input
    def believe(self, key: str, args: Terms) -> None:
        """Add a belief with the source `self`."""
        self.core.updates.believe(key, args, SELF)

    @is_input
    def forget(self, key: str, pattern: Terms) -> None:
        """Remove every belief that matches."""
        self.core.updates.abolish(key, pattern)

    @is_input
    def change_belief(self, operator: str, belief: Terms) -> None:
        """Do what the step `+`, `-` or `-+` does with the one literal that is given."""
        name, args, annots = literal_parts(belief[0])
        self.core.updates.change(operator, f"{name}/{len(args)}", args, with_source(annots))

    @is_input
    def change_percepts(self, gone: Sequence[Fact], new: Sequence[Fact]) -> None:
        """Remove the percepts that have gone, and add the new ones."""
        belief_revision.change_percepts(self.core, gone, new)

    @is_input
    def batch(self, edge: str) -> None:
        """Mark the "begin" or the "end" of a batch in a recording."""

    @is_input
    def process_changes(self, in_full: bool) -> None:
        """Act on the conditions that the inputs so far have changed."""
        self.core.lifecycle.process_changes(in_full)

    @is_input
    def receive(self, sender: str, performative: str, content: Term) -> None:
        """Put an outsider's message in the mailbox."""
        scheduler = self.runner.scheduler
        self.core.mailbox.deliver(Mail(sender, performative, content), None if scheduler.running else scheduler.time())

    @is_input
    def adopt(self, name: str, args: Terms, clauses: Mapping[str, Any], as_of: float | None = None) -> HostGoal:
        """Post a goal with these clauses, and return it."""
        return host_goals.post(self.core, name, args, clauses, SELF, as_of)

    @is_input
    def adopt_named(
        self, id: str, name: str, args: Terms, clauses: Mapping[str, Any], as_of: float | None = None
    ) -> HostGoal:
        """Post a goal as `adopt` does, and remember it by an id."""
        posted = host_goals.post(self.core, name, args, clauses, SELF, as_of)
        self.core.lifecycle.ensure_named_goals().add(id, name, args).follow(posted)
        return posted

    @is_input
    def retry(self, number: int, clauses: Mapping[str, Any], as_of: float | None = None) -> HostGoal:
        """Post a failed goal again, under its id if it had one."""
        entry = self.core.lifecycle.ensure_failed_goals().remove(number)
        posted = host_goals.post(self.core, entry.name, entry.args, clauses, entry.annots, as_of)
        if entry.id is not None:
            self.core.lifecycle.ensure_named_goals().add(entry.id, entry.name, entry.args).follow(posted)
        return posted

    @is_input
    def steer(self, goal: HostGoal, change: str, value: float) -> None:
        """Set whether a posted goal is "paused", or its "priority"."""
        was_pausing, self.is_pausing = self.is_pausing, True  # so an action that is not repeatable is left to finish
        try:
            if change == "paused":
                host_goals.set_paused(self.core, goal, bool(value))
            elif not isinstance(goal, Intention):
                host_goals.set_priority(self.core, goal, value)
            pause_and_close.take_effect(self.core)
        finally:
            self.is_pausing = was_pausing
        if (hook := self.core.observers.part_changed) is not None:
            hook(self.core, goal)

    @is_input
    def note_dropped(self, id: str, name: str, args: Terms) -> None:
        """Remember a goal with an id that was dropped before it was posted."""
        table = self.core.lifecycle.ensure_named_goals()
        table.end(table.add(id, name, args), State.DROPPED, None)

    @is_input
    def drop(self, goal: HostGoal) -> None:
        """Drop a goal that has been posted."""
        host_goals.drop(self.core, goal)
        pause_and_close.take_effect(self.core)

    @is_input
    def finish_call(self, number: int, outcome: Outcome) -> None:
        """Give the outcome of an action in flight to the step that waits for it."""
        self.runner.calls_in_flight -= 1
        call = self.calls.pop(number)
        spared = pause_and_close.spared_for(call) if self.is_pausing else ()
        call.finish(outcome)
        if spared:
            pause_and_close.pause(self.core, self.held, spared)

    @is_input
    def note_keyed_action(self, name: str, arity: int, intention_id: int) -> None:
        """Note that an action has asked for its key, so that no plan is started over to call it with a new one."""
        core = self.core
        core.keyed_actions = {*core.keyed_actions, name}
        for intention in (
            core.intentions.get(intention_id),
            *[call.intention for call in self.calls.values() if call.name == name],
        ):
            if intention is not None and intention.owner is not None:
                intention.owner.note_call(core.unrepeatable(name, arity), is_hosts=True)

    @is_input
    def pause_all(self) -> None:
        """Pause every goal, except those that must first let an action finish."""
        self.is_pausing = True
        if self.runner.store is not None:
            self.runner.store.note_pause(self)
        spared = {goal for call in self.calls.values() for goal in pause_and_close.spared_for(call)}
        pause_and_close.pause(
            self.core, self.held, [each for each in pause_and_close.own_goals(self.core) if each not in spared]
        )

    @is_input
    def hold_again(self, goals: Sequence[int], intentions: Sequence[int]) -> None:
        """Take over the managed goals and the intentions that an earlier process left paused."""
        managed = host_goals.goals_by_id(self.core) if goals else {}
        self.held = dict.fromkeys(filter(None, [*map(managed.get, goals), *map(self.core.intentions.get, intentions)]))

    @is_input
    def count_time_away(self, due: Sequence[tuple[int, float]]) -> None:
        """Have the paused waits with these orders end at these times, as if they had not been paused."""
        pause_and_close.set_times_left(self.core, dict(due))

    @is_input
    def resume_all(self) -> None:
        """End a pause. Cancel any action that was left to finish and has not."""
        self.is_pausing = False
        for call in self.calls.values():  # the grace has run out
            pause_and_close.pause(self.core, self.held, pause_and_close.spared_for(call))
            call.stop_waiting_for_it()
        pause_and_close.resume_all(self.core, self.held)

    @is_input
    def deliberate(self) -> None:
        """Decide on the managed goals now, so that plans which were paused are waiting again. No step is taken."""
        if (engine := self.core.lifecycle.engine) is not None:
            engine.deliberate()

    @is_input
    def drop_all(self) -> None:
        """Drop every goal, as the first step of closing the agent."""
        self.is_closed, self.is_pausing = True, False
        pause_and_close.drop_all(self.core)

    @is_input
    def halt(self) -> None:
        """Stop the agent for good, and remove it from its system."""
        self.core.mailbox.close()


def _after_commit(store: StoreProtocol, launch: Callable[[], Cancel]) -> Cancel:
    """Have an action launched once the store knows that it is in flight. Return a function that cancels it."""
    cancel: Cancel | None = None
    is_cancelled = False

    def launch_now() -> None:
        nonlocal cancel
        cancel = launch()
        if is_cancelled:
            cancel()

    def cancel_when_launched() -> None:
        nonlocal is_cancelled
        is_cancelled = True
        if cancel is not None:
            cancel()

    store.after_commit(partial(copy_context().run, launch_now))
    return cancel_when_launched


def _examine(core: MemberCore, failure: Failure) -> list[str]:
    from bdi.explain.why import causes

    return causes(core, failure)


def _recompile(core: MemberCore, program: Program) -> None:
    """Switch an agent that has not run to another program. Its intentions are still only events with no plan."""
    if program is core.program:
        return
    core.lifecycle.engine = None
    core.use(program)
    for intention in core.intentions.values():
        event = frames.event_of(intention.frame)
        assert event is not None
        intention.frame = (program.code[event.key()], *intention.frame[1:])
