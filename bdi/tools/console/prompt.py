"""Reads the console's commands from a terminal, with history and completion, or from a pipe."""

from __future__ import annotations

import io
import re
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager

from platformdirs import user_state_path

from bdi.tools.console.commands import Console
from bdi.tools.console.listener import RemoteConsole


def converse(console: Console | RemoteConsole, meanwhile: Callable[[], None] | None = None) -> bool:
    """Answer commands until `quit` or the end of the input. Return False if a piped command was a mistake.

    `meanwhile` is called again and again while the next command is awaited.
    """
    is_typed, is_clean = sys.stdin.isatty(), True
    with _typed(console) if is_typed else _piped() as read:
        while (line := read() if meanwhile is None else _in_background(read, meanwhile)) is not None:
            if line.strip() in ("quit", "exit"):
                break
            try:
                answer = console.execute(line)
            except KeyboardInterrupt:
                if not is_typed:
                    raise
                answer = "error: interrupted"
            if answer.startswith("error:"):
                is_clean = False
                print(answer, file=sys.stderr)
            elif answer:
                print(answer)
    return is_clean or is_typed


def _in_background(read: Callable[[], str | None], meanwhile: Callable[[], None]) -> str | None:
    """Read on another thread, so that the agents, and the user's actions, stay on the main one."""
    line: Future[str | None] = Future()

    def wait_for_line() -> None:
        try:
            line.set_result(read())
        except BaseException as error:
            line.set_exception(error)

    threading.Thread(target=wait_for_line, daemon=True).start()
    while True:
        try:
            return line.result(timeout=0.02)
        except TimeoutError:
            meanwhile()


@contextmanager
def _piped() -> Iterator[Callable[[], str | None]]:
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(encoding="utf-8-sig", errors="surrogateescape")
    yield lambda: sys.stdin.readline() or None


@contextmanager
def _typed(console: Console | RemoteConsole) -> Iterator[Callable[[], str | None]]:
    from prompt_toolkit import PromptSession
    from prompt_toolkit.completion import WordCompleter
    from prompt_toolkit.history import FileHistory
    from prompt_toolkit.patch_stdout import patch_stdout

    history = user_state_path("bdi", ensure_exists=True) / "console_history"
    history.touch(0o600)  # commands may hold customers' data
    completer = WordCompleter(console.words, pattern=re.compile(r"\w+"))
    session: PromptSession[str] = PromptSession(
        history=FileHistory(history), completer=completer, complete_while_typing=False
    )

    def read() -> str | None:
        try:
            with patch_stdout():
                return session.prompt(f"{console.name}> ", handle_sigint=False)
        except KeyboardInterrupt:
            return ""
        except EOFError:
            return None

    print("Type help for the commands, and quit or Ctrl-D to leave.")
    yield read
