"""Beliefs and goals that are named in one place and missing from the other: unwritten, misspelt, or with no plan."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from bdi.explain.condition_text import written
from bdi.model import Belief, Goal
from bdi.model.definitions import signed_literals
from bdi.model.syntax import Achieve, walk
from bdi.tools.check.checked_agents import CheckedAgent
from bdi.tools.check.findings import Diagnostic, place_of
from bdi.tools.check.head_constants import Heads
from bdi.tools.check.spelling import Spelling, arity_of, name_of
from bdi.tools.check.usage_index import Ledger, Use


def unmatched_names(subject: CheckedAgent) -> Iterator[Diagnostic]:
    yield from _Beliefs(subject).diagnostics()
    yield from _Goals(subject).diagnostics()
    yield from _needs_with_no_plan(subject)


def alarm_at(name: str, use: Use, message: str) -> Diagnostic:
    return Diagnostic(name, use.definition.file, use.literal, message)


def wrong_arity(use: Use, other: str, where: str) -> Diagnostic:
    literal = use.literal
    count = f"{len(literal.args)} argument{'' if len(literal.args) == 1 else 's'}"
    return alarm_at("wrong-arity", use, f"{literal.full_name} has {count} here, but {arity_of(other)} {where}")


class _Side(ABC):
    """What beliefs and goals have in common: a name that is wanted must be supplied, and the other way round."""

    SIGN: str
    UNSUPPLIED: str
    UNWANTED: str

    def __init__(self, subject: CheckedAgent, own: Ledger) -> None:
        self.subject, self.own = subject, own
        self.supplied: dict[str, Sequence[Use]] = dict(own.supplied)
        self.wanted: dict[str, Sequence[Use]] = dict(own.wanted)
        """Both with what other agents and the host add."""

    def given(self) -> dict[str, Sequence[Use]]:
        names = [name for name in sorted(self.subject.host.given) if name.startswith("!") == bool(self.SIGN)]
        return {name.removeprefix("!"): () for name in names if "/" in name}

    @cached_property
    def spelling(self) -> Spelling:
        return Spelling({**self.supplied, **self.wanted, **self.own.mentioned})

    def where(self, key: str, seen_from: Use) -> str:
        uses = self.supplied.get(key) or self.wanted.get(key) or self.own.mentioned.get(key)
        if not uses:
            return "as the host gives it"
        return f"at {place_of(uses[0].definition, seen_from.definition, uses[0].literal)}"

    def mistaken(self, key: str, uses: Iterable[Use], meant: str, fault: str) -> Iterator[Diagnostic]:
        for use in uses:
            if name_of(meant) == name_of(key):
                yield wrong_arity(use, meant, self.where(meant, use))
            else:
                yield alarm_at("misspelt", use, f"{fault.format(name_of(key))}; did you mean {name_of(meant)}?")

    def slip_for_supplied(self, key: str, uses: Sequence[Use]) -> list[Diagnostic]:
        """Of a name that is only wanted and its twin that is only supplied, the rarer is blamed."""
        meant = next((other for other in self.spelling.like(key) if other in self.supplied), None)
        if meant is None:
            return []
        bindings = self.own.supplied.get(meant, ())
        if meant not in self.wanted and bindings and self.own.count(meant) < self.own.count(key):
            return list(self.mistaken(meant, bindings, key, self.UNWANTED))
        return list(self.mistaken(key, uses, meant, self.UNSUPPLIED))

    def is_unaccounted(self, key: str) -> bool:
        subject = self.subject
        return not (subject.is_given(key, self.SIGN) or subject.is_in_code(key) or subject.may_come_as_data(key))

    def strays(self) -> Iterator[Diagnostic]:
        """A name that is used once, for nothing, beside its twin that is in full use."""
        for uses, fault in ((self.own.supplied, self.UNWANTED), (self.own.mentioned, self.UNSUPPLIED)):
            for key in uses:
                if key not in self.wanted and self.own.count(key) == 1 and self.is_unaccounted(key):
                    meant = next(
                        (other for other in self.spelling.like(key) if self.is_in_full_use(other, uses[key][0])), None
                    )
                    yield from self.mistaken(key, uses[key], meant, fault) if meant else ()

    @abstractmethod
    def is_in_full_use(self, key: str, stray: Use) -> bool: ...


class _Beliefs(_Side):
    SIGN, UNSUPPLIED, UNWANTED = "", "nothing adds {}", "nothing reads {}"

    def __init__(self, subject: CheckedAgent) -> None:
        super().__init__(subject, subject.usage.beliefs)
        functions = dict.fromkeys(sorted(subject.host.functions), ())
        self.supplied = {**functions, **self.given(), **subject.received.told, **self.supplied}
        self.wanted = {**subject.received.asked, **self.wanted}

    def diagnostics(self) -> Iterator[Diagnostic]:
        for key, uses in self.own.wanted.items():
            if key in self.supplied:
                yield from self._misspelt_values(key, uses)
            elif self.is_unaccounted(key) and not self._is_function(uses[0]) and not self._is_short_form(uses):
                yield from self.slip_for_supplied(key, uses) or self._unwritten(key, uses)
        yield from self.strays()

    def is_in_full_use(self, key: str, stray: Use) -> bool:
        is_supplied = key in self.supplied or not self.is_unaccounted(key)
        return key in self.wanted and (is_supplied or stray.literal.key not in self.supplied)

    def _is_short_form(self, uses: Sequence[Use]) -> bool:
        """As in `able(A, 0.9) :- able(A)`, which fills in a default for whoever may write the shorter one."""
        literal, rule = uses[0]
        if not isinstance(rule, Belief) or rule.condition is not literal or len(uses) > 1:
            return False
        return rule.head.name == literal.name and len(self.own.supplied.get(rule.head.key, ())) == 1

    def _is_function(self, use: Use) -> bool:
        return self.subject.usage.program.vocabulary.is_function(use.literal)

    def _unwritten(self, key: str, uses: Sequence[Use]) -> Iterator[Diagnostic]:
        is_rare = self.own.count(key) == 1
        if meant := next((other for other in self.spelling.like(key) if is_rare and self.own.count(other) > 1), None):
            yield from self.mistaken(key, uses, meant, "{} is named only here")
        elif not self.subject.is_open and not self.own.supplies_any:
            advice = self.spelling.guess(key) or f"; add it, or if it comes from outside, say `// bdi: given {key}`"
            if key in self.subject.usage.goals.supplied:
                advice = f"; it is a goal, which is posted with !{name_of(key)} and is not believed once achieved"
            for use in {use.definition.file: use for use in reversed(uses)}.values():
                yield alarm_at("never-written", use, f"nothing adds the belief {key}, so it never holds{advice}")

    def _misspelt_values(self, key: str, uses: Sequence[Use]) -> Iterator[Diagnostic]:
        """As in `door(opne)`, where every door that is written has a constant."""
        if key.endswith("/0") or key not in self.own.supplied or not self.is_unaccounted(key):
            return
        told = self.subject.received.told.get(key, [])
        heads = Heads([use.literal for use in self.own.supplied[key] + told], self.subject.usage.program.vocabulary)
        for use in uses:
            for place, arg in heads.strangers(use.literal):
                if meant := heads.slip(place, arg):
                    message = f"nothing adds {name_of(key)} with {written(arg)} here; did you mean {meant}?"
                    yield Diagnostic("misspelt", use.definition.file, arg, message)


class _Goals(_Side):
    SIGN, UNSUPPLIED, UNWANTED = "!", "there is no plan for !{}", "nothing posts !{}, so this is never used"

    def __init__(self, subject: CheckedAgent) -> None:
        super().__init__(subject, subject.usage.goals)
        self._declared = [Use(goal.head, goal) for goal in subject.library.goals]
        self._pursued: defaultdict[str, list[Use]] = defaultdict(list)
        for use in self._declared:
            assert isinstance(use.definition, Goal)
            if use.definition.is_generated:
                self._pursued[use.literal.key].append(use)
        for key, uses in self.own.wanted.items():
            self._pursued[key] += uses
        self.wanted = {**self.given(), **subject.received.posted, **self._pursued}

    def diagnostics(self) -> Iterator[Diagnostic]:
        subject = self.subject
        for key, uses in self._pursued.items():
            if subject.is_in_code(key) or self.own.supplies_any:
                continue
            if key in self.supplied:
                yield from () if subject.learns_plans else self._unmatched(key, uses)
            elif subject.host.actions is not None or not subject.is_given(key, "!"):
                yield from self.slip_for_supplied(key, uses) or self._with_no_plan(key, uses)
        strays = list(self.strays())
        yield from strays
        yield from self._never_posted({id(each.at) for each in strays})

    def is_in_full_use(self, key: str, stray: Use) -> bool:
        """A plan that posts its twin is a short form of it."""
        posted = [step.goal for step in walk(stray.definition) if isinstance(step, Achieve)]
        is_short_form = name_of(key) == stray.literal.full_name and any(
            getattr(goal, "key", "") == key for goal in posted
        )
        return (
            key in self.supplied
            and (key in self.wanted or stray.literal.key not in self.supplied)
            and not is_short_form
        )

    def _with_no_plan(self, key: str, uses: Sequence[Use]) -> Iterator[Diagnostic]:
        if not self.subject.learns_plans:
            guess = self._plans_spelling.guess(key)
            for use in uses:
                bare = use.literal.model_copy(update={"annotations": None})
                advice = guess or f"; write one that starts +!{written(bare)}"
                if self.subject.usage.program.has_plans(f"+{key}"):
                    advice = f"; the plan for +{name_of(key)} lacks its `!`"
                yield alarm_at("no-plan", use, f"there is no plan for the goal {key}{advice}")

    @cached_property
    def _plans_spelling(self) -> Spelling:
        return Spelling(self.supplied)

    def _unmatched(self, key: str, uses: Sequence[Use]) -> Iterator[Diagnostic]:
        heads = Heads([use.literal for use in self.supplied[key]], self.subject.usage.program.vocabulary)
        for use in uses:
            for place, arg in heads.strangers(use.literal):
                fault = f"no plan for !{name_of(key)} takes {written(arg)} here"
                if meant := heads.slip(place, arg):
                    yield Diagnostic("misspelt", use.definition.file, arg, f"{fault}; did you mean {meant}?")
                else:
                    yield Diagnostic("no-plan", use.definition.file, arg, f"{fault}; write one, or give another value")

    def _never_posted(self, blamed: set[int]) -> Iterator[Diagnostic]:
        subject = self.subject
        if subject.is_open:
            return
        unposted = {use.literal.key: use for use in reversed(self._declared)}
        # A spare plan is no mistake in a library, nor where there may yet be a host to post its goal.
        for key, uses in self.own.supplied.items() if subject.host.is_closed else ():
            if uses[0].definition.file == subject.file and ".recognise" not in subject.usage.internal_calls:
                unposted.setdefault(key, uses[0])
        for key, use in unposted.items():
            plans = self.own.supplied.get(key, ())
            serves_needs = any(getattr(plan.definition, "ensures", None) for plan in plans)
            is_blamed = id(use.literal) in blamed or any(
                other not in self.supplied for other in self.spelling.like(key)
            )
            if key not in self.wanted and self.is_unaccounted(key) and not serves_needs and not is_blamed:
                advice = f"post it, give it a `when`, or if it comes from outside, say `// bdi: given !{key}`"
                yield alarm_at("never-posted", use, f"nothing posts or generates the goal {key}; {advice}")


def _needs_with_no_plan(subject: CheckedAgent) -> Iterator[Diagnostic]:
    plans = subject.library.plans
    ensured = {(sign, each.key) for plan in plans for sign, each in signed_literals(plan.ensures)}
    # The meta-plans can have another agent see to it.
    if subject.learns_plans or ".recipe" in subject.usage.internal_calls:
        return
    for plan in plans:
        for sign, need in signed_literals(plan.needs):
            if (sign, need.key) not in ensured:
                text = ("" if sign else "not ") + written(need)
                advice = "give a plan that clause, or move this to the context"
                yield Diagnostic(
                    "no-plan", plan.file, need, f"no plan `ensures {text}`, so nothing brings it about; {advice}"
                )
