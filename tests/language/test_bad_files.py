"""Files past a limit, and files that are not plan files."""

import os

import pytest

import bdi

MILLION = 1_000_000
TOO_DEEP, TOO_LONG = "nested more than 80 levels deep", "at most 2,000 steps and conditions"
HUGE = {
    "sum": (lambda: "+!g <- X = " + "1 + " * MILLION, TOO_DEEP),
    "power": (lambda: "+!g <- X = " + "1 ** " * MILLION, TOO_DEEP),
    "not": (lambda: "+!g : " + "not " * MILLION, TOO_DEEP),
    "brackets": (lambda: "p" + "(" * MILLION, TOO_DEEP),
    "braces": (lambda: "+!g. " + "{" * MILLION, TOO_DEEP),
    "and": (lambda: "+!g : " + "a & " * MILLION, TOO_LONG),
    "or": (lambda: "r :- " + "a | " * MILLION, TOO_LONG),
    "steps": (lambda: "+!g <- " + "a; " * MILLION, TOO_LONG),
    "blocks": (lambda: "+!g <- " + "if (a) {} " * MILLION, TOO_LONG),
    "forks": (lambda: "+!g <- " + "a |&| " * MILLION, TOO_LONG),
    "variables": (lambda: f"+!g({', '.join(f'X{n}' for n in range(1001))}).", "at most 1,000 variables"),
    "number": (lambda: f"p({'1' * MILLION}).", "at most 1000 digits"),
    "comment": (lambda: "/* " * MILLION, "no closing */"),
    "string": (lambda: 'p("' + "a " * MILLION, "no closing quote"),
    "name": (lambda: "a" * MILLION, "ends too soon"),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", HUGE)
def test_a_huge_definition_is_refused_before_its_end(name):
    """Most have no end, so to read them through would give another error."""
    text, cause = HUGE[name]
    with pytest.raises(bdi.LoadError) as raised:
        bdi.parse(text())
    assert cause in raised.value.cause
    assert raised.value.line == 1
    assert len(str(raised.value)) < 500


@pytest.mark.parametrize("name", ["sum", "and", "string"])
def test_text_from_outside_a_file_has_the_same_limits(name, cli, tmp_path):
    text = {"sum": "X = " + "1 + " * 10_000, "and": "a & " * 10_000, "string": 'p("a'}[name]
    with pytest.raises(bdi.LoadError) as raised:
        bdi.Agent.from_source("").query(text)
    assert HUGE[name][1] in raised.value.cause
    (tmp_path / "a.bdi").write_text("")
    assert HUGE[name][1] in cli("run", tmp_path / "a.bdi", "--believe", f"r :- {text}").err


@pytest.mark.slow
def test_a_definition_at_the_limits_runs(run):
    steps = "".join(f"X{n} = {n}; +p({n}); " for n in range(1000))
    assert run(f"!g. +!g <- {steps} .print(X999). +!h <- {steps} true.").printed == ["999"]


@pytest.mark.slow
def test_a_fact_may_hold_a_long_list(run):
    items = ", ".join(["-1"] * 20_000)
    assert run(f"p([{items}]). !g. +!g : p(L) <- .print(.length(L)).").printed == ["20000"]


@pytest.fixture
def fanning_out(tmp_path):
    """Each of 40 files includes the next twice."""

    def write(namespace, padding=""):
        for n in range(40):
            (tmp_path / f"{n}.bdi").write_text(f'{{ include("{n + 1}.bdi"{namespace}) }}' * 2)
        (tmp_path / "40.bdi").write_text(f"p. {padding}")
        return tmp_path / "0.bdi"

    return write


def test_a_file_is_included_once_in_a_namespace(fanning_out):
    assert len(bdi.load(fanning_out("")).beliefs) == 1


@pytest.mark.slow
def test_includes_that_double_at_each_level_are_refused(fanning_out):
    with pytest.raises(bdi.LoadError, match="at most 1,000 files"):
        bdi.load(fanning_out(", _"))
    with pytest.raises(bdi.LoadError, match="the program is larger than the limit of 50 MB"):
        bdi.load(fanning_out(", _", "//" + "x" * 10 * MILLION))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.bdi", "p.\nq(caf\xe9).".encode("latin-1"), "a.bdi:2:6: this file is not UTF-8"),
        ("a.bdi", "p.".encode("utf-16"), "a.bdi:1:1: this file is not UTF-8"),
        ("a.mas2j", "MAS m {}".encode("utf-16"), "a.mas2j:1:1: this file is not UTF-8"),
        ("a.py", b"import bdi\n", "a.py is a Python file, not a plan file"),
        ("a.bdi", b'{ include("a.bdi") }', "a.bdi includes itself"),
        ("a.bdi", b'{ include(".") }', "a.bdi:1:11: can't read"),
        ("a.bdi", rb'{ include("\0") }', "can't be the name of a file"),
        ("a.bdi", b'{ include("%s") }' % (b"x" * 5000), "a.bdi:1:11: can't read"),
        ("a.mas2j", b"MAS m { /* agents: }", "a.mas2j:1:9: this comment has no closing */"),
        ("a.mas2j", b"MAS m { infrastructure: J%s%s }" % (b"(a" * 5000, b")" * 5000), "J needs Java"),
        ("a.mas2j", b"MAS m { %s }" % (b" " * MILLION), "larger than the limit of 1 MB"),
    ],
    ids=range(11),
)
def test_the_cause_is_named(cli, tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    command = cli("run", tmp_path / name)
    assert command.status == 2
    assert message in command.err


@pytest.mark.slow
def test_a_file_past_the_limit_is_refused(tmp_path):
    with open(tmp_path / "a.bdi", "wb") as file:
        file.truncate(50 * MILLION + 1)
    with pytest.raises(bdi.LoadError, match="larger than the limit of 50 MB"):
        bdi.load(tmp_path / "a.bdi")


@pytest.mark.skipif(os.name == "nt", reason="makes a pipe and links")
def test_what_is_not_a_file_is_refused(cli, tmp_path):
    os.mkfifo(tmp_path / "pipe.bdi")
    (tmp_path / "loop.bdi").symlink_to("loop.bdi")
    (tmp_path / "link.bdi").symlink_to("a.bdi")
    (tmp_path / "a.bdi").write_text('{ include("link.bdi") }')
    assert "a device or a pipe" in cli("run", tmp_path / "pipe.bdi").err
    assert "a device or a pipe" in cli("run", os.devnull).err
    assert "Is a directory" in cli("run", tmp_path).err
    assert "symbolic links" in cli("run", tmp_path / "loop.bdi").err
    assert "includes itself" in cli("run", tmp_path / "a.bdi").err


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("goal g priority high.", "1:17: priority must be a number, not the name high"),
        ("+!g cost low.", "1:10: cost must be a number, not the name low"),
        ("motive m intensity strong if p.", "1:20: intensity must be a number, not the name strong"),
        ("goal g deadline [1].", "1:17: deadline must be a number, not a list"),
        ("goal g progress p & q.", "1:17: progress must be a number, not a condition"),
    ],
)
def test_a_clause_that_takes_a_number_is_given_one(cli, tmp_path, source, message):
    (tmp_path / "a.bdi").write_text(f"{source} !go. +!go <- .print(ran).")
    command = cli("run", tmp_path / "a.bdi")
    assert (command.status, command.out) == (2, "")
    assert message in command.err


def test_a_name_for_a_number_may_be_a_function_of_the_host(start):
    outcome = start("goal g priority high. !g. +!g <- .print(ran).")
    outcome.agent.function(lambda: 0.9, name="high")
    outcome.agent.run()
    assert outcome.printed == ["ran"]
