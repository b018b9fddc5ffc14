"""The bundled agents and the examples, tested as a user would test their own."""

import asyncio
import json
from pathlib import Path

import pytest

import bdi
from bdi.testing import Counterexample, Scenario, explore, may
from bdi.worlds.field_visit import FieldVisit
from bdi.worlds.tileworld import Tileworld
from bdi.worlds.vacuum import Vacuum

ROOT = Path(__file__).parents[2]
PLANS, EXAMPLES = ROOT / "bdi/plans", ROOT / "examples"
SHORT_GAMES = {
    "tileworld": (Tileworld, {"holes": 6}),
    "vacuum": (Vacuum, {"width": 4, "height": 4, "dirt": 0.5, "most_actions": 100}),
    "field_visit": (FieldVisit, {"episodes": 2}),
}


@pytest.mark.slow
@pytest.mark.parametrize(
    "file",
    [file for folder in SHORT_GAMES for file in sorted((PLANS / folder).glob("*.bdi"))],
    ids=lambda file: f"{file.parent.name}/{file.stem}",
)
def test_each_agent_plays_a_game_with_no_failure_and_scores_as_it_does_in_a_run(file, cli):
    kind, parameters = SHORT_GAMES[file.parent.name]
    world = kind(3, **parameters)
    s = Scenario.from_file(file, world=world, seed=3)
    s.run()
    settings = [f"--set={key}={value}" for key, value in parameters.items()]
    run = cli("run", file, "--world", file.parent.name.replace("_", "-"), "--seed", 3, "--json", *settings)
    assert s.actions
    assert world.score(s.name) == pytest.approx(json.loads(run.out.splitlines()[-1])["score"])


def test_the_reflex_cleaner_sucks_before_anything_else():
    s = Scenario.from_file(PLANS / "vacuum" / "reflex.bdi")
    s.fake("suck", takes=1, removes="dirt(1)")
    s.believe("dirt", 1)
    s.believe("touch", 1)
    s.believe("home", 1)
    s.run()
    assert s.actions == ["suck", "off"]


def test_the_rule_visits_the_first_of_the_most_overdue():
    s = Scenario.from_file(PLANS / "field_visit" / "rule.bdi")
    s.fake("visit(Who)", takes=1, removes="delay(Who, _)")
    s.fake("idle", takes=1)
    s.perceive([("delay", 1, 1), ("delay", 2, 2), ("delay", 3, 2), ("delay", 4, 0)])
    s.advance(3)
    assert s.actions == ["visit(2)", "visit(3)", "visit(1)", "idle"]


def test_the_blind_agent_keeps_to_its_hole():
    s = Scenario.from_file(PLANS / "tileworld" / "blind.bdi")
    s.function(lambda here, there: abs(here - there), name="distance")
    s.function(lambda here, there: True, name="reachable")
    s.function(lambda here, there: 1 if there > here else -1, name="direction")
    s.fake("move(Step)", when="at(Here)", takes=1, removes="at(Here)", adds="at(Here + Step)")
    s.believe("at", 0)
    s.believe("hole", 1, 5, 1)
    s.advance(1.5)
    s.believe("hole", 2, 0, 10)
    s.advance(2)
    assert s.actions == ["think", *["move(1)"] * 4]
    assert s.state("fill(2)") == "prevented"


def depot():
    return Scenario.from_file(EXAMPLES / "delivery" / "depot.bdi")


def test_the_depot_sends_a_light_parcel_by_bike_unless_it_is_pressed():
    s = depot()
    s.believe("order", "easy", 0.5, 0.8, 4, "light", 100)
    s.believe("order", "pressed", 0.5, 0.8, 4, "light", 15)
    assert [s.choice(f"to_door({order})") for order in ("easy", "pressed")] == ["door_by_bike", "door_by_van"]


