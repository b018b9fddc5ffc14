"""The example programs, run as their users would run them."""

import runpy
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]


def output_of(script, *arguments):
    return subprocess.check_output([sys.executable, ROOT / script, *arguments], text=True, timeout=120)


def test_the_guard_leaves_its_round_for_the_thief_and_goes_back():
    lines = output_of("examples/game_loop/game.py", "--fast").splitlines()
    paused, resumed = lines.index("[guard] Who goes there?"), lines.index("[guard] Back to my round.")
    assert all("T" in line for line in lines[paused + 1 : resumed])
    assert lines[resumed + 1] == "...G" + "." * 17
    assert "." * 20 + "G" in lines[resumed:]


def test_tool_calls_are_retried_fall_back_and_expire():
    output = output_of("examples/tool_calls/assistant.py")
    assert [line for line in output.splitlines() if not line.startswith(" ")] == [
        "tides: High water is at noon.",
        "trains: The next train is at six.",
        "weather: It was dry yesterday.",
        "lottery: failed",
        "history: expired",
    ]
    assert "the search service is down" in output


def test_the_benchmark_runs():
    assert "100 agents from one library" in output_of("benchmarks/embedding.py", "--quick")


def test_a_program_that_uses_the_whole_interface_runs(tmp_path):
    runpy.run_path(Path(__file__).with_name("whole_api.py"))["main"](tmp_path)


@contextmanager
def order_service(state, bank_delay, plans="orders.bdi"):
    httpx = pytest.importorskip("httpx")
    pytest.importorskip("fastapi")
    pytest.importorskip("uvicorn")
    script = ROOT / "examples/order_service/service.py"
    command = [sys.executable, script, state, "--port", "0", "--bank-delay", str(bank_delay)]
    command += ["--plans", script.with_name(plans)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline().strip()
            assert address.startswith("http://127.0.0.1:")
            with httpx.Client(base_url=address, trust_env=False, timeout=60) as client:
                yield client, process.stdout
        finally:
            process.kill()


def wait_for(condition):
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.01)
    pytest.fail("it never happened")


def test_the_order_service_is_killed_during_a_charge_and_an_approval_and_upgraded(tmp_path, cli):
    ledger, upgraded = tmp_path / "ledger.txt", "orders_with_receipts.bdi"
    with order_service(tmp_path, bank_delay=100) as (client, _):
        assert client.put("/orders/a", json={"cents": 500}).status_code == 202
        wait_for(lambda: ledger.read_text() == "a 500\n")
        assert "charge" in client.get("/orders/a").json()["why"]
        answers = [client.put("/orders/a", json={"cents": cents}).status_code for cents in (500, 70, 0)]
        assert answers == [202, 409, 422]
        assert [client.put(f"/orders/{order}", json={"cents": 250_000}).status_code for order in "bc"] == [202, 202]
        report = cli("upgrade", "--dry-run", tmp_path / "orders.db", ROOT / "examples/order_service" / upgraded)
        assert (report.status, 'as it was written, for fulfil("a"' in report.out) == (0, True), report.out
    with order_service(tmp_path, bank_delay=0, plans=upgraded) as (client, output):
        for order, approved in (("b", True), ("c", False)):
            wait_for(lambda order=order: "decided" in client.get(f"/orders/{order}").json()["why"])
            assert client.put(f"/orders/{order}/decision", json={"approved": approved}).status_code == 202
        assert client.put("/orders/a/decision", json={"approved": True}).status_code == 409
        assert client.put("/orders/d", json={"cents": 70}).status_code == 202
        ends = ["shipped", "shipped", "refused", "shipped"]
        wait_for(lambda: [client.get(f"/orders/{order}").json()["status"] for order in "abcd"] == ends)
        assert client.get("/orders/e").status_code == 404
        printed = sorted(output.readline().split()[:2] for _ in range(4))
    assert printed == [["receipt", "d"], ["shipping", "a"], ["shipping", "b"], ["shipping", "d"]]
    assert sorted(ledger.read_text().splitlines()) == ["a 500", "b 250000", "d 70"]


def test_an_operator_finds_a_stuck_order_and_mends_it_without_a_restart(tmp_path):
    def console(commands):
        command = [sys.executable, "-m", "bdi", "console", "--attach", tmp_path / "orders.sock"]
        return subprocess.run(command, input=commands, capture_output=True, text=True, check=True).stdout

    with order_service(tmp_path, bank_delay=0) as (client, _):
        client.put("/orders/big", json={"cents": 250_000})
        wait_for(lambda: "decided" in client.get("/orders/big").json()["why"])
        found = console("goals\nwhy big")
        assert "with id big is active" in found
        assert 'decided("big",_)' in found
        console('+decided("big", approved)')
        wait_for(lambda: client.get("/orders/big").json() == {"status": "shipped"})
