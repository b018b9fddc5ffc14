"""An agent in a notebook shows its run, with no set-up."""

import io
import json
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

import bdi
from bdi.host import notebook_trace
from bdi.trace.tracer import Tracer

pytestmark = pytest.mark.slow

IN_A_KERNEL = """
import json, sys
from ipykernel.inprocess.manager import InProcessKernelManager
manager = InProcessKernelManager()
manager.start_kernel()
client = manager.client()
client.start_channels()
client.execute(sys.argv[1])
shown = [each["content"]["data"] for each in client.iopub_channel.get_msgs() if each["msg_type"] == "execute_result"]
with open("shown.json", "w") as file:
    json.dump(shown, file)
"""


@pytest.fixture
def in_a_notebook(monkeypatch):
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: SimpleNamespace(kernel=object())))


def test_in_jupyters_kernel(courier, data_in, tmp_path):
    pytest.importorskip("jupyter_client")
    cell = f"import bdi\nagent = bdi.Agent.from_source({courier!r}, clock='virtual')\nagent.run(6)\nagent"
    subprocess.run(
        [sys.executable, "-c", IN_A_KERNEL, cell], check=True, env=os.environ | {"IPYTHONDIR": str(tmp_path)}
    )
    (shown,) = json.loads((tmp_path / "shown.json").read_text())
    page = data_in(shown["text/html"])
    assert shown["text/plain"] == "<agent agent>"
    assert page.why("tour").startswith("tour is suspended since t=5")
    assert (page.said("print"), page.notes) == (["touring"], [])


def test_elsewhere_nothing_is_kept(courier):
    agent = bdi.Agent.from_source(courier, clock="virtual")
    assert (agent._repr_html_(), agent.system._repr_html_(), agent.core.observers.all) == (None, None, ())


@pytest.mark.usefixtures("in_a_notebook")
class TestInANotebook:
    def test_it_can_be_turned_off(self, courier, monkeypatch):
        monkeypatch.setenv("BDI_NOTEBOOK_TRACE", "0")
        assert bdi.Agent.from_source(courier)._repr_html_() is None

    def test_a_system_is_shown_before_it_runs_and_as_it_goes_on(self, data_in):
        system = bdi.System(clock="virtual")
        assert data_in(system._repr_html_()).labels == []
        bdi.Agent.from_source("!g. +!g <- .sleep(1); .send(b, tell, hello).", name="a", system=system)
        bdi.Agent.from_source("", name="b", system=system)
        assert data_in(system._repr_html_()).data["agents"] == ["a", "b"]
        system.run()
        assert data_in(system._repr_html_()).said("message") == ["tell hello"]

    def test_it_gives_way_to_a_writer_of_the_users_own(self, courier, data_in):
        agent = bdi.Agent.from_source(courier, clock="virtual")
        agent.run(2)
        agent.subscribe(bdi.TraceWriter(file := io.StringIO()))
        agent.run()
        page = data_in(agent._repr_html_())
        assert '"to": "achieved"' in file.getvalue()
        assert page.history("post")[-1] == "prevented@1"
        assert "a trace of your own" in page.notes[0]

    def test_a_run_can_be_recorded_and_replayed(self, courier):
        agent = bdi.Agent.from_source(courier, clock="virtual")
        with agent.record("run.jsonl"):
            agent.run()
        assert bdi.replay("run.jsonl").agents["agent"].holds("posted")

    def test_when_it_is_full_the_agent_goes_on_untraced(self, data_in, monkeypatch, start):
        monkeypatch.setattr(notebook_trace, "MAX_RECORDS", 50)
        outcome = start("!m. +!m <- for (.range(N, 1, 100)) { !j(N) }. +!j(N) cost 0.1.")
        outcome.agent.run()
        assert len([event for event in outcome.events if getattr(event, "state", "") == "achieved"]) == 100
        assert Tracer.attached_to(outcome.agent.core) is None
        assert "Only the first 50 records" in data_in(outcome.agent._repr_html_()).notes[0]

    def test_a_restored_agent_is_shown_from_where_it_was_restored(self, courier, data_in):
        first, second = (bdi.Agent.from_source(courier, clock="virtual") for _ in range(2))
        first.run(6)
        second.restore(first.snapshot())
        second.run()
        page = data_in(second._repr_html_())
        assert page.history("tour")[0].startswith("suspended")
        assert page.history("tour")[-1] == "achieved@33"
        assert page.said("added") == ["out", "posted"]
