"""An intention, and what it can be waiting for."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Protocol

from bdi.compiler.agent_protocol import AgentProtocol
from bdi.compiler.frames import Frame
from bdi.core.failure import Failure, raise_failure
from bdi.terms.term import Atom, Term, Text


class PlanRun(Protocol):
    """One execution of a managed goal's plan. Higher packages get its class with `lifecycle.options.run_of`."""

    def note_call(self, unrepeatable: str, *, is_hosts: bool) -> None:
        """Note that the plan has taken a step that others can see. Give its key if it is not repeatable."""

    def note_doubt(self, action: str) -> None:
        """Note that the plan has gone on without knowing the outcome of this action."""


class Intention:
    """A stack of plans. It takes turns while nothing `blocks` it: a wait, a pause, a hold, or having ended."""

    __slots__ = (
        *(
            "blocks",
            "calls",
            "failure",
            "done_callbacks",
            "frame",
            "has_ended",
            "id",
            "is_atomic",
            "is_queued",
            "owner",
        ),
        *("parent", "pauses", "is_suspended", "turns_left", "was_dropped", "is_in_line", "is_paused_by_host", "wait"),
    )

    # With no __init__, one is made in two thirds of the time: see `new_intention`.
    id: int
    frame: Frame
    blocks: int
    calls: int
    """How many of its steps have called an action. With its id, this identifies the latest such step."""
    pauses: int
    wait: Wait | None
    is_queued: bool
    is_atomic: bool
    has_ended: bool
    is_suspended: bool
    is_paused_by_host: bool
    was_dropped: bool
    is_in_line: bool
    """It has suspended itself, and waits for its turn to be resumed."""
    parent: Intention | None
    """The one that forked it, which answers for its failure."""
    turns_left: int | None
    owner: PlanRun | None
    """The run of a managed goal's plan that it works for, which answers for its failure."""
    failure: Failure | None
    """The last one that was given to a failure plan."""
    done_callbacks: tuple[Callable[[Intention, Failure | None], None], ...]
    """Called when it ends, with the failure that ended it, if one did."""

    def action_in_doubt(self) -> str:
        """Name the action, if any, whose outcome would be unknown if this intention were stopped now."""
        pending, seen = [self], {self}
        for each in pending:  # not by recursion, since subgoals go to any depth
            if each.frame[0] is raise_failure and each.frame[2].in_doubt:
                return str(each.frame[2].in_doubt)
            if each.wait is not None:
                if action := each.wait.action_in_doubt():
                    return action
                pending += [other for other in each.wait.awaited_intentions() if other not in seen]
                seen.update(each.wait.awaited_intentions())
        return ""


def new_intention(identity: int, frame: Frame) -> Intention:
    """Make an intention whose stack is this frame. It is in no agent's tables yet."""
    it = Intention()
    it.id = identity
    it.frame = frame
    it.blocks = it.calls = it.pauses = 0
    it.is_queued = it.is_atomic = it.has_ended = it.is_suspended = it.was_dropped = it.is_in_line = False
    it.is_paused_by_host = False
    it.wait = it.parent = it.turns_left = it.owner = it.failure = None
    it.done_callbacks = ()
    return it


class Wait:
    """Something that an intention waits for. It ends the wait with the core's `wake` or `wake_to_fail`."""

    __slots__ = ("intention", "core", "order")

    keeps_lock = True
    """Whether an atomic intention goes on shutting out the others meanwhile."""
    is_action = False
    is_stand_in = False
    """Its intention has no steps. It only keeps others waiting until some interrupted work has stopped."""

    intention: Intention
    core: AgentProtocol
    """The agent. Each kind of wait declares the type that it needs."""
    order: int
    """Waits for the same thing are served in this order, which is that in which they began."""

    @abstractmethod
    def start(self) -> None:
        """Begin to wait, or go on after a pause."""

    @abstractmethod
    def cancel(self) -> None:
        """Stop waiting, without waking the intention."""

    def pause(self) -> None:
        """Interrupt the wait, because its plan is paused."""
        self.cancel()

    def resume(self) -> None:
        """Undo `pause`."""
        self.start()

    def suspend(self) -> None:
        """Act on `.suspend`. As in Jason, times and events go on, but work that is done for the intention stops."""
        if not self.keeps_lock:
            self.pause()

    def unsuspend(self) -> None:
        """Undo `suspend`."""
        if not self.keeps_lock:
            self.resume()

    def action_in_doubt(self) -> str:
        """Name the action that is not repeatable, as in `pay/1`, which giving up this wait would cut short; or ""."""
        return ""

    def awaited_intentions(self) -> Sequence[Intention]:
        """List the intentions of this agent that do the work that is waited for."""
        return ()

    def step(self) -> Term:
        """Return the call that it waits for, if it `is_action`."""
        return Text(self.describe())

    def reason(self) -> Term:
        """Return the reason that `.suspended` gives for it."""
        return Atom("act") if self.is_action else Text(self.describe())

    @abstractmethod
    def describe(self) -> str:
        """Return the words that complete "it waits for ..."."""
