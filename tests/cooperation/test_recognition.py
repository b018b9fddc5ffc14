import importlib.util
import io
from pathlib import Path

import pytest

import bdi

KITCHEN = bdi.parse("""
+!tea(Cup) <- !water; fetch(Cup); if (hot) { add(sugar, Cup) } else { add(lemon, Cup) }; .send(guest, tell, ready(Cup)).
+!pasta <- !water; for (sauce(S)) { stir(S) }; drain.
+!water : kettle <- fill(kettle); boil.
+!water <- fill(pan); light; boil.
+!wash(0) <- dry.
+!wash(N) <- scrub(N); !wash(N - 1).
+!tidy <- !wash(3); sweep.
""")


def goals(*acts, library=KITCHEN, **options):
    return [each.goal for each in bdi.recognise(library, acts, **options) if not each.unexplained]


def test_observations_narrow_it_down_one_at_a_time():
    hypotheses = bdi.recognise(KITCHEN, ["fill(kettle)"])
    assert [(each.goal, each.probability, each.expected) for each in hypotheses] == [
        ("tea(_)", 0.5, ["boil"]),
        ("pasta", 0.5, ["boil"]),
    ]
    assert [(each.goal, each.plan.line, each.step) for each in hypotheses[0].path] == [
        ("tea(_)", 2, "water"),
        ("water", 4, "fill(kettle)"),
    ]
    hypotheses.observe(("boil",))
    hypotheses.observe(bdi.Structure("fetch", ("mug",)))
    tea, pasta = hypotheses
    assert (tea.name, tea.values, tea.path[0].bindings, tea.unseen) == ("tea", ("mug",), {"Cup": "mug"}, 0)
    assert tea.expected == ['add(sugar,"mug")', 'add(lemon,"mug")']
    assert (tea.may_be_over, pasta.unexplained) == (False, ['fetch("mug")'])
    assert tea.probability > 0.99


def test_a_speech_act_and_unseen_steps():
    (tea,) = bdi.recognise(KITCHEN, [".send(guest, tell, ready(mug))"])
    assert (tea.goal, tea.unseen, tea.expected, tea.may_be_over) == ("tea(mug)", 4, [], True)


def test_a_loop_frees_its_variables():
    (pasta,) = bdi.recognise(KITCHEN, ["stir(red)", "stir(green)"])
    assert (pasta.unseen, sorted(pasta.expected)) == (2, ["drain", "stir(_)"])


def test_long_recursion_keeps_a_short_path_and_returns():
    hypotheses = bdi.recognise(KITCHEN, [f"scrub({n})" for n in (3, *range(1, 300))])
    assert len(hypotheses[0].path) <= 4
    hypotheses.observe("dry")
    assert (hypotheses[0].goal, hypotheses[0].expected, hypotheses[0].unseen) == ("tidy", ["sweep"], 0)


@pytest.mark.parametrize(
    ("source", "acts", "goal"),
    [
        ("+!g(0). +!g(s(N)) <- !g(N); a. +!top <- !g(_); b.", "a a a b", "top"),
        ("+!g(X) <- !h(X, Y); b(Y). +!h(X, Y) <- a(X, Y). +!k <- a(1, Y); b(3).", "a(1,2) b(2)", "g(1)"),
        ("+!g <- (a; b) |&| c; d.", "a c b d", "g"),
        ("+!g needs p <- b. +!h ensures p <- a.", "a b", "g"),
        ("+!g <- a. -!g <- b.", "a b", "g"),
        ("+!g cleanup { b } <- a.", "a b", "g"),
        ("+!g <- ?p(X); b(X). +?p(X) <- a(X).", "a(1) b(1)", "g"),
        ("+alarm(R) <- a(R).", "a(1)", "+alarm(1)"),
        (
            "+!g <- .send([x, y], askOne, p, _, 10); .delegate(x, q).",
            "send(x,askOne,p) send(y,askOne,p) delegate(x,q)",
            "g",
        ),
        ("".join(f"+!top{n} <- !m({n}). +!g({n}) <- a. " for n in range(9)) + "+!m(X) <- !g(X).", "a", "top8"),
    ],
)
def test_what_plans_can_be_made_of(source, acts, goal):
    assert goal in goals(*acts.split(), library=bdi.parse(source))


def test_bindings_decide_between_goals():
    library = bdi.parse("+!any <- a(X); b(Y). +!same <- a(X); b(X).")
    assert goals("a(1)", "b(1)", library=library, goals={"any/0": 1, "same/0": 2}) == ["same", "any"]
    assert goals("a(1)", "b(2)", library=library, goals={"any/0": 1, "same/0": 2}) == ["any", "same"]


def test_two_goals_at_once_are_both_kept():
    found = {each.goal: each.unexplained for each in bdi.recognise(KITCHEN, ["scrub(3)", "drain", "sneeze"])}
    assert found == {"tidy": ["drain", "sneeze"], "pasta": ["scrub(3)", "sneeze"]}


def test_the_internal_action_sees_plans_that_were_added(run):
    source = """!go. +!go <- .add_plan({+!buy(X) <- .send(s, tell, want(X)); .send(s, tell, pay)});
                .recognise([send(s, tell, want(tea))], H); .print(H); .recognise([], _, [by(_)])."""
    outcome = run(source)
    assert outcome.printed == ["[hypothesis(buy(tea),1,[send(s,tell,pay)],[])]"]
    assert outcome.failures[0].message.endswith("there is no plan for the goal by/1; did you mean buy/1?")


def test_the_command(cli, tmp_path, monkeypatch):
    (file := tmp_path / "plans.bdi").write_text("+!g(X) <- a(X); b.")
    assert cli("recognise", file, "a(1)").out == f"1.00 g(1)\n     g(1) ({file}:1) is at a(1)\n     next: b\n"
    assert cli("recognise", file, "c").status == 1
    for bad, cause in [(["a("], "is not an act"), (["3"], "lower case"), (["b", "--goal", "h/1"], "no plan for")]:
        result = cli("recognise", file, *bad)
        assert result.status == 2
        assert cause in result.err
    monkeypatch.setattr("sys.stdin", io.StringIO("a(2)\n\nb\n"))
    assert [line for line in cli("recognise", file).printed if "next" in line] == ["next: b", "next: nothing"]


@pytest.mark.slow
def test_the_true_goal_of_a_real_run_is_never_lost():
    spec = importlib.util.spec_from_file_location("measuring", Path(__file__).parents[2] / "benchmarks/recognition.py")
    spec.loader.exec_module(measuring := importlib.util.module_from_spec(spec))
    generated = [trace for seed in (100, 101) for trace in measuring.generated_traces(seed, 6, 10, 10)]
    for traces, missed in [(generated, 0), (generated, 0.3), ([*measuring.rover_traces(8)], 0)]:
        scores = measuring.scores(traces, missed)
        assert scores["among"] == scores["explains all"] == 1
        assert scores["first at 1"] > scores["baseline"]
    assert measuring.scores([*measuring.world_traces(1, 15)])["among"] == 1
