"""Calls to a real server."""

import asyncio
import subprocess
import sys

import grpc
import numpy as np
import pandas as pd
import pytest
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc

import causalwire as cw
from causalwire.v1 import inference_pb2 as pb
from causalwire.wire.status import decode_error
from tests.service.harness import assert_same_graph, chain, eventually

SERVICE = "causalwire.v1.InferenceService"
HEADER = pb.InferRequest(header=pb.Header(variables=["a", "b"], engine={"granger": {}}))


def chunk(**fields):
    return pb.InferRequest(chunk=pb.SampleChunk(**fields))


@pytest.mark.parametrize("progress", [None, lambda report: None], ids=["unary", "streaming"])
@pytest.mark.parametrize("options", [{}, {"all_pairs": True}, {"regulators": ["c"], "fdr": 1e-9}])
def test_remote_equals_embedded(server_address, infer_at, progress, options):
    frame = pd.DataFrame(chain(), columns=list("abcd")).assign(Time=np.arange(200) % 100, e=1.0)
    frame.loc[17, "b"] = np.nan
    remote = infer_at(server_address, frame, progress=progress, **options)
    assert_same_graph(remote, cw.infer(frame, **options))


@pytest.mark.parametrize("progress", [None, lambda report: None], ids=["unary", "streaming"])
@pytest.mark.parametrize("lags", [None, 2])
def test_further_tables_equal_embedded_ones(server_address, infer_at, progress, lags):
    frame = pd.DataFrame(np.where(chain(500).cumsum(axis=1) > 0, "on", "off"), columns=list("abcd"))
    data, engine = cw.Dataset(frame, levels={"a": ["on", "off"]}), cw.MIIC(lags=lags)
    remote = infer_at(server_address, data, engine, all_pairs=True, progress=progress)
    assert len(remote.table("triples"))
    assert_same_graph(remote, cw.infer(data, engine, all_pairs=True))


def test_a_small_table_with_a_large_answer_is_streamed_after_all(server_address, infer_at):
    # Contributors and triples repeat these names.
    names = [letter * 2**16 for letter in "abcdefghijklmn"]
    frame = pd.DataFrame(chain(500, len(names)).cumsum(axis=1) > 0, columns=names)
    graph = infer_at(server_address, frame, cw.MIIC(), all_pairs=True)
    assert sum(map(len, graph.columns["contributors"])) > 2**22


def test_more_than_four_megabytes_each_way(server_address, infer_at):
    values, engine = chain(2000, 300), cw.Granger(lags=1, textbook=True)
    graph = infer_at(server_address, values, engine, all_pairs=True)
    assert min(values.nbytes, sum(column.nbytes for column in graph.columns.values())) > 2**22
    assert_same_graph(graph, cw.infer(values, engine, all_pairs=True))


def test_header_and_summary_of_more_than_four_megabytes(server_address):
    names = [letter * 2**21 for letter in "abc"]
    with cw.Client(server_address) as client:
        frame = pd.DataFrame(chain(200, 3), columns=names)
        graph = client.infer(frame, cw.Granger(), forbidden=[names[1:]])
    assert graph.variables == tuple(names)


@pytest.mark.parametrize("options", [{"regulators": ["nobody"]}, {"targets": ["é" * 20_000]}])
def test_errors_equal_embedded_ones(server_address, infer_at, options):
    with pytest.raises(cw.InvalidInput) as embedded:
        cw.infer(chain(), **options)
    with pytest.raises(cw.InvalidInput) as remote:
        infer_at(server_address, chain(), **options)
    assert remote.value.reason == embedded.value.reason
    assert str(remote.value)[:300] == str(embedded.value)[:300]


def test_chunking_does_not_matter(stub):
    values = chain(120, 2)
    once = stub.InferOnce(
        pb.InferOnceRequest(header=HEADER.header, samples=pb.SampleChunk(values=values.ravel()))
    )
    assert once.summary.edge_count
    for cuts in ([], [0, 1, 1, 77], range(120)):
        chunks = [chunk(values=part.ravel()) for part in np.split(values, cuts)]
        *_, edges, summary = stub.Infer(iter([HEADER, *chunks]))
        assert (edges.edges, summary.summary) == (once.edges, once.summary)


def test_bare_callers_get_the_notes_on_reading(stub):
    samples = pb.SampleChunk(values=chain(120, 2).ravel(), times=np.arange(120.0) % 60)
    response = stub.InferOnce(pb.InferOnceRequest(header=HEADER.header, samples=samples))
    assert response.summary.notes[0].code == "TIME_RESTARTS"


ROW = {"values": [1, 2]}


def announcing(rows):
    return pb.InferRequest(header=pb.Header(variables=["a", "b"], row_count=rows))


