"""`bdi console`: on plan files, attached to another process, and on a store."""

import contextlib
import io
import os
import socket
import stat
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import pytest

import bdi

SHOP = """
price(tea, 2). price(cake, 3). stock(tea, 1).
resource van.
goal deliver(P) when order(P) target delivered(P) deadline 1 hour.
+!deliver(P) : address(P, A) uses van <- .sleep(30); +delivered(P).
+!total(T) <- .findall(P, price(_, P), L); T = math.sum(L).
+!wrap(P) : paper <- +wrapped(P).
-stock(X, N) <- .print("it was ", N).
"""


@pytest.fixture
def shop(tmp_path):
    (tmp_path / "shop.bdi").write_text(SHOP, encoding="utf-8")
    return tmp_path / "shop.bdi"


@pytest.fixture
def console(cli, monkeypatch):
    def with_input(text, *arguments):
        data = text if isinstance(text, bytes) else text.encode()
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        return cli("console", *arguments)

    return with_input


@pytest.mark.slow
@pytest.mark.parametrize(
    ("commands", "answers"),
    [
        ("?price(tea, P)", ["P = 2"]),
        ("?price(X, P) & P > 1.", ["X = tea, P = 2", "X = cake, P = 3"]),
        ("?price(tea, 2)\n\n// a comment\n?nothing", ["true", "false"]),
        ("!total(T)", ["total(5) is achieved."]),
        ("-+stock(tea, 1 + 4)\nbeliefs stock", ["[shop] it was 1", "stock(tea,5)"]),
        ("-price(_, _)\nbeliefs price(_, _)", ["price(cake,3)"]),
        ("+a[source(bob)]\nbeliefs a\n-a[source(_)]\nbeliefs a", ["a[source(bob)]", "no beliefs"]),
        ('+note("a). !total(X")\n?note(N)', ['N = "a). !total(X"']),
        ("+order(p1)\ngoals\n+address(p1, home)\nwait 31\ngoals", ["deliver(p1) is new", "no goals"]),
        (
            "+order(p1)\n+address(p1, a)\npause deliver(p1)\nresume deliver\ndrop deliver(_)",
            ["deliver(p1) is suspended", "deliver(p1) is active", "deliver(p1) is dropped"],
        ),
        ("+order(1)\n+order(2)\ndrop all deliver", ["deliver(1) is dropped", "deliver(2) is dropped"]),
        ("?price(tea, P)\nquit\n?price(cake, P)", ["P = 2"]),
        (b'\xef\xbb\xbf+caf("\xc3\xa9")\r\n?caf(X)\r\n', ['X = "é"']),
    ],
)
def test_commands(console, shop, commands, answers):
    result = console(commands, shop, "--clock", "virtual")
    assert (result.status, result.out.splitlines(), result.err) == (0, answers, "")


def test_a_failed_goal_is_explained_listed_and_retried(console, shop):
    lines = console("!wrap(p1)\nfailed\n+paper\nretry wrap(p1)\nfailed", shop).out.splitlines()
    assert "paper is false" in lines[1]
    assert lines[2].startswith("wrap(p1) is failed: ")
    assert lines[3:] == ["wrap(p1) is achieved", "no failed goals"]


def test_it_turns_to_another_agent(console, shop):
    result = console("+a\nagent shop2\nagent\n?a\nagent shop1\n?a", f"{shop}#2")
    assert result.out.splitlines() == ["shop1", "shop2 (current)", "false", "true"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ("gols", "did you mean goals?"),
        ("price(tea, P)", "a condition starts with ?"),
        (")(", "there is no command )("),
        ("+foo(", "is not a belief"),
        ("+foo(X)", "has a variable"),
        ("-nothing", "does not believe nothing"),
        ("+a[source(bob)]\n-a", "from another source"),
        ("?foo(", "the text ends too soon"),
        ('?"a" < 1', "in the query"),
        ("!nope", "no plan for the goal nope/0"),
        ("why", "say which goal"),
        ("why order-17", "no goal with the id order-17"),
        ("drop deliver(p9)", "no goal that has not ended"),
        ("+order(1)\n+order(2)\ndrop deliver(_)", "2 goals match"),
        ("+order(1)\npriority deliver(1) 7", "from 0 to 1"),
        ("wait soon", "needs a number"),
        ("agent shap", "did you mean shop?"),
        (b'+caf("\xe9")', "not in UTF-8"),
        pytest.param("?" + "a" * 200_000, "at most 100,000 characters", id="long"),
    ],
)
def test_a_mistake_never_ends_it(console, shop, mistake, message):
    result = console((mistake if isinstance(mistake, bytes) else mistake.encode()) + b"\n?price(tea, P)", shop)
    assert message in result.err
    assert (result.status, result.out) == (1, "P = 2\n")


@pytest.fixture
def path():
    with tempfile.TemporaryDirectory() as folder:  # a socket's path must be short
        yield Path(folder, "bdi.sock")


@contextlib.contextmanager
def running(agent, path):
    thread = threading.Thread(target=agent.run, kwargs={"keep_waiting": True})
    with bdi.listen(agent, path):
        thread.start()
        try:
            yield
        finally:
            agent.close()
            thread.join()


def test_an_operator_mends_a_stuck_goal_in_a_running_process(console, path):
    agent = bdi.Agent.from_source("goal ship(P). +!ship(P) : address(P, _) <- +shipped(P).")
    goal = agent.adopt("ship", "p1", id="order-17")
    with running(agent, path):
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
        result = console('+ready\ngoals\nwhy order-17\n+address(p1, "home")\n?shipped(P)', "--attach", path)
        assert result.out.splitlines()[0] == 'ship("p1") with id order-17 is new'
        assert "it has no address/2 belief" in result.out
        assert (result.out.splitlines()[-1], goal.state) == ('P = "p1"', "achieved")
    assert not path.exists()


