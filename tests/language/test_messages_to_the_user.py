"""What a user is told about a file that can't be loaded, and about a plan that fails."""

import pytest

import bdi


@pytest.mark.parametrize(
    ("source", "place", "cause"),
    [
        ("+!g <- a b.", "1:10", "expected `;` or `.`"),
        ("+!g <- a;\n  b(1.", "2:6", "`)`"),
        ("+!g <- a", "1:9", "the text ends too soon"),
        ("a(1)\nb(2).", "2:1", "expected"),
        ("+!g : X != 1 <- a.", "1:9", "write \\== for"),
        ("+!g : a && b.", "1:10", "write & for"),
        ("+!g <- a().", "1:10", "leave out the brackets"),
        ('+!g <- .print("a).', "1:15", "no closing quote"),
        ("/* a.", "1:1", "no closing */"),
        ("# a\nb.", "1:1", "a comment starts with //"),
        ("+!g <- .print(\u201ca\u201d).", "1:15", "typographic quote"),
        ("At(home).", "1:1", "a name starts in lower case"),
        ("X.", "1:1", "can't be the variable X"),
        ("+!g <- 3.", "1:8", "a value can't be a step"),
        ("+!g <- a -b.", "1:8", "is a `;` missing"),
        ('+!g <- X = "a" + "b".', "1:12", ".concat joins"),
        ("+!g : 3 <- a.", "1:7", "a condition is needed"),
        ("+!g : .wait(1) <- a.", "1:7", "can only be a step"),
        ("+!g <- .length(a).", "1:8", ".length takes 2 argument(s), not 1"),
        ("+!g <- X = math.sqr(2).", "1:12", "did you mean math.sqrt?"),
        ("+!g <- !.print(1).", "1:9", "can't be the internal action"),
    ],
)
def test_a_mistake_is_named_with_its_place(source, place, cause):
    with pytest.raises(bdi.LoadError) as raised:
        bdi.parse(source)
    first, line, caret = str(raised.value).splitlines()
    assert first.startswith(f"<source>:{place}: "), first
    assert cause in first
    row, column = map(int, place.split(":"))
    assert (line.strip(), caret.index("^")) == (source.splitlines()[row - 1].strip(), 3 + column)


def test_a_failure_shows_the_stack_of_goals(cli, tmp_path):
    file = tmp_path / "cook.asl"
    file.write_text(
        "!dinner.\n+!dinner <- !cook(soup);\n  .print(eat).\n+!cook(D) <- .print(D);\n  ?have(salt); true.\n"
    )
    result = cli("run", file)
    assert result.status == 1
    lines = [line.replace(str(file), "FILE") for line in result.err.splitlines()]
    assert lines[0] == "[cook] FILE:5: have(salt) is not believed"
    assert [line for line in lines if line.startswith("  in ")] == [
        "  in +!cook(soup) (FILE:5)",
        "  in +!dinner (FILE:2)",
    ]


@pytest.mark.parametrize(
    ("step", "error", "message"),
    [
        ("!nothing", "no_relevant", "nothing has no relevant plan"),
        ("!g(2)", "no_applicable", "g(2) has no applicable plan"),
        ("X = 1; X > 2", "constraint_failed", "(1 > 2) is false"),
        ("X = Y + 1", "ia_failed", "Y has no value"),
        ("X = a; Y = X * 2", "ia_failed", "a is not a number"),
        ("X = 1 div 0", "ia_failed", "div by zero"),
        ("!G", "ia_failed", "has no value"),
        ("G", "ia_failed", "has no value"),
        ("G = 3; +G", "ia_failed", "3 is not a literal"),
        ("?G[k]", "test_goal_failed", "is not believed"),
        ("!bad |&| .wait(5)", "ia_failed", ".fail failed"),
    ],
)
def test_a_failure_has_a_cause_and_a_line(run, step, error, message):
    (failure,) = run(f"!go. +!g(1).\n+!go <- .print(a);\n{step}; .print(b). +!bad <- .fail.").failures
    assert (failure.error, failure.line) == (error, 3)
    assert message in failure.message


def test_a_context_that_cannot_be_worked_out_is_false_with_a_warning(run, caplog):
    assert run("!g(a).\n+!g(X) : X + 1 > 0.\n+!g(_) <- .print(next).").printed == ["next"]
    assert "the context at <source>:2 is taken as false: a is not a number" in caplog.text
