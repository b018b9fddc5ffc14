"""Restoring into a program that has been edited since the snapshot."""

import shutil
from pathlib import Path

import pytest

import bdi

LOANS = Path(__file__).parent / "samples" / "loans"


@pytest.fixture
def deployed(start):
    """Runs each program for five seconds, from the snapshot of the one before, and the last one to its end."""

    def deploy(*sources, **actions):
        data = None
        for source in sources:
            outcome = start(source, **actions)
            outcome.notes = [] if data is None else outcome.agent.restore(data)
            outcome.agent.run(5)
            data = outcome.agent.snapshot()
        outcome.agent.run()
        return outcome

    return deploy


def test_an_edited_plan_is_finished_as_it_began(deployed):
    source = "!loan. +!loan <- .print(transfer); .sleep(100); .print(old); !letter. +!letter <- .print(old)."
    outcome = deployed(source, source.replace("old", "new"))
    assert (outcome.printed, outcome.notes) == (["old", "new"], [])


@pytest.mark.slow
@pytest.mark.parametrize("later", [["new"], ["new", "newer"], ["new", "old"]])
@pytest.mark.parametrize(
    ("plans", "printed"),
    [
        ("+!go cleanup { .print(old, 2) } <- .print(paid); .sleep(99); .print(old); !next.", ["old", "@3", "old2"]),
        ("+!go <- (.sleep(50); .print(old)) |&| (.sleep(99); .print(old, 2)); !next.", ["old", "old2", "@3"]),
        ("+!go cleanup { .sleep(99); .print(old); !next } <- .print(paid).", ["old", "@3"]),
        ("+!go <- for (.range(N, 1, 2)) { .sleep(50); .print(old, N) }; !next.", ["old1", "old2", "@3"]),
        ("+!go <- .fail. -!go <- .sleep(50); .print(old); !next.", ["old", "@3"]),
        ("+!go <- .print(old); .sleep(50); !go. ", None),
    ],
)
def test_each_kind_of_plan_outlasts_edits(start, deployed, plans, printed, later):
    source = f"!go. {plans} +!next <- .print(old, 3)."
    if printed is None:  # a plan that posts its own goal goes on with the new one
        outcome = deployed(source, *[source.replace("old", each).replace("; !go", "") for each in later])
        assert outcome.printed == [later[-1]]
    else:
        outcome = deployed(source, *[source.replace("old", each) for each in later])
        assert outcome.printed == [each.replace("@", later[-1]) for each in printed]
    assert outcome.notes == outcome.failures == []


@pytest.mark.parametrize("clauses", ["while not hold", "", "while not hold cost 0"])
def test_a_paused_remainder_is_not_replaced_by_its_edited_plan(deployed, clauses):
    source = """goal go. !go. !stop. +!stop <- .sleep(1); +hold; .sleep(50); -hold.
                +!go CLAUSES <- .print(paid); .sleep(10); .print(old)."""
    edited = source.replace("CLAUSES", clauses).replace("old)", "new)")
    outcome = deployed(source.replace("CLAUSES", "while not hold cost 0.9"), edited, edited + " +!other.")
    assert outcome.printed == ["old"]


@pytest.mark.slow
@pytest.mark.parametrize("target", ["target paid(I)", ""])
@pytest.mark.parametrize("ending", ["+paid(I)", ".fail"])
@pytest.mark.parametrize("head", ["repay(I)", "refund(I, card)"])
def test_a_declaration_with_a_new_head_does_not_repeat_a_live_goal(deployed, head, ending, target):
    source = f"""goal refund(I) when req(I) {target}. +!refund(I) <- .print(pay, I); .sleep(20); {ending}.
                 req(1). !more. +!more <- .sleep(7); +req(2). +!x. +!y."""
    edited = source.replace("refund(I)", head)
    assert deployed(source, edited).printed == ["pay2"]
    assert deployed(source, edited, edited).printed == []


SCOPED = "!go(1). +!go(N) <- .sleep(20); !sub; +bell; .sleep(1). { +!sub <- .print(old, N). +bell <- .print(old). }"


@pytest.mark.parametrize(
    "later",
    [
        ["+!a <- !sub. { +!sub <- .print(other). } " + SCOPED],
        [SCOPED.replace("old", "new")],
        [SCOPED.replace("old", "new"), "+!go(_)."],
    ],
)
def test_a_plan_that_is_moved_or_edited_keeps_its_sub_plans(deployed, later):
    assert deployed(SCOPED, *later).printed == ["old1", "old"]


