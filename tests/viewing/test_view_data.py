"""What `bdi view` puts into a page."""

import json
from pathlib import Path
from random import Random

import pytest
from random_programs import random_program, traced_run

import bdi
from bdi.explain.trace_reader import read_trace
from bdi.explain.why_traced import why_traced
from bdi.viewer import page_data


@pytest.fixture
def page_of(trace_of, data_in):
    return lambda *options, **programs: data_in(bdi.view(trace_of(*options, **programs)).html)


def test_the_page_goes_beside_the_trace_or_where_it_is_told(trace_of, cli, courier):
    trace = trace_of(courier=courier)
    Path("courier.bdi").unlink()
    assert cli("view", trace).out == Path("run.html").resolve().as_uri() + "\n"
    assert cli("view", trace, "--out", "other.html").status == 0
    assert Path("other.html").read_bytes() == Path("run.html").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run.jsonl", "--out", "courier.bdi"], "must end in .html"),
        (["run.jsonl", "--out", "none/page.html"], "can't write none/page.html: No such file or directory"),
        (["trace.html"], "the page would overwrite the trace"),
        (["courier.bdi"], "courier.bdi:1: this is not a trace"),
        (["."], "can't read .: Is a directory"),
    ],
)
def test_what_cannot_be_done_is_refused_and_nothing_is_overwritten(trace_of, cli, courier, arguments, message):
    Path("trace.html").write_bytes(Path(trace_of(courier=courier)).read_bytes())
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = cli("view", *arguments)
    assert result.status == 2
    assert message in result.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_lanes_and_arrows(page_of, courier):
    page = page_of(courier=courier)
    assert page.history("tour") == ["new@0", "ready@0", "active@0", "suspended@5", "ready@8", "active@8", "achieved@33"]
    arrows = [
        (
            page.times[a["step"]],
            page.labels[a["source"]],
            page.labels[a["target"]],
            a["displaces"],
            page.texts[a["text"]],
        )
        for a in page.rows("arrows")
    ]
    assert arrows == [(1, "tour", "post", 0, "van"), (5, "post", "tour", 1, "van")]


def test_an_arrow_leads_to_another_agents_goal(page_of, couriers):
    page = page_of(**couriers)
    arrows = [(page.labels[a["source"]], page.labels[a["target"]], a["displaces"]) for a in page.rows("arrows")]
    assert arrows == [("tour", "post", 0), ("post", "tour", 1)]
    assert "needs van, held by ann's tour" in page.why("post", 2)


@pytest.mark.slow
def test_at_every_instant_the_page_says_what_bdi_why_says(data_in):
    assert sum(_answers_compared(seed, data_in) for seed in range(12)) > 30


def _answers_compared(seed, data_in):
    random = Random(seed)
    program = random_program(random)
    traced_run(random, program, "run.jsonl")
    page, compared = data_in(bdi.view("run.jsonl").html), 0
    records = list(read_trace("run.jsonl"))[1:]
    for time in sorted({record["t"] for record in records})[:8]:
        last = {r["id"]: r for r in records if r["kind"] == "goal" and r["t"] <= time}
        alive = [r["goal"] for r in last.values() if not bdi.State(r["to"]).has_ended]
        for goal in [goal for goal in program.goals if alive.count(goal) == 1 and page.labels.count(goal) == 1]:
            assert why_traced("run.jsonl", goal, time).startswith(page.why(goal, round(time, 6)))
            compared += 1
    return compared


def test_conditions_are_tried_on_the_beliefs_of_each_moment(page_of):
    page = page_of(
        a="""goal g. at(base). at(shed). !g. !roam.
        +!g : at(peak).
        +!roam <- .sleep(1); -at(base); +at(hill); .sleep(1); +at(base); -at(hill); +at(shed)[dry]; .sleep(1)."""
    )
    for time, believed in enumerate(["at(base) and at(shed)", "at(hill) and at(shed)", "at(base) and at(shed)"]):
        assert page.why("g", time) == why_traced("run.jsonl", "g", time)
        assert believed in page.why("g", time)


