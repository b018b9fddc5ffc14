"""Generates the code that changes the facts of one predicate. No other code adds or removes a fact.

A predicate's `Shape` says what a change involves: which indexes it has, and who must hear of it. Each shape has a
subclass of `BeliefWriter`, whose methods are compiled from the templates below when they are first called. All
predicates of all agents that have one shape share that code. When a predicate's shape changes, it gets a new writer.

In a template, `$name` is another template, a field of the shape, or an entry of `_index_code`. Python's compiler
leaves out what stands under `if False`. Only numbers and truth values come from the shape, so no user's text is code.
"""

# mypy: disable-error-code="empty-body"

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from textwrap import dedent, indent
from types import FunctionType
from typing import Any, ClassVar, NamedTuple, TypeVar, cast

from bdi.beliefs.annotations import Annotations, match_stored, with_annotations, without_annotations
from bdi.beliefs.index import Fact, Positions, with_fact, without_fact
from bdi.beliefs.relation import Relation
from bdi.compiler.frames import BOTTOM, Code, Frame, finish
from bdi.terms.literals import PERCEPT, SELF
from bdi.terms.term import LOOSE, Terms
from bdi.terms.unification import Trail, detached, resolve_annotations, undo, unify_all

Method = TypeVar("Method", bound=Callable[..., Any])
_SHAPES_KEPT = 1024
_MAX_ARGUMENTS_TESTED_IN_LINE = 6


class Shape(NamedTuple):
    """All that the code for changing a predicate depends on."""

    arity: int
    indexes: tuple[Positions, ...]
    """The argument positions of each index but the primary one."""
    is_watched: bool
    is_single: bool = False
    lasts: bool = False
    """Its facts may last for a time."""
    is_observed: bool = False
    """The agent has an observer of its beliefs, or has listened for events."""
    has_addition_plans: bool = False
    has_removal_plans: bool = False

    @property
    def is_followed(self) -> bool:
        """Whether a change runs other code, which may end the turn, or change the shape by making an index."""
        return self.is_watched or self.is_single or self.lasts or self.is_observed


_TEMPLATES = {
    # Leaves the new fact in `fact`.
    "insert": """
        fact = Fact()
        if $is_loose:
            if self.loose.setdefault(args, fact) is fact:
                $fill_fact
                self.relation.on_loose(self.relation)
                $notify_watchers
            else:
                fact = $if_present
        elif self.primary.setdefault($primary_key, fact) is fact:
            $fill_fact
            $add_to_indexes
            $notify_watchers
        else:
            fact = $if_present
    """,
    "is_loose": "$any_argument_is_loose and not LOOSE.isdisjoint(map(type, args := detached(args)))",
    "if_present": "_annotate(self.relation, args, annots)",
    "fill_fact": """
        fact.args = args
        fact.annots = annots
        if order is None:
            fact.order = self.front.order = self.front.order - 1
        else:
            fact.order = self.relation.last_order = $order_behind
    """,
    "order_behind": "max(self.relation.last_order + 1, order)",
    "notify_watchers": """
        if $is_watched:
            self.relation.notify(fact)
    """,
    "delete": """
        old_args = fact.args
        if not self.loose or self.loose.pop(old_args, None) is None:
            del self.primary[$old_primary_key]
            $remove_from_indexes
        $notify_watchers
    """,
    # Leaves in `fact` the one that is new or has gained annotations, or None if nothing has changed.
    "store": """
        if $is_declared:
            core, relation = self.core, self.relation
            if $any_argument_is_loose:
                args = detached(args)
            if $is_single and $primary_key not in self.primary and not (self.loose and args in self.loose):
                for rival in core.updates.rivals(relation, args):
                    core.writers[relation.key].withdraw(rival, rival.annots)
            writer = core.writers[relation.key]
            fact = writer.insert(args, annots, None if order is None else $order_behind) or $if_present
            if $lasts:
                core.updates.renew(relation, fact or relation.find(args))
        else:
            $insert
        if $is_observed and fact is not None:
            core, relation = self.core, self.relation
            if (hook := core.observers.belief_changed) is not None:
                hook(core, "+", relation, fact, annots, True, order is not None)
            if core.event_waits:
                core.offer_event("+" + relation.key, relation.name, fact.args, annots)
    """,
    # Takes the annotations `lost` from `fact`, and deletes it if that leaves it with no source.
    "strip": """
        if $is_observed:
            left = ()
        if lost is not fact.annots and (left := without_annotations(fact.annots, lost)):
            fact.annots = left
            $notify_watchers
        else:
            $delete
            if $may_be_perceived and self.core.updates.perceived:
                self.core.updates.perceived.pop((self.relation.key, old_args), None)
            if self.expiries and fact in self.expiries:
                self.expiries.pop(fact).cancel()
        if $is_observed:
            core, relation = self.core, self.relation
            if (hook := core.observers.belief_changed) is not None:
                hook(core, "-", relation, fact, lost, bool(left), False)
            if core.event_waits:
                core.offer_event("-" + relation.key, relation.name, fact.args, lost)
    """,
    "is_declared": "($is_single or $lasts)",
    "may_be_perceived": "True",
    "withdraw": """
        $strip
        if not self.primary and self.core.beliefs.is_large:
            self.core.beliefs.count_empty_relation()
        $start_removal_plan
    """,
    "start_removal_plan": """
        if $has_removal_plans:
            self.core.was_noticed = True
            self.core.start((self.on_removal, BOTTOM, lost) + detached(fact.args))
    """,
    "begin_step": """
        if $is_followed:
            self.core.was_noticed = False
    """,
    "call_addition_plan": """
        if $has_addition_plans and fact is not None:
            args = detached(fact.args) if self.loose else fact.args
            self.core.intention.frame = (self.on_addition, then, annots) + args
            return None
    """,
    # The turn ends if anything has reacted to the change, so that it gets its chance before the next step.
    "end_step": """
        if $is_followed and self.core.was_noticed:
            self.core.intention.frame = then
            return None
        return then[1][1] if then[0] is finish else then
    """,
}


