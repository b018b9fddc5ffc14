"""Goals and actions as spans, read from the SDK's own exporter."""

import asyncio
import gc
import threading
import weakref
from random import Random

import pytest
from random_programs import random_program, traced_run

import bdi

pytest.importorskip("opentelemetry.sdk")
from opentelemetry import trace
from opentelemetry.sdk.trace import SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from bdi.adapters.opentelemetry import instrument

pytestmark = pytest.mark.slow


class Telemetry(SpanProcessor):
    def __init__(self):
        self.provider, self.exporter, self.started = TracerProvider(shutdown_on_exit=False), InMemorySpanExporter(), 0
        self.provider.add_span_processor(SimpleSpanProcessor(self.exporter))
        self.provider.add_span_processor(self)
        self.span = self.provider.get_tracer("host").start_as_current_span

    def on_start(self, span, parent_context=None):
        self.started += 1

    def agent(self, source, values=False, **options):
        agent = bdi.Agent.from_source(source, **(options or {"clock": "virtual"}))
        instrument(agent, tracer_provider=self.provider, values=values)
        return agent

    def paths(self):
        """Each span after its ancestors. All must have ended."""
        spans = {span.context.span_id: span for span in self.exporter.get_finished_spans()}
        assert len(spans) == self.started

        def path(span):
            return f"{path(spans[span.parent.span_id])} > {span.name}" if span.parent else span.name

        return sorted(map(path, spans.values()))

    def __getitem__(self, name):
        (span,) = [span for span in self.exporter.get_finished_spans() if span.name == name]
        return span


@pytest.fixture
def telemetry(caplog):
    yield Telemetry()
    assert [record for record in caplog.get_records("call") if record.name.startswith("opentelemetry")] == []
    assert not trace.get_current_span().get_span_context().is_valid


@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize("clause", ["", "cost 0"], ids=["plain", "managed"])
@pytest.mark.parametrize("kind", ["plain", "blocking", "async"])
def test_the_context_goes_from_the_request_to_the_actions_own_spans(telemetry, kind, clause, stored, tmp_path):
    store = {"store": tmp_path / "shop.db"} if stored else {}
    agent = telemetry.agent(f"+!order(N) {clause} <- .sleep(0.001); pay(N).", clock="real", **store)

    def pay(number):
        with telemetry.span(f"bank {number}"):
            pass

    async def pay_later(number):
        await asyncio.sleep(0.001)
        pay(number)

    async def request(number):
        with telemetry.span(f"request {number}"):
            await agent.achieve("order", number)

    async def serve():
        async with agent:
            await asyncio.gather(request(1), request(2))
        await agent.aclose()

    agent.action(pay_later if kind == "async" else pay, name="pay", blocking=kind == "blocking")
    asyncio.run(serve())
    assert [path for path in telemetry.paths() if "bank" in path] == [
        f"request {number} > goal order > action pay > bank {number}" for number in (1, 2)
    ]
    bank = telemetry["bank 1"]
    (action,) = [span for span in telemetry.exporter.get_finished_spans() if span.context == bank.parent]
    assert action.start_time <= bank.start_time <= bank.end_time <= action.end_time


def test_subgoals_handlers_forks_events_and_separate_goals(telemetry):
    agent = telemetry.agent("""
        !trip.
        +!trip cleanup { park } <- !leg; (honk |&| wave); !!report; ++arrived; ++ignored.
        +!leg cost 0 <- !plain.
        +!plain <- drive.
        +!report <- wave.
        +arrived <- honk.
        +ignored <- .print(nothing).
    """)
    for name in ("park", "honk", "wave", "drive"):
        agent.action(lambda: None, name=name)
    with telemetry.span("unrelated"):
        agent.run()
    assert [path for path in telemetry.paths() if "action" in path or ">" not in path] == [
        "event +arrived",
        "event +arrived > action honk",
        "goal report",
        "goal report > action wave",
        "goal trip",
        "goal trip > action honk",
        "goal trip > action wave",
        "goal trip > cleanup trip > action park",
        "goal trip > goal leg > action drive",
        "unrelated",
    ]
    assert telemetry["goal report"].links[0].context == telemetry["goal trip"].context
    assert [event.name for event in telemetry["goal leg"].events] == ["new", "ready", "active", "achieved"]


