"""The Node.js example, installed from its lock file, against real servers."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest
import trustme

import causalwire as cw
from tests.service.harness import chain, running_server

ROOT = Path(__file__).parent.parent

pytestmark = pytest.mark.skipif(
    not shutil.which("node") and not os.environ.get("CI"), reason="Needs Node.js."
)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    copy = tmp_path_factory.mktemp("node")
    for folder in ("examples/node", "proto"):
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("node_modules"))
    example = copy / "examples/node"
    install = ["npm", "ci", "--ignore-scripts", "--prefer-offline", "--no-audit", "--no-fund"]
    subprocess.run(install, cwd=example, check=True)

    def run(*arguments, **variables):
        return subprocess.run(
            ["node", example / "infer.js", *arguments],
            env=os.environ | variables,
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )

    return run


def test_a_table_of_several_chunks_gives_the_edges_that_python_gets(run, server_address, tmp_path):
    table = pd.DataFrame(chain(35_000), columns=list("abcd"))
    table.to_csv(tmp_path / "table.csv", index=False)
    done = run(server_address, tmp_path / "table.csv")
    assert done.returncode == 0, done.stderr
    with cw.Client(server_address) as client:
        expected = client.infer(table, cw.Granger()).edges
    edges = list(map(json.loads, done.stdout.splitlines()))
    assert edges == expected[["source", "target", "lag", "sign", "weight"]].to_dict("records")
    assert (edges[0]["source"], edges[0]["target"]) == ("a", "b")


def test_an_error_shows_its_reason(run, server_address, tmp_path):
    (tmp_path / "short.csv").write_text("a,b\n1,2\n2,1\n")
    done = run(server_address, tmp_path / "short.csv")
    assert (done.returncode, done.stderr.split(":")[0]) == (1, "TOO_FEW_POINTS")


def test_tls_and_a_token(run, tmp_path):
    authority, ca, pem = trustme.CA(), str(tmp_path / "ca.pem"), str(tmp_path / "server.pem")
    authority.cert_pem.write_to_path(ca)
    authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(pem)
    token = "0123456789abcdef" * 2
    flags = "--cores", "1", "--tls-cert", pem, "--tls-key", pem, "--token", token
    with running_server(tmp_path, *flags) as server:
        address = f"localhost:{server.port}"
        admitted = run(address, CAUSALWIRE_TLS_CA=ca, CAUSALWIRE_TOKEN=token)
        refused = run(address, CAUSALWIRE_TLS_CA=ca)
    assert admitted.returncode == 0, admitted.stderr
    best = json.loads(admitted.stdout.splitlines()[0])
    assert (best["source"], best["target"], best["lag"], best["sign"]) == ("rain", "river", 1, 1)
    assert (refused.returncode, refused.stderr.split(":")[0]) == (1, "UNAUTHENTICATED")
