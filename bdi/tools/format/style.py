"""The style: for each rule of the grammar, where spaces go and where lines may end.

An author's line end is kept wherever there is a wrap point, and is removed anywhere else.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise

from bdi.tools.format.tokens import INDENT, Part, SourceToken, TokenGroup, TokenStream, WrapPoint

MAX_CONTEXT_DEPTH = 48
MAX_BRACKET_DEPTH = 72
"""Past these columns, what needs several lines starts on a new one instead of being lined up where it is."""

_PLAN_MARKS = (":", "<:", "<-")
_CLOSERS = (".", "}", ")")


def apply_style(stream: TokenStream) -> list[SourceToken]:
    """Set each token's spaces and wrap point, and return the tokens to print."""
    tokens = stream.tokens
    for token, following in pairwise(tokens):
        _drop_last_semicolon(token, following)
    for item in stream.items:
        _style(item)
    _items(stream.items, tokens[-1])
    tokens[-1].wrap, tokens[-1].starts_line = WrapPoint(None, allows_blank=True), True
    return tokens


def _style(part: Part) -> None:
    if isinstance(part, TokenGroup):
        for inner in part.parts:
            _style(inner)
        if rule := _RULES.get(part.kind):
            rule(part)


def _is(part: Part, *texts: str) -> bool:
    return isinstance(part, SourceToken) and part.text in texts


def _wrap_at(token: SourceToken, wrap: WrapPoint) -> None:
    """Let a line end before the token, and keep the author's line end there."""
    token.wrap, token.starts_line = wrap, token.was_on_new_line


def _trailing(operator: Part, following: Part) -> None:
    """Move a line end before the operator to after it."""
    following.first.take_gap(operator.first, other_is_earlier=True)


def _runs(parts: Sequence[Part]) -> list[list[Part]]:
    """Group the parts by the lines that the author put them on."""
    runs: list[list[Part]] = []
    for part in parts:
        if not runs or part.first.was_on_new_line:
            runs.append([])
        runs[-1].append(part)
    return runs


def _drop_last_semicolon(token: SourceToken, following: SourceToken) -> None:
    """Remove a `;` after the last step, unless comments follow that may be more steps."""
    if token.kind == "SEMICOLON" and following.text in _CLOSERS:
        _trailing(token, following)
        if not any(comment.line_ends for comment in following.comments):
            token.text = ""


# Terms


def _joined(group: TokenGroup) -> None:
    """Leave no spaces between the group's parts."""
    for part in group.parts[1:]:
        part.first.spaces = 0


def _prefix(group: TokenGroup) -> None:
    if not _is(group.parts[0], "not"):
        _joined(group)


def _series(parts: Sequence[Part]) -> None:
    """Lay out operands with a comma or an operator between them. They fill lines, each lined up under the first."""
    for previous, operator, operand in zip(parts[::2], parts[1::2], parts[2::2], strict=False):
        operator.first.spaces = int(not _is(operator, ","))
        _trailing(operator, operand)
        together = (previous.first, operand.last)
        _wrap_at(operand.first, WrapPoint(parts[0].first, together, fills=True, after=previous.last, allows_blank=True))


def _infix(group: TokenGroup) -> None:
    _, operator, right = group.parts
    _trailing(operator, right)
    if operator.kind == "RELATION":
        _wrap_at(right.first, WrapPoint(group.first, outdent=-INDENT))
    else:
        _wrap_at(right.first, WrapPoint(group.first, (operator.first, right.last), fills=True))


def _bracketed(opener: SourceToken, inside: SourceToken, closer: SourceToken, anchor: SourceToken) -> None:
    """Lay out brackets. The closing one has a line of its own only if the contents start on one."""
    inside.spaces = closer.spaces = 0
    closer.wrap = WrapPoint(anchor, indented=True, outdent=INDENT)
    if inside is not closer:
        _wrap_at(inside, WrapPoint(anchor, (opener, closer), indented=True, beyond=MAX_BRACKET_DEPTH))
        closer.wrap.with_token = inside


def _brackets(group: TokenGroup) -> None:
    """Lay out arguments, a list, or a term in parentheses."""
    _series(group.parts[1:-1])
    _bracketed(group.first, group.parts[1].first, group.last, group.first)


