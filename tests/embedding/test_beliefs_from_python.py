"""believe, forget, perceive and query."""

import enum
import subprocess
import sys

import pytest

import bdi

hypothesis = pytest.importorskip("hypothesis")
st = pytest.importorskip("hypothesis.strategies")

AWKWARD_TEXT = ['say "hi"', "a.b", "{x}", "Capital", "_", "f(X)", "x). !evil. y(", "", "1", "[a]", "\\n\n", "é😀"]


def changes(outcome):
    found = [e.change + e.belief.partition("[")[0] for e in outcome.events if isinstance(e, bdi.BeliefEvent)]
    outcome.events.clear()
    return found


def test_every_public_name_can_be_imported_and_none_is_imported_unasked():
    assert all(getattr(bdi, name) is not None for name in bdi.__all__)
    code = "import sys, bdi; print([name for name in sys.modules if name.startswith(('bdi.', 'pydantic'))])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


@pytest.mark.parametrize(
    "value", [*AWKWARD_TEXT, 0, 1, 2.0, 10**30, True, False, None, [], (), [1, ("a", [True])], {"k": 1}, b"x"]
)
def test_values_come_back_as_they_went(start, value):
    seen = []
    agent = start("+note(X) <- see(X).", see=seen.append).agent
    agent.believe("note", value)
    agent.run()
    assert repr(agent.query("note(X)")) == repr([{"X": value}])
    assert repr(seen) == repr([value])
    assert agent.holds("note(X)", X=value)


@pytest.mark.parametrize("text", AWKWARD_TEXT)
def test_text_is_never_a_variable_or_a_pattern(start, text):
    agent = start("note(other).").agent
    assert agent.query("note(X)", X=text) == []
    agent.forget("note", text)
    assert agent.holds("note(other)")


def test_objects_pass_through_and_enums_are_their_values(start):
    agent, thing = start("").agent, object()
    agent.believe("has", thing, enum.StrEnum("Colour", ["red"]).red)
    assert agent.query("has(X, red)")[0]["X"] is thing


def test_forget_takes_patterns(start):
    agent = start("rock(r1, crater). rock(r1, hill). rock(r2, hill).").agent
    agent.forget("rock", "r1", bdi.ANY)
    assert agent.query("rock(R, Place)") == [{"R": "r2", "Place": "hill"}]


def test_query_keywords_come_back_with_the_rest(start):
    agent = start("rock(r1, crater). rock(r2, hill). near(R) :- rock(R, crater).").agent
    assert agent.query("rock(R, Place)", Place="crater") == [{"R": "r1", "Place": "crater"}]
    assert agent.query("near(R) & not rock(R, hill)") == [{"R": "r1"}]
    assert agent.query("near(r1)") == [{}]
    assert not agent.holds("near(r2)")


def test_bad_queries_say_what_is_wrong(start):
    agent = start("n(0).").agent
    with pytest.raises(bdi.LoadError, match="<query>:1"):
        agent.query("n(X")
    with pytest.raises(TypeError, match="no variable Plaec; did you mean Place"):
        agent.query("n(Place)", Plaec=1)
    with pytest.raises(bdi.QueryError, match="in the query"):
        agent.query("n(X) & Y = X + Z")
    with pytest.raises(bdi.LoadError, match=r"no function geo\.near/1"):
        agent.holds("geo.near(1)")


@pytest.mark.parametrize("percepts", [["at(base)"], [()], [(1, 2)], [None], "at"])
def test_a_fact_is_a_name_and_values(start, percepts):
    with pytest.raises((ValueError, TypeError), match=r"as in .*'at', 'base'"):
        start("").agent.perceive(percepts)


def test_perceive_changes_only_what_changed(start):
    outcome = start("")
    outcome.agent.believe("at", "base")
    outcome.agent.perceive([("at", "base"), ("battery", 1), "sunny"])
    changes(outcome)
    outcome.agent.perceive([("sunny",), ["battery", 1.0], ("at", "base")])
    assert changes(outcome) == []
    outcome.agent.perceive(iter([("battery", True), "sunny"]))
    assert sorted(changes(outcome)) == ["+battery(true)", '-at("base")', "-battery(1)"]
    assert outcome.agent.holds("at(base)[source(self)]")


def test_a_view_can_be_changed_in_place_and_given_again(start):
    agent, route = start("").agent, [1]
    view = [("route", route)]
    agent.perceive(view)
    route.append(2)
    agent.perceive(view)
    assert agent.query("route(R)") == [{"R": [1, 2]}]


def test_a_percept_that_a_plan_removed_comes_back(start):
    agent = start("+!clear <- .abolish(dirt).").agent
    agent.perceive(["dirt"])
    agent.adopt("clear")
    agent.run()
    assert not agent.holds("dirt")
    agent.perceive(["dirt"])
    assert agent.holds("dirt")


@pytest.mark.slow
@hypothesis.settings(max_examples=100, derandomize=True, deadline=None)
@hypothesis.given(
    st.lists(st.lists(st.sampled_from([0, 1, 1.0, True, False, "a", (1,), [1], [True], range(2)]), max_size=5))
)
def test_the_percepts_are_always_the_last_view(views):
    agent = bdi.Agent(bdi.Library())
    for view in views:
        agent.perceive([("p", value) for value in view])
        afresh = bdi.Agent(bdi.Library())
        for value in view:
            afresh.believe("p", value)
        assert len(agent.query("p(X)")) == len(afresh.query("p(X)"))
        assert all(agent.holds("p(X)", X=value) for value in view)