@pytest.mark.slow
def test_the_depot_serves_each_order_once_whenever_it_comes():
    s = depot()
    s.fake("hand_over(Order, Place)", adds="left(Order, Place)")
    orders = [may.believe("order", number, 0.3 * number, 0.8, 4, "heavy", 200) for number in (1, 2, 3)]
    claims = {
        "always": "not (left(O, door) & left(O, locker))",
        "eventually": "not (order(O,_,_,_,_,_) & not served(O))",
    }
    assert explore(s, orders, depth=2, **claims).runs > 20


def test_the_auction_sells_at_the_second_price():
    s = Scenario.from_project(EXAMPLES / "auction" / "auction.mas2j")
    s.run()
    assert ("dealer", "tell", "won(clock, 400)") in s.sent
    assert s["dealer"].holds("purse(200)")
    assert s.printed[-1] == "globe is not sold"


def test_the_contract_net_turns_to_the_next_offer():
    s = Scenario.from_project(EXAMPLES / "contract_net" / "contract_net.mas2j")
    s.run()
    assert [who for who, _, what in s.sent if what == "carry_out(roof)"] == ["cheap", "steady"]
    assert [s.state(f"get_done({job})") for job in ("roof", "fence", "moat")] == ["achieved", "achieved", "expired"]


@pytest.mark.slow
def test_the_guard_catches_a_thief_whenever_one_comes():
    s = Scenario.from_file(EXAMPLES / "game_loop" / "guard.bdi")
    s.fake("walk(To)", when="at(X)", takes=1, removes="at(X)", adds="at(X + (To - X) / math.abs(To - X))")
    s.fake("grab", when="at(X) & thief(X)", removes="thief(X)")
    s.believe("at", 0)
    explore(s, [may.believe("thief", 3)], eventually="not thief(_)", horizon=25)
    s.advance(10)
    s.believe("thief", 3)
    s.until("arrested", within=7)
    s.advance(1)
    assert s.printed == ["Who goes there?", "Back to my round."]


def test_the_assistant_answers_unless_every_search_fails():
    s = Scenario.from_file(EXAMPLES / "tool_calls" / "assistant.bdi")
    s.fake("search", takes=2, returns="page")
    s.fake("summarise", returns="noon")
    goal = s.adopt("answer", "tides", bdi.ANY, deadline=30)
    assert explore(s, [may.fail("search", times=2)]).is_complete
    with pytest.raises(Counterexample, match="call=3"):
        explore(s, [may.fail("search", times=3)])
    s.run()
    assert goal.values == ("tides", "noon")


def order_service():
    s = Scenario.from_file(EXAMPLES / "order_service" / "orders.bdi")
    charges = []

    @s.agent.action(timeout=120)
    async def charge(order, cents):
        charges.append(order)
        await asyncio.sleep(500)  # the money moves, and the bank's answer is too late

    s.fake("count_charges", lambda order: charges.count(order))
    s.believe("decided", "o1", "approved")
    s.adopt("fulfil", "o1", 250_000, bdi.ANY, id="o1")
    s.charges = charges
    return s


def charged_once_and_shipped(s):
    return s.charges == ["o1"] and s.agent.goal("o1").values[-1] == "shipped"


@pytest.mark.slow
def test_the_order_service_asks_the_bank_before_it_charges_again():
    upgrade = may.crash(EXAMPLES / "order_service" / "orders_with_receipts.bdi")
    found = explore(order_service, [may.fail("ship"), upgrade], eventually=charged_once_and_shipped)
    assert found.is_complete


def test_the_team_hands_a_refused_wall_to_another_builder():
    s = Scenario.from_project(EXAMPLES / "team" / "team.mas2j")
    s.until("stands(gable)", within=20)
    assert not s.holds("off(ann)")
    s.run()
    assert len(s.query("stands(Wall)")) == 5


@pytest.mark.slow
def test_the_help_desk_gets_the_printer_mended_for_one_who_asks_where_it_is():
    s = Scenario.from_file(EXAMPLES / "help_desk" / "desk.bdi")
    technician = s.add(EXAMPLES / "help_desk" / "technician.bdi")
    s.adopt("hear", "askOne", "where(printer)")
    s.run()
    assert technician.printed == ["fetches toner", "refills the printer"]
    assert s.printed[-1] == "Done: working(printer)."
