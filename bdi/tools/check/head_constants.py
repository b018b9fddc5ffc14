"""Which constants the plans for a goal, or the facts of a belief, have for each argument."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from bdi.compiler.vocabulary import Vocabulary
from bdi.model.syntax import Expression, ListOf, Literal, Number, String
from bdi.tools.check.spelling import Spelling, name_of


class Heads:
    """Literals with one key, and for each argument what it can be."""

    def __init__(self, heads: Sequence[Literal], vocabulary: Vocabulary) -> None:
        self._heads, self._vocabulary = heads, vocabulary
        self._forms: dict[int, tuple[dict[str | None, None], Spelling]] = {}

    def strangers(self, literal: Literal) -> Iterator[tuple[int, Expression]]:
        """Its arguments that match none of theirs."""
        for place, arg in enumerate(literal.args):
            form = self._form(arg)
            # A term with arguments may be a call of the host's function.
            if form and not (isinstance(arg, Literal) and arg.args):
                forms = self._at(place)[0]
                if form not in forms and None not in forms:
                    yield place, arg

    def slip(self, place: int, arg: Expression) -> str:
        slips = self._at(place)[1].slips(self._form(arg) or "") if isinstance(arg, Literal | String) else []
        return name_of(slips[0]) if slips else ""

    def _at(self, place: int) -> tuple[dict[str | None, None], Spelling]:
        if place not in self._forms:
            forms = dict.fromkeys(self._form(head.args[place]) for head in self._heads)
            self._forms[place] = forms, Spelling(list(filter(None, forms)))
        return self._forms[place]

    def _form(self, node: Expression) -> str | None:
        """Its outermost shape, or None if it could be anything."""
        if isinstance(node, Number):
            return repr(node.value).removesuffix(".0")
        if isinstance(node, String):
            return f"{node.value}/0"
        if isinstance(node, ListOf):
            return "[|]" if node.items else None if node.tail else "[]"
        is_plain = isinstance(node, Literal) and self._vocabulary.is_belief(node) and not node.args
        return node.key if isinstance(node, Literal) and (is_plain or node.key in ("true/0", "false/0")) else None
