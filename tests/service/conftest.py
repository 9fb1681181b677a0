import asyncio

import grpc
import pytest

import causalwire as cw
from causalwire.v1.inference_pb2_grpc import InferenceServiceStub
from tests.service.harness import chain, eventually, running_server


@pytest.fixture(params=["blocking", "asyncio"])
def infer_at(request):
    """`infer` through each of the two clients."""

    def blocking(address, *arguments, **options):
        with cw.Client(address) as client:
            return client.infer(*arguments, **options)

    async def asynchronous(address, *arguments, **options):
        async with cw.aio.Client(address) as client:
            return await client.infer(*arguments, **options)

    if request.param == "blocking":
        return blocking
    return lambda *arguments, **options: asyncio.run(asynchronous(*arguments, **options))


@pytest.fixture
def stub(server_address):
    """The bare contract, as a caller in another language has it."""
    with grpc.insecure_channel(server_address) as channel:
        yield InferenceServiceStub(channel)


@pytest.fixture(scope="package")
def small_server(tmp_path_factory):
    """One core and tight limits. Tests may end its workers."""
    limits = {"cores": 1, "memory-mib": 700, "max-queued": 1, "max-open-calls": 8}
    limits |= {"max-cells": 200_000, "max-variables": 5000, "max-lags": 20, "stall-seconds": 1}
    flags = [f"--{name}={value}" for name, value in limits.items()]
    with running_server(tmp_path_factory.mktemp("small"), *flags) as server:
        yield server


@pytest.fixture
def small_client(small_server):
    eventually(lambda: small_server.metric("open_calls") + small_server.metric("running_jobs") == 0)
    eventually(lambda: len(small_server.workers()) == 2)
    with cw.Client(small_server.address) as client:
        client.infer(chain())
        yield client


@pytest.fixture
def small_stub(small_server, small_client):
    with grpc.insecure_channel(small_server.address) as channel:
        yield InferenceServiceStub(channel)
