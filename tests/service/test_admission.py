"""Limits, a full queue, and callers that stall."""

import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import chain as joined
from itertools import repeat

import grpc
import numpy as np
import pytest

import causalwire as cw
from causalwire.v1 import inference_pb2 as pb
from causalwire.wire import requests
from causalwire.wire.status import decode_error
from causalwire_server.service.cost import Demand
from tests.service.harness import chain, eventually, long_job, reason_of


def header(count=2, **fields):
    return pb.InferRequest(header=pb.Header(variables=map(str, range(count)), **fields))


def chunk(count):
    return pb.InferRequest(chunk=pb.SampleChunk(values=[0.5] * count))


@pytest.mark.parametrize(
    ("shape", "engine", "reason", "flag"),
    [
        ((5, 5001), None, "TOO_MANY_VARIABLES", "--max-variables"),
        ((50_001, 4), None, "TOO_MANY_CELLS", "--max-cells"),
        ((200, 4), cw.Granger(lags=21), "TOO_MANY_LAGS", "--max-lags"),
        ((200, 4), cw.Consensus(["dbn", cw.MIIC(lags=21)]), "TOO_MANY_LAGS", "--max-lags"),
        ((200, 4), cw.MIIC(shuffles=10**6), "TOO_MANY_RESAMPLES", "--max-resamples"),
        ((10, 5000), None, "TOO_MUCH_MEMORY", "--memory-mib"),
    ],
)
def test_limits(small_server, infer_at, shape, engine, reason, flag):
    with pytest.raises(cw.LimitExceeded, match=flag) as caught:
        infer_at(small_server.address, chain(*shape), engine)
    assert caught.value.reason == reason


def test_describe_shows_the_limits(small_client):
    limits = small_client.describe()
    assert (limits.max_cells, limits.max_variables, limits.max_lags) == (200_000, 5000, 20)
    assert (limits.max_resamples, limits.max_queued, limits.max_open_calls) == (10_000, 1, 8)
    assert (limits.max_job_bytes, limits.max_stall_seconds) == (240 * 2**20, 1)


@pytest.mark.parametrize(("rows", "variables"), [(100, 20_000), (100_000, 500)])
def test_what_users_bring_fits_a_machine_of_16_gib(rows, variables):
    assert Demand(header(variables).header).cost(rows).bytes < 12 * 2**30


def test_refusal_during_an_upload_keeps_its_reason(small_server, infer_at):
    dataset = cw.Dataset(chain(200_000, 10))
    for _ in range(10):  # The refusal races with the next write.
        with pytest.raises(cw.LimitExceeded, match="--max-cells"):
            infer_at(small_server.address, dataset)


PADDED = pb.InferRequest.FromString(
    chunk(2).SerializeToString() + b"\x7a\x80\x80\x40" + bytes(2**20)
)


@pytest.mark.parametrize(
    ("first", "endless", "reason"),
    [
        (header(125, row_count=10**9), chunk(125), "TOO_MANY_CELLS"),
        (header(), chunk(2**14), "TOO_MANY_CELLS"),
        (header(), chunk(0), "TOO_MANY_CHUNKS"),
        (header(), PADDED, "TOO_MUCH_MEMORY"),
    ],
    ids=["terabyte", "rows", "empty chunks", "padding"],
)
def test_endless_streams_are_refused(small_server, small_stub, first, endless, reason):
    assert reason_of(lambda: list(small_stub.Infer(joined([first], repeat(endless))))) == reason
    eventually(lambda: small_server.metric("request_bytes") == 0)


@pytest.mark.parametrize("rpc", ["Infer", "InferOnce", "InferBatch", "Watch", "Compare"])
def test_malformed_messages_are_refused(small_server, rpc):
    with grpc.insecure_channel(small_server.address) as channel:
        method = channel.stream_stream(f"/causalwire.v1.InferenceService/{rpc}")
        assert reason_of(lambda: list(method(repeat(b"\x0a\xff\xff")))) == "MALFORMED_MESSAGE"


def test_a_full_queue_says_when_to_retry_and_clients_wait(small_server, small_client, small_stub):
    job = cw.Dataset(chain())
    request = pb.InferOnceRequest(header=header(4).header)
    requests.write_rows(requests.rows_of(job), request.samples)
    with ThreadPoolExecutor() as threads:
        with small_server.paused():
            calls = [threads.submit(small_client.infer, job) for _ in range(3)]
            eventually(lambda: small_server.metric("queued_jobs") == 1)
            assert small_server.is_serving()
            with pytest.raises(grpc.RpcError) as caught:
                small_stub.InferOnce(request)
            refusal = decode_error(caught.value, "")
            assert (refusal.reason, refusal.retry_seconds > 0) == ("QUEUE_FULL", True)
            calls.append(threads.submit(small_client.infer, job))
        assert all(call.result().edge_count for call in calls)


def test_small_calls_pass_large_ones(small_server, small_client):
    with ThreadPoolExecutor() as threads, cw.Client(small_server.address) as heavy:
        large = [threads.submit(heavy.infer, **long_job()) for _ in range(2)]
        eventually(lambda: small_server.metric("queued_jobs") == 1)
        assert all(small_client.infer(chain()).edge_count for _ in range(5))
        assert not any(call.done() for call in large)
    assert all(isinstance(call.exception(), cw.Cancelled) for call in large)


def test_a_batch_does_not_take_the_places_of_single_calls(small_server, small_client):
    with ThreadPoolExecutor() as threads:
        with small_server.paused():
            batch = threads.submit(list, small_client.infer_many([chain()] * 8))
            eventually(lambda: small_server.metric("running_jobs") == 2)
            eventually(lambda: small_server.metric("queued_jobs") >= 1)
            with pytest.raises(
                cw.DeadlineExceeded
            ):  # It has waited, where a refusal is Unavailable.
                small_client.infer(chain(), timeout=0.3)
        assert len(batch.result()) == 8


def test_stalled_senders_hold_no_worker_and_are_dropped(small_server, small_client, small_stub):
    never = threading.Event()

    def stalling():
        yield header()
        never.wait(60)

    streams = [small_stub.Infer(stalling()) for _ in range(9)]
    assert small_client.infer(chain()).edge_count
    reasons = sorted(reason_of(lambda stream=stream: list(stream)) for stream in streams)
    never.set()
    assert set(reasons[1:]) == {"STALLED"}


def test_a_stalled_reader_holds_no_worker_and_is_dropped(small_server, small_client, small_stub):
    wide = header(700, engine={"granger": {"method": "METHOD_PAIRWISE", "lags": 1}})
    wide.header.options.all_pairs = True
    rows = requests.encode_rows({"values": chain(40, 700)})
    stream = small_stub.Infer(joined([wide], rows))
    eventually(
        lambda: any(
            call["reason"] == "STALLED" and call["variables"] == 700
            for call in small_server.events("call")
        )
    )
    assert small_server.metric("running_jobs") == small_server.metric("job_bytes") == 0
    stream.cancel()


@pytest.mark.parametrize(
    ("shape", "engine"), [((300, 400), cw.MIIC(lags=10)), ((20_000, 10), cw.DBN(lags=10))]
)
def test_the_memory_that_lags_take_is_refused_beforehand(small_client, shape, engine):
    with pytest.raises(cw.LimitExceeded) as refusal:
        small_client.infer(np.random.default_rng(0).normal(size=shape), engine)
    assert refusal.value.reason == "TOO_MUCH_MEMORY"
