import pytest
from teams import Team

META = '\n{ include("$bdi/cooperation/satisfy.bdi") }\n'
USER = """+satisfied(C) <- .print(satisfied(C)). +impossible(_, Why) <- .print(Why).
          +done(A) <- .print(done(A)). +cannot(_, Why) <- .print(Why). +!ask(G) <- .send(a, achieve, G)."""


def outcome(source, goal="satisfy(lit)", **others):
    """What is printed when `user` asks `a`."""
    team = Team(a=source + META, user=f"{USER} !ask({goal}).", **others).run()
    return [event.text for event in team.of("print")]


def way(name, clauses="", effect="+lit"):
    return f"+!{name} {clauses} ensures lit <- .print({name}); {effect}. "


def test_what_holds_already_needs_no_action():
    assert outcome("lit. " + way("switch")) == ["satisfied(lit)"]


def test_ways_are_tried_by_net_utility_until_one_has_worked():
    source = way("candle", "cost 0.5") + way("switch", effect="true") + way("torch", "reliability 0.9", ".fail")
    assert outcome(source) == ["switch", "torch", "candle", "satisfied(lit)"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("wood", "first"), [("cost 0.1", "fire"), ("cost 0.6", "candle"), ("reliability 0.2", "candle")]
)
def test_a_complex_action_is_weighed_with_its_subgoals(wood, first):
    source = way("fire", effect="!stack; +lit") + f"+!stack <- !wood. +!wood {wood}. " + way("candle", "cost 0.3")
    assert outcome(source)[0] == first


def test_a_cost_follows_from_the_context_and_a_target_is_an_effect():
    source = """price(inn, 6). price(shop, 1). goal buy(S) target lit.
                +!buy(S) : price(S, P) cost P / 10 <- .print(S); +lit."""
    assert outcome(source) == ["shop", "satisfied(lit)"]


@pytest.mark.slow
@pytest.mark.parametrize(("cost", "actor"), [(0.05, "own"), (0.8, "theirs")])
@pytest.mark.parametrize("what", ["lit", "own"])
def test_it_acts_or_asks_whichever_is_worth_more(cost, actor, what):
    partner = way("theirs") + META if what == "lit" else "+!own <- .print(theirs); +lit."
    assert outcome(f"able(b, {what}). " + way("own", f"cost {cost}"), b=partner) == [actor, "satisfied(lit)"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("partner", "obstacle"),
    [
        ("+!satisfy(_).", "not_done(b,lit)"),
        ("delegation::refuse(_, _, busy).", "b refuses satisfy(lit): busy"),
        ("+!satisfy(_) <- .sleep(99).", "b said nothing"),
        (META, "no_way(lit)"),
    ],
)
def test_a_partner_who_has_not_done_it_is_found_out(partner, obstacle):
    asker = "able(b, lit). answer_within(5). "
    (news,) = outcome(asker, b=partner)
    assert obstacle in news
    assert outcome(asker + way("candle", "cost 0.9"), b=partner) == ["candle", "satisfied(lit)"]


def test_a_false_constraint_is_told_and_not_pursued():
    source = "wired. " + way("switch", ": wired & power") + "+!generate ensures power <- .print(generate); +power."
    assert outcome(source) == outcome(source, "try_execute(switch)") == ["[constraint(switch,power)]"]


def test_a_pre_condition_is_adopted_and_may_be_asked_of_another():
    source = "able(b, power). dark. +!open ensures not dark <- -dark. " + way("switch", "needs power & not dark")
    partner = "+!generate ensures power <- .print(generate); +power." + META
    assert outcome(source, "try_execute(switch)", b=partner) == ["generate", "switch", "done(switch)"]


def test_values_are_found_and_conjunctions_are_met():
    source = "+!cut ensures key(k1) <- +key(k1). +!open(K) ensures open(K) <- +open(K)."
    assert outcome(source, "satisfy(key(K) & open(K))") == ["satisfied((key(k1) & open(k1)))"]


def test_needs_in_a_circle_end_within_an_agent_and_between_agents():
    assert outcome(way("switch", "needs power") + "+!generate needs lit ensures power.") == ["[circular(lit)]"]
    others = {name: f"able({to}, lit). {META}" for name, to in ("bc", "ca")}
    assert "delegated in a circle" in outcome("able(b, lit).", **others)[0]


def test_a_simple_action_is_the_hosts():
    team, calls = Team(a=META, user=f"{USER} !ask(try_execute(ring(1))). !ask(try_execute(ring(2)))."), []
    team["a"].action(lambda number: calls.append(number) or number == 1, name="ring")
    assert sorted(team.run().printed) == ['user@0 [failed(ring(2),"ring(2) failed")]', "user@0 done(ring(1))"]
    assert calls == [1, 2]


def test_a_part_can_be_overridden():
    assert outcome("+!notify(_, News) <- .print(quietly(News)). lit.") == ["quietly(satisfied(lit))"]