class _Generated:
    """A method of `BeliefWriter`. It is compiled for a subclass's shape when that class is first asked for it."""

    def __init__(self, declared: Any, template: str, overrides: Mapping[str, object]) -> None:
        self._declared: FunctionType = declared
        self._template = template
        self._overrides = overrides

    def __get__(self, writer: BeliefWriter | None, owner: type[BeliefWriter]) -> Any:
        if writer is None:
            return self._declared
        name, code, shape = self._declared.__name__, self._declared.__code__, owner.shape
        values = _TEMPLATES | _index_code(shape) | shape._asdict() | {"is_followed": shape.is_followed}
        body = indent(_expanded(self._template, {**values, **self._overrides}), "    ")
        defined: dict[str, FunctionType] = {}
        source = f"def {name}({', '.join(code.co_varnames[: code.co_argcount])}):\n{body}"
        exec(compile(source, "<belief writer>", "exec"), _GLOBALS, defined)
        defined[name].__defaults__ = self._declared.__defaults__
        setattr(owner, name, defined[name])
        return getattr(writer, name)


def _generated(template: str, **overrides: object) -> Callable[[Method], Method]:
    """Give a method this template as its body. The keywords replace the usual values of those names."""
    return cast("Callable[[Method], Method]", partial(_Generated, template=template, overrides=overrides))


