import pytest

SURVIVE = """
motive survive intensity 1 - B if battery(B) threshold 0.5 urgent_at 0.8.
goal recharge for survive.
goal call(P) for survive when phone(P).
+!recharge <- .wait(plug).
+!call(P).
"""
SERVE = """
motive serve(C) when guest(C).
goal bring(Dish) for serve(C) when order(C, Dish).
+!bring(Dish) <- .wait(cooked).
guest(ann). guest(bob). order(ann, soup). order(bob, pie).
"""


def test_a_motive_that_is_off_gives_its_figures(why):
    assert why(f"{SURVIVE} battery(0.7).", "survive") == [
        "motive survive (a.bdi:1) is off: its intensity is 0.3, below its threshold 0.5; it believes battery(0.7)."
    ]


def test_a_motive_that_is_on_tells_of_each_of_its_goals(why):
    first, active, *_, absent = why(f"{SURVIVE} battery(0.1).", "survive")
    assert "is on: its intensity is 0.9, which reaches its threshold 0.5, and at 0.8 its goals turn urgent" in first
    assert active.startswith("  recharge is active since t=0")
    assert absent.startswith("  call(P) is not generated now: in its `when`, phone(")


def test_each_instance_has_only_its_own_goals(why):
    lines = [line.split(" (")[0].split(" is ")[0] for line in why(SERVE, "serve(_)") if not line.startswith("    ")]
    assert lines == ["motive serve(ann)", "  bring(soup)", "motive serve(bob)", "  bring(pie)"]


def test_an_instance_that_is_not_felt_gives_the_false_conjunct(why):
    assert "serve(eve) (a.bdi:1) is off: in its `when`, guest(eve) is false" in why(SERVE, "serve(eve)")[0]


def test_a_motive_with_no_goal_says_so(why):
    assert why("motive rest. !go. +!go.", "rest")[1] == "No goal is declared `for` it."


def test_a_misspelt_motive_gets_a_suggestion(agent_of):
    with pytest.raises(ValueError, match="did you mean serve/1"):
        agent_of(SERVE).why("serv")
