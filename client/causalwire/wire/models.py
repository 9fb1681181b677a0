"""A fitted model as batches of parameters and a summary."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from google.protobuf.message import Message

from causalwire.model import (
    Cause,
    ContinuousModel,
    DiscreteModel,
    Input,
    Levels,
    Model,
    ProbabilityTable,
    Regression,
    Scale,
    Steps,
)
from causalwire.model.discrete import table_shape
from causalwire.model.past import Floats
from causalwire.v1 import inference_pb2 as pb
from causalwire.wire.limits import CHUNK_BYTES
from causalwire.wire.packed import unpack


def encode_summary(model: Model) -> pb.ModelSummary:
    return pb.ModelSummary(
        variable_count=len(model.variables),
        target_count=len(model.targets),
        steps=pb.StepRange(**model.steps._asdict()) if model.steps else None,
    )


def encode_batches(model: Model) -> Iterator[pb.ModelBatch]:
    """Whole variables and targets, about `CHUNK_BYTES` at a time."""
    batch, size = pb.ModelBatch(), 0
    for field, entry in _entries(model):
        entry_size = entry.ByteSize()
        if size and size + entry_size > CHUNK_BYTES:
            yield batch
            batch, size = pb.ModelBatch(), 0
        getattr(batch, field).append(entry)
        size += entry_size
    yield batch


def encode_whole(model: Model) -> pb.ModelBatch:
    return _joined(encode_batches(model))


def _joined(batches: Iterable[pb.ModelBatch]) -> pb.ModelBatch:
    whole = pb.ModelBatch()
    for batch in batches:
        whole.MergeFrom(batch)
    return whole


def _entries(model: Model) -> Iterator[tuple[str, Message]]:
    """Each entry of a batch, with the name of the field that holds it."""
    if isinstance(model, ContinuousModel):
        for name, scale in model.variables.items():
            yield "scales", pb.Scale(variable=name, **vars(scale))
        for name, regression in model.targets.items():
            inputs = [_encode_input(each) for each in regression.inputs]
            flat: dict[str, Any] = {"inputs": inputs, "radial": regression.radial.ravel()}
            yield "regressions", pb.Regression(target=name, **vars(regression) | flat)
        return
    for name, levels in model.variables.items():
        yield "levels", pb.Levels(variable=name, **vars(levels))
    for name, table in model.targets.items():
        message = pb.ProbabilityTable(
            target=name,
            inputs=map(_encode_input, table.inputs),
            causes=[pb.Cause(input=_encode_input(c.input), votes=c.votes) for c in table.causes],
            probabilities=table.probabilities.ravel().tolist(),
        )
        yield "tables", message


def _encode_input(source: Input) -> pb.LaggedVariable:
    return pb.LaggedVariable(variable=source.variable, lag=source.lag)


def decode_model(batches: Sequence[pb.ModelBatch], summary: pb.ModelSummary) -> Model:
    """Join the batches. Raises ValueError unless they make a whole model."""
    whole = _joined(batches)
    steps = Steps(summary.steps.shortest, summary.steps.longest)
    given_steps = steps if summary.HasField("steps") else None
    model: Model
    try:
        if whole.tables:
            levels = {each.variable: _levels(each) for each in whole.levels}
            tables = {each.target: _table(each, levels) for each in whole.tables}
            model = DiscreteModel(levels, tables, given_steps)
        else:
            scales = {each.variable: _scale(each) for each in whole.scales}
            regressions = {each.target: _regression(each, scales) for each in whole.regressions}
            model = ContinuousModel(scales, regressions, given_steps)
    except KeyError as missing:
        raise ValueError(f"the model does not describe the variable {missing}") from None
    if (len(model.variables), len(model.targets)) != (summary.variable_count, summary.target_count):
        raise ValueError("the model lacks some of its variables or targets")
    return model


def _numbers(message: Message, name: str, *shape: int) -> Floats:
    numbers = unpack(message, name, np.float64)
    if numbers.size != np.prod(shape) or not np.isfinite(numbers).all():
        raise ValueError(f"the model's {name} are not {np.prod(shape)} finite numbers")
    return numbers.reshape(shape)


def _inputs(messages: Sequence[pb.LaggedVariable]) -> tuple[Input, ...]:
    if min((each.lag for each in messages), default=0) < 1:
        raise ValueError("a target of the model has no past, or a lag below 1")
    return tuple(Input(each.variable, each.lag) for each in messages)


def _scale(message: pb.Scale) -> Scale:
    count = len(message.centres)
    return Scale(
        tuple(message.labels),
        _numbers(message, "centres", count),
        message.width,
        _numbers(message, "means", 1 + count),
        _numbers(message, "deviations", 1 + count),
    )


def _regression(message: pb.Regression, scales: Mapping[str, Scale]) -> Regression:
    inputs, centre_count = _inputs(message.inputs), len(scales[message.target].centres)
    if any(len(scales[each.variable].centres) != centre_count for each in inputs):
        raise ValueError("the model's variables differ in their number of centres")
    return Regression(
        inputs,
        message.intercept,
        _numbers(message, "coefficients", len(inputs)),
        _numbers(message, "radial", len(inputs), centre_count),
        message.noise,
    )


def _levels(message: pb.Levels) -> Levels:
    count = len(message.cuts) + 1
    medians = _numbers(message, "medians", count)
    if message.labels and not np.isin(medians, range(len(message.labels))).all():
        raise ValueError("a level in the model has no label")
    cuts, shares = _numbers(message, "cuts", count - 1), _numbers(message, "shares", count)
    return Levels(tuple(message.labels), cuts, medians, shares)


def _table(message: pb.ProbabilityTable, levels: Mapping[str, Levels]) -> ProbabilityTable:
    inputs = _inputs(message.inputs)
    causes = tuple(Cause(_inputs([each.input])[0], tuple(each.votes)) for each in message.causes)
    if any(len(cause.votes) != len(levels[cause.input.variable]) for cause in causes):
        raise ValueError("a cause in the model lacks a vote for each level")
    shape = table_shape(message.target, inputs, causes, levels)
    return ProbabilityTable(inputs, causes, _numbers(message, "probabilities", *shape))
