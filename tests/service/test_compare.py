"""Compare over a real channel."""

import asyncio

import numpy as np
import pandas as pd
import pytest

import causalwire as cw
from causalwire.v1 import inference_pb2 as pb
from tests.service.harness import chain, reason_of

LINKED, UNLINKED = chain(), np.random.default_rng(1).normal(size=(150, 4))


def requests(values, **settings):
    header = pb.Header(variables=["x0", "x1", "x2", "x3"], **settings)
    chunk = pb.SampleChunk(values=values.ravel())
    return [pb.CompareRequest(header=header), pb.CompareRequest(chunk=chunk)]


def test_remote_equals_embedded(server_address):
    async def asynchronous():
        async with cw.aio.Client(server_address) as client:
            return await client.compare(LINKED, UNLINKED, all_pairs=True)

    embedded = cw.compare(LINKED, UNLINKED, all_pairs=True)
    assert embedded.edges.loc[0, ["source", "target", "change"]].tolist() == ["x0", "x1", "lost"]
    with cw.Client(server_address) as client:
        blocking = client.compare(LINKED, UNLINKED, all_pairs=True)
    for remote in (blocking, asyncio.run(asynchronous())):
        pd.testing.assert_frame_equal(remote.edges, embedded.edges, check_exact=True)
        assert remote.notes == embedded.notes
        assert len(remote.datasets) == 2


def test_the_first_header_says_what_to_compute(stub):
    sent = requests(LINKED, options=pb.Options(top=5)) + requests(UNLINKED)
    assert list(stub.Compare(iter(sent)))[-1].summary.edge_count == 5


@pytest.mark.parametrize(
    ("sent", "reason"),
    [
        (requests(LINKED), "MISSING_HEADER"),
        (requests(LINKED) * 3, "REPEATED_HEADER"),
        (requests(LINKED) + requests(UNLINKED, options=pb.Options(top=5)), "INVALID_OPTION"),
    ],
)
def test_refusals(stub, sent, reason):
    assert reason_of(lambda: list(stub.Compare(iter(sent)))) == reason
