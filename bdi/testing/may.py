"""The events that `explore` may add to a run, such as `may.fail(...)` and `may.believe(...)`.

Each takes the arguments of the `Scenario` method of its name.
`times` is how often it may happen in one run, and `agent` names the agent if it is not the first.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from bdi.testing.scripts import ScriptCall


class Possibility(NamedTuple):
    """Something that may happen in a run. Its calls are made in rotation, up to `times` in all."""

    calls: tuple[ScriptCall, ...]
    times: int

    @property
    def is_fault(self) -> bool:
        """True if it makes an action fail or run late, and False if it happens between cycles."""
        return self.calls[0].method in ("fail", "delay")

    @property
    def is_crash(self) -> bool:
        """True for a crash, which may happen both between cycles and in an action."""
        return self.calls[0].method == "crash"

    def __str__(self) -> str:
        call = self.calls[0]
        method = "come_and_go" if len(self.calls) > 1 else "perceive" if call.method == "notice" else call.method
        agent = {} if call.agent is None else {"agent": call.agent}
        return ScriptCall(method, call.args, {**call.options, **agent}).written("may")


def fail(action: str, *, times: int = 1, agent: str | None = None) -> Possibility:
    """Let any call that matches, as in `drive(_)`, fail."""
    return _may(times, ScriptCall("fail", (action,), agent=agent))


def delay(action: str, seconds: float, *, times: int = 1, agent: str | None = None) -> Possibility:
    """Let any call that matches take `seconds` longer."""
    return _may(times, ScriptCall("delay", (action, seconds), agent=agent))


def believe(name: str, /, *values: Any, times: int = 1, agent: str | None = None) -> Possibility:
    """Let the belief be added at any moment."""
    return _may(times, ScriptCall("believe", (name, *values), agent=agent))


def forget(name: str, /, *values: Any, times: int = 1, agent: str | None = None) -> Possibility:
    """Let the beliefs that match be removed at any moment."""
    return _may(times, ScriptCall("forget", (name, *values), agent=agent))


def perceive(
    what: str | Sequence[Any], /, *values: Any, times: int = 1, agent: str | None = None, **options: Any
) -> Possibility:
    """Let one percept come or change, as with `Scenario.notice`. Given a list, let that replace all percepts."""
    return _may(times, ScriptCall("notice" if isinstance(what, str) else "perceive", (what, *values), options, agent))


def come_and_go(name: str, /, *values: Any, times: int = 1, agent: str | None = None) -> Possibility:
    """Let the belief be added, and later removed again."""
    return _may(2 * times, *[ScriptCall(method, (name, *values), agent=agent) for method in ("believe", "forget")])


def adopt(name: str, /, *values: Any, times: int = 1, agent: str | None = None, **clauses: Any) -> Possibility:
    """Let the goal be adopted at any moment."""
    return _may(times, ScriptCall("adopt", (name, *values), clauses, agent))


def receive(sender: str, performative: str, content: Any, *, times: int = 1, agent: str | None = None) -> Possibility:
    """Let the message arrive at any moment."""
    return _may(times, ScriptCall("receive", (sender, performative, content), agent=agent))


def crash(program: Any = None, *, times: int = 1, agent: str | None = None, **options: Any) -> Possibility:
    """Let the agents crash and restart at any moment, and in any action before or after its effect."""
    return _may(times, ScriptCall("crash", () if program is None else (program,), options, agent))


def _may(times: int, *calls: ScriptCall) -> Possibility:
    if not isinstance(times, int) or times < 1:
        raise ValueError("times must be a whole number, 1 or more")
    return Possibility(calls, times)
