"""Finds what a file names and where: its items, and each mention of a goal, a belief, a variable and so on."""

from __future__ import annotations

import enum
import unicodedata
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from lark import Token

from bdi.language.parser import parse_expression
from bdi.model.syntax import is_variable_name
from bdi.stdlib import CATALOGUE
from bdi.tools.format.tokens import Tree
from bdi.tools.lsp.recovery import items_in


class Kind(enum.StrEnum):
    """What a name stands for, going by where it stands."""

    GOAL = "goal"
    BELIEF = "belief"
    MOTIVE = "motive"
    RESOURCE = "resource"
    ACTION = "action"
    LABEL = "label"
    TERM = "term"
    """In the arguments of an internal action, where it may stand for any of those, as in `.drop_desire(g)`."""
    DATA = "data"
    VARIABLE = "variable"
    FILE = "file"
    DIRECTIVE = "directive"
    DECLARATION = "declaration"
    CLAUSE = "clause"


class MentionRole(enum.IntEnum):
    """What a mention does with its name. A later role is a better answer to "go to definition"."""

    USES = enum.auto()
    ADDS = enum.auto()
    DEFINES = enum.auto()


NAMED = frozenset({Kind.GOAL, Kind.BELIEF, Kind.MOTIVE, Kind.RESOURCE, Kind.ACTION, Kind.LABEL, Kind.TERM})
"""The kinds that mean the same thing in every item and file of a program."""

_DECLARED = {"goal": Kind.GOAL, "motive": Kind.MOTIVE, "resource": Kind.RESOURCE}
_CLAUSE_VALUES = {"for": Kind.MOTIVE, "uses": Kind.RESOURCE}


@dataclass(eq=False)
class OutlineItem:
    """A top-level entry or a sub-plan. Places are offsets in the text."""

    kind: str
    """`plan`, `belief`, `initial_goal`, `directive`, or the word that starts a declaration."""
    start: int
    end: int
    head_end: int
    """Where a plan's body starts."""
    outermost: OutlineItem | None = None
    mentions: list[Mention] = field(default_factory=list)
    """A sub-plan shares these with the plan that it belongs to, as it does the variables."""
    subject: Mention | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Mention:
    """One occurrence of a name, between two offsets in the text."""

    kind: Kind
    name: str
    start: int
    end: int
    item: OutlineItem
    role: MentionRole = MentionRole.USES
    arity: int = 0
    namespace: str | None = None
    within: str = ""
    """For a clause, the kind of definition. For a clause's value, its keyword."""

    def means(self, other: Mention) -> bool:
        """Return whether both name the same thing.

        A name with no namespace may be in any, since that depends on how its file is included.
        """
        if self.name != other.name:
            return False
        if self.kind in NAMED and other.kind in NAMED:
            is_alike = self.kind == other.kind or Kind.TERM in (self.kind, other.kind)
            is_apart = self.namespace and other.namespace and self.namespace != other.namespace
            return is_alike and (self.arity == other.arity or "." in self.name) and not is_apart
        return (self.kind, self.arity) == (other.kind, other.arity)


class _Context(NamedTuple):
    """What a literal would be a mention of, at some place in the tree."""

    kind: Kind
    role: MentionRole = MentionRole.USES
    within: str = ""


_CONDITION, _STEP, _DATA = _Context(Kind.BELIEF), _Context(Kind.ACTION), _Context(Kind.DATA)
_Work = list[tuple[Any, _Context]]