class BeliefWriter:
    """Changes one predicate of one agent. Get it from `core.writers`, and don't keep it: a query may outdate it."""

    __slots__ = ("core", "expiries", "front", "indexes", "loose", "on_addition", "on_removal", "primary", "relation")

    shape: ClassVar[Shape]

    def __init__(self, relation: Relation, core: Any, on_addition: Code | None, on_removal: Code | None) -> None:
        self.relation, self.core, self.on_addition, self.on_removal = relation, core, on_addition, on_removal
        self.primary, self.indexes = relation.primary, relation.secondary
        self.loose, self.front = relation.loose, relation.front
        self.expiries = None if core is None else core.updates.expiries

    # Changes that only the relation's watchers hear of.

    @_generated("$insert\nreturn fact", is_loose="$any_argument_is_loose", if_present=None, order_behind="order")
    def insert(self, args: Terms, annots: Terms, order: int | None = None) -> Fact | None:
        """Store and return a new fact, in front unless `order` gives its place. Return None if it is there already."""

    @_generated("$delete")
    def delete(self, fact: Fact) -> None:
        """Remove a stored fact from every index."""

    # Changes from outside a plan. The plan for the event gets an intention of its own.

    @_generated("$store\nreturn fact")
    def store(self, args: Terms, annots: Terms, order: int | None = None) -> Fact | None:
        """Add a belief, but start no plan. Return the fact if it changed. It goes at least as far back as `order`."""

    @_generated("""
        $store
        if $has_addition_plans and fact is not None:
            self.core.start((self.on_addition, BOTTOM, annots) + (detached(fact.args) if self.loose else fact.args))
    """)
    def believe(self, args: Terms, annots: Terms, order: int | None = None) -> None:
        """Add a belief as `store` does, and start the plan for that."""

    @_generated("""
        if type(lost) is not tuple:  # all of the fact's own
            lost = fact.annots = tuple(lost)
        $withdraw
    """)
    def withdraw(self, fact: Fact, lost: Annotations) -> None:
        """Take annotations from a fact, remove it if that leaves it with no source, and start the plan for that."""

    @_generated(
        """
        if (fact := self.primary.get($primary_key) or self.loose.get(args)) is not None:
            lost = PERCEPT
            $withdraw
        """,
        may_be_perceived=False,
    )
    def withdraw_percept(self, args: Terms) -> None:
        """Withdraw `source(percept)` from the fact with these arguments. The caller takes it out of `perceived`."""

    # Steps of a plan, as `UpdateProtocol` describes. The plan for the event runs in the same intention.

    @_generated("""
        $begin_step
        $store
        $call_addition_plan
        $end_step
    """)
    def add(self, args: Terms, annots: Terms, then: Frame, order: int | None = None) -> Frame | None:
        """Run `+belief`, or with an `order`, `+>belief`."""

    @_generated("""
        if self.loose or $any_argument_is_loose:
            relation = self.relation
            facts = relation.candidates(args) if annots is SELF else relation.annotated_candidates(args, annots)
            if (writer := self.core.writers[relation.key]) is not self:  # the search has made an index
                return writer.remove(args, annots, then)
            for fact in facts:
                if annots == fact.annots:
                    annots = fact.annots
                if matches(fact, args, annots, self.core.trail):
                    break
            else:
                return then
        elif (fact := self.primary.get($primary_key)) is None:
            return then
        elif annots == fact.annots:
            annots = fact.annots  # the very same tuple, so nothing needs to be compared again
        elif not matches(fact, args, annots, self.core.trail):
            return then
        $begin_step
        lost = annots if annots is fact.annots or annots is SELF else resolve_annotations(annots)
        $strip
        if then is None:
            $start_removal_plan
            return None
        if $has_removal_plans:
            self.core.intention.frame = (self.on_removal, then, lost) + detached(fact.args)
            return None
        $end_step
    """)
    def remove(self, args: Terms, annots: Terms, then: Frame | None) -> Frame | None:
        """Run `-belief`, and leave its variables bound. Without `then`, the plan for it gets its own intention."""

    @_generated("""
        if $has_index_of_all and not $is_declared and annots is SELF and not self.loose:
            facts = $index_of_all.get((), ())
        else:
            facts = self.core.updates.replaceable(self.relation, args, annots)
            if (writer := self.core.writers[self.relation.key]) is not self:  # the search has made an index
                return writer.replace(args, annots, then)
        if $is_followed or $has_removal_plans:
            self.core.was_noticed = False
        for fact in facts:
            lost = annots if fact.annots is annots else _matching_annotations(annots, fact, self.core.trail)
            if lost is not None:
                $strip
                $start_removal_plan
                break
        if $is_followed:
            fact = self.core.writers[self.relation.key].store(args, annots)
        else:
            order = None
            $store
        $call_addition_plan
        if $has_removal_plans and self.core.was_noticed:
            self.core.intention.frame = then
            return None
        $end_step
    """)
    def replace(self, args: Terms, annots: Terms, then: Frame) -> Frame | None:
        """Run `-+belief`. The plan for the removal gets an intention of its own."""


@lru_cache(_SHAPES_KEPT)
def writer_class(*shape: Any) -> type[BeliefWriter]:
    """Return the class of the writers for the `Shape` that has these fields."""
    return type(BeliefWriter.__name__, (BeliefWriter,), {"__slots__": (), "shape": Shape(*shape)})


