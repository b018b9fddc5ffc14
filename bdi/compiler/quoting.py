"""Converting plans and rules into terms, and terms into plans and rules."""

from __future__ import annotations

from collections import Counter
from typing import Any

from bdi.compiler.runtime import untrusted
from bdi.language.definitions import define_plan
from bdi.language.limits import require_within_limits
from bdi.language.parser import Clause
from bdi.language.steps import from_body, require_literal
from bdi.model import Belief, Plan
from bdi.model.clauses import ClauseKind
from bdi.model.syntax import (
    Expression,
    Held,
    ListOf,
    Literal,
    Named,
    Number,
    Operation,
    String,
    Variable,
    is_atom,
    is_variable_name,
    operation,
)
from bdi.terms import operators
from bdi.terms.durations import Duration
from bdi.terms.literals import ANY_NAMESPACE, INDIRECT, is_rest, literal_parts, outsider_of, split_name
from bdi.terms.printing import show
from bdi.terms.term import NIL, Atom, Cons, LooseCons, Struct, Term, TermError, Terms, Text, Var, split_list
from bdi.terms.unification import resolve, unbound

_GOAL_CONDITION = "<:"
_SUB_PLANS = "sub_plans"


def quoted_plan(plan: Plan) -> Operation:
    """Return the plan as an expression, as if it were written in braces."""
    clauses = []
    for clause in sorted(Plan.CLAUSES.values(), key=lambda clause: clause.kind):
        if (value := getattr(plan, clause.field)) is not None:
            if clause.kind is ClauseKind.STEPS:
                value = from_body(value)
            elif isinstance(value, str):
                value = Literal(name=value)
            clauses.append(Literal(name=clause.keyword, args=value if isinstance(value, tuple) else (value,)))
    if plan.goal_condition is not None:
        clauses.append(Literal(name=_GOAL_CONDITION, args=(plan.goal_condition,)))
    if plan.sub_plans:
        clauses.append(Literal(name=_SUB_PLANS, args=tuple(map(quoted_plan, plan.sub_plans))))
    trigger = operation(plan.trigger.operator, plan.trigger.literal)
    context = plan.context or Literal(name="true")
    return operation(operators.PLAN, plan.label or ListOf(), trigger, context, from_body(plan.body), *clauses)


def quoted_rule(rule: Belief) -> Operation:
    """Return the rule as an expression, as if it were written in braces."""
    return operation(":-", rule.head, rule.condition or Literal(name="true"))


def is_code(term: Term, operator: str) -> bool:
    """Return True if the term is code in braces with this operator, such as `<-` or `:-`."""
    return isinstance(term, Struct) and term.name == operator


class Unquoter:
    """Turns one term into a definition, which is said to stand at the given place."""

    def __init__(self, term: Term, file: str, line: int) -> None:
        self._term = resolve(term)
        self._file = file
        self._place: dict[str, Any] = {"line": line, "column": 1 if line else 0}
        self._uses = Counter(map(id, unbound((self._term,))))
        self._names: dict[int, str] = {}

    def plan(self) -> Plan:
        """Return the term as a plan. Raise `TermError` or `LoadError` if it is not one."""
        return self._plan(self._term)

    def rule(self) -> Belief:
        """Return a `:-` term as a rule. Raise `TermError` or `LoadError` if its head is no literal."""
        head, condition = map(self._limited_node, self._term.args)
        head = require_literal(head, "the head of a rule")
        if not isinstance(head, Literal) or head.has_variable_namespace:
            raise TermError("the head of a rule can't be a variable with no value")
        return Belief(head=head, condition=condition, file=self._file, **self._place)

    def _plan(self, term: Term) -> Plan:
        if isinstance(term, Struct) and term.name in operators.GOAL_TRIGGERS:
            return define_plan(None, self._limited_node(term), None, (), (), self._file)
        if not is_code(term, operators.PLAN) or len(term.args) < 4:
            raise TermError(f"{show(term)} is not a plan")
        label, trigger, context, body = map(self._limited_node, term.args[:4])
        if isinstance(label, String):
            label = Literal(name=label.value)
        if isinstance(trigger, Operation) and trigger.operator == operators.SEQUENCE and len(trigger.operands) == 1:
            trigger = trigger.operands[0]
        clauses, scope = [], dict[str, Any]()
        for keyword, values, _ in map(literal_parts, term.args[4:]):
            if keyword == _SUB_PLANS:
                scope["sub_plans"] = tuple(map(self._plan, values))
            elif keyword == _GOAL_CONDITION:
                scope["goal_condition"] = self._limited_node(values[0])
            else:
                clauses.append(
                    Clause(keyword, tuple([(self._limited_node(each), None) for each in values]), **self._place)
                )
        named = label if isinstance(label, Literal) else None
        return define_plan(
            named, trigger, None if is_atom(context, "true") else context, clauses, [body], self._file, **scope
        )

    def _limited_node(self, term: Term) -> Expression:
        node = self._node(term)
        require_within_limits([node])
        return node

    def _node(self, term: Term) -> Expression:
        kind, place = type(term), self._place
        if kind is int or kind is float:
            return Number(value=term, **place)
        if kind is Duration:
            return Number(value=float(term), is_duration=True, **place)
        if kind is Text:
            return String(value=str(term), **place)
        if (sender := outsider_of(term)) is not None:
            raise untrusted(term, sender, "part of a new plan or rule")
        if kind is Var:
            return Variable(name=self._name(term), **place)
        if kind is Cons or kind is LooseCons or term is NIL:
            items, tail = split_list(term)
            return ListOf(items=self._nodes(items), tail=None if tail is NIL else self._node(tail), **place)
        if kind is Atom:
            return Literal(name=str(term), **place)
        if not isinstance(term, Struct):
            return Held(value=show(term), term=term, **place)
        if term.name == INDIRECT:
            return self._indirect(term)
        if term.name in operators.ALL and (term.args or term.name == operators.SEQUENCE):
            return Operation(operator=term.name, operands=self._nodes(term.args), **place)
        namespace, negated, bare = split_name(term.name)
        return Literal(
            name=bare,
            negated=negated,
            namespace=None if namespace == "default" else namespace,
            args=self._nodes(term.args),
            annotations=self._annotations(term.annots),
            **place,
        )

    def _nodes(self, terms: Terms | list[Term]) -> tuple[Expression, ...]:
        return tuple([self._node(term) for term in terms])

    def _indirect(self, term: Struct) -> Expression:
        namespace, negated, inner = term.args
        node = self._node(inner)
        if not isinstance(node, Named):
            return node
        changes: dict[str, Any] = {
            "negated": node.negated != bool(negated),
            "annotations": self._annotations(term.annots),
        }
        if namespace != ANY_NAMESPACE:
            changes["namespace"] = self._name(namespace) if type(namespace) is Var else str(namespace)
        return node.model_copy(update=changes)

    def _annotations(self, annots: Terms) -> ListOf | None:
        if annots and is_rest(annots[-1]):
            return ListOf(items=self._nodes(annots[:-1]), tail=self._node(annots[-1].args[0]))
        return ListOf(items=self._nodes(annots)) if annots else None

    def _name(self, variable: Var) -> str:
        """Return a name that only this variable has. Two variables from different places may share their own."""
        if id(variable) not in self._names:
            name = variable.name if is_variable_name(variable.name) and variable.name.isidentifier() else "_"
            if name == "_" and self._uses[id(variable)] == 1:
                return name
            while name == "_" or name in self._names.values():
                name += f"_{len(self._names)}"
            self._names[id(variable)] = name
        return self._names[id(variable)]
