from dataclasses import fields

import numpy as np
import pytest
from google.protobuf import descriptor_pb2, descriptor_pool

import causalwire as cw
from causalwire.call import Job
from causalwire.dataset import Table
from causalwire.graph import EDGE_COLUMNS
from causalwire.model import ContinuousModel, Input, Regression, Scale, Steps
from causalwire.options import ENGINES
from causalwire.v1 import inference_pb2 as pb
from causalwire.wire import requests, responses, settings
from causalwire.wire.limits import CHUNK_BYTES
from causalwire.wire.status import encode_error

DECLARATIONS = [(cw.Options, pb.Options.DESCRIPTOR)] + [
    (engine, pb.Engine.DESCRIPTOR.fields_by_name[name].message_type)
    for name, engine in ENGINES.items()
]


def test_proto_and_python_have_the_same_engines():
    assert set(pb.Engine.DESCRIPTOR.fields_by_name) == set(ENGINES)


@pytest.mark.parametrize(("kind", "descriptor"), DECLARATIONS)
def test_proto_and_python_have_the_same_options(kind, descriptor):
    assert {declared.name for declared in fields(kind)} == set(descriptor.fields_by_name)
    for declared in fields(kind):
        field = descriptor.fields_by_name[declared.name]
        if field.enum_type:
            for choice in settings.enum_choices(field.enum_type).values():
                kind(**{declared.name: choice})
        elif not field.has_presence:
            assert not declared.default, "Zero would read as the default: make the field optional."


@pytest.mark.parametrize(
    "engine",
    [
        *(kind() for kind in ENGINES.values()),
        cw.Granger(lags=3, textbook=True),
        cw.Consensus(["lasso", cw.DBN(lags=2, prior=[("a", "b", 0.5)])]),
        cw.MIIC(orient=False, latent="none", temporal=False, weights="w", contextual=["a", "b"]),
    ],
)
def test_engines_round_trip(engine):
    message = pb.Engine.FromString(settings.encode_engine(engine).SerializeToString())
    assert settings.decode_engine(message, strict=True) == engine


def test_enum_values_are_spelled_as_options():
    file = descriptor_pb2.FileDescriptorProto(name="spelling.proto")
    enum = file.enum_type.add(name="FitMethod")
    enum.value.add(name="FIT_METHOD_UNSPECIFIED", number=0)
    enum.value.add(name="FIT_METHOD_ELASTIC_NET", number=4)
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    assert settings.enum_choices(pool.FindEnumTypeByName("FitMethod")) == {4: "elastic-net"}


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        (pb.Engine(granger=pb.Granger(method=99)), "INVALID_OPTION"),
        (pb.Engine(granger=pb.Granger(lags=0)), "INVALID_OPTION"),
        (pb.Engine(granger=pb.Granger.FromString(b"\xf8\x07\x01")), "INVALID_OPTION"),
        (pb.Engine.FromString(b"\xfa\x07\x00"), "UNKNOWN_ENGINE"),
    ],
    ids=["unknown enum value", "out of range", "unknown option", "unknown engine"],
)
def test_unknown_settings_are_refused(message, reason):
    with pytest.raises(cw.InvalidInput) as caught:
        settings.decode_engine(message, strict=True)
    assert caught.value.reason == reason


def test_job_round_trips_in_chunks():
    rows = 100_000
    values = np.asfortranarray(np.random.default_rng(0).normal(size=(rows, 3)))
    values[5, 0], values[:, 2] = np.nan, np.arange(rows) % 2
    categories = {"dose": cw.Categories(("low", "high"), ordered=True)}
    series = np.arange(rows) // 60_000
    table = Table(values, ["a", "β", "dose"], np.arange(rows) / 2, series, ["p", "q"], categories)
    options = cw.Options(fdr=0.1, targets=["a"], forbidden=[("β", "a")], top=3, seed=2**32 - 1)
    job = Job(cw.Dataset.from_table(table), cw.Granger(lags=2), options)

    first, *rest = requests.encode_stream(requests.encode_header(job), job.dataset)
    decoded = requests.decode_job(first.header, (part.chunk for part in rest), rows)

    assert max(part.ByteSize() for part in rest) < 1.01 * CHUNK_BYTES
    assert (decoded.engine, decoded.options) == (job.engine, job.options)
    np.testing.assert_equal(vars(decoded.dataset), vars(job.dataset))


