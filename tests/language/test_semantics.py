"""Plain AgentSpeak means what it means in Jason. The answers in `semantics.txt` are Jason 3.3's own."""

import re
from pathlib import Path

import pytest

CASES = re.findall(r"^(.+)\n=> ?(.*)$", Path(__file__).with_name("semantics.txt").read_text(encoding="utf-8"), re.M)


@pytest.mark.parametrize(("program", "printed"), CASES)
def test_prints_what_jason_prints(run, program, printed):
    assert "|".join(run(f"!go. {program}").printed) == printed


@pytest.mark.parametrize(("program", "printed"), CASES)
def test_the_hooks_for_inspection_change_nothing(run, program, printed):
    assert "|".join(run(f"!go. {program} +!unused : .intend(_). ^!_[state(unused)].").printed) == printed