@pytest.mark.parametrize(
    ("messages", "reason", "place"),
    [
        ([], "MISSING_HEADER", "start"),
        ([chunk(**ROW)], "MISSING_HEADER", "start"),
        ([HEADER, chunk(**ROW), HEADER], "REPEATED_HEADER", "after 1 chunk"),
        ([HEADER, pb.InferRequest()], "MALFORMED_MESSAGE", "neither"),
        ([announcing(2), chunk(**ROW)], "WRONG_ROW_COUNT", "1 came"),
        ([announcing(1), chunk(**ROW), chunk(**ROW)], "WRONG_ROW_COUNT", "2 came"),
        ([HEADER], "TOO_FEW_POINTS", "no rows"),
        ([pb.InferRequest(header=pb.Header())], "TOO_FEW_VARIABLES", "none"),
        ([HEADER, chunk(**ROW), chunk(values=[1, 2, 3])], "RAGGED_CHUNK", "Chunk 2"),
        ([HEADER, chunk(**ROW, times=[0, 1])], "RAGGED_CHUNK", "times"),
        ([HEADER, chunk(**ROW, times=[0]), chunk(**ROW)], "INCONSISTENT_CHUNKS", "no times"),
        ([HEADER, chunk(**ROW), chunk(**ROW, series=[0])], "INCONSISTENT_CHUNKS", "has series"),
        ([HEADER, chunk(**ROW, series=[-1])], "INVALID_SERIES", "-1"),
        ([HEADER, chunk(values=[1, np.inf])], "INFINITE_VALUE", "'b'"),
    ],
)
def test_bad_streams_are_refused(stub, messages, reason, place):
    with pytest.raises(grpc.RpcError) as caught:
        list(stub.Infer(iter(messages)))
    assert caught.value.code() is grpc.StatusCode.INVALID_ARGUMENT
    assert decode_error(caught.value, "").reason == reason
    assert place in caught.value.details()


@pytest.mark.parametrize(
    ("message", "reason"), [(b"\xff", "MALFORMED_MESSAGE"), (b"", "MISSING_HEADER")]
)
def test_bad_unary_requests_are_refused(server_address, message, reason):
    with grpc.insecure_channel(server_address) as channel, pytest.raises(grpc.RpcError) as caught:
        channel.unary_unary(f"/{SERVICE}/InferOnce")(message)
    assert decode_error(caught.value, "").reason == reason


def test_unary_answer_that_cannot_fit_points_to_infer(stub):
    header = pb.Header(
        variables=map(str, range(300)),
        engine=pb.Engine(granger=pb.Granger(lags=1, textbook=True)),
        options=pb.Options(all_pairs=True),
    )
    samples = pb.SampleChunk(values=chain(1000, 300).ravel())
    with pytest.raises(grpc.RpcError) as caught:
        stub.InferOnce(pb.InferOnceRequest(header=header, samples=samples))
    assert decode_error(caught.value, "").reason == "ANSWER_TOO_LARGE"


def test_progress_arrives_and_giving_up_frees_the_worker(server):
    def give_up(progress):
        assert 0 <= progress.done <= progress.total
        raise KeyboardInterrupt

    cancelled = server.metric("calls_total", code="CANCELLED")
    with cw.Client(server.address) as client, pytest.raises(KeyboardInterrupt):
        client.infer(chain(5000, 1000), cw.Granger(lags=4), progress=give_up)
    eventually(lambda: server.metric("calls_total", code="CANCELLED") == cancelled + 1)
    eventually(lambda: server.metric("running_jobs") == 0)


def test_asyncio_calls_run_side_by_side(server_address):
    async def gather():
        async with cw.aio.Client(server_address) as client:
            calls = (client.infer(chain(200, count)) for count in range(2, 12))
            return await asyncio.gather(client.describe(), *calls)

    description, *graphs = asyncio.run(gather())
    assert description.version == cw.__version__
    assert [len(graph.variables) for graph in graphs] == list(range(2, 12))


def test_describe_health_and_reflection(server):
    with cw.Client(server.address) as client:
        description = client.describe()
    assert (description.version, description.cores) == (cw.__version__, 2)
    assert "granger" in description.engines
    assert server.is_serving()
    assert server.is_serving(SERVICE)
    with grpc.insecure_channel(server.address) as channel:
        request = reflection_pb2.ServerReflectionRequest(file_containing_symbol=SERVICE)
        reflection = reflection_pb2_grpc.ServerReflectionStub(channel)
        (response,) = reflection.ServerReflectionInfo(iter([request]))
    assert response.file_descriptor_response.file_descriptor_proto


def test_names_and_values_reach_neither_logs_nor_metrics(server):
    frame = pd.DataFrame(chain(200, 2), columns=["secret_a", "secret_b"]).assign(secret_c=8675309.5)
    with cw.Client(server.address) as client:
        client.infer(frame, cw.Auto(rows="steps"))
        with pytest.raises(cw.InvalidInput, match="secret_d") as caught:
            client.infer(frame, regulators=["secret_d"])
    eventually(lambda: server.events("call")[-1]["reason"] == caught.value.reason)
    for text in (server.log.read_text(), server.metrics_page()):
        assert "secret" not in text
        assert "8675309.5" not in text


@pytest.mark.parametrize(("given", "is_kept"), [("trace-42", True), ("two words", False)])
def test_a_request_id_runs_from_the_caller_to_the_log(server, stub, given, is_kept):
    _, call = stub.Describe.with_call(pb.DescribeRequest(), metadata=[("x-request-id", given)])
    used = dict(call.trailing_metadata())["x-request-id"]
    assert (used == given) is is_kept
    eventually(lambda: any(entry["request_id"] == used for entry in server.events("call")))


def test_front_process_imports_no_heavy_library():
    program = (
        "import sys, causalwire_server.service.server;"
        "assert not {'numba', 'pandas', 'scipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