def _record(group: TokenGroup) -> None:
    """Lay out a record. Its fields fill lines as arguments do, and each stays in one piece as far as it can."""
    opener, *parts, closer = group.parts
    fields: list[Part] = []
    for at in range(0, len(parts) - 1, len("k:v,")):
        key, colon, value, *comma = parts[at : at + len("k:v,")]
        colon.first.spaces = 0
        _trailing(colon, value)
        value.first.wrap = WrapPoint(key.first, indented=True)
        fields += [TokenGroup("field", [key, colon, value], key.first, value.last), *comma]
    _brackets(group._replace(parts=[opener, *(fields or parts), closer]))


def _belief_plan_or_record(group: TokenGroup) -> None:
    is_record = len(group.parts) == len("{k:v}") and (
        group.parts[1].kind != "prefix" or group.parts[1].last.kind == "NUMBER"
    )
    _record(group) if is_record else _quoted(_plan)(group)


# Bodies


def _body(group: TokenGroup) -> None:
    """Lay out steps. Those that shared a line still do if they all fit, and otherwise each gets its own."""
    steps = [part for part in group.parts if part.kind != "SEMICOLON"]
    for part, following in pairwise(group.parts):
        if part.kind == "SEMICOLON":
            _trailing(part, following)
    for part in group.parts:
        if part.kind == "SEMICOLON":
            part.first.spaces = 0
    for run in _runs(steps):
        for step in run:
            if step is not steps[0]:
                _wrap_at(step.first, WrapPoint(group.first, (run[0].first, run[-1].last), allows_blank=True))


def _braced(group: TokenGroup, anchor: SourceToken) -> None:
    """Put the braces and their contents on one line, or else put the braces on other lines than the contents."""
    inside, closer = group.parts[1].first, group.last
    _wrap_at(closer, WrapPoint(anchor, indented=True, outdent=INDENT))
    if inside is closer:
        closer.starts_line = False
    elif closer.wrap:
        _wrap_at(inside, WrapPoint(anchor, (group.first, closer), indented=True))
        closer.wrap.with_token = inside


def _block(group: TokenGroup) -> None:
    keyword, parts = group.first, group.parts
    previous: SourceToken | None = None
    for at, part in enumerate(parts):
        if _is(part, "("):
            _bracketed(part.first, parts[at + 1].first, parts[at + 2].first, keyword)
        elif _is(part, "elif", "else"):
            _wrap_at(part.first, WrapPoint(keyword, (keyword, group.last), after=previous))
        elif isinstance(part, TokenGroup) and part.kind == "braces" and _is(parts[at - 1], ")", "else"):
            _braced(part, keyword)
            if len(part.parts) > len("{}") and (wrap := part.parts[1].first.wrap):
                wrap.with_token = previous
            previous = part.last


# Definitions


def _value(group: TokenGroup) -> None:
    if len(group.parts) > 1:
        _, keyword, condition = group.parts
        keyword.first.take_gap(condition.first, other_is_earlier=False)
        _wrap_at(keyword.first, WrapPoint(group.first, (group.first, group.last)))


def _clauses(clauses: TokenGroup, head: SourceToken) -> None:
    """Lay out clauses. Those that share a line of their own get two spaces between them, having no punctuation."""
    for run in _runs(clauses.parts):
        has_own_line = run[0].first.was_on_new_line
        together = (run[0].first if has_own_line else head, run[-1].last)
        for clause in run:
            is_set_apart = clause.first.was_set_apart if clause.first.is_tied else has_own_line
            clause.first.spaces = 2 if is_set_apart else 1
            _wrap_at(clause.first, WrapPoint(head, together, indented=True))


def _plan(parts: Sequence[Part]) -> None:
    """Lay out a plan from its label to the end of its body. If it needs several lines, `<-` starts one."""
    parts = [inner for part in parts for inner in _opened(part, "quoted_head", "goal_condition")]
    head, last = parts[0].first, parts[-1].last
    if parts[0].kind == "label":
        _wrap_at(parts[1].first, WrapPoint(head, (head, last)))
        head = parts[1].first
    for part, following in zip(parts, [*parts[1:], parts[-1]], strict=True):
        if part.kind == "GOAL_TRIGGER":
            following.first.spaces = 0
        elif isinstance(part, TokenGroup) and part.kind == "clauses":
            _clauses(part, head)
        elif isinstance(part, SourceToken) and part.text in _PLAN_MARKS:
            part.take_gap(following.first, other_is_earlier=False)
            wrap = WrapPoint(head, (head, last), indented=True, outdent=len(part.text) + 1)
            if part.text != "<-":
                wrap.together, wrap.beyond = (head, following.last), MAX_CONTEXT_DEPTH
            _wrap_at(part, wrap)