@pytest.mark.parametrize("count", [0, 1, 30_000])
def test_graph_round_trips_in_batches(count):
    rows = np.arange(count)
    columns = {name: (rows % 3).astype(dtype) for name, dtype in EDGE_COLUMNS.items()}
    columns["sign"] -= 1
    columns |= {
        "p_value": rows / 7,
        "rank": -rows.astype(np.int32),
        "stable": rows > 5,
        "given": np.array(["é" * (500 if row < 3000 else 1) for row in rows], object),
    }
    graph = cw.Graph(("a", "b", "c"), columns, [cw.Note("N", "A note.")], cw.Auto(), cw.Options())

    *batches, last = responses.encode_stream(graph)
    parts = [responses.decode_edges(batch.edges) for batch in batches]
    decoded = responses.decode_graph(parts, last.summary, graph.options)

    assert max(batch.ByteSize() for batch in batches) < 1.01 * CHUNK_BYTES
    assert list(decoded.columns) == list(columns)
    for name, column in columns.items():
        np.testing.assert_array_equal(decoded.columns[name], column, strict=True)
    assert [(note.code, note) for note in decoded.notes] == [("N", "A note.")]


def test_further_tables_travel_in_batches():
    rows = np.arange(100_000, dtype=np.int32)
    triples = {"middle": rows.astype(str).astype(object), "lag": rows, "information": rows / 7}
    tables = {"triples": triples, "empty": {"conflict": np.empty(0, bool)}}
    columns = {name: np.empty(0, dtype) for name, dtype in EDGE_COLUMNS.items()}
    graph = cw.Graph(("a", "b"), columns, [], cw.MIIC(), cw.Options(), tables=tables)

    _, *parts, last = responses.encode_stream(graph)
    streamed = [part.table for part in parts]

    assert max(part.ByteSize() for part in parts) < 1.01 * CHUNK_BYTES
    for batches in (streamed, responses.encode_once(graph).tables):
        decoded = responses.decode_graph([], last.summary, graph.options, [], batches)
        assert list(decoded.tables) == list(tables)
        for name, table in tables.items():
            for heading, column in table.items():
                np.testing.assert_array_equal(decoded.tables[name][heading], column, strict=True)
    for batches in (streamed[1:], streamed[:-1]):
        with pytest.raises(cw.InternalError, match="discarded"):
            responses.decode_graph([], last.summary, graph.options, [], batches)


def test_a_genome_of_parameters_travels_in_batches():
    names = tuple(f"gene{number}" for number in range(20_000))
    scale = Scale((), np.arange(5.0), 1.0, np.zeros(6), np.ones(6))
    inputs = tuple(Input(name, 1) for name in names[:3])
    regression = Regression(inputs, 0.1, np.ones(3), np.arange(15.0).reshape(3, 5), 0.2)
    model = ContinuousModel(
        dict.fromkeys(names, scale), dict.fromkeys(names, regression), Steps(0.5, 1.5)
    )
    columns = {name: np.empty(0, dtype) for name, dtype in EDGE_COLUMNS.items()}
    graph = cw.Graph(names, columns, [], cw.DBN(parameters=True), cw.Options(), model=model)

    _, *parts, last = responses.encode_stream(graph)
    batches = [part.model for part in parts]
    decoded = responses.decode_graph([], last.summary, graph.options, batches).model

    assert len(parts) > 4
    assert max(part.ByteSize() for part in [*parts, last]) < 1.05 * CHUNK_BYTES
    assert (tuple(decoded.targets), decoded.steps) == (names, model.steps)
    np.testing.assert_equal(vars(decoded.targets[names[-1]]), vars(regression))
    np.testing.assert_equal(vars(decoded.variables[names[-1]]), vars(scale))
    with pytest.raises(cw.InternalError, match="lacks some"):
        responses.decode_graph([], last.summary, graph.options, batches[:-1])


def test_long_messages_keep_their_place_and_remedy():
    status = encode_error(cw.InvalidInput(f"Place {'é' * 20_000} remedy."), "id")
    assert status.details.startswith("Place")
    assert status.details.endswith("remedy.")
    assert len(status.details.encode()) < 2000
