"""Whatever the layout, formatting keeps the program and its comments, and a second pass changes nothing."""

import random
import re
from pathlib import Path

import pytest

import bdi
from bdi.language.loader import parse_library
from bdi.model.syntax import signature
from bdi.tools.check.check import findings_in
from bdi.tools.format.formatter import formatted
from bdi.tools.format.tokens import concrete_parser

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[3]
FILES = sorted(
    path
    for folder in ("bdi/plans", "examples", "tests", "benchmarks")
    for path in (ROOT / folder).rglob("*")
    if path.suffix in (".bdi", ".asl") and path.parent.name != "errors" and path.stat().st_size < 20_000
)
EVERY_CONSTRUCT = Path(__file__).with_name("every_construct.bdi")
STRING_OR_COMMENT = re.compile(r""""(?:[^"\\\n]|\\.)*"|'[^'\n]*'|(//[^\n]*|/\*.*?\*/)""", re.DOTALL)


def comments(text):
    return [[line.strip() for line in each.split("\n")] for each in STRING_OR_COMMENT.findall(text) if each]


def program(text, path):
    return [signature(definition) for definition in parse_library(text, str(path)).definitions()]


def assert_well_formatted(text, path):
    result = formatted(text)
    assert program(result, path) == program(text, path)
    assert comments(result) == comments(text)
    assert formatted(result) == result
    assert not re.search(r"[ \t]\n|\A\n", result)
    assert result.endswith("\n")


@pytest.mark.parametrize("folder", sorted({path.parent for path in FILES}), ids=lambda path: path.name)
def test_the_projects_own_files(folder):
    for path in FILES:
        if path.parent == folder:
            assert_well_formatted(path.read_text(encoding="utf-8"), path)


def scattered(text, chance):
    """The same tokens, with white space and comments of every kind thrown between them."""
    rate = chance.choice([0.01, 0.05, 0.3, 1])
    stretch = chance.choice([0, 0, 6, 25])
    tokens = list(concrete_parser().parse(text).scan_values(bool))
    pieces = []
    for token in tokens:
        gap = " "
        while chance.random() < rate * 0.6:
            number = len(pieces)
            gap += chance.choice(
                [
                    *("\n", "\n", "\n\n\n", "\t", "    ", "\n      ", "\f"),
                    *(f'// {number} " /* \n', f"\n// {number} é\n", f"/* {number} // */", f"/* {number}\n\t * b */"),
                    *(f"// {number}\n// more\n", "/**/", "// bdi: ignore unbound-variable\n"),
                ]
            )
        is_long = token.type == "STRING" and token.startswith('"text')
        pieces += [gap, f'"{"x" * 4 * stretch}"' if is_long else token]
    return "".join(pieces) + chance.choice(["", "\n\n", " // last", "\n/* last */"])


@pytest.mark.parametrize("seed", range(40))
def test_scattered_comments_and_white_space(seed):
    assert_well_formatted(scattered(EVERY_CONSTRUCT.read_text(encoding="utf-8"), random.Random(seed)), EVERY_CONSTRUCT)


def test_the_sample_has_every_rule_of_the_grammar():
    parser = concrete_parser()
    rules = {str(rule.alias or rule.origin.name) for rule in parser.rules if rule.alias or not rule.options.expand1}
    used = {str(tree.data) for tree in parser.parse(EVERY_CONSTRUCT.read_text(encoding="utf-8")).iter_subtrees()}
    assert {rule for rule in rules if not rule.startswith("_")} == used


def test_a_layout_that_would_change_the_program_is_refused(monkeypatch):
    monkeypatch.setattr("bdi.tools.format.formatter.printed", lambda words: "a(2).\n")
    with pytest.raises(bdi.LoadError, match="would change what this file means"):
        formatted("a( 1 ).")


def test_the_bundled_plans_are_formatted(cli):
    result = cli("fmt", "--diff", ROOT / "examples", ROOT / "bdi")
    assert (result.out, result.err) == ("", "")


@pytest.mark.parametrize(
    "text",
    [
        "!g. +!g <- .print(X); //bdi:ignore unbound-variable\n .print(1).",
        f'!g.\n// bdi: ignore unbound-variable\n+!g <- .print("{"x" * 120}"); .print(X).',
        "!g.\n+!g <-\n// bdi: ignore unbound-variable\n.print(X).",
        "!g.\n+!g <- .print(1)\n; .print(X) // bdi: ignore unbound-variable\n.",
    ],
)
def test_a_silenced_finding_stays_silent(text, tmp_path):
    path = tmp_path / "a.bdi"
    assert [finding.name for finding in findings_in(path, text.replace("bdi:", ""))] == ["unbound-variable"]
    assert findings_in(path, text) == findings_in(path, formatted(text)) == []
