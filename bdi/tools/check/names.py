"""Checks for beliefs and goals that are never written, never posted, misspelt, or have no plan."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

from bdi.explain.condition_text import written
from bdi.model import Belief
from bdi.model.definitions import signed_literals
from bdi.model.syntax import Achieve, Literal, walk
from bdi.tools.check.checked_agents import CheckedAgent
from bdi.tools.check.findings import Diagnostic, place_of, warning
from bdi.tools.check.spelling import Spelling, arity_of, name_of, unmatched_constants
from bdi.tools.check.usage_index import Use, UseTable


def unmatched_names(agent: CheckedAgent) -> Iterator[Diagnostic]:
    """Report each belief, goal or need that is used in one place and missing from the other."""
    yield from _BeliefCheck(agent).diagnostics()
    yield from _GoalCheck(agent).diagnostics()
    yield from _needs_with_no_plan(agent)


def warning_at(name: str, use: Use, message: str) -> Diagnostic:
    """Make a warning at the place of a use."""
    return warning(name, use.definition, use.literal, message)


def mistaken_name(use: Use, meant: str, where: str, fault: str) -> Diagnostic:
    """Report a use as a misspelling of the key `meant`, or as having another number of arguments than at `where`."""
    name, count = use.literal.full_name, len(use.literal.args)
    if name != name_of(meant):
        return warning_at("misspelt", use, f"{fault}; did you mean {name_of(meant)}?")
    arguments = f"{count} argument{'' if count == 1 else 's'}"
    return warning_at("wrong-arity", use, f"{name} has {arguments} here, but {arity_of(meant)} {where}")


class _NameCheck:
    """What the checks of beliefs and goals share: a name that is wanted must be supplied, and the other way round."""

    SIGN: str
    UNSUPPLIED: str
    UNWANTED: str

    def __init__(self, agent: CheckedAgent, own: UseTable) -> None:
        self.agent, self.own = agent, own
        self.supplied: dict[str, Sequence[Use]] = dict(own.supplied)
        self.wanted: dict[str, Sequence[Use]] = dict(own.wanted)
        """Like `supplied`, it includes the uses by other agents and the host."""

    def given(self) -> dict[str, Sequence[Use]]:
        """Return the keys that the host gives, each with no uses."""
        names = [name for name in sorted(self.agent.host.given) if name.startswith("!") == bool(self.SIGN)]
        return {name.removeprefix("!"): () for name in names if "/" in name}

    @cached_property
    def spelling(self) -> Spelling:
        """A look-up of similar keys among all that are used."""
        return Spelling({**self.supplied, **self.wanted, **self.own.mentioned})

    def where(self, key: str, seen_from: Use) -> str:
        """Describe where the key is first used, for a message about `seen_from`."""
        uses = self.supplied.get(key) or self.wanted.get(key) or self.own.mentioned.get(key)
        if not uses:
            return "as the host gives it"
        return f"at {place_of(uses[0].definition, seen_from.definition, uses[0].literal)}"

    def mistaken(self, key: str, uses: Iterable[Use], meant: str, fault: str) -> list[Diagnostic]:
        """Report each use of `key` as a mistake for `meant`. The key's name is put into `fault`."""
        return [mistaken_name(use, meant, self.where(meant, use), fault.format(name_of(key))) for use in uses]

    def slip_for_supplied(self, key: str, uses: Sequence[Use]) -> list[Diagnostic]:
        """Report a key that is never supplied, if a similar one is. If that is never wanted, blame the rarer."""
        meant = next((other for other in self.spelling.like(key) if other in self.supplied), None)
        if meant is None:
            return []
        supplies = self.own.supplied.get(meant, ())
        if meant not in self.wanted and supplies and self.own.count(meant) < self.own.count(key):
            return self.mistaken(meant, supplies, key, self.UNWANTED)
        return self.mistaken(key, uses, meant, self.UNSUPPLIED)

    def has_no_outside_use(self, key: str) -> bool:
        """Return whether the key can't come from the host, from quoted code or through a variable."""
        agent = self.agent
        return not (agent.is_given(key, self.SIGN) or agent.is_in_code(key) or agent.may_come_as_data(key))

    def stray_names(self, is_in_full_use: Callable[[str, Use], bool]) -> Iterator[Diagnostic]:
        """Report each key that is used once and never wanted, if a similar key `is_in_full_use`."""
        for uses, fault in ((self.own.supplied, self.UNWANTED), (self.own.mentioned, self.UNSUPPLIED)):
            for key in uses:
                if key not in self.wanted and self.own.count(key) == 1 and self.has_no_outside_use(key):
                    meant = [other for other in self.spelling.like(key) if is_in_full_use(other, uses[key][0])]
                    yield from self.mistaken(key, uses[key], meant[0], fault) if meant else ()


