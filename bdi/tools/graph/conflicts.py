"""Finds every conflict that could arise among a program's goals and plans, and adds it to the goal-plan tree."""

from __future__ import annotations

from collections.abc import Hashable, Iterator

from bdi.compiler.program import Program
from bdi.core.agent_core import AgentCore
from bdi.core.clocks import VirtualClock
from bdi.core.scheduler import Scheduler
from bdi.lifecycle.claims import Claims, Exclusions, Role, Topic
from bdi.model import LoadError
from bdi.model.syntax import Literal
from bdi.terms.printing import show
from bdi.terms.unification import is_ground, unifiable
from bdi.tools.graph.overlap import Overlap
from bdi.tools.graph.static_claims import Statement, Statements
from bdi.tools.graph.tree import Tree, declarations, goal_plan_tree, link

MAX_CONFLICTS = 20_000
_CLAIMED_EFFECTS = ("goal", "target", "ensures")
_PRE_CONDITIONS = ("context", "needs")


def conflict_graph(program: Program) -> Tree:
    """Return the program's goal-plan tree, with an edge for each possible conflict.

    The edge is `excludes` where the lifecycle's filter keeps the two apart, and `undoes` where nothing does.
    """
    tree = goal_plan_tree(program.library)
    statements = list(_statements(program, tree))
    index = _ConflictIndex(program, statements)
    _link_needs(tree, statements)
    overlap, count = Overlap(tree), 0
    order = {statement: place for place, statement in enumerate(statements)}
    for effect in statements:
        if effect.clause in (*_PRE_CONDITIONS, "while"):
            continue
        for other in sorted(set(index.of(effect)), key=order.__getitem__):
            kind = _kind(effect, other)
            is_mirror_image = kind == "excludes" and other.clause != "while" and order[other] < order[effect]
            if kind and not is_mirror_image and overlap.is_possible(effect.node, other.node):
                link(tree, effect.node, other.node, kind, f"{effect.text}\n{kind} {other.text}")
                if (count := count + 1) > MAX_CONFLICTS:
                    raise LoadError(f"the program has over {MAX_CONFLICTS} possible conflicts, too many to draw")
    return tree


def _kind(effect: Statement, other: Statement) -> str | None:
    if other.clause in _PRE_CONDITIONS:
        return "undoes"
    if effect.clause in _CLAIMED_EFFECTS:
        return "excludes" if other.clause in (*_CLAIMED_EFFECTS, "while") else None
    return "undoes" if other.clause == "while" else None


def _statements(program: Program, tree: Tree) -> Iterator[Statement]:
    statements = Statements(program)
    for node, data in tree.nodes(data=True):
        if data["kind"] == "plan":
            yield from statements.of_plan(node, data["definitions"][0])
        elif data["kind"] == "goal":
            for goal in declarations(tree, node):
                yield from statements.of_goal(node, goal)
            names = [statements.name_of_goal(node, head) for head in data["heads"] if isinstance(head, Literal)]
            # A head that is the node's title is the most general, and stands for all the others.
            yield from [name for name in names if name.text == f"!{data['lines'][0]}"][:1] or names


def _link_needs(tree: Tree, statements: list[Statement]) -> None:
    providers: dict[Topic, list[Statement]] = {}
    for statement in statements:
        if statement.clause == "ensures":
            providers.setdefault(statement.claim[0], []).append(statement)
    for need in statements:
        for provider in providers.get(need.claim[0], ()) if need.clause == "needs" else ():
            if unifiable(need.claim[1], provider.claim[1]):
                link(tree, need.node, provider.node, "needs", need.text)


class _ConflictIndex:
    """Holds every statement at once in the lifecycle's graph of claims, to ask which are inconsistent."""

    def __init__(self, program: Program, statements: list[Statement]) -> None:
        self._exclusions = Exclusions(program)
        core = AgentCore("analysis", program, Scheduler(VirtualClock()), 0)
        self._claims: Claims[Statement] = Claims(core, self._exclusions)
        self._alike: dict[Topic, dict[Hashable, list[Statement]]] = {}
        """By topic, in groups that say the same of their arguments."""
        for statement in statements:
            self._claims.hold(statement, [(statement.claim, Role.EFFECT)])
            topic, args = statement.claim
            shape = (statement.any_value_at, tuple(map(show, args)))
            self._alike.setdefault(topic, {}).setdefault(shape, []).append(statement)

    def of(self, effect: Statement) -> Iterator[Statement]:
        """Yield the statements that may be inconsistent with the effect."""
        for claim in self._claims.opposing(effect.claim):
            yield from self._claims.holders(claim)
        # The lifecycle compares values that it knows. Here they may be unknown as yet, and so may differ.
        topic = effect.claim[0]
        keys = self._exclusions.singles.get(topic, () if effect.clause == "-+" else None)
        if keys is not None:
            for group in self._alike[topic].values():
                if _may_displace(effect, group[0], keys):
                    yield from group


def _may_displace(one: Statement, other: Statement, keys: tuple[int, ...]) -> bool:
    pairs = list(enumerate(zip(one.claim[1], other.claim[1], strict=True)))
    return all(unifiable((ours,), (theirs,)) for at, (ours, theirs) in pairs if at in keys) and any(
        not (is_ground(ours) and is_ground(theirs) and unifiable((ours,), (theirs,)))
        for at, (ours, theirs) in pairs
        if at not in keys and at not in one.any_value_at | other.any_value_at
    )
