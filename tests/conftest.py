from collections.abc import Iterator

import pytest

from tests.service.harness import Server, running_server


@pytest.fixture(scope="session")
def server(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    """A real two-core server. Tests that harm a server start their own."""
    with running_server(tmp_path_factory.mktemp("server"), "--cores", "2") as running:
        yield running


@pytest.fixture(scope="session")
def server_address(server: Server) -> str:
    return server.address
