"""The manifests, the dashboard and the alerts agree with a real server."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import trustme
import yaml
from prometheus_client.parser import text_string_to_metric_families

import causalwire as cw
from causalwire.errors import Unauthenticated
from tests.service.harness import FREE_PORTS, Server, chain

ROOT = Path(__file__).parent.parent


def load(path):
    return yaml.safe_load((ROOT / path).read_text())


POD = load("k8s/base/deployment.yaml")["spec"]["template"]["spec"]
(CONTAINER,) = POD["containers"]


def base_variables():
    """The container's environment, as the kubelet would fill it in."""

    def amount(quantity):
        number, unit = re.fullmatch(r"(\d+)(\w*)", quantity).groups()
        return int(number) * {"": 1, "Mi": 2**20, "Gi": 2**30}[unit]

    def resource(resource, divisor="1"):
        kind, name = resource.split(".")
        return str(amount(CONTAINER["resources"][kind][name]) // amount(divisor))

    return {
        each["name"]: each.get("value") or resource(**each["valueFrom"]["resourceFieldRef"])
        for each in CONTAINER["env"]
    }


def test_the_base_serves_tls_to_callers_with_its_token(tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.crt")
    leaf = authority.issue_cert("127.0.0.1")
    secrets = {
        "causalwire-tls": {
            "tls.crt": leaf.cert_chain_pems[0].bytes(),
            "tls.key": leaf.private_key_pem.bytes(),
        },
        "causalwire-tokens": {"tokens": b"0123456789abcdef0123456789abcdef\n"},
    }
    mounts = {each["name"]: each["mountPath"] for each in CONTAINER["volumeMounts"]}
    for volume in (each for each in POD["volumes"] if "secret" in each):
        folder = Path(f"{tmp_path}{mounts[volume['name']]}")
        folder.mkdir(parents=True)
        for name, content in secrets[volume["secret"]["secretName"]].items():
            (folder / name).write_bytes(content)
    variables = {
        name: f"{tmp_path}{value}" if value.startswith("/") else value
        for name, value in base_variables().items()
    }
    variables |= {"CAUSALWIRE_HOST": "127.0.0.1", "CAUSALWIRE_HEALTH_PORT": "0"}
    command = [sys.executable, "-m", "causalwire", *CONTAINER["args"], *FREE_PORTS]
    log, ca = tmp_path / "log", tmp_path / "ca.crt"
    with (
        log.open("w") as stderr,
        subprocess.Popen(command, env=os.environ | variables, stderr=stderr) as process,
    ):
        try:
            server = Server(process, log)
            assert server.is_serving()
            assert server.metric("cores") == 2
            token = secrets["causalwire-tokens"]["tokens"].decode().strip()
            with cw.Client(server.address, tls_ca=ca, token=token) as client:
                edges = client.infer(chain(), cw.Granger()).edges
            assert list(zip(edges.source, edges.target, strict=True)) == [("x0", "x1")]
            with cw.Client(server.address, tls_ca=ca) as client, pytest.raises(Unauthenticated):
                client.infer(chain(), cw.Granger())
        finally:
            process.terminate()
    assert process.returncode == 0


def test_probes_ask_the_health_port():
    ports = {CONTAINER[f"{k}Probe"]["grpc"]["port"] for k in ("startup", "readiness", "liveness")}
    assert ports == {int(base_variables()["CAUSALWIRE_HEALTH_PORT"])}


def test_a_drain_ends_before_the_pod_is_killed():
    sleep = CONTAINER["lifecycle"]["preStop"]["sleep"]["seconds"]
    grace = float(base_variables()["CAUSALWIRE_GRACE_SECONDS"])
    assert sleep + grace + 5 < POD["terminationGracePeriodSeconds"]


def test_the_operator_gets_the_same_alerts():
    rule = load("k8s/overlays/autoscaling/prometheus-rule.yaml")
    assert rule["spec"] == load("monitoring/alerts.yaml")


@pytest.mark.parametrize(
    "path",
    [
        "monitoring/dashboard.json",
        "monitoring/alerts.yaml",
        "k8s/overlays/autoscaling/adapter-values.yaml",
    ],
)
def test_every_metric_that_is_queried_is_exported(server, path):
    with cw.Client(server.address) as client:
        client.infer(chain(), cw.Granger())
        list(client.infer_many([("chain", chain())], cw.Granger()))
    families = text_string_to_metric_families(server.metrics_page())
    exported = {sample.name for family in families for sample in family.samples}
    named = set(re.findall(r"(?<!as: )causalwire_\w+", (ROOT / path).read_text()))
    assert named
    assert named - exported == set()
