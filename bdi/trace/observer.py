"""The one interface for observing agents. Subscribers, traces, recordings, scenarios and coverage all implement it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, Self

from bdi.core.agent_core import AgentCore
from bdi.observers import NOBODY, Observers

if TYPE_CHECKING:
    from bdi.beliefs.index import Fact
    from bdi.beliefs.relation import Relation
    from bdi.compiler.frames import Frame
    from bdi.core.failure import Failure
    from bdi.core.intention import Intention, Wait
    from bdi.core.scheduler import Timer
    from bdi.lifecycle.goals import LiveGoal
    from bdi.lifecycle.reasons import Reason
    from bdi.lifecycle.states import State
    from bdi.messaging.mail import Mail
    from bdi.model.syntax import Node
    from bdi.terms.term import Terms


_CALLED_WITHOUT_EXTRAS = frozenset(
    {"belief_changed", "goal_changed", "action_started", "message_sent", "printed", "failure_unhandled"}
)
"""The hooks that say nothing of intentions or cycles, so that an agent needs no `has_extras` to call them."""


class Observable(Protocol):
    """An agent's core, a system's runner or scheduler, or `Process`."""

    observers: Observers


class Observer:
    """Override the hooks that you need, and `attach` an instance. The engine calls only those that are overridden.

    Hooks are called in the middle of a cycle, with the engine's own objects. They must not change those, or raise.
    """

    _hooks: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls) -> None:
        names = [name for name in Observers.__dataclass_fields__ if name != "all"]
        cls._hooks = tuple([name for name in names if getattr(cls, name) is not getattr(Observer, name)])

    def attach(self, target: Observable) -> None:
        """Begin to observe the target, after those that do already. One observer may have many targets."""
        target.observers = _table((*target.observers.all, self))
        if isinstance(target, AgentCore):
            target.has_extras |= not _CALLED_WITHOUT_EXTRAS.issuperset(self._hooks)
            target.writers.clear()  # their code calls observers only if there were any when it was made

    def detach(self, target: Observable) -> None:
        """Stop observing the target."""
        target.observers = _table(tuple([each for each in target.observers.all if each is not self]))

    @classmethod
    def attached_to(cls, target: Observable) -> Self | None:
        """Return the target's first observer of this class, if it has one."""
        for observer in target.observers.all:
            if isinstance(observer, cls):
                return observer
        return None

    # Attached to an agent's core.

    def belief_changed(
        self, core: AgentCore, change: str, relation: Relation, fact: Fact, annots: Terms, is_believed: bool, last: bool
    ) -> None:
        """Note that a fact has gained (`+`) or lost (`-`) the annotations. If `last`, queries meet it last."""

    def goal_changed(self, core: AgentCore, goal: LiveGoal, previous: State | None, reason: Reason, now: float) -> None:
        """Note a managed goal's new state. `previous` is None for a new goal, and its present state for a decision."""

    def goal_times_changed(self, core: AgentCore, goal: LiveGoal) -> None:
        """Note that a managed goal's deadline or patience has changed, while its state has not."""

    def goal_posted(self, core: AgentCore, key: str, args: Terms, posted: Intention | LiveGoal) -> None:
        """Note that a goal has been posted apart from any intention, as by `!!`. `key` is as in `+!go/1`."""

    def goal_adopted(self, core: AgentCore, handle: Any) -> None:
        """Note, on the host's own thread or task, that it is adopting a goal. The goal is posted later."""

    def intention_changed(self, core: AgentCore, intention: Intention) -> None:
        """Note that an intention may change other than by taking a turn, as when it is paused."""

    def intention_ending(self, core: AgentCore, intention: Intention, failure: Failure | None) -> None:
        """Note that an intention is about to end. It still has its stack and its wait."""

    def turn_started(self, core: AgentCore, intention: Intention) -> None:
        """Note that an intention is about to take a turn."""

    def turn_ended(self, core: AgentCore, intention: Intention) -> None:
        """Note that an intention's turn is over, even if an exception ended it."""

    def cycle_ended(self, core: AgentCore, turns: Sequence[Intention]) -> None:
        """Note the end of a cycle, in which these intentions were due a turn."""

    def action_started(self, core: AgentCore, name: str, args: Terms) -> None:
        """Note that the agent is about to call an action of its host or its world."""

    def action_finished(self, core: AgentCore, wait: Wait, error: str, exception: BaseException | None) -> None:
        """Note that an async or a blocking action has stopped. `error` is the kind of its failure, or ""."""

    def message_sent(self, core: AgentCore, receiver: str, mail: Mail) -> None:
        """Note that the agent sends a message."""

    def message_received(self, core: AgentCore, mail: Mail) -> None:
        """Note that a message has been put in the agent's mailbox."""

    def message_read(self, core: AgentCore, mail: Mail) -> None:
        """Note that the agent is about to read its first unread message."""

    def part_changed(self, core: AgentCore, part: Any) -> None:
        """Note that an object of the agent's state, or with None the agent, may change without another hook's notice.

        To hear of managed goals, attach the observer before the agent has any.
        """

    def printed(self, core: AgentCore, text: str) -> None:
        """Note that the agent prints a text."""

    def step_failed(self, core: AgentCore, intention: Intention, frame: Frame, failure: Failure) -> None:
        """Note that a step has failed, before any failure plan is tried."""

    def failure_unhandled(self, core: AgentCore, failure: Failure) -> None:
        """Note a failure that no plan has handled."""

    def restored(self, core: AgentCore) -> None:
        """Note that a restore has replaced the agent's goals and intentions. No other hook tells of their end."""

    # Attached to a system's runner.

    def input_received(self, agent: str, name: str, args: tuple[Any, ...]) -> None:
        """Note that the host is about to change an agent, or with no agent's name, the whole system."""

    def host_answered(self, agent: str, call: str, outcome: object) -> None:
        """Note what the host's code gave when an agent called an action, a function or the filter for messages."""

    def round_started(self) -> None:
        """Note that the scheduler is about to fire its timers and give each agent that is awake a cycle."""

    def round_ended(self) -> None:
        """Note that the round is over, even if an exception ended it."""

    # Attached to a system's scheduler.

    def timer_changed(self, timer: Timer) -> None:
        """Note that a timer has been set, or is about to fire or to be cancelled."""

    # Attached to `Process`.

    def place_compiled(
        self,
        file: str,
        node: Node,
        arm: int | None,
        scope: Mapping[str, str],
        add: Callable[[Callable[[], object]], None],
    ) -> None:
        """Note that a plan, a step, or with `arm` a branch or a loop's body is being compiled.

        The code will call whatever is given to `add` each time that it gets there. Code compiled earlier is unchanged.
        `scope` gives the Python local of each variable there. The code also has the locals `core` and `call`.
        """

    def thread_finished(self, moment: float) -> None:
        """Note, on a blocking action's thread, that it has returned. Its result waits until this hook returns.

        `moment` is the reading of `time.monotonic` when it began, plus the real seconds that it took.
        """


def _table(observers: tuple[Observer, ...]) -> Observers:
    table = Observers(observers) if observers else NOBODY
    for observer in observers:
        for name in observer._hooks:
            earlier, hook = getattr(table, name), getattr(observer, name)
            setattr(table, name, hook if earlier is None else _both(earlier, hook))
    return table


def _both(first: Callable[..., None], second: Callable[..., None]) -> Callable[..., None]:
    def both(*args: Any) -> None:
        first(*args)
        second(*args)

    return both
