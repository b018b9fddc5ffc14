import base64
import gzip
import json
import re
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def courier():
    return """resource van.
goal tour priority 0.4.
goal post priority 0.6 begin 1 deadline 20 urgent_from 5.
!tour. !post.

+!tour uses van <- +out; .print("touring"); .sleep(30); -out.
+!post uses van <- .sleep(3); +posted.
"""


@pytest.fixture
def couriers(courier):
    """The courier's two goals, in two agents that share the van."""
    source = courier.replace("resource van.", "resource van shared.")
    return {"ann": source.replace(" !post.", ""), "bob": source.replace("!tour. ", "")}


@pytest.fixture
def trace_of(cli):
    """Run programs, each under its keyword's name, and give their trace's path."""

    def run(*options, **programs):
        for name, source in programs.items():
            Path(f"{name}.bdi").write_text(source, encoding="utf-8")
        clock = () if "--world" in options else ("--clock", "virtual")
        result = cli("run", *[f"{name}.bdi" for name in programs], *clock, *options, "--trace", "run.jsonl")
        assert result.status < 2, result.err
        return "run.jsonl"

    return run


class PageData:
    """What a page holds, for tests that need no browser."""

    def __init__(self, html):
        packed = re.search(r"octet-stream(?:\">|&quot;&gt;)([\w+/=]+)", html)[1]
        self.data = json.loads(gzip.decompress(base64.b64decode(packed)))
        self.texts, self.times, self.notes = self.data["texts"], self.data["times"], self.data["notes"]
        self.labels = [self.texts[lane["text"]] for lane in self.rows("lanes")]

    def rows(self, table):
        columns = self.data["tables"][table]
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def said(self, kind):
        return [self.texts[step["text"]] for step in self.rows("steps") if self.data["kinds"][step["kind"]] == kind]

    def history(self, label):
        steps = zip(self.rows("steps"), self.times, strict=True)
        moves = [
            (s, t) for s, t in steps if self.data["kinds"][s["kind"]] == "move" and self.labels[s["lane"]] == label
        ]
        return [f"{self.data['states'][step['detail']]}@{time:g}" for step, time in moves]

    def why(self, label, time=float("inf")):
        answers = [each for each in self.rows("answers") if self.labels[each["lane"]] == label]
        return self.texts[[each for each in answers if self.times[each["step"]] <= time][-1]["text"]]


@pytest.fixture
def data_in():
    return PageData
