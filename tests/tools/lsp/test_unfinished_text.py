"""No state of a text, however broken, is too much for the server."""

import random
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

SAMPLE = (Path(__file__).parents[1] / "format/every_construct.bdi").read_text(encoding="utf-8")


def ask_everything(editor):
    """A fault in the server would come back as an exception."""
    editor.ask("completion", "CompletionParams", position=editor.cursor)
    editor.ask("hover", "HoverParams", position=editor.cursor)
    editor.ask("definition", "DefinitionParams", position=editor.cursor)
    return [symbol.name for symbol in editor.ask("document_symbol", "DocumentSymbolParams")]


@pytest.mark.parametrize("seed", range(12))
def test_with_a_piece_cut_out(editor, folder, seed):
    chance = random.Random(seed)
    start = chance.randrange(SAMPLE.index("single"), len(SAMPLE))
    editor.open(folder / "a.bdi", f"first.\n{SAMPLE[:start]}‸{SAMPLE[start + chance.choice([1, 5, 40, 9999]) :]}")
    assert ask_everything(editor)[0] == "first"


@pytest.mark.parametrize(
    "rest",
    ["a(" * 3000, "a(" * 3000 + "b" + ")" * 3000 + ".", ") junk\n" * 1000, "{ " * 3000],
    ids=["open", "deep", "junk", "braces"],
)
def test_with_absurd_text(editor, folder, rest):
    editor.open(folder / "a.bdi", f"first.\n{rest}‸")
    assert ask_everything(editor)[0] == "first"
