"""What the style looks like."""

import sys
from pathlib import Path

import pytest

import bdi
from bdi.tools.format.formatter import formatted

NAME = "a_long_name_" + "x" * 26
CASES = {
    "spaces": (
        '+ !g( X,Y ):not(a&b)|~ c&X>-1<-.print( "a",[ H|T ] );- + n(X+1);ns :: f ; !! h .',
        '+!g(X, Y) : not (a & b) | ~c & X > -1 <- .print("a", [H | T]); -+n(X + 1); ns::f; !!h.',
    ),
    "the arrow starts a line": ("+!g : c <-\n\ta;\n\tb.", "+!g : c\n <- a;\n    b."),
    "a context on its own line": ("+!g :\n a\n & b <- c.", "+!g\n  : a &\n    b\n <- c."),
    "a label above a long plan": ("@l +!g <- a;\nb.\n@m +!h <- c.", "@l\n+!g\n <- a;\n    b.\n@m +!h <- c."),
    "clauses": (
        "goal g  for m\nwhen a\n utility 1 deadline 2.",
        "goal g for m\n    when a\n    utility 1  deadline 2.",
    ),
    "a rule": ("r(X) :- a(X)\n& b(X).", "r(X) :-\n    a(X) &\n    b(X)."),
    "facts share a line, plans don't": ("a. b. !g. +!g. +!h. c.", "a. b. !g.\n+!g.\n+!h.\nc."),
    "blank lines": ("\n\na.\n\n\n\n+!g <-\n\n a;\n\n\n b.\n\n", "a.\n\n+!g\n <- a;\n\n    b."),
    "the last semicolon": ("+!g <- if (c) { a; }; b;\n.", "+!g <- if (c) { a }; b."),
    "blocks": (
        "+!g <- if (c)\n{\na\n}\nelse { b }.",
        "+!g\n <- if (c) {\n        a\n    } else {\n        b\n    }.",
    ),
    "short branches": ("+!g <- if (c) { a }\nelse { b }.", "+!g\n <- if (c) { a }\n    else { b }."),
    "arguments line up": ("f(a,\nb\n).", "f(a,\n  b)."),
    "or hang": ("f([\na,\nb], c).", "f([\n    a,\n    b\n], c)."),
    "a long plan": (
        f"+!g : {NAME} <- {NAME}; {NAME}.",
        f"+!g : {NAME}\n <- {NAME}; {NAME}.",
    ),
    "long steps": (f"+!g <- {NAME}; {NAME}; {NAME}; a.", f"+!g\n <- {NAME};\n    {NAME};\n    {NAME};\n    a."),
    "a long condition": (f"r :- {NAME} & {NAME} & {NAME} & a.", f"r :-\n    {NAME} & {NAME} &\n    {NAME} & a."),
    "a context far to the right": (
        f"+!g({NAME}, {NAME}) : {NAME} <- a.",
        f"+!g({NAME}, {NAME})\n  : {NAME}\n <- a.",
    ),
    "comments": (
        "a.// one\n  // two\n+!g <- // three\n a // four\n ; b /* five */ .",
        "a.  // one\n    // two\n+!g  // three\n <- a;  // four\n    b /* five */.",
    ),
    "lined-up comments stay so": (
        "a( 1 ).    // one\nlonger(1). // two\n\nb.         // three",
        "a(1).       // one\nlonger(1).  // two\n\nb.          // three",
    ),
    "a comment on the first step": ("+!g\n<- // why\n a.", "+!g\n    // why\n <- a."),
    "steps in comments": ("+!g <- a;\n// b;\n.", "+!g\n <- a;\n    // b;\n    ."),
    "a block comment moves as one": ("  /* a\n   * b\n   */\n  c.", "/* a\n * b\n */\nc."),
    "a silenced line stays whole": (
        f"+!g <- {NAME}; {NAME}; {NAME}(X). // bdi: ignore unbound-variable",
        f"+!g <- {NAME}; {NAME}; {NAME}(X).  // bdi: ignore unbound-variable",
    ),
    "only a comment": ("  // nothing", "// nothing"),
}


@pytest.mark.parametrize(("before", "after"), CASES.values(), ids=CASES)
def test_layout(before, after):
    assert formatted(before) == f"{after}\n"
    assert formatted(after) == f"{after}\n"


def test_a_careful_authors_file_is_left_alone():
    text = Path(__file__).with_name("every_construct.bdi").read_text(encoding="utf-8")
    assert formatted(text) == text


def test_an_empty_file_stays_empty():
    assert formatted("") == formatted("\n \n") == ""


def test_a_missing_full_stop_is_refused_and_not_joined_up():
    with pytest.raises(bdi.LoadError, match="missing"):
        formatted("first\nsecond.")


@pytest.mark.parametrize("text", ["a(" * 39 + "b" + ")" * 39 + ".", "+!g <- " + "if (a) {" * 39 + "}" * 39 + "."])
def test_deep_nesting(text):
    assert "".join(formatted(text).split()) == "".join(text.split())


def test_brackets_past_all_reason_are_refused():
    with pytest.raises(bdi.LoadError, match="nested"):
        formatted("a :- " + "(" * 5000 + "b" + ")" * 5000 + ".")


def calls_to_format(text):
    calls = []
    sys.setprofile(lambda *_: calls.append(None))
    try:
        formatted(text)
    finally:
        sys.setprofile(None)
    return len(calls)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("start", "each", "end"),
    [("", "+!g(X):b<-a;c. // d\n", ""), ("+!g<-", "a(1);", "b."), ("l([", "f(1),", "2])."), ("", "a(1).  ", "")],
)
def test_the_work_grows_as_the_file_does(start, each, end):
    formatted(start + each + end)
    assert calls_to_format(start + each * 400 + end) < 4.2 * calls_to_format(start + each * 100 + end)
