"""The library and the terms give the answers that Jason gives."""

import re
from pathlib import Path

import pytest

BELIEFS = 'b(1). b(2)[k]. b(3)[source(x)]. c(a,"s"). r(X) :- b(X). ns::q(1). ~n(1).'
LINES = [
    line
    for table in sorted(Path(__file__).parent.glob("*.txt"))
    for line in table.read_text(encoding="utf-8").splitlines()
    if not line.startswith("#")
]


@pytest.mark.parametrize("line", LINES)
def test_answers(line, run, caplog):
    question, _, answers = line.partition("  =>  ")
    steps, _, condition = question.rpartition(" then ")
    unquoted = re.sub(r"\"[^\"]*\"|'[^']*'", "", question)
    shown = ",".join(dict.fromkeys(re.findall(r"\b[A-TV-Z]\w*", unquoted)))

    outcome = run(f"""{BELIEFS}
        !ask.
        +!ask <- {steps or "true"}; for ({condition}) {{ .print([{shown}]) }}.
        -!ask <- .print(error).""")

    printed = [re.sub(r"\bU\w*", "_", text.removeprefix("> ")) for text in outcome.printed]
    printed += ["error" for message in caplog.messages if "is taken as false" in message]
    assert ("  ".join(printed) or "none") == answers