def test_nested_loops_go_on(deployed):
    loop = "for (.member(B, [1, 2])) { .sleep(2); .print(K, A, B) }"
    source = f"!go(k). +!go(K) <- if (false) {{ }} else {{ for (.member(A, [a, b])) {{ true; {loop} }} }}."
    assert deployed(source, source).printed == ["kb1", "kb2"]


def test_a_plan_that_was_removed_is_finished(deployed):
    outcome = deployed("resource van. !a. !b. +!a <- .sleep(9); .print(a). +!b uses van <- .sleep(10); .print(b).", "")
    assert (outcome.printed, outcome.failures) == (["a", "b"], [])


@pytest.mark.slow
@pytest.mark.parametrize("rest", ["", "+!x <- .intend(go).", "-!go(_).", "^!go(_)."])
def test_a_plan_goes_on_at_any_step_whatever_else_has_changed(start, rest):
    plan = "!go(1). +!go(A) <- ?n(X); !!side; Y = X + A; ?n(Z); .print(Y, Z). +!side. "
    old = plan + "+?n(N) <- .wait(1); N = 2. ^!go(_). +!y <- .desire(go)."
    for cycles in range(1, 12):
        first, second, third = start(old), start(plan + "n(2). " + rest), start(old)
        for _ in range(cycles):
            first.agent.step() or first.agent.system.clock.advance(1)
        second.agent.restore(first.agent.snapshot())
        second.agent.step()
        third.agent.restore(second.agent.snapshot())
        third.agent.run()
        assert first.printed + second.printed + third.printed == ["32"]


@pytest.mark.parametrize(
    "body",
    [
        "<- .sleep(9); mail(1)",
        "cleanup { mail(1) } <- .sleep(9)",
        "<- while (true) { mail(1); .sleep(9) }",
        "<- if (true) { .sleep(9) }; mail(1)",
        "<- .sleep(9) |&| (.sleep(9); mail(1))",
    ],
)
@pytest.mark.parametrize("actions", [{}, {"mail": lambda: None}])
def test_a_plan_that_needs_an_action_that_is_gone_refuses_the_restore(start, body, actions):
    first, second = start(f"!loan. +!loan {body}.", mail=lambda _: None), start("!loan. +!loan.", **actions)
    first.agent.run(5)
    before = second.agent.snapshot()
    with pytest.raises(bdi.SnapshotError, match=r"the plan \+!loan.*the action mail"):
        second.agent.restore(first.agent.snapshot())
    assert second.agent.snapshot() == before


def test_a_function_that_is_gone_refuses_the_restore(start):
    first = start("!loan. +!loan <- .sleep(9); .print(fee(1)).")
    first.agent.function(lambda n: n, name="fee")
    first.agent.run(5)
    with pytest.raises(bdi.SnapshotError, match=r"the plan \+!loan.*the function fee/1 is gone"):
        start("+!loan.").agent.restore(first.agent.snapshot())


def test_an_action_that_a_plan_has_passed_may_go(start):
    source = "!loan. +!loan <- mail; if (true) { .sleep(9) } else { mail }; .print(done)."
    first, second = start(source, mail=lambda: None), start("+!loan.")
    first.agent.run(5)
    second.agent.restore(first.agent.snapshot())
    second.agent.run()
    assert second.printed == ["done"]


def test_edited_facts_reach_a_restored_agent(deployed):
    outcome = deployed("trusted(acme). trusted(zed). limit(10000).", "trusted(zed). limit(1000).")
    assert outcome.agent.query("trusted(Who) & limit(L)") == [{"Who": "zed", "L": 1000}]
    assert outcome.notes == []


@pytest.mark.parametrize(
    ("before", "after", "values"),
    [
        ("p(1). p(2).", "p(3). p(2). p(1).", [3, 2, 1]),
        ("p(1).", "", []),
        ("p(2 * 3).", "p(2 * 4).", [8]),
        ("p(1). p(1).", "p(2).", [2]),
        ("p(1). p(2) :- true. p(3).", "a. b. c. d. p(1). p(2) :- true. p(3).", [1, 2, 3]),
    ],
)
def test_edited_facts_are_found_in_the_order_of_the_new_file(deployed, before, after, values):
    outcome = deployed(f"k. j. {before}", f"k. j. {after}")
    assert ([row["X"] for row in outcome.agent.query("p(X)")], outcome.notes) == (values, [])


