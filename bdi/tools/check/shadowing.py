"""Plans and declarations that can never be chosen, because an earlier one applies whenever they do.

Earlier plans are kept in a discrimination tree, so that each plan is compared only with those that could cover it.
A plan is a path of symbols: its trigger's, and then those of each annotation and each part of its context.
"""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterator, Sequence
from typing import Generic, NamedTuple, TypeVar

from bdi.compiler.sub_plans import trigger_key
from bdi.model import Goal, Library, Lifetime, Plan
from bdi.model.syntax import (
    Expression,
    ListOf,
    Literal,
    Number,
    Operation,
    String,
    Variable,
    conjuncts,
    variables,
    walk,
)
from bdi.tools.check.checked_agents import CheckedAgent
from bdi.tools.check.findings import Diagnostic, place_of, warning
from bdi.tools.check.internal_actions import is_pure_function

_MAX_STEPS = 1000
"""The limit on the search for a plan that covers another."""
_MATCHING = ("=", ".member", ".my_name")

Held = TypeVar("Held")


def shadowed_plans(agent: CheckedAgent) -> Iterator[Diagnostic]:
    """Report each plan that is never chosen, because an earlier one applies whenever it does."""
    usage = agent.usage
    if "select__option/4" in usage.beliefs.supplied:
        return
    varying = _varying_rules(agent.library)
    removes_plans = ".remove_plan" in usage.internal_calls
    # A managed goal goes on to its other plans when one fails, and weighs them all.
    plain = [plan for plan in agent.library.plans if trigger_key(plan.trigger) not in usage.program.managed]
    groups: list[tuple[Sequence[Plan], Collection[str]]] = [(plain, ())]
    for plans, outer in groups:
        tree = _TreeNode[Plan]()
        for plan in plans:
            if plan.sub_plans:
                groups.append((plan.sub_plans, {*outer, *variables(plan.trigger, plan.context)}))
            if agent.is_implicit(plan):
                continue
            parts = _parts(plan, outer)
            earlier = _covering(tree, parts)
            # To write a plan above an include is the way to override the included one.
            if earlier is not None and plan.file in (earlier.file, agent.file):
                yield _diagnostic(plan, earlier, outer)
            elif earlier is None and not _may_vary(plan.context, varying) and not (removes_plans and plan.label):
                _insert(tree, plan, parts)


def shadowed_declarations(agent: CheckedAgent) -> Iterator[Diagnostic]:
    """Report each `goal` or `belief` declaration that an earlier one hides."""
    for later, earlier in hidden_declarations(agent.library):
        if later.file in (earlier.file, agent.file):
            fault = f"this declaration is never used: the one at {place_of(earlier, later)} matches whenever it does"
            advice = "put all the clauses in one, or the narrower first"
            yield warning("shadowed-declaration", later, later.head, fault, advice)


def hidden_declarations(library: Library) -> Iterator[tuple[Goal | Lifetime, Goal | Lifetime]]:
    """Yield each declaration whose head an earlier one covers, with that one.

    A declaration that generates goals is never hidden, since it is always used for those.
    """
    tree = _TreeNode[Goal | Lifetime]()
    declarations: tuple[Goal | Lifetime, ...] = (*library.goals, *library.lifetimes)
    for each in declarations:
        parts = [_FlatTerm(type(each).__name__, each.head.without_annotations(), set(), matches=True)]
        earlier = _covering(tree, parts)
        if earlier is None:
            _insert(tree, each, parts)
        elif not (isinstance(each, Goal) and each.is_generated):
            yield each, earlier


def _diagnostic(plan: Plan, earlier: Plan, outer: Collection[str]) -> Diagnostic:
    alone = _TreeNode[Plan]()
    _insert(alone, plan, _parts(plan, outer))
    is_mutual = _covering(alone, _parts(earlier, outer)) is not None
    advice = "join them, or tell their contexts apart" if is_mutual else "move this one above it"
    fault = f"this plan is never chosen: the one at {place_of(earlier, plan)} applies whenever it does"
    return warning("shadowed-plan", plan, plan.trigger, fault, advice)


def _varying_rules(library: Library) -> set[str]:
    """Return the keys of the rules whose answers may vary, by themselves or through other rules."""
    users: dict[str, list[str]] = {}
    for rule in library.beliefs:
        for node in walk(rule.condition):
            if isinstance(node, Literal):
                users.setdefault(node.key, []).append(rule.head.key)
    varying = [rule.head.key for rule in library.beliefs if _may_vary(rule.condition, ())]
    for key in varying:
        varying += users.pop(key, ())
    return set(varying)


def _may_vary(condition: Expression | None, varying_rules: Collection[str]) -> bool:
    """Return whether asking twice could give two answers. A name with a dot inside is the host's, or the clock's."""
    return any(
        "random" in node.name or node.name.find(".") > 0 or node.key in varying_rules
        for node in walk(condition)
        if isinstance(node, Literal) and not is_pure_function(node)
    )


class _Var(NamedTuple):
    """The symbol for a variable."""

    name: str | int
    """Each `_` has a number."""


