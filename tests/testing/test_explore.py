import random

import pytest

import bdi
from bdi.testing import Counterexample, Scenario, explore, may

SHOP = """
single stock(N). stock(1).
+order(Who) : stock(N) & N > 0 <- pack(Who); +stock(N - 1); +sold(Who).
"""
OVERSOLD = "not (sold(A) & sold(B) & A \\== B)"
ORDERS = [may.believe("order", "ann"), may.believe("order", "bob")]


def found_in(scenario, possibilities, **options):
    """The counterexample, having checked that its test fails."""
    with pytest.raises(Counterexample) as found:
        explore(scenario, possibilities, **options)
    names = dict(globals())
    exec(found.value.test, names)
    with pytest.raises(AssertionError):
        names["test_found_by_explore"]()
    return found.value


def test_the_test_to_paste_repeats_the_scenarios_own_setup(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "shop.bdi").write_text(SHOP)
    s = Scenario.from_file("shop.bdi")
    s.fake("pack", takes=4)
    assert found_in(s, ORDERS, always=OVERSOLD).test == (
        "from bdi.testing import Scenario\n\n\n"
        "def test_found_by_explore():\n"
        '    s = Scenario.from_file("shop.bdi")\n'
        '    s.fake("pack", takes=4)\n'
        '    s.always("not (sold(A) & sold(B) & A \\\\== B)")\n'
        '    s.believe("order", "ann")\n'
        '    s.believe("order", "bob")\n'
        "    s.run()\n"
    )


def test_it_says_whether_it_looked_at_everything():
    s = Scenario.from_source(SHOP.replace("+order", "@one[atomic] +order"))
    assert explore(s, ORDERS, always=OVERSOLD).is_complete
    assert "depth=1" in str(explore(s, ORDERS, always=OVERSOLD, depth=1))
    for budget in ("max_runs", "max_cycles"):
        with pytest.warns(UserWarning, match=budget):
            assert not explore(s, ORDERS, always=OVERSOLD, **{budget: 2}).is_complete


def test_it_finds_a_gap_between_two_steps_that_take_no_time():
    s = Scenario.from_source("!go. +!go : not alarm <- check; unlock. +!go.")
    s.fake("check", when="not alarm", adds="checked")
    s.fake("unlock", when="alarm & checked", adds="broke_in")
    assert "s.step(1)" in found_in(s, [may.believe("alarm")], always="not broke_in").test


def test_it_finds_the_fewest_failures_that_go_unhandled():
    s = Scenario.from_source("goal go retry 1. !go. +!go <- call(a); call(b).")
    assert explore(s, [may.fail("call(_)")]).is_complete
    found = found_in(s, [may.fail("call(_)", times=3)])
    assert found.test.count("s.fail(") == 2
    assert "no plan of agent handled" in found.cause


def test_it_finds_the_call_that_must_not_be_late():
    s = Scenario.from_source("goal hurry deadline 5. !go. +!go <- ring; !hurry. +!hurry <- ring.")
    assert 's.delay("ring", 10, call=2)' in found_in(s, [may.delay("ring", 10)]).test


def test_a_tick_finds_a_narrow_window():
    s = Scenario.from_source("!nap. +!nap <- .sleep(100). +knock : clock.now > 10 & clock.now < 20 <- +woken.")
    explore(s, [may.believe("knock")], always="not woken")
    assert "s.advance(15)" in found_in(s, [may.believe("knock")], always="not woken", tick=5).test


def test_eventually_for_an_agent_that_never_settles():
    source = "goal poll every 10. +!poll : job & not jam <- +done. +!poll."
    s = Scenario.from_source(source)
    assert "horizon=50" in str(explore(s, [may.believe("job")], eventually="done | not job", horizon=50))
    found = found_in(s, [may.believe("job"), may.believe("jam")], eventually="done | not job", horizon=50)
    assert 's.until("done | not job", within=50)' in found.test


def test_a_loop_that_takes_no_time_is_a_counterexample():
    s = Scenario.from_source("+spin <- !spin. +!spin <- turn; !spin.", max_cycles=50)
    assert "no time passes" in found_in(s, [may.believe("spin")]).cause


def pair():
    s = Scenario.from_source("+ask <- .send(aide, achieve, work).")
    s.add(bdi.parse("+!work <- dig; +dug. -!work."), name="aide")
    return s


def work_is_done(s):
    return s["aide"].holds("dug") or not s.holds("ask")


def test_a_function_can_make_the_scenario_and_be_a_claim():
    found = found_in(pair, [may.believe("ask"), may.fail("dig", agent="aide")], eventually=work_is_done)
    assert found.test.splitlines()[1:3] == ["    s = pair()", '    s["aide"].fail("dig")']


def test_what_cannot_be_repeated_or_is_misspelt_is_refused():
    s = Scenario.from_source(SHOP)
    with pytest.raises(ValueError, match="did you mean order/1"):
        explore(s, [may.believe("ordr", "ann")], depth=0)
    with pytest.raises(ValueError, match="with def"):
        explore(s, ORDERS, always=lambda s: True)
    s.agent.believe("stock", 5)
    with pytest.raises(ValueError, match="a function that makes the scenario"):
        explore(s, ORDERS)


def random_program(seed):
    draw = random.Random(seed)
    lines = ["resource r. single n(N). n(0). +x. +y."]
    for name in "abc":
        goal = ["when x", "when y", "when true", "when not x", "when y every 4 drop n(N) & N > 2"]
        extras = [draw.choice(["", "deadline 5", "urgent y", "retry 1"]), f"priority {draw.choice([0.2, 0.5, 0.8])}"]
        clauses = draw.sample(["uses r", "while not y", "timeout 4", "cleanup { +tidied }", "resume restart"], 2)
        lines.append(f"goal {name} {draw.choice(goal)} {' '.join(extras)}.")
        lines.append(f"+!{name} {' '.join(clauses)} <- ?n(N); work({name}); .sleep(1); +n(N + 1); +done({name}, N).")
        lines.append(f"-!{name} <- +lost({name}).")
    return "\n".join(lines)


@pytest.mark.parametrize("seed", [1, 2, 5])
def test_skipping_states_loses_no_outcome(seed):
    def outcomes(**options):
        made = []

        def make():
            made.append(Scenario.from_source(random_program(seed)))
            made[-1].fake("work", takes=2)
            return made[-1]

        found = explore(make, [may.believe("x"), may.believe("y"), may.fail("work")], depth=2, horizon=12, **options)
        ended = [s for s in made if s.stage.due() > 12]
        return {repr([s.query(each) for each in ("n(N)", "done(G, N)", "lost(G)")]) for s in ended}, found

    (some, skipping), (every, exhaustive) = outcomes(), outcomes(skip_seen=False)
    assert some == every
    assert skipping.skipped > 0 == exhaustive.skipped
