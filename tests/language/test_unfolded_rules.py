"""Rules that don't recurse run as plain loops, and still follow every change to the program."""

import pytest


def test_a_rule_that_closes_a_cycle_makes_its_callers_recurse_to_any_depth(run):
    source = """down(N) :- step(N). step(0) :- true.
        !go. +!go <- ?down(0); +{ step(N) :- N > 0 & down(N - 1) }; ?down(5000); .print(deep)."""
    assert run(source).printed == ["deep"]


def test_a_running_plan_sees_rules_and_facts_come_and_go(run):
    source = """outer(X) :- inner(X). inner(X) :- X = 1. !go. +!show <- .findall(X, outer(X), All); .print(All).
        +!go <- !show; +inner(2); !show; +>{ inner(X) :- X = 3 }; !show; -{ inner(X) :- X = 1 }; !show."""
    assert run(source).printed == ["[1]", "[2,1]", "[2,1,3]", "[2,3]"]


@pytest.mark.slow
def test_a_chain_of_rules_may_be_of_any_length(run):
    chain = " ".join(f"r{n}(X) :- r{n + 1}(X)." for n in range(1100))
    assert run(f"{chain} r1100(end). !go. +!go : r0(X) <- .print(X).").printed == ["end"]


@pytest.mark.parametrize("recursion", ["", "r(X, Y) :- false & r(X, Y)."])
@pytest.mark.parametrize(
    ("rule", "answers"),
    [
        ("r(X, X) :- n(X).", "[p(1,1),p(2,2)]"),
        ("r(X, X + 1) :- n(X).", "[p(1,2),p(2,3)]"),
        ("r(f(X), [X | Y]) :- n(X) & Y = [].", "[p(f(1),[1]),p(f(2),[2])]"),
        ("r(X, k[X]) :- n(X).", "[p(1,k[1]),p(2,k[2])]"),
        ("r(X, Y) :- n(X) & (X == 1 & Y = a | Y = b).", "[p(1,a),p(1,b),p(2,b)]"),
        ("r(X, Y) :- (X = 1 | X = 2) & not n(3) & Y = X * X.", "[p(1,1),p(2,4)]"),
    ],
)
def test_a_rule_gives_values_to_its_callers_variables(run, rule, answers, recursion):
    source = f"n(1). n(2). {rule} {recursion} !go. +!go <- .setof(p(A, B), r(A, B), L); .print(L)."
    assert run(source).printed == [answers]


def test_variables_that_a_rule_leaves_free_stay_shared(run):
    assert run("same(X, X). !go. +!go : same(A, B) <- A = 1; .print(B).").printed == ["1"]


@pytest.mark.parametrize("length", [1, 20])
def test_a_rules_first_solution_leaves_its_bindings_in_place(run, length):
    search = " & ".join(f"n(Y{at})" for at in range(length))
    source = f"""n(1). n(2). r(f(0)) :- false & {search}. r(f(X)) :- {search} & inner(X).
        inner(X) :- n(X) & X > 1. !go. +!go <- ?r(f(A)); .print(A)."""
    assert run(source).printed == ["2"]
