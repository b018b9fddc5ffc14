"""Passwords, tokens, TLS and permissions, against servers that require them."""

import logging
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from clusters import Cluster

import bdi

pytestmark = pytest.mark.slow

SECRET = "s3cr3t/p@ss"
IN_A_URL = "s3cr3t%2Fp%40ss"
GUIDE = (Path(__file__).parents[2] / "docs/guides/nodes.md").read_text(encoding="utf-8")


def talk(cluster):
    cluster.meet()
    cluster.agents["a"].adopt("go")
    cluster.until(lambda: cluster.lines == ["1"])


ASKER = {"a": "+!go <- .send(b, askOne, p(_), p(X)); .print(X)."}


@pytest.fixture
def certificate(tmp_path):
    if shutil.which("openssl") is None:
        pytest.skip("openssl is not installed")
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=test"
    command += " -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    return str(tmp_path / "cert.pem"), str(tmp_path / "key.pem")


def test_a_password_reaches_no_log_trace_or_store(new_server, cli, tmp_path, caplog):
    server = new_server(f'authorization {{ user: "hq", password: "{SECRET}" }}')
    url = server.url.replace("//", f"//hq:{IN_A_URL}@")
    (tmp_path / "a.bdi").write_text("!go. +!go <- .send(b, tell, hi); .stopMAS.")
    options = "--node", "one", "--trace", tmp_path / "a.jsonl", "--store", tmp_path / "a.db", "--wait-for", "b"
    said = []
    with Cluster(server) as cluster:
        cluster.node("two", {"b": ""}, user="hq", password=SECRET)
        for each in (url.replace("hq:", "who:"), url.replace(IN_A_URL, SECRET), url + "/x", server.url, url):
            said.append(cli("run", tmp_path / "a.bdi", "--broker", each, *options))
        cluster.until(lambda: cluster.agents["b"].holds("hi"))
        caplog.set_level(logging.DEBUG)
        server.kill()
        cluster.until(lambda: "lost the broker" in caplog.text)
    assert [each.status for each in said] == [2, 2, 2, 2, 0]
    assert all("it refuses the credentials" in said[place].err for place in (0, 3))
    files = [path.read_bytes().decode("latin-1") for path in tmp_path.glob("a.*")]
    assert len(files) >= 3
    assert "s3cr3t" not in "".join([*map(repr, said), *files, caplog.text, repr(bdi.Broker(url, token=SECRET))])


def test_a_token(new_server, monkeypatch):
    with Cluster(new_server(f'authorization {{ token: "{SECRET}" }}')) as cluster:
        cluster.node("one", ASKER, cluster.server.url.replace("//", f"//{IN_A_URL}@"))
        monkeypatch.setenv("NATS_TOKEN", SECRET)
        cluster.node("two", {"b": "p(1)."})
        talk(cluster)


def test_tls_with_certificates_on_both_sides(new_server, certificate, monkeypatch):
    cert, key = certificate
    server = new_server(
        f'tls {{ cert_file: "{cert}", key_file: "{key}", ca_file: "{cert}", verify: true, timeout: 20 }}'
    )
    url = server.url.replace("nats:", "tls:")
    with pytest.raises(bdi.BrokerError, match="its certificate is not trusted"):
        bdi.System(node="one", broker=url)
    monkeypatch.setenv("NATS_CA", cert)
    with pytest.raises(bdi.BrokerError, match="can't use the broker"):
        bdi.System(node="one", broker=url)
    monkeypatch.setenv("NATS_CERT", cert)
    monkeypatch.setenv("NATS_KEY", key)
    with Cluster(server) as cluster:
        cluster.node("one", ASKER, url)
        cluster.node("two", {"b": "p(1)."}, url)
        talk(cluster)


def test_tls_is_never_given_up(server):
    with pytest.raises(bdi.BrokerError, match="TLS was asked for"):
        bdi.System(node="one", broker=server.url.replace("nats:", "tls:"))


def test_the_guides_permissions_are_enough_and_hold_a_node_to_its_name(new_server):
    user = re.search(r"users: \[\n(.*?)\n  \]", GUIDE, re.DOTALL)[1].replace("$HQ_PASSWORD", '"pw"')
    with Cluster(new_server(f"authorization {{ users: [\n{user}\n{user.replace('hq', 'two')}\n] }}")) as cluster:
        with pytest.raises(bdi.BrokerError, match="does not give this node's user a permission"):
            cluster.node("hq", {}, user="two", password="pw")
        cluster.node("hq", ASKER, user="hq", password="pw")
        cluster.node("two", {"b": "p(1)."}, user="two", password="pw")
        talk(cluster)
