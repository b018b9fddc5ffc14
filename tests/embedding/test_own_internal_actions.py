"""Actions, functions and predicates that the host registers with a leading dot."""

import pytest

import bdi
from bdi.testing import Scenario
from bdi.tools.check.check import findings_in

SQUARE = "!go. +!go <- .square(3, X); .print(X)."


@pytest.mark.parametrize(
    ("plan", "printed"),
    [
        (": .is_small(3) <- .square(3, X); .print(X)", "9"),
        (": .square(3, X) & not .is_small(X + 1) <- .print(X)", "9"),
        ("<- .print(.half(4) + .half(2), .half(8))", "34"),
        ("<- .is_small(1); .findall(N, .member(N, [1, 20]) & .is_small(N), L); .print(L)", "[1]"),
        ("<- Step = { .square(4, X) }; Step; .print(X)", "16"),
        ("<- .add_plan({ +!new <- .square(5, X); .print(X) }); !new", "25"),
        ("<- .later(X); .print(X)", "7"),
    ],
)
def test_they_stand_wherever_an_internal_action_can(start, plan, printed):
    async def later():
        return 7

    outcome = start(f"!go. +!go {plan}.", **{".square": lambda x: x * x, ".later": later})
    outcome.agent.predicate(lambda x: x < 10, name=".is_small")
    outcome.agent.function(lambda x: x / 2, name=".half")
    outcome.agent.run()
    assert outcome.printed == [printed]
    assert outcome.agent.holds(".is_small(.half(4))")
    assert bdi.check(outcome.agent) == []


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (".prnit(a)", r"1:14: there is no internal action \.prnit; did you mean \.print\?"),
        (".sqare(3, _); wave", r"did you mean \.square\? .*must supply \.sqare/2, wave/0"),
        (".print(.lenght([]))", r"there is no function \.lenght; did you mean \.length\?"),
        (".square(1, 2, 3)", "takes 1 argument"),
    ],
)
def test_an_unknown_one_is_reported_at_the_start(start, body, message):
    outcome = start(f"!go. +!go <- {body}.", **{".square": lambda x: x * x})
    with pytest.raises(bdi.LoadError, match=message):
        outcome.agent.run()


def test_a_plan_that_is_added_with_an_unknown_one_is_refused(run):
    (failure,) = run("!go. +!go <- .add_plan({ +!new <- .prnit(a) }).").failures
    assert "did you mean .print?" in failure.message


def test_the_standard_library_is_not_replaced():
    with pytest.raises(ValueError, match="standard library"):
        bdi.Agent.from_source("").action(print, name=".print")


def test_one_is_faked_only_if_the_test_asks():
    with pytest.raises(bdi.LoadError, match=r"no internal action \.square"):
        Scenario.from_source(SQUARE).run()
    faked, real = Scenario.from_source(SQUARE), Scenario.from_source(SQUARE)
    faked.fake(".square(3, _)", returns=10)
    real.agent.action(lambda x: x * x, name=".square")
    for scenario in (faked, real):
        scenario.run()
    assert (faked.printed, real.printed) == (["10"], ["9"])


def test_from_the_command_line(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.asl").write_text("!go. +!go <- .beep; .square(3, X); .print(X + .half(2)).")
    (tmp_path / "tools.py").write_text("def beep(): pass\ndef square(x): return x * x\ndef half(x): return x / 2")
    (tmp_path / "test_a.bdi").write_text("@t[test] +!t <- test.fake(.square(_, _), returns(4)); .square(2, X); X == 4.")
    assert "no internal action .beep" in cli("run", "a.asl").err
    assert cli("run", "a.asl", "--actions", "tools.py", "--record", "run.jsonl").printed == ["10"]
    assert cli("replay", "run.jsonl").status == cli("regress", "run.jsonl").status == 0
    assert cli("check", "a.asl", "--actions", "tools.py").status == cli("check", "test_a.bdi").status == 0
    assert cli("test", "test_a.bdi").status == 0


def test_the_checker_doubts_one_until_it_is_given(tmp_path):
    (finding,) = findings_in(tmp_path / "a.bdi", SQUARE)
    assert (finding.name, finding.severity) == ("unknown-action", "warning")
    assert findings_in(tmp_path / "a.bdi", "// bdi: given .square\n" + SQUARE) == []


@pytest.mark.parametrize(
    "source",
    [
        "!goto(a). +!goto(X) <- goto(X).",
        "+!goto(X) <- !move(X). +!move(X) <- goto(X).",
        "!goto(a). +!goto(X) <- +at(X). +lost <- goto(home).",
    ],
)
def test_an_action_may_share_a_goals_name(tmp_path, source):
    assert findings_in(tmp_path / "a.bdi", source) == []


def test_an_action_that_its_goal_calls_is_not_taken_for_that_goal(start):
    agent = start("!goto(a). +!goto(X) <- !move(X). +!move(X) <- goto(X).").agent
    (finding,) = bdi.check(agent)
    with pytest.raises(bdi.LoadError, match="no action goto/1") as refusal:
        agent.run()
    assert "!goto" not in finding.message + refusal.value.cause