class _BeliefCheck(_NameCheck):
    """Compares the beliefs that an agent reads with those that are written."""

    SIGN, UNSUPPLIED, UNWANTED = "", "nothing adds {}", "nothing reads {}"

    def __init__(self, agent: CheckedAgent) -> None:
        super().__init__(agent, agent.usage.beliefs)
        functions = dict.fromkeys(sorted(agent.host.functions), ())
        self.supplied = {**functions, **self.given(), **agent.received.told, **self.supplied}
        self.wanted = {**agent.received.asked, **self.wanted}

    def diagnostics(self) -> Iterator[Diagnostic]:
        """Report beliefs that are misspelt or never written."""
        for key, uses in self.own.wanted.items():
            if key in self.supplied:
                yield from self._misspelt_values(key, uses)
            elif self.has_no_outside_use(key) and not self._is_function(uses[0]) and not self._is_short_form(uses):
                yield from self.slip_for_supplied(key, uses) or self._unwritten(key, uses)
        yield from self.stray_names(self._is_in_full_use)

    def _is_in_full_use(self, key: str, stray: Use) -> bool:
        is_supplied = key in self.supplied or not self.has_no_outside_use(key)
        return key in self.wanted and (is_supplied or stray.literal.key not in self.supplied)

    def _is_short_form(self, uses: Sequence[Use]) -> bool:
        """Return whether the only use is in a rule that fills in a default, as in `able(A, 0.9) :- able(A)`."""
        literal, rule = uses[0]
        if not isinstance(rule, Belief) or rule.condition is not literal or len(uses) > 1:
            return False
        return rule.head.name == literal.name and len(self.own.supplied.get(rule.head.key, ())) == 1

    def _is_function(self, use: Use) -> bool:
        return self.agent.usage.program.vocabulary.is_function(use.literal)

    def _unwritten(self, key: str, uses: Sequence[Use]) -> Iterator[Diagnostic]:
        is_rare = self.own.count(key) == 1
        if meant := next((other for other in self.spelling.like(key) if is_rare and self.own.count(other) > 1), None):
            yield from self.mistaken(key, uses, meant, "{} is named only here")
        elif not self.agent.is_open and not self.own.supplies_any:
            advice = self.spelling.guess(key) or f"; add it, or if it comes from outside, say `// bdi: given {key}`"
            if key in self.agent.usage.goals.supplied:
                advice = f"; it is a goal, which is posted with !{name_of(key)} and is not believed once achieved"
            for use in {use.definition.file: use for use in reversed(uses)}.values():
                yield warning_at("never-written", use, f"nothing adds the belief {key}, so it never holds{advice}")

    def _misspelt_values(self, key: str, uses: Sequence[Use]) -> Iterator[Diagnostic]:
        """Report a misspelt argument, as in `door(opne)`, if every `door` that is written has a constant there."""
        if key.endswith("/0") or key not in self.own.supplied or not self.has_no_outside_use(key):
            return
        heads = self.own.supplied[key] + self.agent.received.told.get(key, [])
        for use, arg, meant in unmatched_constants(uses, heads, self.agent.usage.program.vocabulary):
            if meant:
                message = f"nothing adds {name_of(key)} with {written(arg)} here; did you mean {meant}?"
                yield warning("misspelt", use.definition, arg, message)


