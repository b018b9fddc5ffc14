import runpy
from pathlib import Path

from bdi.stdlib import CATALOGUE

GENERATOR = runpy.run_path(str(Path(__file__).parents[2] / "docs" / "generate_standard_library.py"))


def test_reference_is_up_to_date():
    is_current = GENERATOR["PAGE"].read_text(encoding="utf-8") == GENERATOR["page"]()
    assert is_current, "run: python docs/generate_standard_library.py"


def test_every_builtin_is_described():
    builtins = [*CATALOGUE.actions.values(), *CATALOGUE.functions.values()]
    assert [builtin.name for builtin in builtins if not builtin.run.__doc__] == []
