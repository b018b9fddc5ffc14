import random
from functools import partial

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


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 2, 5])
def test_skipping_states_loses_no_outcome(seed):
    def outcomes(**options):
        made = []

        def make():
            made.append(Scenario.from_source(random_program(seed)))
            made[-1].fake("work", takes=2)
            return made[-1]

        found = explore(make, [may.believe("x"), may.believe("y"), may.fail("work")], depth=2, horizon=12, **options)
        ended = [s for s in made if s.system.next_due() > 12]
        return {repr([s.query(each) for each in ("n(N)", "done(G, N)", "lost(G)")]) for s in ended}, found

    (some, skipping), (every, exhaustive) = outcomes(), outcomes(skip_seen=False)
    assert some == every
    assert skipping.skipped > 0 == exhaustive.skipped


def garden():
    s = Scenario.from_source("+dry(Bed) <- open(Bed); -dry(Bed). -!never <- shut. +storm : late <- shut.")
    s.allow_failures()
    s.believe("dry", "beans")
    return s


@pytest.mark.parametrize(
    ("typo", "told"),
    [
        (may.fail("open(bean)"), 'may.fail("open(bean)") never applied: the only calls of open were open(beans)'),
        (may.delay("shut", 3), 'may.delay("shut", 3) never applied: there was no call of shut'),
        (may.forget("dry", "bean"), 'may.forget("dry", "bean") never applied: there was never such a belief'),
    ],
)
def test_a_possibility_that_never_applies_is_an_error(typo, told):
    sound = [may.fail("open(beans)"), may.forget("dry", bdi.ANY)]
    assert explore(garden, sound).is_complete
    with pytest.raises(ValueError, match="never applied") as error:
        explore(garden, [*sound, typo])
    assert str(error.value).splitlines()[:-1] == [told]


def test_a_possibility_that_the_bounds_kept_out_is_named_in_a_warning():
    possibilities = [may.believe("late"), may.believe("storm"), may.fail("shut")]
    assert explore(garden, possibilities).is_complete
    with pytest.warns(UserWarning, match=r'may.fail\("shut"\) was never tried, because it needs more than depth=2'):
        explore(garden, possibilities, depth=2)
    with pytest.warns(UserWarning, match=r'max_runs.*may.fail\("shut"\) never applied'):
        explore(garden, possibilities, max_runs=2)


def test_a_failure_in_the_setup_must_be_used_in_some_run():
    s = garden()
    s.fail("open(leeks)")
    assert explore(s, [may.believe("dry", "leeks")]).is_complete
    with pytest.raises(ValueError, match=r"never used: the only calls of open were open\(beans\), open\(leek\)"):
        explore(s, [may.believe("dry", "leek")])


def test_percepts_may_come_and_change():
    s = Scenario.from_source("single temp(T). +temp(T) : T < 2 & door(open) <- +frozen.")
    s.perceive([("temp", 9), ("door", "shut")])
    cold, opens = may.perceive("temp", 0), may.perceive("door", "open", instead_of=("door", bdi.ANY))
    assert explore(s, [cold, opens], always=["not (temp(9) & temp(0))", "not (door(open) & door(shut))"]).is_complete
    assert 's.notice("temp", 0)' in found_in(s, [cold, opens], always="not frozen").test
    assert "s.perceive([" in found_in(s, [may.perceive([("door", "open"), ("temp", 1)])], always="not frozen").test
    with pytest.raises(ValueError, match="did you mean temp/1"):
        explore(s, [may.perceive("tmp", 0)])


def test_a_lambda_is_written_out_in_the_test():
    claims = [lambda s: s.now < 99, lambda s: max(s.actions, key=lambda a: a, default="") != "pack(bob)"]
    found = found_in(lambda: Scenario.from_source(SHOP), ORDERS, always=claims)
    assert "s = (lambda: Scenario.from_source(SHOP))()" in found.test
    assert "s.always((lambda s: s.now < 99))" in found.test
    assert "this is false: (lambda s: max(s.actions, key=lambda a: a, default='') != 'pack(bob)')" in found.cause
    found = found_in(Scenario.from_source(SHOP), ORDERS, eventually=lambda s: not s.actions)
    assert "assert (lambda s: not s.actions)(s)" in found.test


def test_a_function_with_no_name_or_source_is_still_searched_with():
    with pytest.raises(Counterexample) as found:
        explore(partial(Scenario.from_source, SHOP), ORDERS, always=eval("lambda s: not s.actions"))
    assert "s = make_scenario()\n    s.always(always_1)" in found.value.test


def test_a_counterexample_has_the_engines_warnings(caplog):
    s = Scenario.from_source(
        "resource pump. goal water priority 0.1. goal protect begin 1 urgent true priority 0.9. !water. !protect."
        "+!water uses pump cleanup { close; -open } <- +open; .sleep(500)."
        "+!protect uses pump <- +mist; .sleep(1); -mist."
    )
    found = found_in(s, [may.delay("close", 100)], always="not (open & mist)")
    assert "cleanup of water has not finished after 60 s" in str(found).splitlines()[1]
    assert "WARNING <source>:1: cleanup of water has not finished after 60 s" in found.scenario.timeline()
    assert len(caplog.records) == 1  # from the printed test, and none from the search
