"""An agent's mailbox: sending and reading messages, and keeping the goals that other agents have delegated to it."""

from __future__ import annotations

from bisect import insort
from collections.abc import Callable, Iterator
from operator import attrgetter
from typing import TYPE_CHECKING, TypeAlias

from bdi.compiler.frames import Frame
from bdi.compiler.program import Program
from bdi.compiler.runtime import PlanFailure
from bdi.core.agent_core import AgentCore
from bdi.core.failure import Failure
from bdi.core.intention import Intention
from bdi.core.parts import Pursuer
from bdi.core.plan_steps import PlanSteps
from bdi.lifecycle.cycle import Lifecycle
from bdi.lifecycle.goals import Handler, LiveGoal
from bdi.lifecycle.messages import End
from bdi.lifecycle.reasons import Reason
from bdi.lifecycle.states import DROPPED, FAILED
from bdi.messaging.delegation import CIRCLE, JOINT, DelegatedGoal
from bdi.messaging.mail import Mail, Verdict, with_args
from bdi.messaging.transport import Transport
from bdi.messaging.wait_cycles import blocked_goals, deadlock, delegated_work, delegation_cycle, handlers_waiting_for
from bdi.model.errors import did_you_mean
from bdi.terms.keys import key_name
from bdi.terms.term import Term, Terms
from bdi.terms.unification import detached

if TYPE_CHECKING:
    from bdi.messaging.registry import AgentRegistry

_MAX_NAMES_COMPARED = 1000


