"""A PostgreSQL server of the tests' own, on 127.0.0.1, with its files in a temporary folder."""

import glob
import os
import shutil
import socket
import subprocess
import tempfile
from importlib.util import find_spec
from pathlib import Path

PASSWORD = "s3cret-word"


def find_programs():
    """Return the folder of the server's programs, or None if they or psycopg are not installed."""
    found = shutil.which("initdb") or max(glob.glob("/usr/lib/postgresql/*/bin/initdb"), default=None)
    return Path(found).resolve().parent if found and find_spec("psycopg") else None


class Server:
    """Use it in a `with` block. `new_store()` gives the URL of an empty schema."""

    def __init__(self, parent=None):
        self.programs = find_programs()
        self.folder = Path(tempfile.mkdtemp(prefix="bdi-postgresql-", dir=parent))
        self.user = "nobody" if os.geteuid() == 0 else None  # the server refuses to run as root
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"postgresql://bdi:{PASSWORD}@127.0.0.1:{self.port}/postgres"
        self.stores = 0

    def __enter__(self):
        (self.folder / "password").write_text(PASSWORD)
        if self.user:
            shutil.chown(self.folder, self.user)
            shutil.chown(self.folder / "password", self.user)
        self.run("initdb", "-U", "bdi", "--pwfile=password", "-A", "md5", "-E", "UTF8", "--no-locale", "--no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def run(self, program, *arguments, check=True):
        command = [self.programs / program, "-D", "data", *arguments]
        done = subprocess.run(command, cwd=self.folder, user=self.user, capture_output=True, text=True)
        assert done.returncode == 0 or not check, done.stderr

    def start(self):
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories="
        self.run("pg_ctl", "start", "-l", "log", "-o", options)

    def stop(self):
        """Stop as a crash does, so that the next start recovers from the log."""
        self.run("pg_ctl", "stop", "-m", "immediate", check=False)

    def limit_file_size(self, size):
        """Let the server's processes that serve bdi write no further into any file. Only their own user may do that."""
        for (pid,) in self.sql("SELECT pid FROM pg_stat_activity WHERE application_name = 'bdi'"):
            subprocess.run(["prlimit", f"--pid={pid}", f"--fsize={size}"], user=self.user)

    def sql(self, statement, url=None):
        import psycopg

        with psycopg.connect(url or self.url, autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def new_store(self):
        self.stores += 1
        self.sql(f"CREATE SCHEMA store{self.stores}")
        return f"{self.url}?options=-csearch_path%3Dstore{self.stores}"
