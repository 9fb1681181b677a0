"""Wide tables of independent samples. Each comes with its true skeleton."""

import numpy as np
import pandas as pd

import causalwire as cw
from benchmarks import miic_runs
from causalwire.dataset import Table


def side_by_side(name, copies, rng):
    """Copies of a data set, each with its rows shuffled, so that no edge joins two of them."""
    data, truth = miic_runs.dataset(name), miic_runs.pairs_of(miic_runs.true_edges(name))
    prefixes = [f"{copy}." for copy in range(copies)]
    table = Table(
        np.hstack([rng.permutation(data.values) for _ in prefixes]),
        [prefix + variable for prefix in prefixes for variable in data.variables],
        categories={
            prefix + variable: levels
            for prefix in prefixes
            for variable, levels in data.categories.items()
        },
    )
    pairs = {(prefix + x, prefix + y) for prefix in prefixes for x, y in truth}
    return cw.Dataset.from_table(table), pairs


def random_network(rows, variables, respond, rng):
    """Each variable is `respond(drive, noise)`, driven by up to three earlier ones."""
    names = [f"v{number:04}" for number in range(variables)]
    values, truth = np.empty((variables, rows)), set()
    for child in range(variables):
        parents = rng.choice(child, min(child, rng.integers(4)), replace=False)
        effects = rng.uniform(0.5, 1, len(parents)) * rng.choice([-1, 1], len(parents))
        response = respond(effects @ values[parents], rng.normal(size=rows))
        values[child] = (response - response.mean()) / response.std()
        truth |= {(names[parent], names[child]) for parent in parents}
    return cw.Dataset(pd.DataFrame(values.T, columns=names)), truth


def binary(drive, noise):
    return (drive + noise > 0).astype(float)


def saturating(drive, noise):
    return 2 * np.tanh(drive) + noise
