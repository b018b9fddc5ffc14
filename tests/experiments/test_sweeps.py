"""Running, resuming and failing, and what a sweep writes."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from random import Random
from statistics import fmean, stdev

import pytest

from bdi.experiments import Estimate, load_experiment, run_experiment


def sweep(lab, out=None, **options):
    with ThreadPoolExecutor(1) as executor:
        return run_experiment(
            load_experiment(lab.spec), out or lab.out, executor=executor, **{"plots": False} | options
        )


def winnings(seed, coins):
    random = Random(seed)
    return sum(random.randint(1, 100) for _ in range(coins))


def wait_for_worker(marker):
    """The id of the process that is stuck in seed 2."""
    for _ in range(2400):
        if marker.exists() and marker.read_text():
            return int(marker.read_text())
        time.sleep(0.05)
    pytest.fail("no worker came to seed 2")


@pytest.mark.slow
def test_the_command_writes_a_row_for_each_run_and_a_report(lab, cli):
    pytest.importorskip("matplotlib")
    lab.write("seeds = 4", 'seeds = 4\nfindings = "{module}:claims"\ntitle = "<b>$x^$</b>"')
    result = cli("experiment", lab.spec, "--out", lab.out, "--workers", 1)
    assert result.status == 0
    assert "16 of 16 runs done" in result.err
    assert [(row["agent"], int(row["coins"]), int(row["seed"]), int(row["score"])) for row in lab.rows()] == [
        (agent, coins, seed, winnings(seed, coins) if agent == "greedy" else 0)
        for agent in ("lazy", "greedy")
        for coins in (1, 3)
        for seed in range(4)
    ]
    scores = [winnings(seed, 3) for seed in range(4)]
    number = f"{fmean(scores):.3f} ± {3.182 * stdev(scores) / 2:.3f}"
    report = (lab.out / "report.md").read_text(encoding="utf-8")
    assert f"| greedy | 3 | {number} | {stdev(scores):.3f} | {number} | 4 runs |" in report
    assert "| lazy | 3 | 0.000 ± 0.000 | 0.000 | baseline | 4 runs |" in report
    assert "| more coins win more | holds | seed 0 |" in report
    assert "<b>" not in report
    assert float(lab.rows("summary.csv")[-1]["mean"]) == fmean(scores)
    assert (lab.out / "results.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(("runs", "t"), [(2, 12.706), (5, 2.776), (6, 2.571), (10, 2.262), (31, 2.042)])
def test_the_interval_is_students(runs, t):
    estimate = Estimate.of(range(runs))
    assert estimate.margin == pytest.approx(t * estimate.sd / runs**0.5, rel=3e-4)


def test_runs_that_figures_share_are_made_once(lab):
    lab.write(more="[figures.all]\n[figures.some]\nset = { coins = 3 }\nseeds = [3, 4]\n")
    sweep(lab)
    assert len(lab.journal()) == len(lab.rows()) == 18


def test_only_what_has_changed_is_run_again(lab):
    sweep(lab)
    sweep(lab)
    assert len(lab.journal()) == 16
    (lab.folder / "taking.bdi").write_text("+!grab <- take.\n")
    sweep(lab)
    assert len(lab.journal()) == 24
    assert [int(row["score"]) for row in lab.rows()[-4:]] == [winnings(seed, 1) for seed in range(4)]


def test_a_line_that_was_cut_short_costs_only_its_run(lab):
    sweep(lab)
    whole, journal = lab.rows(), lab.out / "journal.jsonl"
    journal.write_bytes(journal.read_bytes()[:-20])
    sweep(lab)
    sweep(lab)
    assert lab.rows() == whole
    assert len(lab.journal()) == 17


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="sends POSIX signals")
@pytest.mark.parametrize("how", ["SIGINT", "SIGKILL"])
def test_an_interrupted_sweep_resumes_with_nothing_lost_or_doubled(lab, how, interruptible):
    marker = lab.folder / "stuck.once"
    lab.write(more=f"[set]\ntrouble = '{marker}'\n")
    command = [sys.executable, "-m", "bdi", "experiment", lab.spec, "--out", lab.out, "--workers", "1", "--no-plots"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        wait_for_worker(marker)
        while len(lab.journal()) < 10:
            time.sleep(0.05)
        process.send_signal(getattr(signal, how))
        # The worker has the pipe too, so this also waits for it to end.
        assert "Traceback" not in process.communicate(timeout=60)[1]
    kept = lab.journal()
    assert len(kept) == 10
    sweep(lab)
    sweep(lab, lab.folder / "whole")
    assert lab.journal()[:10] == kept
    assert len(lab.journal()) == 16
    assert lab.rows() == lab.rows(out=lab.folder / "whole")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("trouble", "error"), [("raise", "KeyError: '=no coin'"), ("die", "the worker's process died")]
)
def test_a_failed_run_spoils_no_other(lab, cli, trouble, error):
    lab.write("[1, 3]", "[3]", more=f"[set]\ntrouble = '{trouble}'\n")
    result = cli("experiment", lab.spec, "--out", lab.out, "--workers", 1, "--no-plots")
    assert result.status == 1
    assert f"seed 2: {error}" in result.err
    assert [(row["score"], row["error"]) for row in lab.rows()[4:]] == [
        ("", error) if seed == 2 else (str(winnings(seed, 3)), "") for seed in range(4)
    ]
    assert "## Failed runs" in (lab.out / "report.md").read_text(encoding="utf-8")


@pytest.mark.slow
def test_a_plan_that_fails_unhandled_fails_its_run_and_is_tried_again(lab):
    pytest.importorskip("matplotlib")
    (lab.folder / "taking.bdi").write_text("+!grab <- take; .fail.\n")
    assert len(sweep(lab, plots=True).failures()) == 8
    sweep(lab)
    assert len(lab.journal()) == 24


def test_runs_that_a_lost_executor_refuses_are_left_for_the_next_sweep(lab):
    lost = ThreadPoolExecutor(1)
    lost.shutdown()
    assert len(run_experiment(load_experiment(lab.spec), lab.out, executor=lost, plots=False).failures()) == 16
    assert not sweep(lab).failures()


def test_a_result_that_the_executor_loses_once_is_made_again(lab):
    class Forgetful(ThreadPoolExecutor):
        seen = set()

        def submit(self, perform, job):
            is_first_try = job.key not in self.seen
            self.seen.add(job.key)
            return super().submit(int, "lost") if is_first_try else super().submit(perform, job)

    with Forgetful(1) as executor:
        assert not run_experiment(load_experiment(lab.spec), lab.out, executor=executor, plots=False).failures()
    sweep(lab, lab.folder / "reliable")
    assert lab.rows() == lab.rows(out=lab.folder / "reliable")


def test_until_cuts_a_game_short(lab):
    lab.write("seeds = 4", "seeds = 1\nuntil = 2")
    sweep(lab)
    assert int(lab.rows()[-1]["score"]) == winnings(0, 2)


def test_text_stays_text_in_a_spreadsheet(lab):
    lab.write("coins = [1, 3]", r'label = ["=1+1", "-2", "@x", "\t=1", "007", "1/2", "né, \"so\""]')
    sweep(lab)
    labels = list(dict.fromkeys(row["label"] for row in lab.rows()))
    assert labels == ["'=1+1", "'-2", "'@x", "'\t=1", "'007", "'1/2", 'né, "so"']


@pytest.mark.slow
def test_dask_gives_the_same_rows_even_if_a_worker_is_killed(lab, cli):
    distributed = pytest.importorskip("distributed")
    marker = lab.folder / "stuck.once"
    lab.write("[1, 3]", "[3]", more=f"[set]\ntrouble = '{marker}'\n")
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=str(lab.folder / "dask"),
    )

    def kill_stuck_worker():
        os.kill(wait_for_worker(marker), getattr(signal, "SIGKILL", signal.SIGTERM))

    with cluster, ThreadPoolExecutor(1) as thread:
        killing = thread.submit(kill_stuck_worker)
        result = cli("experiment", lab.spec, "--out", lab.out, "--dask", cluster.scheduler_address, "--no-plots")
        killing.result()
    assert result.status == 0
    assert cli("experiment", lab.spec, "--out", lab.folder / "local", "--workers", 1, "--no-plots").status == 0
    assert lab.rows() == lab.rows(out=lab.folder / "local")
    assert len(lab.journal()) == 8
