"""Writing traces, and reading them as files come: cut off, foreign, newer, or saved again by an editor."""

import io
import json
import tracemalloc
from datetime import datetime
from pathlib import Path

import pytest

import bdi
from bdi.explain.trace_reader import read_trace

SAMPLE = (Path(__file__).parent / "version-1.jsonl").read_bytes()
CASES = sorted((Path(__file__).parent.parent / "cases").glob("[pb]*/*.bdi"))
PREVENTED = "post(p1) is prevented since t=0: plan by_van (post.bdi:11) needs van, held by tour.\n"


@pytest.fixture
def ask(cli):
    def of(content, goal="post(p1)", at=5):
        Path("t.jsonl").write_bytes(content)
        return cli("why", "t.jsonl", goal, "--at", at)

    return of


def test_a_trace_of_format_1_is_answered_with_no_plan_file(ask):
    assert ask(SAMPLE).out.startswith(PREVENTED)
    assert ask(SAMPLE, at=10).out.startswith("post(p1) expired at t=10")
    assert "road(hill) is false; it believes only road(base)." in ask(SAMPLE, "climb").out
    assert "stamp(_) is false" in ask(SAMPLE, "watch").out


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf" + SAMPLE,
        SAMPLE.replace(b"\n", b"\r\n"),
        SAMPLE.replace(b"\n", b"\r"),
        SAMPLE.replace(b"\n", b"\n\n"),
        SAMPLE.rstrip(),
        SAMPLE.replace(b"\n", b'\n{"t": 0, "agent": "post", "kind": "from_the_future"}\n', 1),
    ],
    ids=["bom", "crlf", "cr", "blank lines", "no last line end", "unknown kind"],
)
def test_the_same_trace_in_another_form(ask, content):
    assert ask(content) == ask(SAMPLE)


@pytest.mark.parametrize("tail", [b'{"t": 20, "ag', '{"t": 20, "agent": "é'.encode()[:-1]])
def test_a_last_line_that_was_cut_off_is_left_out_with_a_warning(ask, tail):
    result = ask(SAMPLE + tail, at=99)
    assert result.out == ask(SAMPLE, at=99).out
    assert result.err == f"t.jsonl:{len(SAMPLE.splitlines()) + 1}: the last line is cut off, and is left out\n"


def _with_line_3(line):
    first, second, rest = SAMPLE.split(b"\n", 2)
    return b"\n".join([first, second, line, rest])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "t.jsonl is empty"),
        (b"goal g.\n", "t.jsonl:1: this is not a trace"),
        (b'{"level": "info"}\n', "t.jsonl:1: this is not a trace"),
        (b"\x89PNG\xff\x00", "t.jsonl:1: this is not a trace: it is not UTF-8 text"),
        (SAMPLE.decode().encode("utf-16"), "it is not UTF-8 text"),
        (SAMPLE.replace(b'"version": 1', b'"version": 3', 1), "this trace has format 3, and this bdi reads up to 2"),
        (SAMPLE.split(b"\n")[0], "has no program in it"),
        (_with_line_3(b"{oops}"), "t.jsonl:3: this is not a record of a trace: it is not JSON from column 2"),
        (_with_line_3(b"[1]"), "t.jsonl:3: this is not a record of a trace: it is not a JSON object"),
        (_with_line_3(b"[" * 100_000), "t.jsonl:3: this is not a record of a trace: it is nested too deeply"),
        (_with_line_3(b'{"t": "0"}'), "it needs a number t, an agent and a kind"),
        (_with_line_3(SAMPLE.split(b"\n")[0]), "a second trace starts here"),
        (_with_line_3(b'{"t": 0, "agent": "post", "kind": "goal"}'), "t.jsonl:3: the trace is damaged: a record lacks"),
        (SAMPLE.replace(b'"trigger"', b'"trigga"'), "the program here is damaged, or is from a newer bdi"),
    ],
    ids=range(14),
)
def test_what_is_not_a_trace_is_refused_with_place_and_cause(ask, content, message):
    result = ask(content)
    assert (result.status, result.out) == (2, "")
    assert message in result.err