def test_a_past_failure_is_explained_by_the_beliefs_of_then(page_of):
    page = page_of(a="at(base). !g. +!g cost 0.1 <- ?at(peak). +!g cost 0.2 <- .sleep(1); -+at(hill); .sleep(5).")
    assert "at(peak) is false; it believes only at(base)" in page.why("g", 1)
    assert page.why("g", 1) == why_traced("run.jsonl", "g", 1)


def test_in_a_long_run_answers_are_renewed_at_each_change_and_at_the_end(page_of, monkeypatch):
    monkeypatch.setattr(page_data, "MAX_ASKED_AGAIN", 4)
    page = page_of(a="goal g. n(0). !g. !m. +!g : n(-1). +!m <- for (.range(N, 1, 9)) { .sleep(1); -+n(N) }.")
    assert page.times[page.data["fresh_until"]] == 1
    assert [page.why("g", time)[-6:] for time in (1, 5, 9)] == [" n(1).", " n(1).", " n(9)."]


def test_goals_that_were_never_created_or_not_again_are_explained(page_of):
    page = page_of(a="open. goal nap(P) when tired(P). goal air when open. +!nap(_). +!air.")
    assert page.history("nap(_)") == []
    assert page.why("nap(_)") == why_traced("run.jsonl", "nap(_)")
    assert "It is not generated again now: it is spent" in page.why("air")


def test_an_active_goal_with_no_plan_running_is_shown_as_waiting(page_of):
    page = page_of(a="dry. !g. !m. +!g while dry <- .sleep(9). +!m <- .sleep(1); -dry; .sleep(1); +dry.")
    assert page.history("g")[2:] == ["active@0", "waiting@1", "active@2", "achieved@10"]


def test_plain_goals_have_lanes_too(page_of):
    page = page_of(a="!nap. !trip. !slip. +!nap <- .sleep(2). +!trip <- .sleep(1); ?at(sea). +!slip <- .fail.")
    assert (page.history("nap"), page.history("slip")) == (["active@0", "ended@2"], ["failed@0"])
    assert page.history("trip") == ["active@0", "failed@1"]
    assert page.why("nap", 1) == why_traced("run.jsonl", "nap", 1)
    assert page.why("trip") == why_traced("run.jsonl", "trip")


def test_an_answer_follows_a_delegation_to_the_other_agent(page_of):
    page = page_of("--until", "2", a="!ask. +!ask <- .delegate(b, job).", b="+!job takes 5 <- .sleep(5).")
    assert "[b] job is active" in page.why("ask")


def test_a_goal_that_comes_again_keeps_its_lane(page_of):
    page = page_of("--until", "5", a="goal beat every 2. +!beat.")
    assert page.labels == ["beat"]
    assert page.history("beat")[3::4] == ["achieved@0", "achieved@2", "achieved@4"]


@pytest.mark.slow
def test_a_trace_that_was_cut_off_anywhere_is_right_as_far_as_it_goes_and_says_so(trace_of, cli, courier, data_in):
    lines = Path(trace_of(courier=courier)).read_text().splitlines(keepends=True)
    for count in range(1, len(lines)):
        Path("cut.jsonl").write_text("".join(lines[:count]) + lines[count][: count % 2 * 9])
        records = [json.loads(line) for line in lines[:count]]
        page = data_in(bdi.view("cut.jsonl").html)
        assert "the trace is cut off at t=" in page.notes[-1]
        for goal in ("tour", "post"):
            states = [record["to"] for record in records if record["kind"] == "goal" and record["goal"] == goal]
            assert [move.partition("@")[0] for move in page.history(goal)] == states
            if any(record["kind"] == "program" for record in records):
                result = cli("why", "cut.jsonl", goal)
                assert result.out.split()[2] == states[-1]
                assert "no plan applies" not in result.out
                assert "the trace is cut off" in result.err


class Fragile(bdi.World):
    actions = {"walk": 0}
    place = 0

    def percepts(self, agent):
        return []

    def act(self, agent, action):
        self.place += 1

    def is_over(self):
        return False

    def score(self, agent):
        return self.place

    def picture(self):
        return f"road\n{1 // (3 - self.place)}"