@pytest.mark.parametrize("clause", ["", "cost 0"])
def test_delegation_to_an_agent_made_later_stays_in_the_trace(telemetry, clause):
    boss = telemetry.agent("!host. +!host <- .delegate(cook, bake).")
    bdi.Agent.from_source(f"+!bake {clause} <- .sleep(1).", name="cook", system=boss.system)
    boss.run()
    assert telemetry.paths() == ["goal host", "goal host > goal bake"]
    assert dict(telemetry["goal bake"].attributes) == {"bdi.agent": "cook", "bdi.state": "achieved"}


@pytest.mark.parametrize("blocking", [False, True])
@pytest.mark.parametrize("values", [False, True])
def test_failures_are_errors_and_values_are_left_out_unless_asked_for(telemetry, values, blocking):
    def pay(card):
        raise KeyError(card)

    agent = telemetry.agent("+!order(Card) <- pay(Card).", values)
    agent.action(pay, blocking=blocking)
    agent.adopt("order", "secret")
    agent.run()
    goal, action = telemetry["goal order"], telemetry["action pay"]
    assert [span.status.is_ok for span in (goal, action)] == [False, False]
    assert [span.attributes["error.type"] for span in (goal, action)] == ["action_failed", "KeyError"]
    assert ["secret" in span.to_json() for span in (goal, action)] == [values, values]


def test_expiry_time_outs_and_closing(telemetry):
    agent = telemetry.agent(
        "goal late deadline 0.01. !late. !idle. !call. +!late <- hang. +!idle <- .wait(never). +!call <- slow."
    )
    released = threading.Event()
    agent.action(asyncio.Event().wait, name="hang")
    agent.action(lambda: released.wait(), name="slow", blocking=True, timeout=0.01)
    agent.subscribe(lambda event: isinstance(event, bdi.FailureEvent) and "slow" in event.message and released.set())
    agent.run()
    agent.close()
    names = ("goal late", "action hang", "action slow", "goal idle")
    assert [telemetry[name].attributes.get("error.type") for name in names] == [
        "expired",
        "interrupted",
        "action_timeout",
        None,
    ]
    assert telemetry["goal idle"].attributes["bdi.state"] == "dropped"


def test_a_restore_ends_the_spans_of_the_goals_that_it_replaces(telemetry):
    agent = telemetry.agent("!a. !b. +!a cost 0 <- .sleep(5); act. +!b <- .sleep(5); act.")
    agent.action(lambda: None, name="act")
    agent.run(1)
    agent.restore(agent.snapshot())
    agent.run()
    assert telemetry.paths() == [f"goal {name}{end}" for name in "ab" for end in ("", "", " > action act")]


def test_a_worlds_actions_are_spans(telemetry):
    from bdi.cli.worlds import make_world

    system = bdi.System(world=make_world("tileworld", [], 0))
    name = next(name for name, count in system.world.actions.items() if count == 1)
    telemetry.agent(f"!go. +!go <- {name}(north); {name}(south). -!go.", system=system)
    system.run(100)
    assert set(telemetry.paths()) == {"goal go", f"goal go > action {name}"}


def test_instrumenting_twice_does_nothing_and_keeps_no_agent_alive(telemetry):
    agent = telemetry.agent("!go. +!go.")
    instrument(agent.system, tracer_provider=telemetry.provider)
    agent.run()
    assert telemetry.paths() == ["goal go"]
    system = weakref.ref(agent.system)
    del agent
    gc.collect()
    assert system() is None


@pytest.mark.parametrize("seed", range(15))
def test_every_span_ends_and_the_run_is_unchanged(telemetry, seed, tmp_path, monkeypatch):
    def run(name):
        random = Random(seed)
        agent = traced_run(random, random_program(random), tmp_path / name)
        agent.system.grace = 0.05  # some handlers never end
        agent.close()
        return (tmp_path / name).read_text(encoding="utf-8").splitlines()[1:]

    plain = run("plain.jsonl")
    monkeypatch.setattr(bdi.Agent, "on_created", [])
    make = bdi.Agent.from_source
    monkeypatch.setattr(bdi.Agent, "from_source", lambda *args, **options: instrumented(make(*args, **options)))

    def instrumented(agent):
        instrument(agent, tracer_provider=telemetry.provider, values=True)
        return agent

    assert run("traced.jsonl") == plain
    assert telemetry.paths()
