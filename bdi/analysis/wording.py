"""Short text for the pieces of a program that label a graph."""

from __future__ import annotations

from bdi.model.syntax import Expression, ListOf, Literal, Operation, Variable
from bdi.terms.literals import qualified
from bdi.terms.printing import show
from bdi.terms.values import to_term


def text_of(node: Expression) -> str:
    """Much as it was written, less any annotations."""
    if isinstance(node, Literal | Variable):
        name = qualified(node.name, negated=node.negated, namespace=node.namespace)
        args = node.args if isinstance(node, Literal) else ()
        return f"{name}({', '.join(map(text_of, args))})" if args else name
    if isinstance(node, ListOf):
        return f"[{', '.join(map(text_of, node.items))}{f' | {text_of(node.tail)}' if node.tail else ''}]"
    if isinstance(node, Operation):
        operands = [f"({text_of(each)})" if isinstance(each, Operation) else text_of(each) for each in node.operands]
        return f"{node.operator} {operands[0]}" if len(operands) == 1 else f" {node.operator} ".join(operands)
    return show(to_term(node.value))
