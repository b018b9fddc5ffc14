"""Serves the console on a local socket. A request is one line of JSON, and so is its answer."""

from __future__ import annotations

import json
import os
import socket
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from bdi.host.agent import Agent
from bdi.host.system import System
from bdi.tools.console.commands import MAX_LINE_LENGTH, Console

MAX_CLIENTS = 16
SECONDS_TO_REST = 2
"""How long an answer waits for the agents to finish acting on a command."""
_MAX_REQUEST = 12 * MAX_LINE_LENGTH + 100  # JSON may write a character as two escapes
_VERSION = 1


def listen(agents: Agent | System, path: str | os.PathLike[str]) -> ConsoleServer:
    """Let `bdi console --attach PATH` inspect and steer the agents. Only the process's owner can open the socket.

    It serves until the result is closed, or its `with` block ends. Raise `OSError` if the path is in use.
    """
    return ConsoleServer(agents.system if isinstance(agents, Agent) else agents, Path(path).absolute())


class ConsoleServer:
    """A socket for consoles. Each client has a thread, which holds up the agents only while it reads them."""

    def __init__(self, system: System, path: Path) -> None:
        self._system, self._path = system, path
        self._clients: set[socket.socket] = set()
        self._is_closed = threading.Event()
        if path.is_socket() and not is_listening(path):
            path.unlink()  # a process that was killed has left it
        self._socket = socket.socket(socket.AF_UNIX)
        try:
            self._socket.bind(str(path))
        except OSError as error:
            self._socket.close()
            raise OSError(error.errno, f"can't listen on {path}: {error.strerror or error}") from None
        path.chmod(0o600)  # nobody can connect before `listen`
        self._socket.listen()
        self._thread = threading.Thread(target=self._accept, name="bdi-console", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Disconnect the clients, and remove the socket."""
        if not self._is_closed.is_set():
            self._is_closed.set()
            if is_listening(self._path):  # which wakes the thread
                self._thread.join()
                self._path.unlink(missing_ok=True)
            self._socket.close()
            for client in self._clients.copy():
                with suppress(OSError):
                    client.shutdown(socket.SHUT_RDWR)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _accept(self) -> None:
        while True:
            try:
                client, _ = self._socket.accept()
            except OSError:  # out of file descriptors, perhaps
                if self._is_closed.wait(1):
                    return
                continue
            if self._is_closed.is_set() or len(self._clients) >= MAX_CLIENTS:
                client.close()
                if self._is_closed.is_set():
                    return
            else:
                self._clients.add(client)
                threading.Thread(target=self._serve, args=(client,), name="bdi-console", daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        console = Console(self._system, self._let_run)
        with (
            suppress(OSError, ValueError, TypeError, KeyError, RecursionError),
            client,
            client.makefile("rwb") as stream,
        ):
            _send(stream, {"version": _VERSION, "agent": console.name})
            while line := stream.readline(_MAX_REQUEST):
                command = json.loads(line)["command"]
                answer = console.words() if command is None else console.execute(command)
                _send(stream, {"answer": answer, "agent": console.name})
        self._clients.discard(client)

    def _let_run(self, seconds: float) -> None:
        """Wait while the host runs the agents: for so long, or with 0, until they rest."""
        runner, limit = self._system.runner, time.monotonic() + SECONDS_TO_REST
        self._is_closed.wait(min(seconds, threading.TIMEOUT_MAX))
        while not seconds and time.monotonic() < limit:
            with runner.lock:
                if not (runner.has_work or runner.calls_in_flight):
                    return
            time.sleep(0.005)


class RemoteConsole:
    """A `Console` in another process. Its methods raise `ConnectionError` if that has gone."""

    def __init__(self, path: str) -> None:
        self._lock = threading.Lock()
        self._unread = 0
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(path)
            self._stream = connection.makefile("rwb")
        greeting = self._receive()
        if greeting.get("version") != _VERSION:
            raise ConnectionError("what listens there is not this version of bdi")
        self.name: str = greeting["agent"]

    def execute(self, line: str) -> str:
        """Carry out a command, and return its answer."""
        return str(self._ask(line[: MAX_LINE_LENGTH + 1]))

    def words(self) -> list[str]:
        """List what may be typed."""
        return list(self._ask(None))

    def close(self) -> None:
        """Disconnect."""
        with suppress(OSError):
            self._stream.close()

    def _ask(self, command: str | None) -> Any:
        with self._lock:
            _send(self._stream, {"command": command})
            self._unread += 1
            while self._unread:  # Ctrl-C may have left an earlier answer
                reply = self._receive()
                self._unread -= 1
        self.name = reply["agent"]
        return reply["answer"]

    def _receive(self) -> dict[str, Any]:
        try:
            return dict(json.loads(self._stream.readline()))
        except (ValueError, TypeError):
            raise ConnectionError(f"the process has closed the connection, or has {MAX_CLIENTS} consoles") from None


def is_listening(path: Path) -> bool:
    """Return False if nothing listens on the socket at this path."""
    with socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(1)
        try:
            probe.connect(str(path))
        except (ConnectionRefusedError, FileNotFoundError):
            return False
        except OSError:  # it is busy, or another user's
            pass
    return True


def _send(stream: Any, message: dict[str, Any]) -> None:
    stream.write(json.dumps(message).encode() + b"\n")
    stream.flush()