def test_clients_that_stall_vanish_or_send_rubbish_hold_nothing_up(console, path):
    agent = bdi.Agent.from_source("+!ping.")
    for n in range(200):
        agent.believe("big", "x" * 1000, n)
    with running(agent, path), contextlib.ExitStack() as clients:
        for data in (b'{"command": "beliefs"}\n' * 50, b'{"comm', b"\xff\n", b"[]\n", b'{"command": 3}\n'):
            client = clients.enter_context(socket.socket(socket.AF_UNIX))
            client.connect(str(path))
            client.sendall(data)
        client.close()
        assert console("!ping", "--attach", path).out == "ping is achieved.\n"


def test_a_socket_is_taken_over_only_if_its_process_has_gone(console, path):
    agent = bdi.Agent.from_source("")
    with socket.socket(socket.AF_UNIX) as left:
        left.bind(str(path))
    assert "nothing listens on" in console("", "--attach", path).err
    with bdi.listen(agent, path), pytest.raises(OSError, match="can't listen on"):
        bdi.listen(agent, path)
    path.write_text("mine")
    with pytest.raises(OSError, match="can't listen on"):
        bdi.listen(agent, path)
    assert path.read_text() == "mine"


def test_a_store_is_read_only(console, tmp_path):
    (plans := tmp_path / "a.bdi").write_text("goal ship(P). +!ship(P) : fee(P) < 5 & open <- send(P).")
    agent = bdi.Agent.from_file(plans, store=(store := tmp_path / "a.db"))
    agent.function(lambda _: 1, name="fee")
    agent.action(print, name="send")
    agent.adopt("ship", 1, id="one")
    agent.step()
    agent.believe("seen", 1)
    agent.close()
    before = store.read_bytes()
    result = console("goals\n?seen(X)\n+open\ndrop one", "--attach", store, plans)
    assert result.out.splitlines() == ["ship(1) with id one is suspended", "X = 1"]
    (tmp_path / "actions.py").write_text("def fee(_): return 1")
    assert "open is false" in console("why one", "--attach", store, plans, "--actions", tmp_path / "actions.py").out
    assert result.err.count("can only be read") == 2
    assert store.read_bytes() == before
    assert "also give the plan files" in console("", "--attach", store).err
    assert console("", "--attach", plans, plans).status == 2


@pytest.mark.slow
def test_at_a_terminal_it_completes_and_remembers(shop, tmp_path):
    pexpect = pytest.importorskip("pexpect")
    environment = os.environ | {"XDG_STATE_HOME": str(tmp_path), "PROMPT_TOOLKIT_NO_CPR": "1", "TERM": "xterm"}
    for keys in ("?price(cake, P)\r", "\x1b[A\r"):
        terminal = pexpect.spawn(sys.executable, ["-m", "bdi", "console", str(shop)], env=environment, timeout=60)
        terminal.expect("shop>")
        terminal.send("junk\x03")
        terminal.expect(r"junk[\s\S]*\n[\s\S]*shop>")
        terminal.send(keys)
        terminal.expect("P = 3")
        terminal.send("beli\t")
        terminal.expect("efs")
        terminal.send("\x15\x04")
        terminal.expect(pexpect.EOF)
        terminal.close()
        assert terminal.exitstatus == 0


@pytest.mark.slow
def test_bdi_run_listens_and_waits_only_if_it_is_asked_to(console, path, shop):
    shop.write_text("+!leave <- .stopMAS.")
    with subprocess.Popen([sys.executable, "-m", "bdi", "run", shop, "--listen", path]) as process:
        try:
            while console("+a\n?a", "--attach", path).out != "true\n":
                assert process.poll() is None
                time.sleep(0.05)
            console("!leave", "--attach", path)
            assert process.wait(60) == 0
        finally:
            process.kill()
    assert not path.exists()


def test_a_delegated_managed_goal_is_listed_once_and_steered_by_name(console, tmp_path):
    (tmp_path / "pump.bdi").write_text("goal water(F). +!water(F) <- .sleep(60). +!flush <- !water(pipe).")
    (tmp_path / "field.bdi").write_text("!a. !b. +!a <- .delegate(pump, water(a)). +!b <- .delegate(pump, flush).")
    result = console("goals\npause water(a)", tmp_path / "pump.bdi", tmp_path / "field.bdi", "--clock", "virtual")
    listed = ["water(a) is active", "water(pipe) is active", "flush is active"]
    assert result.out.splitlines() == [*listed, "water(a) is suspended"]


def test_why_takes_a_bare_name(console, shop):
    result = console("+order(p1)\nwhy deliver", shop, "--clock", "virtual")
    assert result.out.startswith("deliver(p1) is new")


def test_an_id_may_be_in_quotes(console, shop, tmp_path):
    agent = bdi.Agent.from_file(shop, store=tmp_path / "shop.db")
    agent.adopt("deliver", "p1", id="c11-0")
    agent.step()
    agent.close()
    lines = console('goals "c11-0"\nwhy "c11-0"', "--attach", tmp_path / "shop.db", shop).out.splitlines()
    assert lines[0].startswith('deliver("p1") with id c11-0 is ')
    assert lines[1].startswith('deliver("p1") is ')


@pytest.mark.parametrize("term", ["decision(c11-0, approved)", "decision(math.sum(a))"])
@pytest.mark.parametrize("command", "+!")
def test_a_term_that_cant_be_worked_out_is_shown_as_it_was_typed(console, shop, command, term):
    result = console(command + term, shop)
    (line,) = (result.out + result.err).splitlines()
    assert line.startswith(f"error: {term} can't be worked out: ")
    assert "The_term" not in line
    assert "double quotes" in line