def plain_writer(relation: Relation) -> BeliefWriter:
    """Return a writer that belongs to no agent, and so can only `insert` and `delete`, as in filling a belief base."""
    return writer_class(relation.arity, relation.indexed_by, relation.is_watched)(relation, None, None, None)


def _index_code(shape: Shape) -> dict[str, object]:
    """Return the code that depends on a shape's arity and indexes. New arguments are `args`, old ones `old_args`."""
    additions = ["alone = (fact,)"] if shape.indexes else []
    removals: list[str] = []
    for number, positions in enumerate(shape.indexes):
        index, new_key, old_key = f"self.indexes[{number}]", _key("args", positions), _key("old_args", positions)
        additions += [
            f"if (bucket := {index}.setdefault({new_key}, alone)) is not alone:",
            f"    {index}[{new_key}] = with_fact(bucket, fact)",
        ]
        removals += [
            f"if len(bucket := {index}.pop({old_key})) > 1:",
            f"    {index}[{old_key}] = without_fact(bucket, fact)",
        ]
    if shape.arity <= _MAX_ARGUMENTS_TESTED_IN_LINE:
        is_loose = " or ".join([f"type(args[{place}]) in LOOSE" for place in range(shape.arity)]) or "False"
    else:
        is_loose = "not LOOSE.isdisjoint(map(type, args))"
    return {
        "any_argument_is_loose": f"({is_loose})",
        "primary_key": "args[0]" if shape.arity == 1 else "args",
        "old_primary_key": "old_args[0]" if shape.arity == 1 else "old_args",
        "add_to_indexes": "\n".join(additions),
        "remove_from_indexes": "\n".join(removals),
        "has_index_of_all": () in shape.indexes or not shape.arity,
        "index_of_all": f"self.indexes[{shape.indexes.index(())}]" if () in shape.indexes else "self.primary",
    }


def _key(args: str, positions: Positions) -> str:
    """Return the code for a fact's key in an index: one value, or a tuple of none or several."""
    return f"({', '.join([f'{args}[{place}]' for place in positions])})"


def _expanded(template: str, values: Mapping[str, object]) -> str:
    """Put each value in place of its `$name`. One of several lines is indented as its name is."""

    def value_of(found: re.Match[str]) -> str:
        return indent(_expanded(str(values[found[2]]), values), found[1] or "")

    return re.sub(r"(?m)(^ +)?\$(\w+)", value_of, dedent(template).strip("\n").rstrip())


def matches(fact: Fact, pattern: Terms, annots: Terms, trail: Trail) -> bool:
    """Return True if the fact unifies with the pattern and has the annotations. The bindings stay."""
    mark = len(trail)
    if unify_all(pattern, detached(fact.args), trail):
        if annots is fact.annots or (annots is SELF and fact.annots and fact.annots[-1] is SELF[0]):
            return True
        for _ in match_stored(annots, fact.annots, trail):
            return True
        undo(trail, mark)
    return False


def _matching_annotations(patterns: Terms, fact: Fact, trail: Trail) -> Terms | None:
    """Return the fact's annotations that the patterns match, or None. Nothing stays bound."""
    if all(annot in fact.annots for annot in patterns):
        return patterns
    mark = len(trail)
    found = next((resolve_annotations(patterns) for _ in match_stored(patterns, fact.annots, trail)), None)
    undo(trail, mark)
    return found


def _annotate(relation: Relation, args: Terms, annots: Terms) -> Fact | None:
    """Add annotations to the stored fact that has these arguments, and return it if any of them was new."""
    fact = relation.find(args)
    if fact is None or fact.annots is annots or all(annot in fact.annots for annot in annots):
        return None
    fact.annots = with_annotations(fact.annots, annots)
    if relation.is_watched:
        relation.notify(fact)
    return fact


_CALLED = (Fact, finish, detached, resolve_annotations, with_fact, without_fact, without_annotations, matches)
_GLOBALS: dict[str, Any] = {"BOTTOM": BOTTOM, "LOOSE": LOOSE, "PERCEPT": PERCEPT, "SELF": SELF}
_GLOBALS |= {each.__name__: each for each in (*_CALLED, _annotate, _matching_annotations)}
