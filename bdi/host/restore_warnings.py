"""Words the warnings about what restoring a snapshot discards, and about new initial goals that it doesn't post."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, TypeVar

from bdi.explain.condition_text import brief, written
from bdi.host.goal_handle import unfinished_handles
from bdi.model import InitialGoal
from bdi.terms.keys import key_name
from bdi.terms.literals import literal
from bdi.terms.term import Terms
from bdi.trace.state_records import safely_shown

if TYPE_CHECKING:
    from bdi.host.agent_host import AgentHost

Thing = TypeVar("Thing")
_MAX_NAMED = 10


class Holdings:
    """What an agent had before a restore. A restore replaces its collections, so no copy is needed."""

    def __init__(self, agent_host: AgentHost) -> None:
        self._core = core = agent_host.core
        self._beliefs, self._mail = core.beliefs, list(core.mailbox.unread)
        self._is_untouched, self._had_started = not agent_host.has_beliefs, agent_host.has_started
        self.handles = unfinished_handles(agent_host)

    def losses(self) -> Iterator[str]:
        """Yield a sentence for each kind of thing that the restore has taken away."""
        for what, things in (
            ("what it believed before the restore is lost", _listed(self._lost_beliefs(), _belief_text)),
            ("what it was told to forget is believed again", _listed(self._returned_beliefs(), _belief_text)),
            ("goals that were adopted before the restore are dropped", _listed(self.handles, str)),
            ("messages that it had not read are lost", _listed([each.content for each in self._mail], safely_shown)),
        ):
            if things:
                yield f"{what}: {things}"

    def _lost_beliefs(self) -> list[tuple[str, Terms]]:
        """Until it starts, only those that the host gave count. They are in front of the program's own."""
        facts = [(key, fact) for key, relation in self._beliefs.items() for fact in relation]
        given = [(key, fact.args) for key, fact in facts if self._had_started or fact.order < 0]
        return [each for each in given if not self._is_believed(*each)]

    def _returned_beliefs(self) -> list[tuple[str, Terms]]:
        if self._is_untouched or self._had_started:
            return []
        initial = [(fact.key, fact.args) for fact in self._core.program.facts if fact.args is not None]
        gone = [(key, args) for key, args in initial if self._beliefs[key].find(args) is None]
        return [each for each in gone if self._is_believed(*each)]

    def _is_believed(self, key: str, args: Terms) -> bool:
        relation = self._core.beliefs.get(key)
        return relation is not None and relation.find(args) is not None


def not_posted(definitions: Sequence[InitialGoal]) -> Iterator[str]:
    """Yield a sentence that names these new initial goals, if there are any."""
    if goals := _listed(definitions, _placed):
        yield f"initial goals that are new since the snapshot are not posted: {goals}"


def _listed(things: Sequence[Thing], text_of: Callable[[Thing], str]) -> str:
    more = f", and {len(things) - _MAX_NAMED:,} more" if len(things) > _MAX_NAMED else ""
    return ", ".join([brief(text_of(each)) for each in things[:_MAX_NAMED]]) + more


def _belief_text(belief: tuple[str, Terms]) -> str:
    return safely_shown(literal(key_name(belief[0]), belief[1], ()))


def _placed(definition: InitialGoal) -> str:
    text = written(definition.goal)
    return f"{text} ({definition.file}:{definition.line})" if definition.line else text