class _FlatTerm:
    """A term as a list of symbols in prefix order. If it `matches`, its new variables may stand for anything."""

    def __init__(self, mark: str, node: Expression, seen: set[str | int], *, matches: bool) -> None:
        self.matches = matches
        self.symbols: list[Hashable] = [mark]
        self.ends = [1]
        """Where the term that starts at each symbol ends."""
        self.firsts: dict[int, str] = {}
        """The places at which a variable is first seen, with its name as written."""
        self._seen = seen
        self._add(node)

    def _add(self, node: Expression) -> None:
        start = len(self.symbols)
        if isinstance(node, ListOf):
            cells = []
            for item in node.items:
                cells.append(self._push("[|]"))
                self._add(item)
            self._push("[]") if node.tail is None else self._add(node.tail)
            for cell in cells:
                self.ends[cell] = len(self.symbols)
            return
        if isinstance(node, Number | String):
            self._push(node.value if isinstance(node, Number) else (node.value, 0, False))
        elif isinstance(node, Operation):
            self._push((node.operator, len(node.operands)))
            for operand in node.operands:
                self._add(operand)
        elif isinstance(node, Variable) and node.is_bare:
            self._variable(node.name)
        else:
            args = node.args if isinstance(node, Literal) else ()
            name = node.full_name if isinstance(node, Literal) else (node.name, node.negated, node.namespace)
            self._push((name, len(args), node.annotations is not None))
            for inner in (*args, *filter(None, [node.annotations])):
                self._add(inner)
        self.ends[start] = len(self.symbols)

    def _variable(self, written: str) -> None:
        name = len(self._seen) if written == "_" else written
        place = self._push(_Var(name))
        if name not in self._seen:
            self._seen.add(name)
            self.firsts[place] = written

    def _push(self, symbol: Hashable) -> int:
        self.symbols.append(symbol)
        self.ends.append(len(self.symbols))
        return len(self.symbols) - 1


def _parts(plan: Plan, outer: Collection[str]) -> list[_FlatTerm]:
    """Flatten the plan's trigger, annotations and context. `outer` has the variables of the plans around it."""
    head, seen = plan.trigger.literal, set[str | int](outer)
    marks = head.annotations
    mark = plan.trigger.operator + ("::" if head.namespace not in (None, "default") else "")
    parts = [_FlatTerm(mark, head.without_annotations(), seen, matches=True)]
    for annotation in () if marks is None else [marks] if marks.tail else marks.items:
        parts.append(_FlatTerm("annotation", annotation, seen, matches=True))
    for part in conjuncts(plan.context):
        word = part.operator if isinstance(part, Operation) else getattr(part, "name", "")
        matches = word in _MATCHING or (isinstance(part, Literal) and "." not in word)
        parts.append(_FlatTerm("condition", part, seen, matches=matches))
    return parts


class _TreeNode(Generic[Held]):
    """A node of the discrimination tree. It holds the definition whose path ends here, if any."""

    __slots__ = ("by_symbol", "by_variable", "held")

    def __init__(self) -> None:
        self.by_symbol: dict[Hashable, _TreeNode[Held]] = {}
        self.by_variable: dict[int, _TreeNode[Held]] = {}
        """Variables are numbered in the order of their first use."""
        self.held: Held | None = None


def _insert(branch: _TreeNode[Held], held: Held, parts: list[_FlatTerm]) -> None:
    numbers: dict[Hashable, int] = {}
    for part in parts:
        for place, symbol in enumerate(part.symbols):
            if place in part.firsts and part.matches:
                numbers[symbol] = len(numbers)
            if symbol in numbers:
                branch = branch.by_variable.setdefault(numbers[symbol], _TreeNode())
            else:
                branch = branch.by_symbol.setdefault(_as_new(part, place) or symbol, _TreeNode())
    branch.held = held


def _as_new(part: _FlatTerm, place: int) -> Hashable:
    """Return a symbol for a variable's first use, so that in a test such as `not p(_)` it covers only its like."""
    return ("new", part.firsts[place]) if place in part.firsts else None


def _covering(tree: _TreeNode[Held], parts: list[_FlatTerm]) -> Held | None:
    """Return a definition in the tree whose first part covers the first here, and whose others each cover one here."""
    pending: list[tuple[_TreeNode[Held], _FlatTerm, int, tuple[list[Hashable], ...]]] = [(tree, parts[0], 0, ())]
    for _ in range(_MAX_STEPS):
        if not pending:
            break
        branch, part, place, values = pending.pop()
        if place == len(part.symbols):
            if branch.held is not None:
                return branch.held
            pending += [(branch, other, 0, values) for other in parts[1:_MAX_STEPS]]
            continue
        if after := branch.by_symbol.get(_as_new(part, place) or part.symbols[place]):
            pending.append((after, part, place + 1, values))
        for number, after in branch.by_variable.items():
            end = part.ends[place]
            if number == len(values):
                pending.append((after, part, end, (*values, part.symbols[place:end])))
            elif values[number] == part.symbols[place:end]:
                pending.append((after, part, end, values))
    return None
