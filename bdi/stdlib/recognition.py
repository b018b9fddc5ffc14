"""Plan recognition: see [its page](../guides/recognition.md)."""

from __future__ import annotations

from bdi.core.agent_core import AgentCore
from bdi.stdlib.arguments import items_of
from bdi.stdlib.registry import action
from bdi.terms.literals import literal_parts
from bdi.terms.term import Term, TermError, make_list, struct


@action(".recognise")
def recognise(core: AgentCore, observed: Term, hypotheses: Term, goals: Term = None) -> bool:
    """`.recognise(Acts, Hypotheses, Goals)`: which goals in this agent's library would explain a list of acts.

    Each is `hypothesis(Goal, Probability, Expected, Unexplained)`, and the likeliest is first. Given a list of goals,
    it considers only those with their names and numbers of arguments.
    """
    from bdi.recognition.grammar import Grammar
    from bdi.recognition.recogniser import Recogniser
    from bdi.recognition.stacks import expected

    heads = None if goals is None else map(literal_parts, items_of(goals))
    priors = None if heads is None else {f"{name}/{len(args)}": 1.0 for name, args, _ in heads}
    try:
        recogniser = Recogniser(core.program.shared[Grammar], priors)
    except ValueError as error:
        raise TermError(str(error)) from None
    for observation in items_of(observed):
        recogniser.observe(observation)
    found = []
    for probability, candidate in recogniser.ranked():
        following, _ = expected(recogniser.grammar, candidate.readings[0].top)
        lists = map(make_list, (following, candidate.left_out(recogniser.observed)))
        found.append(struct("hypothesis", (candidate.goal, probability, *lists)))
    return core.unify(hypotheses, make_list(found))
