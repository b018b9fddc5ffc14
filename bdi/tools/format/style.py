"""The style: for each rule of the grammar, where spaces go and where lines may end.

An author's line end is kept wherever there is a fold, and is closed up anywhere else.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from bdi.tools.format.words import INDENT, Fold, Part, Phrase, TokenStream, Word

MAX_CONTEXT_DEPTH = 48
MAX_BRACKET_DEPTH = 72
"""Past these columns, what needs several lines starts on a new one instead of being lined up where it is."""

_PLAN_MARKS = (":", "<:", "<-")
_CLOSERS = (".", "}", ")")


def apply_style(reading: TokenStream) -> list[Word]:
    """The words to print, each with its spaces and its fold."""
    words = reading.words
    for word, following in pairwise(words):
        _erase_if_spare(word, following)
    for item in reading.items:
        _style(item)
    _items(reading.items, words[-1])
    words[-1].fold, words[-1].starts_line = Fold(None, allows_blank=True), True
    return words


def _style(part: Part) -> None:
    if isinstance(part, Phrase):
        for inner in part.parts:
            _style(inner)
        if rule := _RULES.get(part.kind):
            rule(part)


def _is(part: Part, *texts: str) -> bool:
    return isinstance(part, Word) and part.text in texts


def _fold(word: Word, fold: Fold) -> None:
    word.fold, word.starts_line = fold, word.was_on_new_line


def _trailing(operator: Part, following: Part) -> None:
    """Where a line ends at this operator, it ends after it."""
    following.first.take_gap(operator.first, other_is_earlier=True)


def _runs(parts: Sequence[Part]) -> Iterator[list[Part]]:
    """The parts, grouped by the lines that the author started for them."""
    run: list[Part] = []
    for part in parts:
        if run and part.first.was_on_new_line:
            yield run
            run = []
        run.append(part)
    if run:
        yield run


def _erase_if_spare(word: Word, following: Word) -> None:
    """A `;` after the last step goes, unless comments that may be more steps come next."""
    if word.kind == "SEMICOLON" and following.text in _CLOSERS:
        _trailing(word, following)
        if not any(comment.line_ends for comment in following.comments):
            word.text = ""


# Terms


def _joined(phrase: Phrase) -> None:
    for part in phrase.parts[1:]:
        part.first.spaces = 0


def _prefix(phrase: Phrase) -> None:
    if not _is(phrase.parts[0], "not"):
        _joined(phrase)


def _series(parts: Sequence[Part]) -> None:
    """Operands with a comma or an operator between them. They fill lines, each lined up under the first."""
    for previous, operator, operand in zip(parts[::2], parts[1::2], parts[2::2], strict=False):
        operator.first.spaces = int(not _is(operator, ","))
        _trailing(operator, operand)
        together = (previous.first, operand.last)
        _fold(operand.first, Fold(parts[0].first, together, fills=True, after=previous.last, allows_blank=True))


def _infix(phrase: Phrase) -> None:
    _, operator, right = phrase.parts
    _trailing(operator, right)
    if operator.kind == "RELATION":
        _fold(right.first, Fold(phrase.first, outdent=-INDENT))
    else:
        _fold(right.first, Fold(phrase.first, (operator.first, right.last), fills=True))


def _bracketed(opener: Word, inside: Word, closer: Word, anchor: Word) -> None:
    """The closing bracket has a line of its own only if the contents start on one."""
    inside.spaces = closer.spaces = 0
    closer.fold = Fold(anchor, indented=True, outdent=INDENT)
    if inside is not closer:
        _fold(inside, Fold(anchor, (opener, closer), indented=True, beyond=MAX_BRACKET_DEPTH))
        closer.fold.with_word = inside


def _brackets(phrase: Phrase) -> None:
    _bracketed(phrase.first, phrase.parts[1].first, phrase.last, phrase.first)


def _arguments(phrase: Phrase) -> None:
    _series(phrase.parts[1:-1])
    _brackets(phrase)


def _list(phrase: Phrase) -> None:
    if len(phrase.parts) == len("[a|b]"):
        _series(phrase.parts[1:-1])
    _brackets(phrase)


def _record(phrase: Phrase) -> None:
    """Fields fill lines as arguments do, and each stays in one piece as far as it can."""
    parts = phrase.parts[1:-1]
    fields = list(parts[:1])
    if len(parts) > 1:
        fields = []
        for at in range(0, len(parts), len("k:v,")):
            key, colon, value, *comma = parts[at : at + len("k:v,")]
            colon.first.spaces = 0
            _trailing(colon, value)
            value.first.fold = Fold(key.first, indented=True)
            fields += [Phrase("field", [key, colon, value], key.first, value.last), *comma]
    _series(fields)
    _brackets(phrase)


def _belief_plan_or_record(phrase: Phrase) -> None:
    is_record = len(phrase.parts) == len("{k:v}") and (
        phrase.parts[1].kind != "prefix" or phrase.parts[1].last.kind == "NUMBER"
    )
    _record(phrase) if is_record else _quoted(_plan)(phrase)


# Bodies


def _body(phrase: Phrase) -> None:
    """Steps that shared a line go on doing so if they all fit; if not, each gets its own."""
    steps = [part for part in phrase.parts if part.kind != "SEMICOLON"]
    for part, following in pairwise(phrase.parts):
        if part.kind == "SEMICOLON":
            _trailing(part, following)
    for part in phrase.parts:
        if part.kind == "SEMICOLON":
            part.first.spaces = 0
    for run in _runs(steps):
        for step in run:
            if step is not steps[0]:
                _fold(step.first, Fold(phrase.first, (run[0].first, run[-1].last), allows_blank=True))


def _braced(phrase: Phrase, anchor: Word) -> None:
    """All on one line, or else with the braces on other lines than the contents."""
    inside, closer = phrase.parts[1].first, phrase.last
    _fold(closer, Fold(anchor, indented=True, outdent=INDENT))
    if inside is closer:
        closer.starts_line = False
    elif closer.fold:
        _fold(inside, Fold(anchor, (phrase.first, closer), indented=True))
        closer.fold.with_word = inside


def _block(phrase: Phrase) -> None:
    keyword, parts = phrase.first, phrase.parts
    previous: Word | None = None
    for at, part in enumerate(parts):
        if _is(part, "("):
            _bracketed(part.first, parts[at + 1].first, parts[at + 2].first, keyword)
        elif _is(part, "elif", "else"):
            _fold(part.first, Fold(keyword, (keyword, phrase.last), after=previous))
        elif isinstance(part, Phrase) and part.kind == "braces" and _is(parts[at - 1], ")", "else"):
            _braced(part, keyword)
            if len(part.parts) > len("{}") and (fold := part.parts[1].first.fold):
                fold.with_word = previous
            previous = part.last


# Definitions


def _value(phrase: Phrase) -> None:
    if len(phrase.parts) > 1:
        _, keyword, condition = phrase.parts
        keyword.first.take_gap(condition.first, other_is_earlier=False)
        _fold(keyword.first, Fold(phrase.first, (phrase.first, phrase.last)))


def _clauses(clauses: Phrase, head: Word) -> None:
    """Those that share a line of their own have two spaces between them, since no punctuation parts them."""
    for run in _runs(clauses.parts):
        has_own_line = run[0].first.was_on_new_line
        together = (run[0].first if has_own_line else head, run[-1].last)
        for clause in run:
            is_set_apart = clause.first.was_set_apart if clause.first.is_tied else has_own_line
            clause.first.spaces = 2 if is_set_apart else 1
            _fold(clause.first, Fold(head, together, indented=True))


def _plan(parts: Sequence[Part]) -> None:
    """From the label to the end of the body. A plan that needs several lines has `<-` at the start of one."""
    parts = [inner for part in parts for inner in _opened(part, "quoted_head", "goal_condition")]
    head, last = parts[0].first, parts[-1].last
    if parts[0].kind == "label":
        _fold(parts[1].first, Fold(head, (head, last)))
        head = parts[1].first
    for part, following in zip(parts, [*parts[1:], parts[-1]], strict=True):
        if part.kind == "GOAL_TRIGGER":
            following.first.spaces = 0
        elif isinstance(part, Phrase) and part.kind == "clauses":
            _clauses(part, head)
        elif isinstance(part, Word) and part.text in _PLAN_MARKS:
            part.take_gap(following.first, other_is_earlier=False)
            fold = Fold(head, (head, last), indented=True, outdent=len(part.text) + 1)
            if part.text != "<-":
                fold.together, fold.beyond = (head, following.last), MAX_CONTEXT_DEPTH
            _fold(part, fold)


def _opened(part: Part, *kinds: str) -> Sequence[Part]:
    return part.parts if isinstance(part, Phrase) and part.kind in kinds else (part,)


def _rule(parts: Sequence[Part]) -> None:
    if len(parts) > 1:
        head, neck, condition = parts
        _trailing(neck, condition)
        _fold(condition.first, Fold(head.first, (head.first, condition.last), indented=True))


def _declaration(parts: Sequence[Part]) -> None:
    keyword, *subjects = parts
    if isinstance(clauses := subjects[-1], Phrase) and clauses.kind == "clauses":
        _clauses(clauses, keyword.first)
        subjects.pop()
    _series(subjects)


def _quoted(style: Callable[[Sequence[Part]], None]) -> Callable[[Phrase], None]:
    def in_braces(phrase: Phrase) -> None:
        style(phrase.parts[1:-1])
        _braced(phrase, phrase.first)

    return in_braces


# Files


def _items(items: Sequence[Part], end: Word, owner: Word | None = None) -> None:
    """Facts, initial goals and declarations may share a line. `owner` starts the plan that these are sub-plans of."""
    for item, following in zip(items, [*(item.first for item in items[1:]), end], strict=False):
        if _is(item.last, "."):
            _full_stop(item, following)
    plan = None
    for previous, item in zip([None, *items], items, strict=False):
        if isinstance(item, Phrase) and item.kind == "sub_plans" and plan:
            _sub_plans(item, plan)
            continue
        plan = item.first
        fold = Fold(owner, indented=True) if owner else Fold(None)
        _fold(item.first, fold)
        if previous is not None:
            fold.together, fold.allows_blank = (previous.first, item.last), True
        if previous is None or not (_shares_lines(previous) and _shares_lines(item)):
            item.first.starts_line |= not item.first.is_tied


def _full_stop(item: Part, following: Word) -> None:
    """It stays below comments that have lines of their own, since they are part of the item."""
    item.last.spaces, item.last.fold = 0, Fold(item.first, indented=True)
    if not any(comment.line_ends for comment in item.last.comments):
        _trailing(item.last, following)


def _shares_lines(item: Part) -> bool:
    is_fact = isinstance(item, Phrase) and item.kind == "belief" and len(item.parts) == len("b.")
    return is_fact or item.kind in ("initial_goal", "declaration")


def _sub_plans(phrase: Phrase, plan: Word) -> None:
    """The opening brace ends the plan's last line, unless a comment is in the way."""
    phrase.first.fold = Fold(plan)
    _items(phrase.parts[1:-1], phrase.last, plan)
    phrase.last.fold = Fold(plan, indented=True, outdent=INDENT)
    phrase.last.starts_line = len(phrase.parts) > len("{}") and not phrase.last.is_tied


_RULES: dict[str, Callable[[Phrase], None]] = {
    **dict.fromkeys(("literal", "label", "trigger", "subject", "initial_goal"), _joined),
    **dict.fromkeys(("chain", "items"), lambda phrase: _series(phrase.parts)),
    **dict.fromkeys(("quoted_plan", "quoted_unguarded_belief_plan"), _quoted(_plan)),
    "quoted_belief_plan": _belief_plan_or_record,
    "record": _record,
    "quoted_rule": _quoted(_rule),
    "prefix": _prefix,
    "infix": _infix,
    "arguments": _arguments,
    "list": _list,
    "group": _brackets,
    "body": _body,
    "braces": lambda phrase: _braced(phrase, phrase.first),
    "block": _block,
    "value": _value,
    "clause": lambda phrase: _series(phrase.parts[1:]),
    "plan": lambda phrase: _plan(phrase.parts),
    "belief": lambda phrase: _rule(phrase.parts[:-1]),
    "declaration": lambda phrase: _declaration(phrase.parts[:-1]),
}