def _opened(part: Part, *kinds: str) -> Sequence[Part]:
    return part.parts if isinstance(part, TokenGroup) and part.kind in kinds else (part,)


def _rule(parts: Sequence[Part]) -> None:
    if len(parts) > 1:
        head, neck, condition = parts
        _trailing(neck, condition)
        _wrap_at(condition.first, WrapPoint(head.first, (head.first, condition.last), indented=True))


def _declaration(parts: Sequence[Part]) -> None:
    keyword, *heads = parts
    if isinstance(clauses := heads[-1], TokenGroup) and clauses.kind == "clauses":
        _clauses(clauses, keyword.first)
        heads.pop()
    _series(heads)


def _quoted(style: Callable[[Sequence[Part]], None]) -> Callable[[TokenGroup], None]:
    def in_braces(group: TokenGroup) -> None:
        style(group.parts[1:-1])
        _braced(group, group.first)

    return in_braces


# Files


def _items(items: Sequence[Part], end: SourceToken, owner: SourceToken | None = None) -> None:
    """Lay out the items of a file or, with the first token of a plan as `owner`, its sub-plans.

    Facts, initial goals and declarations may share a line.
    """
    for item, following in zip(items, [*(item.first for item in items[1:]), end], strict=False):
        if _is(item.last, "."):
            _full_stop(item, following)
    plan = None
    for previous, item in zip([None, *items], items, strict=False):
        if isinstance(item, TokenGroup) and item.kind == "sub_plans" and plan:
            _sub_plans(item, plan)
            continue
        plan = item.first
        wrap = WrapPoint(owner, indented=True) if owner else WrapPoint(None)
        _wrap_at(item.first, wrap)
        if previous is not None:
            wrap.together, wrap.allows_blank = (previous.first, item.last), True
        if previous is None or not (_shares_lines(previous) and _shares_lines(item)):
            item.first.starts_line |= not item.first.is_tied


def _full_stop(item: Part, following: SourceToken) -> None:
    """Place an item's final `.`. It stays below comments on lines of their own, since they are part of the item."""
    item.last.spaces, item.last.wrap = 0, WrapPoint(item.first, indented=True)
    if not any(comment.line_ends for comment in item.last.comments):
        _trailing(item.last, following)


def _shares_lines(item: Part) -> bool:
    is_fact = isinstance(item, TokenGroup) and item.kind == "belief" and len(item.parts) == len("b.")
    return is_fact or item.kind in ("initial_goal", "declaration")


def _sub_plans(group: TokenGroup, plan: SourceToken) -> None:
    """Lay out sub-plans. The opening brace ends the plan's last line, unless a comment is in the way."""
    group.first.wrap = WrapPoint(plan)
    _items(group.parts[1:-1], group.last, plan)
    group.last.wrap = WrapPoint(plan, indented=True, outdent=INDENT)
    group.last.starts_line = len(group.parts) > len("{}") and not group.last.is_tied


_RULES: dict[str, Callable[[TokenGroup], None]] = {
    **dict.fromkeys(("literal", "label", "trigger", "subject", "initial_goal"), _joined),
    **dict.fromkeys(("arguments", "list", "group"), _brackets),
    **dict.fromkeys(("chain", "items"), lambda group: _series(group.parts)),
    **dict.fromkeys(("quoted_plan", "quoted_unguarded_belief_plan"), _quoted(_plan)),
    "quoted_belief_plan": _belief_plan_or_record,
    "record": _record,
    "quoted_rule": _quoted(_rule),
    "prefix": _prefix,
    "infix": _infix,
    "body": _body,
    "braces": lambda group: _braced(group, group.first),
    "block": _block,
    "value": _value,
    "clause": lambda group: _series(group.parts[1:]),
    "plan": lambda group: _plan(group.parts),
    "belief": lambda group: _rule(group.parts[:-1]),
    "declaration": lambda group: _declaration(group.parts[:-1]),
}
