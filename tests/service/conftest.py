import asyncio

import grpc
import pytest

import causalwire as cw
from causalwire.v1.inference_pb2_grpc import InferenceServiceStub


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
