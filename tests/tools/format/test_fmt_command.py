"""`bdi fmt`, and what it does to files."""

import errno
import io
import os
import stat
import subprocess
import sys

import pytest

UNTIDY, TIDY = "+!go:ready<-.print( 'é' ).\nb .\n", "+!go : ready <- .print('é').\nb.\n"


@pytest.fixture
def untidy(tmp_path):
    path = tmp_path / "a.asl"
    path.write_bytes(UNTIDY.encode())
    return path


def test_a_file_is_written_once(cli, untidy):
    assert cli("fmt", untidy).out == f"formatted {untidy}\n"
    assert untidy.read_bytes() == TIDY.encode()
    written = untidy.stat()
    again = cli("fmt", untidy)
    assert (again.status, again.out, untidy.stat().st_ino) == (0, "", written.st_ino)


def test_check_and_diff_write_nothing(cli, untidy):
    checked, compared = cli("fmt", "--check", untidy), cli("fmt", "--diff", untidy)
    assert (checked.status, checked.out) == (1, f"{untidy} is not formatted\n")
    assert compared.status == 1
    assert "-b .\n+" in compared.out
    assert untidy.read_bytes() == UNTIDY.encode()
    cli("fmt", untidy)
    assert cli("fmt", "--check", untidy).status == cli("fmt", "--diff", untidy).status == 0


def test_a_diff_shows_a_missing_last_line_end(cli, untidy):
    untidy.write_bytes(b"a.")
    assert cli("fmt", "--diff", untidy).out.endswith("-a.\n\\ No newline at end of file\n+a.\n")


def test_a_folder_is_searched_but_not_its_hidden_ones(cli, tmp_path):
    names = ["deep/er/a.bdi", "b.asl", ".venv/c.bdi", "notes.txt"]
    for name in names:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(b"a .")
    assert cli("fmt", tmp_path).status == 0
    assert [(tmp_path / name).read_bytes() for name in names] == [b"a.\n", b"a.\n", b"a .", b"a ."]


def test_a_folder_with_no_plan_file_is_an_error(cli, tmp_path):
    result = cli("fmt", "--check", tmp_path)
    assert (result.status, result.err) == (2, f"there is no .bdi or .asl file in {tmp_path}\n")


def test_includes_are_not_followed(cli, untidy):
    main = untidy.with_name("main.asl")
    main.write_bytes(b'{include("a.asl")}{include("absent.asl")}')
    assert cli("fmt", main).status == 0
    assert main.read_bytes() == b'{ include("a.asl") }\n{ include("absent.asl") }\n'
    assert untidy.read_bytes() == UNTIDY.encode()


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_line_ends_and_a_bom_are_kept(cli, untidy, mark, line_end):
    untidy.write_bytes((mark + "/* a\n b */\n" + UNTIDY).replace("\n", line_end).encode())
    cli("fmt", untidy)
    assert untidy.read_bytes() == (mark + "/* a\n b */\n" + TIDY).replace("\n", line_end).encode()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"a .\n+!g <- b c d.", "a.asl:2:10: "),
        (b"a .\n// caf\xe9", "UTF-8"),
        (b"import os\n\ndef f():\n    pass\n", "a.asl"),
    ],
)
def test_what_does_not_parse_is_untouched_and_the_rest_is_done(cli, untidy, content, cause):
    other = untidy.with_name("b.asl")
    other.write_bytes(b"b .")
    untidy.write_bytes(content)
    result = cli("fmt", untidy, untidy.with_name("absent.asl"), other)
    assert result.status == 2
    assert cause in result.err
    assert "absent.asl" in result.err
    assert (untidy.read_bytes(), other.read_bytes()) == (content, b"b.\n")


@pytest.mark.skipif(os.name != "posix", reason="needs modes and symbolic links")
def test_the_mode_and_a_link_are_kept(cli, untidy):
    untidy.chmod(0o754)
    link = untidy.with_name("link.asl")
    link.symlink_to(untidy.name)
    cli("fmt", link)
    assert link.is_symlink()
    assert (untidy.read_bytes(), stat.S_IMODE(untidy.stat().st_mode)) == (TIDY.encode(), 0o754)


def test_a_full_disk_loses_nothing(cli, untidy, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    result = cli("fmt", untidy)
    assert (result.status, result.err) == (2, f"can't write {untidy}: No space left on device; it is unchanged\n")
    assert untidy.read_bytes() == UNTIDY.encode()
    assert list(untidy.parent.iterdir()) == [untidy]


def test_a_read_only_file_is_left_alone(cli, untidy, monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)  # a mode would not stop root
    assert "read-only" in cli("fmt", untidy).err
    assert untidy.read_bytes() == UNTIDY.encode()


def test_an_edit_made_meanwhile_is_not_overwritten(cli, untidy, monkeypatch):
    def slowly(text, name):
        untidy.write_bytes(b"edited.")
        return TIDY

    monkeypatch.setattr("bdi.tools.format.formatter.formatted", slowly)
    assert cli("fmt", untidy).status == 2
    assert untidy.read_bytes() == b"edited."


@pytest.mark.slow
def test_a_pipe_is_utf8_whatever_the_locale():
    command = [sys.executable, "-m", "bdi", "fmt", "-"]
    environment = {**os.environ, "PYTHONIOENCODING": "ascii"}
    done = subprocess.run(command, input=UNTIDY.replace("\n", "\r\n").encode(), capture_output=True, env=environment)
    assert (done.returncode, done.stdout) == (0, TIDY.replace("\n", "\r\n").encode())


@pytest.mark.parametrize("content", [b"a(", b"\xff"])
def test_a_bad_pipe_gives_no_output(cli, monkeypatch, content):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    result = cli("fmt", "-")
    assert (result.status, result.out) == (2, "")
    assert result.err.startswith("<stdin>")
