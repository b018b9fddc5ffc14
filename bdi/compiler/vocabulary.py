"""Tells the compiler which names in a program are functions, rules and plans, and which features it uses."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from bdi.compiler.builtins import Catalogue
from bdi.model.syntax import Literal, Node, Operation, Variable
from bdi.terms.operators import COMPUTED


@dataclass(frozen=True, slots=True)
class Vocabulary:
    """Which names are functions, rules and plans in one program, and which features it needs."""

    catalogue: Catalogue
    host_functions: frozenset[str]
    """Keys such as `distance/2`."""
    derived: frozenset[str]
    """The predicates that have rules."""
    has_plans: Callable[[str], bool]
    """Whether any plan has a trigger such as `-!go/1`."""
    inspects: bool
    """Whether the program looks at its own intentions."""
    rule_functions: Mapping[str, str]
    """By key, the functions that a predicate works out."""
    learns_tests: bool
    """Whether the program may gain a plan for a test goal while the plan with that goal is running."""
    is_stepwise: bool = False
    """Whether every step gets a frame after it, so that a plan can be resumed wherever another program left it."""

    def names_function(self, name: str, arity: int) -> bool:
        """Return True if the host, a rule or the standard library supplies such a function."""
        if self.host_functions or self.rule_functions:
            key = f"{name}/{arity}"
            if key in self.host_functions or key in self.rule_functions:
                return True
        return name in self.catalogue.functions and self.catalogue.function(name, arity) is not None

    def is_function(self, node: Node) -> bool:
        """Return True if the node is a call of a function."""
        return type(node) is Literal and self.names_function(node.name, len(node.args))

    def is_computed(self, node: Node) -> bool:
        """Return True if the node has to be worked out: arithmetic, a field, a record or a function's call."""
        return (
            node.operator in COMPUTED if type(node) is Operation else type(node) is Literal and self.is_function(node)
        )

    def is_data(self, node: Node) -> bool:
        """Return True if the node is built or matched as it stands: nothing is computed, and it has no annotations."""
        if type(node) is Literal:
            is_fixed = node.annotations is None and not node.has_variable_namespace
            return is_fixed and "." not in node.name and not self.is_function(node)
        return node.is_bare if type(node) is Variable else type(node) is not Operation

    def is_belief(self, node: Node) -> bool:
        """Return True if, as a condition, the node is a look-up among facts and rules."""
        return (
            isinstance(node, Literal)
            and "." not in node.name
            and node.key not in ("true/0", "false/0")
            and not node.has_variable_namespace
            and not self.is_function(node)
        )
