"""What an editor shows of a stopped agent: a plan's variables, the beliefs, and the goals with their `why`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from bdi.beliefs.relation import Relation
from bdi.explain.goal_status import GoalStatus
from bdi.explain.live_view import LiveView
from bdi.lifecycle.goals import LiveGoal
from bdi.messaging.mailbox import MemberCore
from bdi.terms.literals import SELF, literal
from bdi.terms.printing import show_key
from bdi.terms.term import Cons, Record, Struct, Term, Var
from bdi.terms.unification import resolve
from bdi.tools.debug.stacks import StackLevel, Task, name_of
from bdi.trace.state_records import safely_shown

_MAX_VALUE_LENGTH = 1000


class Entry(NamedTuple):
    """A row in the editor's tree. Its children are made only when it is opened."""

    name: str
    value: str = ""
    children: Callable[[], Iterable[Callable[[], Entry]]] | None = None
    """Gives a function for each child, so that a page of a long list costs little."""
    size: int = 0
    """The number of children, if there may be many."""


def scopes(level: StackLevel) -> list[Entry]:
    """Return the scopes of one level of a stack."""
    core, variables = level.core, level.variables
    relations = [relation for _, relation in sorted(core.beliefs.items()) if relation.primary or relation.loose]
    goals: list[Task] = [*core.lifecycle.engine.goals()] if core.lifecycle.engine else []
    goals += [each for each in core.intentions.values() if not (each.owner or each.parent)]
    return [
        Entry("Variables", children=lambda: (partial(_term, *pair) for pair in variables.items())),
        Entry("Beliefs", children=lambda: (partial(_predicate, relation) for relation in relations)),
        Entry("Goals", children=lambda: (partial(_goal, core, goal) for goal in goals), size=len(goals)),
    ]


def why_lines(core: MemberCore, task: Task) -> list[str]:
    """Explain a managed goal, or the goal or event that an intention works for."""
    view = LiveView(core)
    if isinstance(task, LiveGoal):
        return list(GoalStatus(view).managed(view.history_of(task)))
    return list(GoalStatus(view).plain(name_of(core, task), view.intention(task)))


def _term(name: str, term: Term) -> Entry:
    term = resolve(term)
    parts: list[tuple[str, Term]] = []
    if isinstance(term, Record):
        parts = [(show_key(key), value) for key, value in term.fields.items()]
    elif isinstance(term, Cons | Struct):
        parts = [(str(place), part) for place, part in enumerate(term if isinstance(term, Cons) else term.args)]
    text = "no value yet" if type(term) is Var else _shortened(term)
    return Entry(name, text, (lambda: (partial(_term, *part) for part in parts)) if parts else None, len(parts))


def _predicate(relation: Relation) -> Entry:
    facts = list(relation)

    def fact(place: int) -> Entry:
        annots = tuple(facts[place].annots)
        return _term(str(place), literal(relation.name, facts[place].args, () if annots == SELF else annots))

    if len(facts) == 1:
        return fact(0)._replace(name=relation.key)
    return Entry(
        relation.key, f"{len(facts):,} beliefs", lambda: (partial(fact, at) for at in range(len(facts))), len(facts)
    )


def _goal(core: MemberCore, task: Task) -> Entry:
    def explained() -> Iterator[Callable[[], Entry]]:
        for number, line in enumerate(why_lines(core, task), 1):
            yield partial(Entry, "why" if number == 1 else str(number), line.strip())

    return Entry(name_of(core, task), str(task.state) if isinstance(task, LiveGoal) else "active", explained)


def _shortened(term: Term) -> str:
    text = safely_shown(term)
    return text if len(text) <= _MAX_VALUE_LENGTH else f"{text[:_MAX_VALUE_LENGTH]}..."
