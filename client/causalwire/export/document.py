"""A whole graph as versioned JSON, which loads back as it was."""

import json
import math
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from causalwire.errors import InvalidInput
from causalwire.graph import EDGE_COLUMNS, EDGE_KINDS, Columns, Graph, row_count
from causalwire.model import Model
from causalwire.notes import Note
from causalwire.options import ENGINES, Engine, Options, build

FORMAT = "causalwire-graph"
# Raise this when an older reader would misread a new file, and keep reading every older version.
FORMAT_VERSION = 1


def write_document(graph: Graph, file: BinaryIO) -> None:
    document = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "causalwire_version": graph.version,
        "engine": _encode_engine(graph.engine),
        "options": graph.options.as_dict(),
        "notes": [{"code": note.code, "text": note} for note in graph.notes],
        "variables": graph.variables,
        "edges": _encode_columns(graph.columns),
    }
    if graph.tables:
        document["tables"] = {name: _encode_columns(each) for name, each in graph.tables.items()}
    if graph.model:
        document["model"] = _encode_model(graph.model)
    file.write(json.dumps(document, ensure_ascii=False, allow_nan=False).encode() + b"\n")


def load(path: str | PathLike[str]) -> Graph:
    """Read a graph that was saved as `.json`."""
    try:
        document = json.loads(Path(path).expanduser().read_bytes())
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise ValueError(f"its format is not {FORMAT!r}")
        if document["format_version"] <= FORMAT_VERSION:
            return _graph(document)
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}.", "UNREADABLE_FILE") from None
    except (
        AttributeError,
        KeyError,
        OverflowError,
        RecursionError,
        TypeError,
        ValueError,
    ) as error:
        cause = f"{error} is missing or unknown" if isinstance(error, KeyError) else str(error)
        raise InvalidInput(
            f"{path} is damaged, or is not a graph that this causalwire can open: "
            f"{cause.rstrip('.')}. Save the graph as .json again.",
            "MALFORMED_FILE",
        ) from None
    raise InvalidInput(
        f"{path} has format version {document['format_version']}, and this causalwire reads up to "
        f"{FORMAT_VERSION}. Upgrade causalwire.",
        "NEWER_FORMAT",
    )


def _encode_engine(engine: Engine) -> dict[str, Any]:
    settings = engine.as_dict()
    if "engines" in settings:
        settings["engines"] = [_encode_engine(each) for each in settings["engines"]]
    return {"name": engine.name, "settings": settings}


def _decode_engine(encoded: dict[str, Any]) -> Engine:
    settings = dict(encoded["settings"])
    if "engines" in settings:
        settings["engines"] = [_decode_engine(each) for each in settings["engines"]]
    return build(ENGINES[encoded["name"]], settings)


def _encode_columns(columns: Columns) -> dict[str, Any]:
    return {name: _encode(column) for name, column in columns.items()}


def _decode_columns(encoded: dict[str, Any]) -> Columns:
    columns = {name: np.array(column["values"], column["type"]) for name, column in encoded.items()}
    if any(column.shape != (row_count(columns),) for column in columns.values()):
        raise ValueError("its columns differ in length")
    return columns


def _encode(column: NDArray[Any]) -> dict[str, Any]:
    values = column.tolist()
    if column.dtype.kind == "f" and not np.isfinite(column).all():
        # JSON has no such numbers, and numpy reads their names.
        values = [value if math.isfinite(value) else str(value) for value in values]
    return {"type": "str" if column.dtype.kind in "TU" else column.dtype.name, "values": values}


def _graph(document: dict[str, Any]) -> Graph:
    variables = tuple(map(str, document["variables"]))
    columns = _decode_columns(document["edges"])
    _check_columns(columns, len(variables))
    return Graph(
        variables,
        columns,
        [Note(note["code"], note["text"]) for note in document["notes"]],
        _decode_engine(document["engine"]),
        build(Options, document["options"]),
        document["causalwire_version"],
        _decode_model(document["model"]) if "model" in document else None,
        {name: _decode_columns(each) for name, each in document.get("tables", {}).items()},
    )


def _encode_model(model: Model) -> dict[str, Any]:
    """In the JSON form of its messages, so that the proto documents the file too."""
    from google.protobuf.json_format import MessageToDict

    from causalwire.wire import models

    parts = {"summary": models.encode_summary(model), "parameters": models.encode_whole(model)}
    return {
        name: MessageToDict(part, preserving_proto_field_name=True) for name, part in parts.items()
    }


def _decode_model(parts: dict[str, Any]) -> Model:
    from google.protobuf.json_format import ParseDict, ParseError

    from causalwire.v1 import inference_pb2 as pb
    from causalwire.wire import models

    try:
        summary = ParseDict(parts["summary"], pb.ModelSummary(), ignore_unknown_fields=True)
        batch = ParseDict(parts["parameters"], pb.ModelBatch(), ignore_unknown_fields=True)
    except ParseError as error:
        raise ValueError(str(error)) from None
    return models.decode_model([batch], summary)


def _check_columns(columns: Columns, variable_count: int) -> None:
    for name, dtype in EDGE_COLUMNS.items():
        if not np.can_cast(columns[name].dtype, dtype, "same_kind"):
            raise ValueError(f"column {name!r} has the wrong type")
    ends = {"source": variable_count, "target": variable_count, "kind": len(EDGE_KINDS)}
    for name, end in ends.items():
        if ((columns[name] < 0) | (columns[name] >= end)).any():
            raise ValueError(f"column {name!r} is out of range")
    if not np.isfinite(columns["score"]).all():
        raise ValueError("a score is not a finite number")