class FileOutline:
    """The items and mentions of a text, which need not parse. Its line ends must be line feeds."""

    def __init__(self, text: str) -> None:
        self.items: list[OutlineItem] = []
        self.mentions: list[Mention] = []
        self._offset = 0
        self._owner: OutlineItem | None = None
        for offset, tree in items_in(text):
            self._offset = offset
            self._read(tree)

    def at(self, offset: int) -> Mention | None:
        """Return the mention that the offset is in, or else the one that ends there."""
        touching = [mention for mention in self.mentions if mention.start <= offset <= mention.end]
        return max(touching, key=lambda mention: mention.start, default=None)

    def _read(self, top: Tree) -> None:
        """Record a top-level item.

        There is no recursion, since nothing has yet limited how deeply the text is nested.
        """
        self._owner = None
        if top.data == "sub_plans" and self.items:
            self._owner = self.items[-1].outermost or self.items[-1]
        work: _Work = [(top, _CONDITION)]
        while work:
            node, context = work.pop()
            if not isinstance(node, Token):
                work += reversed(self._parts(node, context))

    def _parts(self, node: Tree, context: _Context) -> _Work:
        """Record what the node itself names, and return its children, each with its context."""
        parts: list[Any] = node.children
        if node.data in ("plan", "belief", "initial_goal", "directive", "declaration"):
            self._open_item(node)
        match node.data:
            case "literal":
                return self._literal(parts, context)
            case "belief":
                return [(parts[0], _Context(Kind.BELIEF, MentionRole.DEFINES)), *_all(parts[1:], _CONDITION)]
            case "initial_goal":
                context = _Context(Kind.GOAL)
            case "label":
                context = _Context(Kind.LABEL, MentionRole.DEFINES) if _rule(parts[1]) == "literal" else _DATA
            case "trigger" | "quoted_head" if isinstance(parts[0], Token):
                sign = "".join(parts[0].split())
                kind = Kind.GOAL if "!" in sign else Kind.BELIEF
                context = _Context(
                    kind, MentionRole.DEFINES if node.data == "trigger" and sign in ("+!", "+?") else MentionRole.USES
                )
            case "declaration":
                self._note(Kind.DECLARATION, parts[0])
                role = MentionRole.USES if parts[0] == "conflict" else MentionRole.DEFINES
                context = _Context(_DECLARED.get(parts[0], Kind.BELIEF), role, parts[0].value)
            case "subject":
                context = _Context(Kind.GOAL if len(parts) > 1 else context.kind, context.role)
            case "clause":
                self._note(Kind.CLAUSE, parts[0], within=context.within)
                context = _Context(_CLAUSE_VALUES.get(parts[0], Kind.BELIEF), within=parts[0].value)
            case "directive":
                context = _Context(Kind.DIRECTIVE)
            case "record":
                context = _DATA
            case "quoted_belief_plan" if len(parts) == len("{k:v}") and _rule(parts[1]) != "prefix":
                context = _DATA
            case "plan" | "quoted_plan" | "quoted_belief_plan" | "quoted_unguarded_belief_plan" | "quoted_rule":
                return [(part, _in_plan(part)) for part in parts]
            case "braces":
                context = _STEP
            case "block":
                context = _CONDITION
            case "prefix":
                context = _after_prefix(parts[0], context)
            case "chain" if parts[1] in ("&", "|"):
                context = _CONDITION
            case "infix":
                context = context if context.kind is Kind.TERM else _DATA
        return _all(parts, context)

    def _open_item(self, node: Tree) -> None:
        parts = [part for tree in node.iter_subtrees() for part in tree.children]
        spans = [self._span(part) for part in parts if isinstance(part, Token) and part]
        if not spans:  # wholly made up
            return
        body = next((part for part in node.children if isinstance(part, Token) and part == "<-"), None)
        kind = str(node.children[0] if node.data == "declaration" else node.data)
        start, end = min(spans)[0], max(spans)[1]
        item = OutlineItem(kind, start, end, self._span(body)[0] if body else end, self._owner)
        if self._owner:
            item.mentions = self._owner.mentions
        self.items.append(item)

    def _literal(self, parts: list[Any], context: _Context) -> _Work:
        marks = {part.type: part for part in parts if isinstance(part, Token)}
        inside = {part.data: part.children for part in parts if not isinstance(part, Token)}
        token = marks["QUOTED_NAME" if "QUOTED_NAME" in marks else "NAME"]
        arguments = inside.get("arguments", [])[1:-1:2]
        name = unicodedata.normalize("NFC", token.strip("'"))
        if "NAME" in marks and is_variable_name(name):
            self._note(Kind.VARIABLE, token.update(value=token.value.partition(".")[0]))  # without its fields
        else:
            kind = Kind.ACTION if "." in token and "NAME" in marks and context.kind is not Kind.GOAL else context.kind
            namespace = marks.get("NAMESPACE", "").rstrip(": \t")
            mention = self._note(
                kind,
                token,
                name=marks.get("NEGATION", "") + name,
                arity=len(arguments),
                role=context.role,
                namespace=None if is_variable_name(namespace) else namespace or None,
                within=context.within,
            )
            if mention and mention.item.subject is None and kind not in (Kind.LABEL, Kind.DATA):
                mention.item.subject = mention
        if context.kind is Kind.DIRECTIVE:
            self._directive(name, arguments)
        is_code = "." in token or context.kind in (Kind.TERM, Kind.DIRECTIVE)
        builtin = CATALOGUE.actions.get(name)
        work = [
            (argument, _CONDITION if builtin and at == builtin.query_at else _Context(Kind.TERM) if is_code else _DATA)
            for at, argument in enumerate(arguments)
        ]
        return work + _all(inside.get("list", []), _DATA)

    def _directive(self, name: str, arguments: list[Any]) -> None:
        if arguments and isinstance(token := arguments[0], Token) and token.type == "STRING":
            string: Any = parse_expression(token.value)
            if name == "include":
                self._note(Kind.FILE, token, name=string.value)
            elif name == "register_function":
                self._note(Kind.ACTION, token, name=string.value, role=MentionRole.DEFINES)

    def _note(self, kind: Kind, token: Token, name: str | None = None, **details: Any) -> Mention | None:
        if not token:
            return None
        mention = Mention(kind, name or token.value, *self._span(token), self.items[-1], **details)
        self.mentions.append(mention)
        mention.item.mentions.append(mention)
        return mention

    def _span(self, token: Token) -> tuple[int, int]:
        start = self._offset + (token.start_pos or 0)
        return start, start + len(token)


def _all(parts: list[Any], context: _Context) -> _Work:
    return [(part, context) for part in parts]


def _rule(part: Tree | Token) -> str | None:
    return None if isinstance(part, Token) else part.data


def _in_plan(part: Tree | Token) -> _Context:
    rule = _rule(part)
    return _STEP if rule == "body" else _Context(Kind.CLAUSE, within="plan") if rule == "clauses" else _CONDITION


def _after_prefix(operator: Token, outer: _Context) -> _Context:
    if operator in ("!", "!!"):
        return _Context(Kind.GOAL)
    if operator in ("?", "not"):
        return _CONDITION
    is_update = outer.kind is Kind.ACTION or outer.role is MentionRole.ADDS or (outer == _CONDITION and operator == "+")
    return _Context(Kind.BELIEF, MentionRole.USES if operator == "-" else MentionRole.ADDS) if is_update else outer
