"""What keeps a start quick, and what that must not cost."""

import gc
import subprocess
import sys

import pytest

import bdi

pytestmark = pytest.mark.slow


def python(folder, *arguments):
    return subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True, check=True).stdout


def test_a_plain_program_runs_with_no_schema_built_and_no_slow_import(tmp_path):
    """If a schema is built, look for a node that is made without `unchecked`."""
    (tmp_path / "a.bdi").write_text(
        "p([1, 2]). q(X) :- p([X | _]). !g. +!g : q(X) <- for (p(L)) { -+r(L) }; !h(X, Y); .print(Y)."
        "+!h(A, B) <- R = {one: A}; B = R.one."
    )
    program = """
import sys, bdi.cli.main, bdi.model.syntax
bdi.cli.main.main(["run", "a.bdi"])
print([name for name, kind in vars(bdi.model.syntax).items() if getattr(kind, "__pydantic_complete__", False)])
print(sorted({"asyncio", "importlib.metadata", "networkx", "rich", "transitions"} & sys.modules.keys()))
"""
    assert python(tmp_path, "-c", program) == "[a] 1\n[]\n[]\n"


def test_a_file_that_an_action_leaves_open_is_flushed_at_exit(tmp_path):
    (tmp_path / "a.bdi").write_text("!g. +!g <- note(hello).")
    (tmp_path / "actions.py").write_text(
        "class Log:\n    file = open('log', 'w')\n    def __del__(self):\n        self.file.close()\n"
        "_log = Log()\ndef note(text):\n    _log.file.write(text)\n"
    )
    python(tmp_path, "-m", "bdi", "run", "a.bdi", "--actions", "actions.py")
    assert (tmp_path / "log").read_text() == "hello"


def test_the_collector_is_left_as_it_was(cli, tmp_path):
    (tmp_path / "a.bdi").write_text("p.")
    cli("run", tmp_path / "a.bdi")
    with pytest.raises(bdi.LoadError):
        bdi.parse("p(")
    assert gc.isenabled()
    assert gc.get_freeze_count() < 5000  # some versions of Python keep a few hundred objects of their own there
