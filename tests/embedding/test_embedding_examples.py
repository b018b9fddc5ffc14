"""The example programs, run as their users would run them."""

import runpy
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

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
def order_service(state, bank_delay):
    httpx = pytest.importorskip("httpx")
    pytest.importorskip("fastapi")
    pytest.importorskip("uvicorn")
    script = ROOT / "examples/order_service/service.py"
    command = [sys.executable, script, state, "--port", "0", "--bank-delay", str(bank_delay)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline().strip()
            assert address.startswith("http://127.0.0.1:")
            with httpx.Client(base_url=address, trust_env=False, timeout=60) as client:
                yield client
        finally:
            process.kill()


def wait_for(condition):
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.01)
    pytest.fail("it never happened")


def test_the_order_service_is_killed_during_a_charge_and_charges_once(tmp_path):
    ledger = tmp_path / "ledger.txt"
    with order_service(tmp_path, bank_delay=100) as client:
        assert client.put("/orders/a", json={"cents": 500}).status_code == 202
        wait_for(lambda: ledger.read_text() == "a 500\n")
        assert "charge" in client.get("/orders/a").json()["why"]
        assert client.put("/orders/b", json={"cents": 0}).status_code == 422
        assert client.put("/orders/b", json={"cents": 70}).status_code == 202
    with order_service(tmp_path, bank_delay=0) as client:
        wait_for(lambda: all(client.get(f"/orders/{order}").json() == {"status": "shipped"} for order in "ab"))
        assert client.get("/orders/c").status_code == 404
    assert ledger.read_text() == "a 500\nb 70\n"