class Mailbox:
    """The part of an agent's core that connects it to the other agents of its system."""

    __slots__ = (
        "_core",
        "_by_id",
        "source",
        "accepts",
        "delegated_goals",
        "delegated_intentions",
        "registry",
        "unread",
    )

    location = ""
    is_down = False

    def __init__(self, core: MemberCore, registry: AgentRegistry) -> None:
        self._core = core
        self.source: Terms = ()
        """The annotations that name this agent, once it has sent a message."""
        self.registry = registry
        self.unread: list[Mail] = []
        self.delegated_goals: dict[str, DelegatedGoal] = {}
        """The goals that the agent pursues for others, by id."""
        self.delegated_intentions: dict[Intention, DelegatedGoal] = {}
        """The same goals, by their intentions."""
        self.accepts: Callable[[Mail], Verdict] | None = None
        """The host's filter of messages."""
        self._by_id: dict[str, list[Mail]] | None = None
        """On a node, the messages of each delegation among those that are being read."""

    @property
    def name(self) -> str:
        """The agent's name."""
        return self._core.name

    def read_all(self) -> None:
        """Read each message and run a cycle for it. As in Jason, the plan for one sees none of those behind it."""
        core = self._core
        if core.has_extras and (engine := core.lifecycle.engine) is not None and engine.is_cut:
            core.lifecycle.cycle()
            return
        batch = self.unread
        self.unread, taken = [], 0
        if self.registry.network is not None:
            self._by_id = {}
            for mail in batch:
                if mail.id.startswith(JOINT):
                    self._by_id.setdefault(mail.id, []).append(mail)
        try:
            for mail in batch:
                if (taken or core.scheduler.timers) and not self._may_read(mail, is_first=not taken):
                    self._put_back(batch[taken:])
                    return
                taken += 1
                if core.has_extras or not (route := mail.kind.route):
                    self._read_with_checks(mail)
                else:
                    try:
                        intention = self.registry.routes[route](core, mail)
                    except Exception as error:
                        self._report(mail, error)
                        intention = None
                    if intention is not None:
                        if not (core.runnable or core.has_extras or core.beliefs.needs_sweep):
                            core.take_turn(intention)  # that is all that a cycle would do
                            if core.has_extras:
                                core.lifecycle.end_cycle_of_one_turn(intention)
                            continue
                        core.defer_turn(intention)
                core.lifecycle.cycle()
        except BaseException:
            self._put_back(batch[taken:])
            raise

    def mail_behind(self, mail: Mail) -> list[Mail]:
        """List the messages that another node has sent about the same delegation since the one that is being read."""
        if self._by_id is None or mail.sender in self.registry.members:
            return []
        same = self._by_id[mail.id]
        return [each for each in same[same.index(mail) + 1 :] if each.sender == mail.sender]

    def _read_with_checks(self, mail: Mail) -> None:
        """Read any message, and act on what it changes as of the time at which it arrived."""
        core, scheduler = self._core, self._core.scheduler
        if core.observers.message_read is not None:
            core.observers.message_read(core, mail)
        horizon, scheduler.horizon = scheduler.horizon, mail.arrived
        try:
            if (intention := self.registry.routes[""](core, mail)) is not None:
                core.defer_turn(intention)
        except Exception as error:
            self._report(mail, error)
        if core.is_dirty and core.is_alive:
            core.lifecycle.process_changes(in_full=scheduler.is_time_up is None)
        scheduler.horizon = horizon

    def _report(self, mail: Mail, error: Exception) -> None:
        failure = Failure.of(error)
        failure.message = f"{failure.message}, in a message from {mail.sender} ({mail.performative})"
        self._core.report(failure)

    def _may_read(self, mail: Mail, *, is_first: bool) -> bool:
        """Return False if the message must wait for a later round, which will fire an earlier timer first."""
        core, scheduler = self._core, self._core.scheduler
        if scheduler.is_stopped or not core.is_alive:
            return False
        if not is_first and scheduler.is_time_up is not None and scheduler.is_time_up():
            return False
        return not (scheduler.has_timer_before(mail.arrived) and scheduler.next_time() <= core.now())

    def _put_back(self, rest: list[Mail]) -> None:
        if self._core.is_alive:
            self.unread[:0] = rest

    def send(self, receiver: str, mail: Mail) -> None:
        """Send a message to the agent with that name, with a copy of its variables."""
        if (args := detached(mail.args)) is not mail.args:
            mail = with_args(mail, args)
        self.addressee(receiver).deliver(mail)
        if self._core.observers.message_sent is not None:
            self._core.observers.message_sent(self._core, str(receiver), mail)

    def addressee(self, name: str) -> Transport:
        """Return the way to the agent with that name, which may be `self`, or fail the step if there is none."""
        registry = self.registry
        found: Transport | None = registry.addresses.get(name)
        if found is not None:
            return found
        if name == "self":
            return self
        if (member := registry.members.get(name)) is not None:
            registry.addresses[name] = member.mailbox
            return member.mailbox
        if (found := registry.remote.get(name)) is None:
            is_few = len(registry.members) + len(registry.remote) <= _MAX_NAMES_COMPARED
            advice = did_you_mean(str(name), registry.names()) if is_few else ""
            raise PlanFailure("receiver_not_found", f"there is no agent named {name}{advice}")
        return found

    def require_deliverable(self, content: Term) -> None:
        """Do nothing, since any term can go to an agent in the same process."""

    def may_act_on(self, event_key: str) -> bool:
        """Return True if the agent's plans for the event can lead to a step that is not repeatable."""
        return bool(self._core.unrepeatable_under(event_key))

    def deliver(self, mail: Mail, arrived: float | None = None) -> None:
        """Put a message in the mailbox. The host's may have `arrived` earlier, and waited for the agents to stop."""
        core = self._core
        mail.arrived = core.scheduler.clock.now() if arrived is None else arrived
        if arrived is None or not self.unread or self.unread[-1].arrived <= arrived:
            self.unread.append(mail)
        else:
            insort(self.unread, mail, key=attrgetter("arrived"))
        if core.observers.message_received is not None:
            core.observers.message_received(core, mail)
        if not core.is_awake:
            core.is_awake = True
            core.scheduler.awake.append(core)

    def close(self) -> None:
        """Take the agent out of its system, because the host has closed it."""
        self.registry.remove(self._core, "was closed")

    def running_delegated_goal(self) -> DelegatedGoal | None:
        """Return the delegated goal that the running intention works for, if there is one."""
        intention = self._core.intention
        while intention.parent is not None:
            intention = intention.parent
        return self.delegated_intentions.get(intention)

    def pursue(self, key: str, call: Frame) -> None:
        """Run `!goal` for a managed goal, which inherits from the delegated goal that it serves, if there is one."""
        core = self._core
        engine, name = core.lifecycle.ensure_engine(), key_name(key[2:])
        # Joining a goal that is alive can close a cycle too.
        is_alive = engine.alive and (key, detached(call[3:])) in engine.alive
        if is_alive and (found := delegation_cycle(core, core.intention, core, name, call[3:], across_agents=True)):
            raise PlanFailure(CIRCLE, found)
        if is_alive and self.delegated_intentions and self.registry.network is not None:
            for goal in engine.alive[key, detached(call[3:])]:
                self.registry.network.look_for_deadlock(core.name, goal)
        engine.subgoals.pursue(key, call, self.running_delegated_goal())

    def goal_blocked(self, goal: Pursuer) -> bool:
        """Break the cycle, and return True, if a goal that has begun to wait waits through other agents for itself."""
        assert isinstance(goal, LiveGoal)
        if not (self.delegated_intentions and goal.posters):
            return False
        if found := deadlock(self._core, goal):
            return self.break_cycle(goal, *found)
        if self.registry.network is not None:
            self.registry.network.look_for_deadlock(self.name, goal)
        return False

    def break_cycle(self, goal: LiveGoal, partners: list[str], poster: Intention | None) -> bool:
        """Fail a goal that waits for itself through these partners. Return False if nothing can be failed.

        A goal that is also wanted for its own sake lives on, and the step that joined it fails instead.
        """
        core, circle = self._core, " -> ".join([self.name, *partners])
        failure = Failure(CIRCLE, f"{goal.label} is blocked by a goal that waits for it, in a circle: {circle}")
        if not goal.is_independent:
            core.lifecycle.ensure_engine().send(End(goal, Reason("failed_by_circle", {"failure": failure}), FAILED))
        elif poster is not None and poster.wait is not None:
            poster.wait.cancel()
            poster.frame = poster.frame[1]  # the goal hasn't failed, so its failure plans are passed over
            core.wake_to_fail(poster, failure)
        else:
            return False
        return True

    def delegated_work(self, intention: Intention) -> Iterator[tuple[LiveGoal | Handler, Intention | None]]:
        """Yield the managed goals and handlers, in any agent, that one of this agent's intentions waits for."""
        return (
            delegated_work(self._core, intention) if self.registry.delegations or self.registry.questions else iter(())
        )

    def handlers_waiting_for(self, goal: LiveGoal) -> list[Handler]:
        """List the handlers, in any agent, that wait for one of this agent's goals through a delegation."""
        return handlers_waiting_for(self._core, goal) if self.delegated_intentions else []

    def strand_failed(self, intention: Intention) -> None:
        """Look for a deadlock behind an intention that waits for one of several strands, and has lost one."""
        for core, goal in blocked_goals(self._core, intention) if self.registry.delegations else ():
            if core.mailbox.goal_blocked(goal):
                return


MemberCore: TypeAlias = AgentCore[Lifecycle, Mailbox]
"""The type of an agent's core for the packages that know the classes of all its parts."""


def new_core(name: str, program: Program, registry: AgentRegistry, seed: int) -> MemberCore:
    """Make the core of an agent of this registry's system, with all its parts."""
    core: MemberCore = AgentCore(name, program, registry.scheduler, seed)
    add_parts(core, registry)
    return core


def add_parts(core: MemberCore, registry: AgentRegistry) -> None:
    """Give a core the parts that it can't make itself, because they depend on it."""
    core.steps, core.lifecycle, core.mailbox = PlanSteps(core), Lifecycle(core), Mailbox(core, registry)


def stop(core: MemberCore) -> None:
    """Stop an agent for good, at once. No plan runs after this, not even a `cleanup`."""
    core.is_alive, core.has_extras = False, True
    if (engine := core.lifecycle.engine) is not None:
        for goal in engine.goals():
            engine.messages.append(End(goal, Reason("agent_killed"), DROPPED))
        engine.drain()
        engine.stop()
    while core.intentions:
        core.complete(next(iter(core.intentions.values())))
    for timer in (*core.updates.expiries.values(), *core.timed_events):
        timer.cancel()
