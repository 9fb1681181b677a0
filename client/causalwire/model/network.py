"""A fitted model as a pgmpy network.

The lagged nodes are roots, each with its variable's distribution in the data. The network thus
describes the present given the past, and not how past values depend on each other.
"""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from causalwire.errors import Error
from causalwire.model import nodes
from causalwire.model.discrete import ProbabilityTable, sums_of
from causalwire.model.past import Floats
from causalwire.model.whole import ContinuousModel, DiscreteModel, Model
from causalwire.notes import listing

# pgmpy rounds covariances to 8 decimals, which leaves two digits of this deviation's square.
_LEAST_DEVIATION = 1e-3

# A node and the names of its states.
_Axis = tuple[str, Sequence[Any]]


def to_pgmpy(model: Model) -> Any:
    try:
        from pgmpy.factors.continuous import LinearGaussianCPD
        from pgmpy.factors.discrete import TabularCPD
        from pgmpy.models import DiscreteBayesianNetwork, LinearGaussianBayesianNetwork
    except ImportError as error:
        raise Error(
            "to_pgmpy needs pgmpy 1.1 or newer. Install it with: pip install 'pgmpy>=1.1'",
            "MISSING_DEPENDENCY",
        ) from error

    if isinstance(model, ContinuousModel):
        _warn_of_rounding(model)
        network = LinearGaussianBayesianNetwork()
        cpds = {each[0]: LinearGaussianCPD(*each) for each in _gaussians(model)}
    else:
        network, cpds = DiscreteBayesianNetwork(), {}
        for axes, probabilities in _tables(model):
            *parents, (node, states) = axes
            cpds[node] = TabularCPD(
                node,
                len(states),
                probabilities.reshape(-1, len(states)).T,
                [parent for parent, _ in parents] or None,
                probabilities.shape[:-1] or None,
                {name: list(names) for name, names in axes},
            )
    network.add_nodes_from(cpds)
    network.add_edges_from([(parent, node) for node in cpds for parent in cpds[node].variables[1:]])
    # add_cpds would search all earlier ones for each, which takes minutes for a genome.
    network.cpds.extend(cpds.values())
    return network


def _warn_of_rounding(model: ContinuousModel) -> None:
    scales = model.variables.items()
    if tiny := [name for name, scale in scales if scale.deviations[0] < _LEAST_DEVIATION]:
        warnings.warn(
            f"pgmpy rounds covariances to 8 decimals, so its forecasts from {listing(tiny)} will "
            "be inexact or fail. Use graph.predict, or give the data in smaller units.",
            stacklevel=4,
        )


def _gaussians(model: ContinuousModel) -> Iterator[tuple[str, list[float], float, list[str]]]:
    """(node, intercept and weights, deviation, parents). A root may come more than once."""
    for target, regression in model.targets.items():
        parents, weights = [], [regression.intercept]
        for source, feature, weight in nodes.terms(regression):
            scale = model.variables[source.variable]
            parents.append(nodes.lagged(source, feature))
            weights.append(weight)
            yield parents[-1], [scale.means[feature]], scale.deviations[feature], []
        yield nodes.present(target), weights, regression.noise, parents


def _tables(model: DiscreteModel) -> Iterator[tuple[list[_Axis], Floats]]:
    """Each node's probabilities and their axes, its own last. A root may come more than once."""
    for target, table in model.targets.items():
        axes: list[_Axis] = []
        for source in table.reads:
            levels = model.variables[source.variable]
            axes.append((nodes.lagged(source), levels.names))
            yield axes[-1:], levels.shares
        direct, causes = axes[: len(table.inputs)], axes[len(table.inputs) :]
        chain = list(_partial_sums(target, table, causes))
        yield from chain
        count = chain[-1][0][-1:] if chain else []
        own = nodes.present(target), model.variables[target].names
        yield [*direct, *count, own], table.probabilities


def _partial_sums(
    target: str, table: ProbabilityTable, causes: list[_Axis]
) -> Iterator[tuple[list[_Axis], Floats]]:
    """Add up F one cause at a time, so that no table grows exponentially with the causes."""
    before: list[_Axis] = []
    for count, (cause, axis) in enumerate(zip(table.causes, causes, strict=True), 1):
        totals = np.add.outer(before[0][1] if before else 0, cause.votes)
        after = nodes.partial_sum(target, count), sums_of(table.causes[:count])
        yield [*before, axis, after], np.equal.outer(totals, after[1]).astype(float)
        before = [after]
