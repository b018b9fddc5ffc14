import shlex
import subprocess
import sys
from pathlib import Path

import pytest

FILES = ["actions.py", "greenhouse.bdi", "test_greenhouse.bdi"]


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def next_commands(result):
    return [shlex.split(line) for line in result.out.partition("Next:\n")[2].splitlines()]


def in_own_process(*arguments):
    return subprocess.run([sys.executable, "-m", *arguments], capture_output=True, text=True, check=False)


@pytest.mark.slow
def test_each_command_that_it_suggests_works(cli, monkeypatch):
    cd, *commands = next_commands(cli("init", "garden"))
    assert cd == ["cd", "garden"]
    monkeypatch.chdir("garden")
    results = {command[1]: in_own_process(*command) for command in commands}
    assert {result.returncode for result in results.values()} == {0}
    assert [line.split()[0] for line in results["run"].stdout.splitlines()] == ["opening", "closing"] * 2
    assert results["why"].stdout.startswith('water("leeks") is prevented since t=0')
    assert results["test"].stdout == "2 passed\n"


@pytest.mark.parametrize("name", ["my garden", "it's $HOME", "-rf", "jardín 庭", "a/b/c", "2.0#3", "v[1]", "a::b"])
def test_any_folder_name_will_do(cli, monkeypatch, name):
    (_, path), *_ = next_commands(cli("init", "--", name))
    assert not path.startswith("-")
    monkeypatch.chdir(path)
    assert sorted(file.name for file in Path().iterdir()) == FILES
    assert cli("run", "greenhouse.bdi", "--actions", "actions.py", "--clock", "virtual").status == 0


@pytest.mark.slow
def test_its_tests_pass_in_a_folder_whose_name_pytest_would_parse(cli, monkeypatch):
    cli("init", "v[1] a::b")
    assert in_own_process("bdi", "test", "v[1] a::b").stdout == "2 passed\n"
    monkeypatch.chdir("v[1] a::b")
    assert in_own_process("bdi", "test").stdout == "2 passed\n"


def test_it_joins_the_files_that_are_there(cli):
    Path("notes.txt").write_text("mine")
    assert next_commands(cli("init", "."))[0][:2] == ["bdi", "run"]
    assert sorted(file.name for file in Path().iterdir()) == sorted([*FILES, "notes.txt"])


def test_it_writes_nothing_if_one_name_is_taken(cli):
    Path("actions.py").write_text("mine")
    result = cli("init", ".")
    assert (result.status, result.out) == (2, "")
    assert "already has actions.py" in result.err
    assert [(file.name, file.read_text()) for file in Path().iterdir()] == [("actions.py", "mine")]


@pytest.mark.parametrize(
    ("folder", "cause"), [("file", "is not a folder"), ("file/x", "can't write"), ("x" * 999, "can't write")]
)
def test_a_folder_that_cannot_be_made_is_refused(cli, folder, cause):
    Path("file").touch()
    result = cli("init", folder)
    assert result.status == 2
    assert cause in result.err
