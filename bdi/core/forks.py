"""Parallel steps, `|&|` and `

|`. Each strand is an intention, and the one that forked waits for them.
"""

from __future__ import annotations

from collections.abc import Sequence

from bdi.compiler.frames import BOTTOM, Code, Frame, unnamed_call
from bdi.core import intention_control
from bdi.core.agent_core import AgentCore
from bdi.core.failure import Failure
from bdi.core.intention import Intention, Wait
from bdi.terms.term import Terms
from bdi.terms.unification import detached, unify


class ForkWait(Wait):
    """Waits for all strands of a fork, or for one.

    Strands work on copies of the variables. The values of those that succeed are brought back, the last first.
    """

    __slots__ = ("_codes", "_in_doubt", "needs_all", "strands", "_values", "results")

    keeps_lock = False
    core: AgentCore

    def __init__(self, needs_all: bool, codes: Sequence[Code], values: Terms) -> None:
        self.needs_all = needs_all
        self._codes = codes
        self._values = values
        self._in_doubt = ""
        """The action that a strand which has failed left in doubt."""
        self.strands: list[Intention] = []
        self.results: dict[Intention, Terms] = {}

    def start(self) -> None:
        parent = self.intention
        for code in self._codes:
            copies = detached(self._values)
            strand = self.core.start((code, unnamed_call((_join, BOTTOM, self, copies)), *copies))
            strand.parent, strand.owner, strand.is_atomic = parent, parent.owner, parent.is_atomic
            strand.turns_left = parent.turns_left
            strand.done_callbacks += (self._ended,)
            self.strands.append(strand)
        self._pass_lock()

    def cancel(self) -> None:
        strands, self.strands = self.strands, []
        for strand in strands:
            intention_control.drop(self.core, strand)

    def pause(self) -> None:
        for strand in self.strands:
            self.core.pause(strand)

    def resume(self) -> None:
        for strand in self.strands:
            self.core.resume(strand)

    def suspend(self) -> None:
        for strand in self.strands:
            self.core.suspend(strand)

    def unsuspend(self) -> None:
        for strand in self.strands:
            self.core.unsuspend(strand)

    def describe(self) -> str:
        return f"{'all' if self.needs_all else 'one'} of its parallel steps"

    def action_in_doubt(self) -> str:
        return self._in_doubt

    def awaited_intentions(self) -> Sequence[Intention]:
        return self.strands

    def _ended(self, strand: Intention, failure: Failure | None) -> None:
        if strand not in self.strands:
            return
        self.strands.remove(strand)
        has_succeeded = strand in self.results
        self._in_doubt = self._in_doubt or (failure.in_doubt if failure else "")
        if self.strands and has_succeeded == self.needs_all:
            self._pass_lock()
            if not has_succeeded:
                self.core.mailbox.strand_failed(self.intention)
            return
        in_doubt = self.intention.action_in_doubt()
        self.cancel()
        self._pass_lock()
        if has_succeeded:
            if self.intention.owner is not None:
                self.intention.owner.note_doubt(in_doubt)
            for result in reversed(self.results.values()):
                for variable, value in zip(self._values, result, strict=True):
                    unify(variable, value, [])
            self.core.wake(self.intention)
        elif failure is not None:
            self.core.wake_to_fail(self.intention, failure.in_doubt_about(in_doubt))
        else:
            intention_control.drop(self.core, self.intention)

    def _pass_lock(self) -> None:
        """Run the strands of an atomic plan one after another, with nothing else between them."""
        heir = self.strands[0] if self.strands else self.intention
        if self.intention.is_atomic and self.core.lock_holder is None and not heir.pauses:
            self.core.lock_holder = heir
            if heir in self.core.locked_out:
                self.core.locked_out.remove(heir)
                self.core.runnable.append(heir)


def _join(core: AgentCore, frame: Frame) -> Frame:
    frame[2].results[core.intention] = frame[3]
    return BOTTOM
