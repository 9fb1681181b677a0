"""TLS, client certificates and tokens."""

import subprocess

import pytest
import trustme

import causalwire as cw
from causalwire.client_settings import ClientSettings
from causalwire.remote import connection, replay
from causalwire.server_settings import ServerSettings
from causalwire_server.service.security import check_exposure
from tests.service.harness import FREE_PORTS, SERVE, chain, eventually, running_server

CALLS = {
    "InferOnce": lambda client: client.infer(chain()),
    "Infer": lambda client: client.infer(chain(), progress=lambda report: None),
    "Compare": lambda client: client.compare(chain(), chain()),
    "InferBatch": lambda client: list(
        client._stub.InferBatch(iter([]), metadata=client._connection.metadata())
    ),
    "infer_many": lambda client: list(client.infer_many([chain()])),
    "Watch": lambda client: list(client.watch(chain(), window=200)),
    "Describe": lambda client: client.describe(),
}


def issue(authority, folder, name, host):
    certificate = authority.issue_cert(host)
    certificate.private_key_pem.write_to_path(folder / f"{name}.key")
    certificate.cert_chain_pems[0].write_to_path(folder / f"{name}.crt")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("secure")
    for name in ("ours", "theirs"):
        authority = trustme.CA()
        authority.cert_pem.write_to_path(folder / f"{name}.pem")
        issue(authority, folder, f"{name}-server", "causalwire.test")
        issue(authority, folder, f"{name}-client", "caller.test")
    (folder / "tokens").write_text("first-sesame\r\n\nsecond-sesame\n")
    return folder


@pytest.fixture(scope="module")
def secure(folder):
    files = {"tls-cert": "ours-server.crt", "tls-key": "ours-server.key"}
    files |= {"tls-client-ca": "ours.pem", "token-file": "tokens"}
    flags = [f"--{flag}={folder / name}" for flag, name in files.items()]
    with running_server(folder, "--cores=1", "--health-port=0", *flags) as server:
        yield server


@pytest.fixture
def connect(secure, folder, monkeypatch):
    monkeypatch.setattr(replay, "_PATIENCE_SECONDS", 0)

    def connect(server="ours", caller="ours", **changes):
        credentials = {"tls_ca": folder / f"{server}.pem", "tls_name": "causalwire.test"}
        if caller:
            credentials["client_cert"] = folder / f"{caller}-client.crt"
            credentials["client_key"] = folder / f"{caller}-client.key"
        return cw.Client(secure.address, **credentials | {"token": "second-sesame"} | changes)

    return connect


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_right_credentials_are_admitted(connect, call):
    with connect() as client:
        assert call(client) is not None


@pytest.mark.parametrize("token", [None, "second-sesam", "second-sesame2"])
@pytest.mark.parametrize("name", CALLS)
def test_a_wrong_token_gets_nowhere(secure, connect, name, token):
    cells = secure.metric("cells_total")
    with connect(token=token) as client, pytest.raises(Exception, match="token") as caught:
        CALLS[name](client)
    assert isinstance(caught.value, cw.Unauthenticated) or "UNAUTHENTICATED" in str(caught.value)
    assert secure.metric("cells_total") == cells
    assert "sesam" not in secure.log.read_text() + str(caught.value)


@pytest.mark.parametrize(
    "wrong",
    [
        {"caller": "theirs"},
        {"caller": None},
        {"server": "theirs"},
        {"tls_name": "other.test"},
        {"caller": None, "tls_ca": None, "tls_name": None},
    ],
    ids=["strange caller", "no certificate", "strange server", "other name", "no TLS"],
)
def test_a_wrong_certificate_gets_nowhere(secure, connect, wrong):
    calls = secure.metric("calls_total")
    with connect(**wrong) as client:
        for name in set(CALLS) - {"InferBatch"}:
            with pytest.raises(cw.Unavailable, match="TLS"):
                CALLS[name](client)
    assert secure.metric("calls_total") == calls
    assert all(line.startswith("{") for line in secure.log.read_text().splitlines())


