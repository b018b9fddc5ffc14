"""`bdi run --store`, and `bdi upgrade --dry-run`."""

import signal
import subprocess
import sys

import pytest
from postgresql_server import PASSWORD

import bdi
from bdi.store import open_store, read_store

pytestmark = pytest.mark.slow

COUNTER = "!count. +!count <- for (.range(N, 1, 3)) { .print(N); .sleep(10) }."
LOANS = """limit(10). goal review(Id) when flagged(Id).
+!loan(Id) <- .wait(approved(Id)); !pay(Id); write(Id).
+!pay(Id) <- transfer(Id).
+!review(Id) : reviewer(_) <- true.
"""


@pytest.fixture
def save(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda name, text: (tmp_path / name).write_text(text) and name


def test_a_run_goes_on_where_the_last_one_stopped(cli, save, location):
    command = "run", save("a.bdi", COUNTER), "--store", location, "--clock", "virtual"
    runs = [cli(*command, "--until", 15), cli(*command), cli(*command)]
    assert [(run.status, run.printed) for run in runs] == [(0, ["1", "2"]), (0, ["3"]), (0, [])]


@pytest.mark.usefixtures("interruptible")
@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 0)])
def test_a_signal_lets_the_action_finish_and_drops_no_goal(cli, save, number, status):
    plans = save("a.bdi", '!go. +!go on_pause { .print("paused") } cleanup { true } <- pay; .sleep(1); .print("done").')
    actions = save("tools.py", "def pay():\n    print('paying', flush=True)\n    input()\n")
    arguments = ["run", plans, "--actions", actions, "--store", "a.db"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen([sys.executable, "-m", "bdi", *arguments], **pipes) as process:
        assert process.stdout.readline() == "paying\n"
        process.send_signal(number)
        assert (process.communicate("\n")[0], process.returncode) == ("[a] paused\n", status)
    assert cli(*arguments, "--clock", "virtual").printed == ["done"]


def test_a_store_that_cannot_be_used_is_named(cli, save):
    plans = save("a.bdi", COUNTER)
    with open_store("a.db"):
        runs = [cli("run", plans, "--store", store) for store in ("a.db", plans)]
    runs += [cli("upgrade", "--dry-run", store, plans) for store in ("b.db", plans)]
    causes = ["a.db is in use", "a.bdi is not a bdi store", "there is no store at b.db", "a.bdi is not a bdi store"]
    assert [(run.status, cause in run.err) for run, cause in zip(runs, causes, strict=True)] == [(2, True)] * 4


def test_a_trace_does_not_hold_the_password(cli, save, server, tmp_path):
    assert cli("run", save("a.bdi", "a."), "--store", server.new_store(), "--trace", "t.jsonl").status == 0
    assert PASSWORD not in (tmp_path / "t.jsonl").read_text()


@pytest.fixture
def upgrade(cli, save, location):
    """Try an edit on the store of an agent that is still open, with five loans under way."""
    agent = bdi.Agent.from_file(save("loans.bdi", LOANS), store=location, clock="virtual")
    for name in ("transfer", "write"):
        agent.action(lambda _: None, name=name)
    for number in range(5):
        agent.adopt("loan", number)
    agent.believe("flagged", 7)
    agent.run(1)
    rows = sorted(read_store(location))
    yield lambda old, new, *more: cli(
        "upgrade", "--dry-run", location, save("next.bdi", LOANS.replace(old, new)), *more
    )
    assert sorted(read_store(location)) == rows
    agent.close()


def test_a_dry_run_lists_the_plans_that_finish_as_written(upgrade):
    assert upgrade("limit(10)", "limit(20)").out == "Every live goal can go on.\n"
    run = upgrade("write(Id)", "mail(Id)")
    assert run.status == 0
    assert "finishes as it was written, for loan(0), loan(1), loan(2), and 2 more" in run.out
    assert "it may call write, which must stay registered" in run.out


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("!pay", "!send", "it may post !pay/1, for which the new file has no plan"),
        ("+!pay", "+!send", "(next.bdi:2) may post !pay/1, for which the new file has no plan"),
        ("+!review", "+!audit", "no plan for !review/1, and none has begun, for review(7)"),
        (LOANS, "+!other.", "would be refused"),
    ],
    ids=range(4),
)
def test_a_dry_run_finds_what_would_be_stranded(upgrade, old, new, cause):
    run = upgrade(old, new)
    assert (run.status, cause in run.out) == (1, True), run.out


LAB = """resource rotor. sample(1). sample(2). signed(1).
goal run(I) when sample(I) target done(I).
+!run(I) uses rotor <- !sign(I); +done(I).
+!sign(I) <- .wait(signed(I)).
-!sign(_)."""


@pytest.mark.parametrize(
    ("old", "new", "status", "finding"),
    [
        ("done", "finished", 1, "the new target finished(I) applies at once"),
        ("done", "finished", 1, "done/1 is in no target any more"),
        ("done", "finished", 1, "creates goals at once, which may repeat earlier work, for run(1)"),
        ("rotor", "centrifuge", 1, "resource rotor/0 is gone"),
        ("sign(", "approve(", 1, "no plan for -!sign/1, so a failure would go unhandled, for sign(2)"),
        ("run(", "go(", 0, "no plan for !run/1, so there is no fallback and no retry"),
        ("-!sign(_).", "-!sign(_). goal log(I) when sample(I). +!log(_).", 0, "goals at once, for log(1), log(2)"),
        ("+done(I).", "+seen(I); +done(I).\n+!run(_).", 0, "the plans on lines 3, 4 won't be tried"),
    ],
)
def test_a_dry_run_finds_the_risks_of_a_renaming(cli, save, old, new, status, finding):
    assert cli("run", save("a.bdi", LAB), "--store", "a.db", "--clock", "virtual").status == 0
    run = cli("upgrade", "--dry-run", "a.db", save("a.bdi", LAB.replace(old, new)))
    assert (run.status, finding in run.out) == (status, True), run.out


def test_a_dry_run_checks_the_new_actions_and_calls_none(upgrade, save):
    actions = save("tools.py", "def transfer(id): 1 / 0\ndef mail(id): 1 / 0\n")
    run = upgrade("write(Id)", "mail(Id)", "--actions", actions)
    assert (run.status, "the action write/1 is gone" in run.out) == (1, True)


def test_a_dry_run_counts_goals_that_were_accepted_before_the_first_step(cli, save):
    agent = bdi.Agent.from_source("+!loan(_).", store="a.db")
    agent.adopt("loan", 1)
    same, renamed = (cli("upgrade", "--dry-run", "a.db", save("a.bdi", f"+!{name}(_).")) for name in ("loan", "lend"))
    agent.close()
    assert (same.status, renamed.status, "no plan for !loan/1" in renamed.out) == (0, 1, True)
