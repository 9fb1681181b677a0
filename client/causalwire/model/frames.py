"""Forecasts, and the inputs of a pgmpy network, as DataFrames."""

from typing import Any

import numpy as np
import pandas as pd

from causalwire.errors import InvalidInput
from causalwire.model import nodes
from causalwire.model.discrete import Levels
from causalwire.model.matching import Matched, match
from causalwire.model.past import Integers, Past
from causalwire.model.whole import ContinuousModel, DiscreteModel, Model


def predict(model: Model, data: object) -> pd.DataFrame:
    matched = _with_steps(model, data)
    return _aligned(_forecasts(model, matched.past), matched)


def predict_next(model: Model, data: object) -> pd.DataFrame:
    matched = match(model, data)
    last_rows = np.flatnonzero(np.diff(matched.dataset.series, append=-1))
    index = pd.Index(matched.dataset.series_labels, name="series")
    return pd.DataFrame(_forecasts(model, matched.past.after(last_rows)), index)


def pgmpy_inputs(model: Model, data: object) -> pd.DataFrame:
    matched = _with_steps(model, data)
    if isinstance(model, DiscreteModel):
        return _aligned(_states(model, matched.past), matched).dropna()
    columns = {
        nodes.lagged(source, feature): (
            model.variables[source.variable].features(matched.past[source])[:, feature]
        )
        for regression in model.targets.values()
        for source, feature, _ in nodes.terms(regression)
    }
    return _aligned(columns, matched).dropna()


def _with_steps(model: Model, data: object) -> Matched:
    """Refuse data on another time scale, of which every forecast would be missing."""
    matched = match(model, data)
    has_intervals = len(matched.rows) > len(matched.dataset.series_labels)
    if model.steps and has_intervals and not matched.past.history.any():
        raise InvalidInput(
            f"The model takes steps between {model.steps.shortest:.4g} and "
            f"{model.steps.longest:.4g} long, and no interval in the data is one. Give the times "
            "in the unit that it was fitted in, or leave them out to take each row as a step.",
            "INVALID_TIME",
        )
    return matched


def _aligned(columns: dict[str, Any], matched: Matched) -> pd.DataFrame:
    return pd.DataFrame(columns).take(matched.rows).set_axis(matched.index)


def _forecasts(model: Model, past: Past) -> dict[str, Any]:
    if isinstance(model, ContinuousModel):
        return {name: each.mean(past, model.variables) for name, each in model.targets.items()}
    columns = {}
    for name, table in model.targets.items():
        probabilities = table.look_up(past, model.variables)
        codes = np.where(np.isnan(probabilities[:, 0]), -1, probabilities.argmax(axis=1))
        columns[name] = _named(codes, model.variables[name])
    return columns


def _states(model: DiscreteModel, past: Past) -> dict[str, Any]:
    """With the partial sums, which pgmpy would otherwise enumerate jointly."""
    columns = {}
    for name, table in model.targets.items():
        codes = {each: model.variables[each.variable].codes(past[each]) for each in table.reads}
        for each in table.reads:
            columns[nodes.lagged(each)] = _named(codes[each], model.variables[each.variable])
        votes = [np.take(cause.votes, codes[cause.input]) for cause in table.causes]
        for count, total in enumerate(np.cumsum(votes, axis=0), 1):
            columns[nodes.partial_sum(name, count)] = total
    return columns


def _named(codes: Integers, levels: Levels) -> Any:
    """The code -1 picks the NaN at the end."""
    return np.array([*levels.names, np.nan], object if levels.labels else float)[codes]