def test_probes_need_no_credentials(secure):
    assert secure.is_serving()


def admitted(client):
    with client:
        try:
            return client.describe()
        except cw.Error:
            return None


def test_a_client_follows_its_token_file(connect, tmp_path):
    file = tmp_path / "token"
    file.write_text("withdrawn-sesame\n")
    with connect(token=None, token_file=file) as client:
        with pytest.raises(cw.Unauthenticated):
            client.describe()
        for content in ("first-sesame\n", ""):  # An unusable file leaves the last good token.
            file.write_text(content)
            assert client.describe()


def test_a_token_and_a_token_file_do_not_silently_compete(tmp_path):
    with pytest.raises(cw.InvalidInput, match="Both token and token_file"):
        cw.Client(token="first-sesame", token_file=tmp_path / "token")


def test_rotated_credentials_take_effect(connect, folder):
    old = {
        name: (folder / name).read_bytes()
        for name in ("tokens", "ours-server.crt", "ours-server.key")
    }
    (folder / "tokens").write_text("third-sesame\n")
    for ending in ("crt", "key"):
        (folder / f"ours-server.{ending}").write_bytes(
            (folder / f"theirs-server.{ending}").read_bytes()
        )
    try:
        eventually(lambda: admitted(connect(server="theirs", token="third-sesame")))
        assert not admitted(connect(server="theirs"))
        # An emptied file must not open the door.
        (folder / "tokens").write_text("")
        assert not admitted(connect(server="theirs", token=None))
    finally:
        for name, content in old.items():
            (folder / name).write_bytes(content)
    eventually(lambda: admitted(connect()))


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.1", "localhost.example"])
def test_no_listening_beyond_loopback_without_credentials(host):
    tls = {"tls_cert": "a", "tls_key": "b"}
    for settings in ({}, tls):
        with pytest.raises(cw.InvalidInput, match="--allow-anonymous"):
            check_exposure(ServerSettings(host=host, **settings))
    for settings in ({"allow_anonymous": True}, {"token": "t"}, tls | {"tls_client_ca": "c"}):
        check_exposure(ServerSettings(host=host, **settings))


def test_a_key_of_another_certificate_is_a_clear_error(folder):
    flags = [f"--tls-cert={folder}/theirs-server.crt", f"--tls-key={folder}/ours-client.key"]
    run = subprocess.run([*SERVE, *FREE_PORTS, *flags], capture_output=True, text=True, timeout=120)
    assert (run.returncode, "certificate's own" in run.stderr) == (2, True)


@pytest.mark.parametrize(
    ("address", "is_secured"),
    [
        ("localhost:1", False),
        ("dns:///[::1]:1", False),
        ("ipv4:127.0.0.1:1,127.0.0.2:1", False),
        ("unix:/run/causalwire", False),
        ("causalwire.test:1", True),
        ("localhost.test:1", True),
        ("ipv4:127.0.0.1:1,192.0.2.1:1", True),
        ("dns://192.0.2.1/localhost:1", True),
    ],
)
def test_no_token_leaves_the_machine_in_the_clear(monkeypatch, address, is_secured):
    made = []
    for kind in ("secure_channel", "insecure_channel"):
        monkeypatch.setattr(connection.grpc, kind, lambda *_, kind=kind: made.append(kind))
    monkeypatch.setattr(connection, "InferenceServiceStub", lambda channel: None)
    cw.Client(address, token="sesame")
    assert made == ["secure_channel" if is_secured else "insecure_channel"]
    if is_secured:
        with pytest.raises(cw.InvalidInput, match="never leaves"):
            cw.Client(address, token="sesame", tls=False)


def test_tokens_stay_out_of_messages():
    assert "sesame" not in repr(ClientSettings(token="sesame")) + repr(
        ServerSettings(token="sesame")
    )
    with pytest.raises(cw.InvalidInput) as caught:
        ClientSettings(token="open sesame")
    assert "sesame" not in str(caught.value)
