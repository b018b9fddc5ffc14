"""The generated code that changes beliefs follows each change of a predicate's shape."""

from contextlib import suppress
from random import Random

import pytest

import bdi

SELF, PERCEPT = "self", "percept"
STEPS = """
+!add(A, B) <- +p(A, B).  +!last(A, B) <- +>p(A, B).  +!apart(A, B) <- ++p(A, B).
+!remove(A, B) <- -p(A, B).  +!remove_any(A, _) <- -p(A, _).  +!remove_apart(A, B) <- --p(A, B).
+!replace(A, B) <- -+p(A, B).  +!by_variable(A, B) <- Belief = p(A, B); -+Belief.
+!watch <- .wait(p(9, _)).  +!listen <- .wait({+p(9, 9)}).
+!learn <- .add_plan({+p(A, B) <- note(added, A, B)}); .add_plan({-p(A, B) <- note(removed, A, B)}).
"""


class Model:
    """The beliefs as a plain list, newest first, and the events that their changes raise."""

    def __init__(self):
        self.sources, self.view, self.events = {}, [], []

    def add(self, fact, source=SELF, *, is_last=False):
        if fact not in self.sources:
            self.sources = {**self.sources, fact: set()} if is_last else {fact: set(), **self.sources}
        if source not in self.sources[fact]:
            self.sources[fact].add(source)
            self.events.append(("added", *fact))

    def remove(self, fits, source=SELF):
        for fact in [fact for fact, sources in self.sources.items() if fits(fact) and source in sources][:1]:
            self.sources[fact].remove(source)
            self.sources = {each: sources for each, sources in self.sources.items() if sources}
            self.events.append(("removed", *fact))

    def perceive(self, view):
        for fact in [fact for fact in self.view if fact not in view]:
            self.remove(fact.__eq__, PERCEPT)
        for fact in view:
            self.add(fact, PERCEPT)
        self.view = view

    def step(self, goal, fact):
        if goal in ("replace", "by_variable"):
            self.remove(lambda _: True)
        if goal.startswith("remove"):
            self.remove((lambda each: each[0] == fact[0]) if goal == "remove_any" else fact.__eq__)
        else:
            self.add(fact, is_last=goal == "last")


def by_first(agent, first):
    return [(first, row["B"]) for row in agent.query("p(A, B)", A=first)]


def by_second(agent, second):
    return [(row["A"], second) for row in agent.query("p(A, B)", B=second)]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(25))
def test_beliefs_and_events_are_those_of_a_plain_list_while_the_shape_changes(seed):
    random, model, noted, told = Random(seed), Model(), [], []
    agent = bdi.Agent.from_source(STEPS, clock="virtual")
    agent.action(lambda *event: noted.append(event), name="note")
    news = ["watch", "listen", "learn", "subscribe", "first", "second", "all"]
    begins = {each: random.randrange(40) for each in news}

    def some_fact():
        return random.randrange(4), random.randrange(4)

    for turn in range(60):
        for goal in [each for each in news[:3] if begins[each] == turn]:
            agent.adopt(goal)
        if begins["subscribe"] == turn:
            agent.subscribe(lambda event: told.append(event.change) if event.kind == "belief" else None)
        agent.run()
        fact, kind = some_fact(), random.randrange(6)
        if kind == 0:
            agent.believe("p", *fact)
            model.add(fact)
        elif kind == 1:
            view = list(dict.fromkeys([some_fact() for _ in range(4)]))
            agent.perceive([("p", *each) for each in view])
            model.perceive(view)
        else:
            goals = ["add", "last", "apart", "remove", "remove_any", "remove_apart", "replace", "by_variable"]
            agent.adopt(goal := random.choice(goals), *fact)
            model.step(goal, fact)
        agent.run()

        events, model.events = model.events, []
        assert sorted(noted) == (sorted(events) if turn >= begins["learn"] else [])
        assert told == (["+-"[event[0] == "removed"] for event in events] if turn >= begins["subscribe"] else [])
        noted.clear(), told.clear()
        assert agent.holds("p(A, B)", A=fact[0], B=fact[1]) == (fact in model.sources)
        if turn >= begins["first"]:
            assert by_first(agent, fact[0]) == [each for each in model.sources if each[0] == fact[0]]
        if turn >= begins["second"]:
            assert by_second(agent, fact[1]) == [each for each in model.sources if each[1] == fact[1]]
        if turn >= begins["all"]:
            assert [(row["A"], row["B"]) for row in agent.query("p(A, B)")] == list(model.sources)


@pytest.mark.parametrize(("declaration", "step"), [("", "-+p(2, b)"), ("single p(A, B).", "+p(2, b)")])
def test_an_index_that_a_subscriber_makes_between_a_removal_and_an_addition_gets_the_new_fact(declaration, step):
    agent = bdi.Agent.from_source(f"{declaration} p(1, a). +!go <- {step}.")
    agent.run()
    seen = []
    agent.subscribe(lambda event: seen.append(by_second(agent, "b")) if event.kind == "belief" else None)
    agent.adopt("go")
    agent.run()
    assert seen == [[], [(2, "b")]]


