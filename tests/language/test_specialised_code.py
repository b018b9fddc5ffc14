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


@pytest.mark.slow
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


@pytest.mark.slow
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


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(20))
def test_a_pattern_in_a_list_action_matches_as_it_does_from_a_variable(seed, capsys):
    random = Random(seed)
    items = f"[{', '.join(random.choices([*VALUES, 'g(1, 1)', 'g(1, 2)', 'g(Z, 2)', 'Z', '[a, b]'], k=9))}]"
    patterns = ["X", "_", "f(X)", "g(X, X)", "g(X, Y)", "g(Z, X)", "[X | Y]", "f(X)[k]", "~f(X)", *VALUES]
    calls = [(call, pattern) for call in (".member({}, L)", ".nth(I, L, {})", ".nth(2, L, {})") for pattern in patterns]

    def answers(condition):
        conditions = [condition(*each) for each in Random(seed).sample(calls, 10)]
        steps = [f".findall([I, X, Y, Z], {each}, R{n}); .print(R{n})" for n, each in enumerate(conditions)]
        return printed(f"!go. +!go <- L = {items}; {'; '.join(steps)}.", capsys)

    direct = answers(lambda call, pattern: call.format(pattern))
    assert len(direct) == 10
    assert direct == answers(lambda call, pattern: f"P = {pattern} & {call.format('P')}")


@pytest.mark.parametrize("operator", ["mod", "div"])
def test_a_constant_divisor_gives_what_a_variable_one_does(operator, capsys):
    step = f'.print(X {operator} 3, " ", X {operator} D)'
    lines = printed(f"!go(3). +!go(D) <- for (.member(X, [7, 0, -7, 7.5, -7.5, 6.0, 10 ** 30])) {{ {step} }}.", capsys)
    assert len(lines) == 7
    assert all(len(set(line.split())) == 1 for line in lines)


def test_not_with_a_free_variable_leaves_it_free(capsys):
    source = "p(1). q(f(_)). !go(X). +!go(X) : not not p(X) & not not q(f(X)) & not r(X) <- X = 2; .print(X)."
    assert printed(source, capsys) == ["2"]


def test_a_list_that_a_rule_has_filled_in_is_found_among_beliefs(capsys):
    rules = "copy([], []). copy([H | T], [H | R]) :- copy(T, R). p([1, a, [b]]). p([1, a])."
    goal = "!go. +!go <- ?copy([1, a, [b]], L); ?p(L); -p([1 | [a, B]]); .findall(M, p(M), All); .print(L, B, All)."
    assert printed(f"{rules} {goal}", capsys) == ["[1,a,[b]][b][[1,a]]"]
