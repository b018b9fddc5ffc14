"""A failure's text and annotations are made when they are read, and say what was so when the step failed."""

import pytest

import bdi


@pytest.mark.parametrize(
    ("trigger", "printed"),
    [
        ("[error(X)]", "constraint_failed"),
        ("[error_msg(X)]", "(2 > 3) is false"),
        ("[code(X)]", "(2 > 3)"),
        ("[code_line(X)]", "2"),
        ("[source(X)]", "self"),
        ("[k(X), error(constraint_failed)]", "7"),
        ("[X]", "code((2 > 3))"),
    ],
)
def test_a_failure_plan_can_ask_for_each_annotation(run, trigger, printed):
    assert run(f"!g(2)[k(7)]. +!g(N) <-\n N > 3. -!g(_){trigger} <- .print(X).").printed == [printed]


def test_a_goals_own_error_annotation_stands_beside_the_failures(run):
    source = "!g[error(mine)]. +!g <- .fail. -!g[error(E)] : E \\== ia_failed <- .print(E)."
    assert run(source).printed == ["mine"]


def test_a_trigger_that_is_a_variable_gets_all_the_annotations(run):
    (line,) = run("!g. +!g <- ?p(1). -!G <- .print(G).").printed
    assert 'error_msg("p(1) is not believed")' in line


def test_the_text_is_that_of_the_moment_of_failure(run):
    source = """!g. +!g <- .set.create(S); !h(S).
        +!h(S) <- .set.add(S, a); ?p(S).
        -!h(S)[error_msg(M)] : .set.add(S, b) & false.
        -!h(S)[error_msg(M)] <- .print(M)."""
    assert run(source).printed == ["p({a}) is not believed"]


def test_a_failure_that_no_plan_takes_is_reported_as_it_was(run):
    (failure,) = run("!g. +!g <- !h(_). +!h(X) <- X = 1; X > 2. -!h(X) : X = 5 & false.").failures
    assert failure.message == "(1 > 2) is false"


@pytest.mark.parametrize("rounds", range(996, 1002))
def test_a_step_that_fails_at_the_end_of_a_long_turn_is_handled_in_that_turn(rounds, capsys):
    source = f"!g({rounds}). +!g(0) <- .fail. +!g(N) <- !g(N - 1). -!g(_) <- .print(handled)."
    agent = bdi.Agent.from_source(source, clock="virtual")
    for _ in range(4):
        agent.step()
        saved, agent = agent.snapshot(), bdi.Agent.from_source(source, clock="virtual")
        agent.restore(saved)
    assert capsys.readouterr().out == "[agent] handled\n"


def test_a_failure_plan_that_is_added_or_removed_counts_at_once(run):
    source = """!g. +!g <- !h; .add_plan({ @new -!f <- .print(inner) }); !h; .remove_plan(new); !h.
        +!h <- !f. +!f <- .fail. -!h <- .print(outer)."""
    assert run(source).printed == ["outer", "inner", "outer"]


@pytest.mark.parametrize("step", [".fail", "_ = 1 + X", "?p(1); .print(never)"])
def test_a_failure_plan_finds_the_goals_variables_free_however_its_first_steps_failed(run, step):
    source = f"!g. +!g <- !h(X); .print(X). +!h(X) <- X = tried; {step}. -!h(X) <- X = recovered."
    assert run(source).printed == ["recovered"]


def test_a_loop_through_a_belief_plan_that_is_added_later_keeps_a_short_stack(run, caplog):
    source = """!go. +!go <- !g(0); .add_plan({ +b(N) <- N < 50; !g(N + 1) }); !g(1).
        +!g(N) <- -+b(N)."""
    assert len(run(source).failures) == 1
    assert caplog.text.count("in +!g(") == 1