def test_a_wait_that_begins_after_changes_hears_of_the_next(start):
    outcome = start("""
        !go.
        +!go <- +p(1); +q(1); !!change; .wait(p(2)); .print(seen); .wait({+q(2)}); .print(heard).
        +!change <- .wait(10); +p(2); .wait(10); +q(2).
    """)
    outcome.agent.run()
    assert outcome.printed == ["seen", "heard"]


def test_a_plan_that_is_removed_no_longer_reacts(start):
    outcome = start("!go. +!go <- +p(1); .remove_plan(on); +p(2); .print(end). @on +p(N) <- .print(N).")
    outcome.agent.run()
    assert outcome.printed == ["1", "end"]


@pytest.mark.parametrize("arity", [0, 1, 6, 7, 3000])
def test_a_belief_may_have_any_number_of_arguments(arity):
    agent, values = bdi.Agent(bdi.Library()), range(arity)
    changes = []
    agent.subscribe(lambda event: changes.append(event.change))
    agent.believe("p", *values)
    agent.believe("p", *values)
    agent.perceive([("p", *values)])
    agent.perceive([])
    agent.forget("p", *[bdi.ANY for _ in values])
    agent.forget("p", *values)
    assert changes == ["+", "+", "-", "-"]


def test_agents_and_predicates_of_one_shape_share_their_code():
    agents = [bdi.Agent.from_source("a(1). b(2).") for _ in range(2)]
    for agent in agents:
        agent.run()
    assert len({agent.core.writers[key].add.__func__ for agent in agents for key in ("a/1", "b/1")}) == 1


def test_a_discarded_view_is_not_taken_for_the_last_one():
    agent = bdi.Agent(bdi.Library())
    agent.perceive([("p", 1), ("p", 2)])
    with suppress(KeyError), agent.batch():
        agent.perceive([("p", 2), ("p", 3)])
        raise KeyError
    agent.perceive([("p", 3), ("p", 3), ("p", True)])
    assert agent.query("p(X)") == [{"X": True}, {"X": 3}]
    agent.perceive([("p", 3), ("p", 1)])
    assert [repr(row["X"]) for row in agent.query("p(X)")] == ["1", "3"]


def test_an_action_converts_its_arguments_by_their_types_in_each_call():
    agent, given = bdi.Agent.from_source('!go. +!go <- f(1, 2); f(1.0, 2.5); f("1", a); f(1, 2).'), []

    @agent.action
    def f(number: float, anything) -> None:
        given.append(repr((number, anything)))

    agent.run()
    assert given == ["(1.0, 2)", "(1.0, 2.5)", "(1.0, 'a')", "(1.0, 2)"]


@pytest.mark.parametrize(
    "more",
    ["", "+p(f(_), 3);", "+p(1, _);", ".asserta({p(X, 7) :- q(X)});", "-p(1, 2); -p(1, 3);", ".abolish(p(_, _));"],
)
def test_a_count_is_the_length_of_the_solutions(start, more):
    patterns = ["p(_, _)", "p(A, B)", "p(A, A)", "p(1, _)", "p(One, B)", "p(Free, 3)", "p(One + 1, 2)", "p(f(_), _)"]
    patterns += ["p(_, _)[k]", "p(1, 2)", "r", "s(_)"]
    look = "; ".join(f".print(.count({each}) - .length(L{n}))" for n, each in enumerate(patterns))
    lists = "; ".join(f".findall(x, {each}, L{n})" for n, each in enumerate(patterns))
    outcome = start(f"""
        p(1, 2). p(1, 3)[k]. p(2, 2). p(f(1), 3). q(1). q(5). r.
        !go. +!go <- !look(1, _); {more} !look(1, _).
        +!look(One, Free) <- {lists}; {look}.
    """)
    outcome.agent.run()
    assert outcome.printed == ["0"] * 2 * len(patterns)


def test_a_watched_count_follows_the_beliefs(start):
    outcome = start("!go. +!go <- !!fill; .wait(.count(p(_)) == 2); .print(two). +!fill <- +p(1); +p(2); .print(end).")
    outcome.agent.run()
    assert outcome.printed == ["two", "end"]


@pytest.mark.parametrize(
    ("pattern", "left"),
    [
        ("p(_, _)", "[]"),
        ("p(1, _)", "[q(2,f(2))]"),
        ("p(X, X)", "[q(1,2),q(2,f(2))]"),
        ("p(_, f(_))", "[q(1,1),q(1,2)]"),
    ],
)
def test_abolish_removes_just_what_matches(run, pattern, left):
    source = f"p(1, 1). p(1, 2). p(2, f(2)). !g. +!g <- .abolish({pattern}); .setof(q(A, B), p(A, B), L); .print(L)."
    assert run(source).printed == [left]
