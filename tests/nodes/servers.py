"""A NATS server, and a proxy that cuts and delays the link to it. Both listen on 127.0.0.1 only."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import threading
import time
from pathlib import Path

PROGRAM = shutil.which("nats-server", path=os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin"]))


def until(condition, seconds=30):
    """Wait for a condition to hold, and return its value."""
    ends = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < ends, f"gave up waiting for the condition at {condition.__code__}"
        time.sleep(0.005)
    return value


class Server:
    """`config` is added to its configuration. After `kill`, `start` brings it back on the same port and files."""

    def __init__(self, folder, config="", jetstream=True):
        self.folder = Path(folder)
        self.folder.mkdir(exist_ok=True)
        self.config = config + (f'\njetstream {{ store_dir: "{self.folder}" }}' if jetstream else "")
        self.port = -1  # any that is free
        self.start()

    @property
    def url(self):
        return f"nats://127.0.0.1:{self.port}"

    def start(self):
        path = self.folder / "server.conf"
        path.write_text(f'host: 127.0.0.1\nport: {self.port}\nports_file_dir: "{self.folder}"\n{self.config}\n')
        with (self.folder / "server.log").open("a") as log:
            self.process = subprocess.Popen([PROGRAM, "-c", path], stderr=log)
        ports = self.folder / f"nats-server_{self.process.pid}.ports"
        until(lambda: self.process.poll() is not None or (ports.exists() and ports.read_text()))
        assert self.process.poll() is None, (self.folder / "server.log").read_text()
        self.port = int(json.loads(ports.read_text())["nats"][0].rpartition(":")[2])

    def kill(self):
        self.process.kill()
        self.process.wait()


class Proxy:
    """Passes bytes between its clients and a server. `delay` holds each chunk back for so many seconds."""

    def __init__(self, server):
        self._target = "127.0.0.1", server.port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"nats://127.0.0.1:{self._listener.getsockname()[1]}"
        self.delay = 0
        self.is_blocked = False
        self.loses_answers = False
        """What the server sends is lost, while what it is sent still gets there."""
        self._sockets = []
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self, *, block=False):
        """Break every connection, and lose what was on its way. With `block`, refuse new ones until the next cut."""
        self.is_blocked = block
        sockets, self._sockets = self._sockets, []
        for each in sockets:
            _close(each)
        self.loses_answers = False

    def close(self):
        _close(self._listener)
        self.cut(block=True)

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                try:
                    server = socket.create_connection(self._target)
                except OSError:
                    _close(client)
                    continue
                self._sockets += client, server
                if self.is_blocked:
                    self.cut(block=True)
                for ends in (client, server, False), (server, client, True):
                    threading.Thread(target=self._pass_on, args=ends, daemon=True).start()

    def _pass_on(self, source, target, is_answer):
        with contextlib.suppress(OSError):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while chunk := source.recv(16384):
                time.sleep(self.delay)
                if not (is_answer and self.loses_answers):
                    target.sendall(chunk)
        _close(source)
        _close(target)


def _close(each):
    with contextlib.suppress(OSError):
        each.shutdown(socket.SHUT_RDWR)
    each.close()
