"""`why` names the conjunct that is false, and the beliefs that it saw."""

import pytest

BELIEFS = """
goal g. !g. at(base). battery(0.3). rock(r1, crater). rock(r2, hill). road(base). ~open(door). said(hi)[source(bob)].
near(P) :- at(P).
near(P) :- at(Q) & link(Q, P).
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("context", "lines"),
    [
        ("at(base) & road(lake)", ["road(lake) is false; it believes only road(base)."]),
        ("rock(r1, P) & road(P)", ["road(crater) is false; it believes rock(r1,crater), but only road(base)."]),
        ("battery(B) & B > 0.5", ["B > 0.5 is false, with B = 0.3; it believes battery(0.3)."]),
        (
            "battery(B) & C = B + 1 & (C - 0.3) * 2 > 5",
            ["(C - 0.3) * 2 > 5 is false, with C = 1.3 and (C - 0.3) * 2 = 2; it believes battery(0.3)."],
        ),
        ("B < 1 & battery(B)", ["B < 1 is false, with B unbound; B gets its value only from a later conjunct."]),
        ("not at(_)", ["not at(_) is false; it believes at(base)."]),
        ("open(door)", ["open(door) is false; it believes only ~open(door)."]),
        ("said(hi)[source(ann)]", ["said(hi)[source(ann)] is false; it believes only said(hi)[source(bob)]."]),
        ("batery(B)", ["batery(B) is false; it has no batery/1 belief at all; did you mean battery/1?"]),
        ("rock(r1)", ["rock(r1) is false; it has no rock/1 belief at all; did you mean rock/2?"]),
        ("at(P) & .member(P, [a, b])", [".member(P,[a,b]) is false, with P = base; it believes at(base)."]),
        (
            "rock(_, P) & road(P)",
            [
                "road(crater) is false; it believes rock(r1,crater), but only road(base); "
                "the other solutions of what comes before it do no better."
            ],
        ),
        (
            "at(hill) | not road(base)",
            [
                "at(hill) | not road(base) is false.",
                "    at(hill) is false; it believes only at(base).",
                "    not road(base) is false; it believes road(base).",
            ],
        ),
        (
            "near(hill)",
            [
                "near(hill) is false.",
                "    In the rule at a.bdi:2, at(hill) is false; it believes only at(base).",
                "    In the rule at a.bdi:3, link(base,hill) is false; it believes at(base); "
                "it has no link/2 belief at all.",
            ],
        ),
        (".random(X) & X > 2", [".random(X) can't be evaluated: it depends on chance."]),
    ],
)
def test_the_false_conjunct_of_a_context(why, context, lines):
    first, *rest = lines
    assert why(f"{BELIEFS}+!g : {context}.", "g") == [
        "g is new since t=0: no plan applies.",
        f"  Plan +!g (a.bdi:4): in its context, {first}",
        *rest,
    ]


def test_a_conjunct_on_a_line_of_its_own_has_its_own_place(why):
    assert "in its context, b (a.bdi:3) is false" in why("goal g. !g. a.\n+!g : a &\n b.", "g")[1]


def test_the_nearest_beliefs_are_shown_and_the_rest_counted(why):
    facts = " ".join(f"link({n}, {n + 1})." for n in range(50))
    line = why(f"goal g. !g. {facts} +!g : link(30, 99).", "g")[1]
    assert "it believes only link(30,31), link(0,1), link(1,2), link(2,3) and 46 more." in line


def test_an_error_in_a_condition_is_the_answer(why):
    assert "1 > 1 + Y can't be worked out: Y has no value" in why("n(1). +!g : n(X) & X > 1 + Y.", "g")[-1]


@pytest.mark.slow
def test_a_condition_that_never_ends_is_given_up(why):
    assert "p(0) can't be " in why("p(N) :- p(N + 1). +!g : p(0).", "g")[-1]


def test_a_rule_that_was_added_at_run_time(why):
    source = "goal g. !m. +!m <- +{ok(X) :- item(X) & X > 5}; +item(2); !!g. +!g : ok(_)."
    assert "X > 5 is false, with X = 2" in why(source, "g")[-1]


def test_a_plan_that_was_added_at_run_time(why):
    assert "dry is false" in why("goal g. !m. +!m <- .sleep(1); .add_plan({+!g : dry <- true}); !!g.", "g")[-1]


def test_asking_changes_nothing(agent_of, capsys):
    source = """
    b(1). !m. +!m <- .sleep(1); .random(X); .findall(B, B, L); .print(X, L).
    +!g : .print(hello) & .abolish(b(_)). +!g : .random(_). +!g : other.
    """
    agent_of(source).run()
    undisturbed = capsys.readouterr().out
    agent = agent_of(source)
    agent.run(0.5)
    assert "can't be evaluated: it acts" in agent.why("g")
    agent.run()
    assert capsys.readouterr().out == undisturbed


def test_a_host_function_is_called_live_and_is_unknown_in_a_trace(agent_of, traced, cli):
    agent = agent_of("goal g. !g. at(3). +!g : at(X) & distance(X) < 5.")
    agent.function(lambda x: x * 2, name="distance")
    assert "distance(X) < 5 is false, with X = 3 and distance(X) = 6" in traced(agent).why("g")
    unknown = (
        "distance(3) < 5 can't be evaluated: it calls the Python function distance, which a trace does not record."
    )
    assert unknown in cli("why", "a.jsonl", "g").out


def test_a_python_object_is_seen_live_and_is_unknown_in_a_trace(agent_of, traced, cli):
    agent = agent_of("goal g. !g. +!g : tool(T) & sharp(T).")
    agent.believe("tool", object())
    assert "sharp(<object object" in traced(agent).why("g")
    assert "has a value that a trace can't bring back" in cli("why", "a.jsonl", "g").out


def test_text_from_the_host_comes_back_from_a_trace_as_it_was(agent_of, traced, cli):
    agent = agent_of("goal g(T) when said(T, _). +!g(T) : said(T, N) & N > 0.")
    agent.believe("said", 'Hi "Bo", [x].\n(é\udc80', -1.5)
    answer = traced(agent).why("g(_)")
    assert "N > 0 is false, with N = -1.5" in answer
    assert cli("why", "a.jsonl", "g(_)").out.encode() == f"{answer}\n".encode(errors="backslashreplace")