def test_a_trace_has_the_lines_of_a_picture_that_changed_and_outlasts_a_picture_that_fails(caplog):
    agent = bdi.Agent.from_source("!g. +!g <- walk; walk; walk; walk; +there.", system=bdi.System(world=Fragile()))
    with open("run.jsonl", "w", encoding="utf-8") as file:
        agent.subscribe(writer := bdi.TraceWriter(file))
        agent.run()
        writer.close()
    pictures = [(r["t"], r["lines"], r["measures"]) for r in read_trace("run.jsonl") if r["kind"] == "world"]
    lines = [{"0": "road", "1": "0"}, {}, {"1": "1"}]
    assert pictures == [(time, lines[time], {"agent": {"score": time}}) for time in range(3)]
    assert caplog.messages == ["the world could not be drawn, so the trace goes on without its pictures"]
    assert (writer.error, agent.holds("there")) == (None, True)


@pytest.mark.slow
def test_an_agent_that_keeps_changing_its_plans_is_followed_only_so_far(page_of):
    page = page_of(
        a="""!m. +!m <- for (.range(N, 1, 210)) { .add_plan({+!k(N) <- true}); !j(N) }; .wait(never).
        +!j(N) takes 1 <- .sleep(1)."""
    )
    assert "waits for its sleep to end" in page.why("j(3)", 2)
    assert page.why("j(209)", 208).endswith("`bdi why --at` has the whole answer.")
    assert page.why("m") == why_traced("run.jsonl", "m")


def _last_states(page):
    """For each lane, its text and the time and state of its last move."""
    moves = [(step, time) for step, time in zip(page.rows("steps"), page.times, strict=True) if step["lane"] >= 0]
    last = {step["lane"]: f"{page.data['states'][step['detail']]}@{time:g}" for step, time in moves}
    return [f"{label} {last[lane]}" for lane, label in enumerate(page.labels)]


@pytest.mark.parametrize(
    "plans",
    [
        "+!walk(N) : N < 3 <- .sleep(1); !walk(N + 1).",
        "+!walk(N) : N < 3 <- .sleep(1); !walk(N + 1). -!walk(N).",
        "+!walk(N) : N < 3 <- .sleep(1); !walk(N + 1). -!walk(9).",
        "+!walk(N) : N < 3 <- .sleep(1); !turn(N). +!turn(N) <- !walk(N + 1).",
        "+!walk(N) : N < 3 <- .sleep(1); !turn(N). +!turn(N) <- !walk(N + 1). -!walk(N).",
    ],
)
def test_a_loop_that_fails_does_so_in_its_own_lane(page_of, plans):
    page = page_of(a=f"!walk(0). {plans}")
    assert _last_states(page) == ["walk(0) failed@3"]
    assert " failed at t=3" in page.why("walk(0)")


@pytest.mark.parametrize(
    ("first", "second", "states"),
    [(".fail", "true", ["job failed@2", "job ended@2"]), ("true", ".fail", ["job ended@2", "job failed@2"])],
)
def test_a_failure_is_in_the_lane_of_the_goal_that_failed(page_of, first, second, states):
    page = page_of(a=f"!job. !job. +!job : not one <- +one; .sleep(2); {first}. +!job <- .sleep(2); {second}.")
    assert _last_states(page) == states


def test_a_subgoal_whose_failure_is_handled_does_not_fail_its_parent(page_of):
    page = page_of(a="!top. +!top <- .sleep(1); !part; .sleep(1). +!part <- .fail. -!part.")
    assert _last_states(page) == ["top ended@2", "part failed@1"]


def test_a_dropped_goal_is_not_said_to_have_ended_well(page_of):
    page = page_of(a="!g. +!g <- .sleep(9). !h. +!h <- .sleep(1); .drop_intention(g).")
    assert _last_states(page) == ["g dropped@1", "h ended@1"]


@pytest.mark.parametrize("managed", ["", "goal child.", "goal main.", "goal main. goal child."])
def test_a_posted_goal_is_linked_to_its_poster(page_of, managed):
    page = page_of(a=f"{managed} !main. +!main <- .sleep(1); !!child; .sleep(1). +!child <- .sleep(3).")
    assert [(page.labels[row["source"]], page.labels[row["target"]]) for row in page.rows("parents")] == [
        ("main", "child")
    ]
    assert page.said("posted") == ["child, by main"]
    assert "child" in managed or page.why("child").endswith("It was posted by main.")
