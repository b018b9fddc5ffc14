"""The examples in the docs work.

A page's blocks are taken in order, in a folder of its own. A `bdi` block must load, is saved if it has a
`title`, and if it has `//>` lines must print them. `python` blocks share one namespace. In a `console` block,
each `$ bdi ...` is run, and must print the lines that follow it. A `prompt` block is a session of
`bdi console`, on the file that its prompt is named after.
"""

import io
import re
import shlex
from pathlib import Path

import pytest

import bdi
import bdi.testing

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="([^"]+)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
RUNNABLE = [page for page in PAGES if re.search(r"^```(bdi|python)", page.read_text(encoding="utf-8"), re.MULTILINE)]
EXTRAS = {
    "adapters.md": ("gymnasium", "pettingzoo", "mesa"),
    "opentelemetry.md": ("opentelemetry.sdk",),
    "fastapi.md": ("fastapi", "httpx"),
}


@pytest.mark.slow
@pytest.mark.parametrize("page", RUNNABLE, ids=lambda page: str(page.relative_to(ROOT)))
def test_examples_run(page, cli, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for module in EXTRAS.get(page.name, ()):
        pytest.importorskip(module)
    for language, title, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        capsys.readouterr()
        if title:
            Path(title).write_text(text, encoding="utf-8")
        if language == "bdi":
            check_plan_file(text, title, cli)
        elif language == "python" and not title:
            exec(compile(text, page.name, "exec"), namespace)
            for name in [name for name in namespace if name.startswith("test_")]:
                namespace.pop(name)()
        elif language == "console":
            check_session(text, cli)
        elif language == "prompt":
            check_prompt(text, cli, monkeypatch)


def check_plan_file(text, title, cli):
    file = title or "example.bdi"
    Path(file).write_text(text, encoding="utf-8")
    bdi.load(file)
    if stated := [line[3:].strip() for line in text.splitlines() if line.startswith("//>")]:
        assert cli("run", file, "--clock", "virtual").printed == stated


def check_session(text, cli):
    for command, output in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE):
        program, *arguments = shlex.split(command)
        assert program == "bdi"
        result = cli(*arguments)
        assert result.out + result.err == output


def check_prompt(text, cli, monkeypatch):
    prompt = re.compile(r"^(\w+)> (.*\n)", re.MULTILINE)
    agents, commands = zip(*prompt.findall(text), strict=True)
    monkeypatch.setattr("sys.stdin", io.StringIO("".join(commands)))
    assert cli("console", f"{agents[0]}.bdi", "--clock", "virtual").out == prompt.sub("", text)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", re.sub(r"`[^`]*`", "", prose))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_site_has_the_docstring_of_every_public_name():
    listed = re.findall(
        r"^::: bdi\.(\S+)", (ROOT / "docs/reference/classes.md").read_text(encoding="utf-8"), re.MULTILINE
    )
    assert {*bdi.__all__, *(f"testing.{name}" for name in bdi.testing.__all__)} <= set(listed)