def test_edited_facts_raise_events_and_goals(deployed):
    plans = "goal g when p(2). +!g <- .print(g). +p(X) <- .print(add, X). -p(X) <- .print(del, X)."
    assert sorted(deployed(f"p(0). p(1). {plans}", f"p(0). p(2). {plans}").printed) == ["add2", "del1", "g"]


@pytest.mark.parametrize(("change", "values"), [("-+p(5)", [5]), ("-p(0)", []), ("+>p(5)", [0, 5])])
def test_a_predicate_that_the_agent_has_changed_stays_its_own(deployed, change, values):
    sources = [f"p({number}). !go. +!go <- {change}." for number in (0, 1, 2)]
    for outcome in (deployed(*sources[:2]), deployed(*sources)):
        assert [row["X"] for row in outcome.agent.query("p(X)")] == values
        assert ["facts for p/1 have been edited" in note for note in outcome.notes] == [True]
    assert deployed(sources[0], sources[0] + " q.").notes == []


@pytest.mark.parametrize("version", [1, 2])
def test_a_new_release_in_another_folder(tmp_path, capsys, version):
    old, new = (shutil.copytree(LOANS, tmp_path / name) for name in "12")
    edits = {"old": "new", "10000": "1000", "trusted(acme).": "", "-1.5": "2", "count(0)": "count(7)"}
    for file in new.rglob("*.bdi"):
        text = file.read_text().replace("todo(a).\n", "todo(b).\n")
        for before, after in edits.items():
            text = text.replace(before, after)
        file.write_text(text)
    first, second = (bdi.Agent.from_file(each / "office.bdi", clock="virtual") for each in (old, new))
    first.run(5)
    capsys.readouterr()
    notes = second.restore((LOANS / "v1.json").read_bytes() if version == 1 else first.snapshot())
    assert sorted(note.split()[5] for note in notes) == ["count/1", "todo/1"]
    assert second.query("limit(L) & trusted(T) & rate(_, R, _) & count(C) & not todo(_)") == [
        {"L": 1000, "T": "zed", "R": 2, "C": 1}
    ]
    second.system.agents["clerk"].adopt("file")
    second.run()
    assert capsys.readouterr().out.split()[1::2] == ["new_file", "old", "new_letter", "old_visit", "old_cleanup"]


def test_a_created_agent_whose_file_is_not_in_the_new_release_keeps_the_old_one(tmp_path):
    old, new = (shutil.copytree(LOANS, tmp_path / name) for name in "12")
    shutil.rmtree(new / "staff")
    first, second = (bdi.Agent.from_file(each / "office.bdi", clock="virtual") for each in (old, new))
    first.run(5)
    (note,) = second.restore(first.snapshot())
    assert note.startswith("[clerk] its file is not in this release")


MAIN, OUT = "+!run <- .print(doses); .sleep(12); .fail.", "+!run <- .print(sends_out)."
STEPS = "+!run <- !dose; !read. +!dose <- .print(doses_again). +!read <- .fail."


@pytest.mark.parametrize(
    ("versions", "printed"),
    [
        ([MAIN + OUT, STEPS + OUT], ["sends_out"]),
        ([MAIN + OUT, OUT], ["sends_out"]),
        ([MAIN, "+!run : a <- .print(doses_again). +!run : not a <- .print(doses_again)."], []),
        ([MAIN + OUT, STEPS + OUT, STEPS + OUT], ["sends_out"]),
        ([MAIN + OUT, "@main " + STEPS + OUT, "@main +!run <- .print(doses_again)." + OUT], ["sends_out"]),
        ([f"@main {MAIN} @out {OUT}", f"@main {STEPS} @out +!run <- .print(posts)."], ["posts"]),
    ],
    ids=["refactored", "removed", "split", "restarted again", "edited again", "labelled fallback edited"],
)
def test_after_an_old_plan_fails_only_those_that_stood_beside_it_are_tried(deployed, versions, printed):
    assert deployed(*[f"goal run. !run. {each}".replace(".+", ". +") for each in versions]).printed == printed


def test_why_explains_a_live_goal_that_the_new_file_has_renamed(deployed):
    source = "goal run. !run. +!run <- .wait(signed)."
    assert "signed" in deployed(source, source.replace("run", "go")).agent.why("run")