class _GoalCheck(_NameCheck):
    """Compares the goals that are posted or generated with those that have plans."""

    SIGN, UNSUPPLIED, UNWANTED = "!", "there is no plan for !{}", "nothing posts !{}, so this is never used"

    def __init__(self, agent: CheckedAgent) -> None:
        super().__init__(agent, agent.usage.goals)
        self._pursued: defaultdict[str, list[Use]] = defaultdict(list)
        for goal in agent.library.goals:
            if goal.is_generated:
                self._pursued[goal.head.key].append(Use(goal.head, goal))
        for key, uses in self.own.wanted.items():
            self._pursued[key] += uses
        self._plans_spelling = Spelling(self.supplied)
        self.wanted = {**self.given(), **agent.received.posted, **self._pursued}

    def diagnostics(self) -> Iterator[Diagnostic]:
        """Report goals that are misspelt, have no plan, or are never posted."""
        agent = self.agent
        for key, uses in self._pursued.items():
            if agent.is_in_code(key) or self.own.supplies_any:
                continue
            if key in self.supplied:
                yield from () if agent.learns_plans else self._unmatched(key, uses)
            elif agent.host.actions is not None or not agent.is_given(key, "!"):
                yield from self.slip_for_supplied(key, uses) or self._with_no_plan(key, uses)
        stray_names = list(self.stray_names(self._is_in_full_use))
        yield from stray_names
        yield from self._never_posted({id(each.at) for each in stray_names})

    def _is_in_full_use(self, key: str, stray: Use) -> bool:
        """Return whether the stray use may be a slip for the key. It is not if its plan posts that goal."""
        posted = [step.goal for step in walk(stray.definition) if isinstance(step, Achieve)]
        posts_it = any(isinstance(goal, Literal) and goal.key == key for goal in posted)
        if posts_it and name_of(key) == stray.literal.full_name:
            return False
        return key in self.supplied and (key in self.wanted or stray.literal.key not in self.supplied)

    def _with_no_plan(self, key: str, uses: Sequence[Use]) -> Iterator[Diagnostic]:
        if not self.agent.learns_plans:
            guess = self._plans_spelling.guess(key)
            for use in uses:
                advice = guess or f"; write one that starts +!{written(use.literal.without_annotations())}"
                if self.agent.usage.program.has_plans(f"+{key}"):
                    advice = f"; the plan for +{name_of(key)} lacks its `!`"
                yield warning_at("no-plan", use, f"there is no plan for the goal {key}{advice}")

    def _unmatched(self, key: str, uses: Sequence[Use]) -> Iterator[Diagnostic]:
        for use, arg, meant in unmatched_constants(uses, self.supplied[key], self.agent.usage.program.vocabulary):
            fault = f"no plan for !{name_of(key)} takes {written(arg)} here"
            if meant:
                yield warning("misspelt", use.definition, arg, fault, f"did you mean {meant}?")
            else:
                yield warning("no-plan", use.definition, arg, fault, "write one, or give another value")

    def _never_posted(self, blamed: set[int]) -> Iterator[Diagnostic]:
        agent = self.agent
        if agent.is_open:
            return
        unposted = {goal.head.key: Use(goal.head, goal) for goal in reversed(agent.library.goals)}
        # A spare plan is no mistake in a library, nor where there may yet be a host to post its goal.
        for key, uses in self.own.supplied.items() if agent.host.is_closed else ():
            if uses[0].definition.file == agent.file and ".recognise" not in agent.usage.internal_calls:
                unposted.setdefault(key, uses[0])
        for key, use in unposted.items():
            plans = self.own.supplied.get(key, ())
            serves_needs = any(getattr(plan.definition, "ensures", None) for plan in plans)
            is_blamed = id(use.literal) in blamed or any(
                other not in self.supplied for other in self.spelling.like(key)
            )
            if key not in self.wanted and self.has_no_outside_use(key) and not serves_needs and not is_blamed:
                advice = f"post it, give it a `when`, or if it comes from outside, say `// bdi: given !{key}`"
                yield warning_at("never-posted", use, f"nothing posts or generates the goal {key}; {advice}")


def _needs_with_no_plan(agent: CheckedAgent) -> Iterator[Diagnostic]:
    plans = agent.library.plans
    ensured = {(sign, each.key) for plan in plans for sign, each in signed_literals(plan.ensures)}
    # With `.recipe`, the bundled cooperation plans can ask another agent to meet a need.
    if agent.learns_plans or ".recipe" in agent.usage.internal_calls:
        return
    for plan in plans:
        for sign, need in signed_literals(plan.needs):
            if (sign, need.key) not in ensured:
                text = ("" if sign else "not ") + written(need)
                advice = "give a plan that clause, or move this to the context"
                yield warning("no-plan", plan, need, f"no plan `ensures {text}`, so nothing brings it about; {advice}")
