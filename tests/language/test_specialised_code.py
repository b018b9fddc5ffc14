"""Where the compiler or the store takes a short way, the answer is that of the long one."""

from random import Random

import pytest

import bdi

VALUES = ["1", "1.0", "2", "a", '"a"', "[]", "[1]", "f(1)", "f(a)", "f(1)[k]", "~f(1)"]
ANNOTATIONS = ["k", "m({})", "n({})", "~m({})", "m({}, 1)", "ns::k", "source({})", "z({})[k]"]


def printed(source, capsys, *, is_observed=False):
    agent = bdi.Agent.from_source(source, clock="virtual")
    if is_observed:
        agent.subscribe(lambda event: None)
    agent.run()
    return [line.removeprefix("[agent] ") for line in capsys.readouterr().out.splitlines()]


def literal(random, values):
    annotations = [each.format(random.choice(values)) for each in random.sample(ANNOTATIONS, random.randint(0, 3))]
    return f"p({random.choice(values)})" + (f"[{', '.join(annotations)}]" if annotations else "")


@pytest.mark.parametrize("seed", range(20))
def test_an_unobserved_agent_keeps_the_same_beliefs(seed, capsys):
    random = Random(seed)
    beliefs = [f"p({a}, {b})" for a in VALUES[:5] for b in ("0", "f(_)", "[x]")] + ["p(1, 0)[k]", "p(1, 0)[source(bo)]"]
    look = (
        ".findall([A, B, S], p(A, B)[source(S)], L); .findall(C, p(1, C), M); .findall(D, p(D, 0), N); .print(L, M, N)"
    )
    updates = [random.choice(["-+"] * 8 + ["+", "-"]) + random.choice(beliefs) for _ in range(20)]
    source = f"!go. +!go <- {'; '.join(f'{update}; !look' for update in updates)}. +!look <- {look}."
    unobserved = printed(source, capsys)
    assert len(unobserved) == len(updates)
    assert unobserved == printed(source, capsys, is_observed=True)


@pytest.mark.parametrize("seed", range(20))
def test_annotations_match_as_they_do_with_an_open_rest(seed, capsys):
    random = Random(seed)
    facts = " ".join(f"{literal(random, VALUES[:4])}." for _ in range(25))
    patterns = [literal(random, ["X", "Y", "_", "1", "a"]) for _ in range(12)]
    patterns = ["p(X)[source(Y)]", *[pattern for pattern in patterns if pattern.endswith("]")]]

    def answers(rest):
        steps = [f".findall([X, Y], {pattern[:-1]}{rest}], L{n}); .print(L{n})" for n, pattern in enumerate(patterns)]
        return printed(f"{facts} !go. +!go <- {'; '.join(steps)}.", capsys)

    assert answers("")[0] != "[]"
    assert answers("") == answers(" | _")


@pytest.mark.parametrize("seed", range(20))
def test_a_belief_is_added_as_it_is_from_a_variable(seed, capsys):
    belief = literal(Random(seed), ["X", "Y", "f(X)"])
    source = "!go(2, a). +!go(X, Y) <- {}; ?p(V)[|All]; .print(V, All)."
    (direct,) = printed(source.format(f"+{belief}"), capsys)
    assert [direct] == printed(source.format(f"B = {belief}; +B"), capsys)


@pytest.mark.parametrize("routes", [0, 3, 50])
def test_a_rule_on_lists_finds_its_facts_however_many(routes, capsys):
    facts = " ".join(f"cost([stop({n})], {n})." for n in range(routes))
    rules = "cost([], -1). cost([A, B | Rest], C) :- cost([B | Rest], C)."
    goal = "!go. +!go <- .findall(C, cost([a, b, stop(2)], C) | cost([], C), L); .print(L)."
    assert printed(f"{facts} {rules} {goal}", capsys) == ["[2,-1]" if routes else "[-1]"]


@pytest.mark.parametrize(
    "asked",
    ["hop(a, Y)", "hop(X, c)", "hop(X, Y)", "hop(X, X)", "hop(_, Y)", "twin(X, Y)", "far(a, X, Y)", "some(X, Y)"],
)
def test_a_rule_answers_a_new_variable_as_it_does_one_that_was_passed_in(asked, capsys):
    program = """edge(a, b). edge(b, c). edge(c, c). edge(d, f(_)). hop(z, z).
        hop(X, Y) :- edge(X, Y).  hop(X, Y) :- edge(Y, X) & X \\== Y.
        twin(X, X) :- edge(X, _).  some(X, Y) :- not .ground(Y) & (edge(X, Y) | X = none) & edge(Y, Y).
        far(X, X, 0).  far(X, Z, N + 1) :- edge(X, Y) & X \\== Y & far(Y, Z, N)."""
    look = f".findall([X, Y], {asked}, L); .print(L)"
    new, passed_in = printed(f"{program} !go. +!go <- {look}; !look(_, _). +!look(X, Y) <- {look}.", capsys)
    assert new == passed_in != "[]"
