"""Checks for facts that are replaced as soon as they are stated, and for removals that remove nothing."""

from __future__ import annotations

from collections.abc import Iterator

from bdi.explain.condition_text import written
from bdi.model import Belief, Single
from bdi.model.syntax import Literal, Update, variables, walk
from bdi.tools.check.checked_agents import CheckedAgent
from bdi.tools.check.findings import Diagnostic, place_of, warning
from bdi.tools.check.spelling import name_of


def replaced_facts(agent: CheckedAgent) -> Iterator[Diagnostic]:
    """Report each `single` fact that replaces an earlier one in its file. Overriding an included one is allowed."""
    singles = {single.head.key: (single, single.key_positions) for single in agent.library.singles}
    latest: dict[tuple[str, ...], Belief] = {}
    for fact in agent.library.beliefs:
        head = fact.head
        if head.key not in singles or fact.condition is not None or variables(head) or agent.is_implicit(fact):
            continue
        single, keys = singles[head.key]
        slot = (fact.file, head.key, *[written(head.args[at]) for at in keys])
        earlier, latest[slot] = latest.get(slot, fact), fact
        pairs = enumerate(zip(earlier.head.args, head.args, strict=True))
        if differing := [at for at, (one, other) in pairs if written(one) != written(other)]:
            fault = f"{head.name} is `single`, so this replaces {written(earlier.head)}, at {place_of(earlier, fact)}"
            yield warning("replaced-fact", fact, head, fault, _advice(single, differing[0]))


def _advice(single: Single, differing_at: int) -> str:
    """Say how to keep both facts, taking the last argument to be the value."""
    args = single.head.args
    if differing_at == len(args) - 1:
        return "state only one, or take out the declaration"
    keys = ", ".join(map(written, (*single.per, args[differing_at])))
    return f"to keep both, declare it with `per {keys}`"


def removed_percepts(agent: CheckedAgent) -> Iterator[Diagnostic]:
    """Report each `-b` of a belief that comes only as a percept, since that removes only `source(self)`."""
    percepts, usage = agent.host.percepts, agent.usage
    if not percepts:
        return
    for plan in agent.library.plans:
        for step in walk(plan):
            if not isinstance(step, Update) or step.adds or not isinstance(step.belief, Literal):
                continue
            belief, key = step.belief, step.belief.key
            may_be_own = key in usage.beliefs.supplied or agent.is_in_code(key) or agent.may_come_as_data(key)
            if (key in percepts or name_of(key) in percepts) and belief.annotations is None and not may_be_own:
                fault = f"{belief.name} is a percept, and this removes only what the agent added itself"
                advice = f"leave that to the host, or write -{written(belief)}[source(percept)]"
                yield warning("removed-percept", plan, belief, fault, advice)
