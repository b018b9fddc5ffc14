"""Debug agents from an editor through the Debug Adapter Protocol, on standard input and output."""

from __future__ import annotations

import argparse
import logging
import os
import runpy
import sys
import threading
import traceback
from contextlib import nullcontext, redirect_stderr, redirect_stdout
from typing import TYPE_CHECKING, Any

from bdi.cli.main import main

if TYPE_CHECKING:
    from bdi.tools.debug.adapter import DebugAdapter


def configure(parser: argparse.ArgumentParser) -> None:
    """Add no arguments, since the editor says what to run."""


def execute(arguments: argparse.Namespace) -> int:
    """Run the program that the editor launches, and serve the editor until it disconnects."""
    from bdi.tools.debug.adapter import DebugAdapter
    from bdi.tools.debug.protocol import EditorConnection, EditorOutput

    # The protocol keeps the two streams to itself, so that no action or child process can read or write them.
    connection = EditorConnection(open(os.dup(0), "rb"), open(os.dup(1), "wb"))  # noqa: SIM115
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    adapter, has_ended = DebugAdapter(connection), threading.Event()
    server = threading.Thread(target=_serve, args=(adapter, has_ended), daemon=True)
    server.start()
    adapter.is_ready.wait()
    launch = adapter.launch
    os.chdir(launch["cwd"])
    stdout: Any = EditorOutput(connection, "stdout")
    stderr: Any = EditorOutput(connection, "stderr")
    debugging = nullcontext() if launch.get("noDebug") else adapter.debugger.attached()
    logging.root.handlers.clear()  # the program sets up its own, on the editor's stream
    with redirect_stdout(stdout), redirect_stderr(stderr), debugging:
        status = _run(launch["program"], launch["args"])
    has_ended.set()
    connection.event("exited", exitCode=status)
    connection.event("terminated")
    server.join()
    return 0


def _serve(adapter: DebugAdapter, has_ended: threading.Event) -> None:
    """Serve the editor. If it leaves first, end the process, so that no step after a breakpoint is taken."""
    status = 0
    try:
        adapter.serve()
    except Exception as error:
        os.write(2, f"bdi debug speaks the Debug Adapter Protocol, and can't read its input: {error!r}\n".encode())
        status = 2
    if not has_ended.is_set():
        os._exit(status)


def _run(program: str, args: list[str]) -> int:
    """Run a Python program, or else `bdi run`, and return its exit status."""
    try:
        if not program.lower().endswith(".py"):
            return main(["run", program, *args])
        sys.argv = [program, *args]
        sys.path.insert(0, os.path.dirname(os.path.abspath(program)))
        runpy.run_path(program, run_name="__main__")
    except SystemExit as error:
        if isinstance(error.code, int | None):
            return error.code or 0
        print(error.code, file=sys.stderr)
        return 1
    except Exception:
        traceback.print_exc()
        return 1
    return 0