def test_a_missing_file_and_a_bad_time(cli, ask):
    assert cli("why", "none.jsonl", "g").err == "can't read none.jsonl: No such file or directory\n"
    assert ask(SAMPLE, at="nan").err == "--at must be at least 0\n"


@pytest.mark.slow
def test_memory_does_not_grow_with_goals_that_have_ended(agent_of, traced, cli):
    peaks = []
    for size in (300, 300, 2400):
        traced(agent_of(f"!m. +!m <- for (.range(N, 1, {size})) {{ -+n(N); !j(N) }}. +!j(N) cost 0.1."))
        tracemalloc.start()
        assert cli("why", "a.jsonl", "j(1)").out.startswith("j(1) was achieved")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES[::4], ids=lambda case: case.stem)
def test_tracing_changes_nothing_and_records_every_move(case, traced):
    runs = []
    for run in (bdi.Agent.run, traced):
        agent, events = bdi.Agent.from_file(case, clock="virtual"), []
        agent.subscribe(events.append)
        run(agent, 100)
        runs.append(events)
    assert runs[0] == runs[1]
    moves = [(e.t, e.goal, e.previous, e.state, e.reason["kind"]) for e in runs[0] if isinstance(e, bdi.GoalEvent)]
    goals = [record for record in read_trace("a.jsonl") if record["kind"] == "goal"]
    assert [(r["t"], r["goal"], r["from"], r["to"], r["reason"]["kind"]) for r in goals] == moves


def test_a_trace_that_begins_late_has_the_beliefs_and_goals_of_then(agent_of, traced, cli):
    agent = agent_of("goal g. !g. at(base). +!g : at(hill).")
    agent.run()
    answer = traced(agent).why("g")
    assert cli("why", "a.jsonl", "g").out == f"{answer}\n"


def test_a_full_disk_stops_the_trace_and_not_the_agent(agent_of, caplog):
    class Full(io.StringIO):
        def write(self, text):
            if self.tell():
                raise OSError("No space left on device")
            return super().write(text)

    agent, writer = agent_of("!g. +!g <- +done."), bdi.TraceWriter(Full())
    agent.subscribe(writer)
    agent.run()
    assert agent.holds("done")
    assert isinstance(writer.error, OSError)
    assert caplog.messages == ["the trace stops here: No space left on device"]


def test_agents_share_one_record_of_their_program_and_can_be_picked(agent_of, cli):
    agent_of("goal g. !g. +!g : .my_name(a1).")
    cli("run", "a.bdi#2", "--clock", "virtual", "--trace", "a.jsonl")
    programs = [record for record in read_trace("a.jsonl") if record["kind"] == "program"]
    assert ["changes" in record for record in programs] == [True, False]
    answer = cli("why", "a.jsonl", "g").out
    assert "[a1] g was achieved" in answer
    assert "[a2] g is new" in answer
    assert cli("why", "a.jsonl", "g", "--agent", "a2").out.startswith("g is new")
    assert "no agent named a22; did you mean a2?" in cli("why", "a.jsonl", "g", "--agent", "a22").err


def test_on_the_real_clock_times_are_dates(ask):
    records = [json.loads(line) for line in SAMPLE.splitlines()]
    for record in records:
        record |= {name: record[name] + 1.8e9 for name in ("t", "began", "deadline") if name in record}
    shifted = "".join(json.dumps(record) + "\n" for record in records).encode()
    date = {t: datetime.fromtimestamp(1.8e9 + t).astimezone().isoformat(" ") for t in (0, 4, 5)}
    for at in (5, 1.8e9 + 5, date[5]):
        assert ask(shifted, at=at).out.startswith(f"{PREVENTED.replace('t=0', date[0])}It turned urgent at {date[4]},")


def test_a_writer_lets_go_of_agents_that_were_killed(agent_of, cli):
    agent_of("!m. +!m <- for (.range(N, 1, 100)) { .create_agent(helper); .kill_agent(helper) }; .print(over).")
    cli("run", "a.bdi", "--clock", "virtual", "--trace", "a.jsonl")
    kinds = [record["kind"] for record in read_trace("a.jsonl")]
    assert kinds[: kinds.index("print")].count("end") > 50
