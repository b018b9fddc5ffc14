"""A sentence on each word of the language, for hovers and completions."""

from __future__ import annotations

from inspect import getdoc

DECLARATIONS = {
    "motive": "`motive M`: a reason to act. Its goals are alternatives, and one is active at a time.",
    "goal": "`goal G`: gives a goal a lifecycle, and says when it arises and when it is achieved.",
    "single": "`single B`: at most one such belief is held. A new one replaces the old.",
    "belief": "`belief B lasts T`: such a belief is forgotten after a time.",
    "resource": "`resource R`: something that plans hold while they run, with `uses`.",
    "conflict": "`conflict A, B`: these effects, or these `!goals`, exclude each other.",
    "repeatable": "`repeatable A`: calling this action twice does no harm, so the engine may call it again.",
}
CLAUSES = {
    "motive": {
        "priority": "`priority P`: the rank of its goals, from 0 to 1. By default 0.5.",
        "when": "`when C`: its intensity is 0 unless C holds.",
        "intensity": "`intensity E`, `intensity E if C`: how strongly it is felt, from 0 to 1. By default 1.",
        "threshold": "`threshold T`: it generates goals while its intensity is at least T, and above 0.",
        "urgent_at": "`urgent_at T`: its goals turn urgent at this intensity.",
        "commit": "`commit K`, `commit bold`: weigh the alternatives only every K actions, or only when the plan ends.",
        "reconsider": "`reconsider C`: weigh the alternatives at once when C gains a solution.",
        "on_deliberate": "`on_deliberate { }`: runs after each weighing, and sees the winner's variables.",
    },
    "goal": {
        "for": "`for M`: its motive. Goals of one motive are alternatives.",
        "priority": "`priority P`: its rank, from 0 to 1, if it has no `for`. By default 0.5.",
        "when": "`when C`: create one goal for each solution of C. It withdraws none.",
        "maintain": "`maintain C`: create the goal whenever C is false. C is also its target, unless one is given.",
        "every": "`every T`: create it again T seconds after it ended, if it is still wanted.",
        "target": "`target C`: it is achieved when C holds. By default, when a plan ends well.",
        "drop": "`drop C`: it is abandoned when C holds.",
        "utility": "`utility U`: the worth of achieving it, from 0 to 1. By default its priority.",
        "begin": "`begin T`: it is not ready until T seconds after it was adopted.",
        "deadline": "`deadline T`: it expires T seconds after it was adopted.",
        "due": "`due T`: a deadline, as a time on the clock.",
        "urgent_from": "`urgent_from T`: it turns urgent T seconds after it was adopted.",
        "urgent_until": "`urgent_until T`: the end of its critical period. By default the deadline.",
        "urgent": "`urgent C`: it turns urgent when C holds.",
        "preempts": "`preempts utility`, `preempts priority`: once urgent, only that counts against its blockers.",
        "patience": "`patience T`: how long it waits with no plan to run, if it has no deadline. By default 60.",
        "retry": "`retry N`, `retry forever`: when every plan has failed, start over up to N times.",
        "backoff": "`backoff T`: the seconds between tries.",
        "progress": "`progress E`, `progress E if C`: the share that is achieved so far.",
        "enough": "`enough P`: at the deadline, progress of at least P counts as achieved.",
        "uses": "`uses R, ...`: resources that each of its plans holds.",
    },
    "plan": {
        "while": "`while C`: must hold to start, and before every step. While it is false the plan is paused.",
        "ensures": "`ensures C`: what the plan brings about. It decides conflicts, and is checked at the end.",
        "needs": "`needs C`: each literal that is false is first made true by a plan that `ensures` it.",
        "uses": "`uses R, ...`: resources that the plan holds while it runs.",
        "cost": "`cost C`: from 0 to 1, for its net utility. By default 0.",
        "reliability": "`reliability R`: its chance of success, for its net utility. By default 1.",
        "learn": "`learn N`: reliability follows experience, with the stated one counting as N trials.",
        "takes": "`takes T`: how long it should take. It doesn't apply once it can't meet the deadline.",
        "timeout": "`timeout T`: it fails once it has run for T seconds without a pause.",
        "settles": "`settles T`: how long after its last step the target or `ensures` may take to hold.",
        "resume": "`resume continue`, `resume restart`: after a pause, go on from the same step, or start over.",
        "on_pause": "`on_pause { }`: runs when the plan is paused, for any reason.",
        "on_resume": "`on_resume { }`: runs before a paused plan goes on.",
        "cleanup": "`cleanup { }`: runs exactly once when a plan that has started ends, for any reason.",
    },
    "single": {"per": "`per X, ...`: one such belief for each value of these arguments."},
    "belief": {"lasts": "`lasts T`: it is forgotten T seconds after it was last added."},
    "resource": {"capacity": "`capacity N`: how many plans can hold it at once. By default 1."},
    "conflict": {},
    "repeatable": {},
}
CLAUSE_VALUES = {
    "commit": ("bold",),
    "preempts": ("utility", "priority"),
    "retry": ("forever",),
    "resume": ("continue", "restart"),
}
BLOCKS = ("if", "elif", "else", "for", "while")


def builtin(name: str) -> str | None:
    """From the docstrings of the standard library."""
    from bdi.stdlib import CATALOGUE  # the lexer imports this module, and must stay quick to load

    found = [table[name].run for table in (CATALOGUE.actions, CATALOGUE.functions) if name in table]
    if found:
        return "\n\n".join(dict.fromkeys(getdoc(run) or "" for run in found))
    reason = CATALOGUE.left_out.get(name)
    return reason and f"`{name}` is not available: {reason}"
