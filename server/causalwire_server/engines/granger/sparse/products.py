"""One target's predictors, known to compiled code by their correlations alone."""

from typing import NamedTuple

import numpy as np

from causalwire_server.engines.compiled import compiled
from causalwire_server.engines.problem import Floats, Indices


class Products(NamedTuple):
    """The shared columns come first, and then the target's own lags if it is no source.

    Attributes:
        columns: Shape (shared columns, rows), of unit length.
        gram: That of `columns`; or empty, if rows of it are computed on demand.
        removed: Shape (rank, shared columns). The rows that the target cannot use take
            `removed.T @ removed` off the Gram matrix.
        scale: What brings each shared column back to unit length after that.
        further: Shape (further columns, all columns): their correlations.
    """

    columns: Floats
    gram: Floats
    removed: Floats
    scale: Floats
    further: Floats


@compiled
def correlate(products: Products, column: int, result: Floats) -> None:
    """Write one column's correlations with all columns."""
    columns, gram, removed, scale, further = products
    shared = len(columns)
    if column >= shared:
        for other in range(len(result)):
            result[other] = further[column - shared, other]
        return
    whole = gram[column] if len(gram) else np.dot(columns, columns[column])
    for other in range(shared):
        result[other] = whole[other]
    for row in range(len(removed)):
        for other in range(shared):
            result[other] -= removed[row, column] * removed[row, other]
    for other in range(shared):
        result[other] *= scale[column] * scale[other]
    for other in range(len(further)):
        result[shared + other] = further[other, column]


@compiled
def factor(gram: Floats, count: int, least_variance: float) -> None:
    """Cholesky's, in place, on the first `count` columns. One that adds too little becomes zero."""
    for row in range(count):
        forward(gram, row, gram[row])
        variance = gram[row, row]
        for earlier in range(row):
            variance -= gram[row, earlier] ** 2
        gram[row, row] = np.sqrt(variance) if variance > least_variance else 0.0


@compiled
def forward(lower: Floats, count: int, vector: Floats) -> float:
    """Divide by a `factor`, in place, which whitens. Returns the squared length."""
    squares = 0.0
    for row in range(count):
        rest = vector[row]
        for earlier in range(row):
            rest -= lower[row, earlier] * vector[earlier]
        vector[row] = rest / lower[row, row] if lower[row, row] else 0.0
        squares += vector[row] ** 2
    return squares


@compiled
def gather(rows: Floats, columns: Indices, chosen: Indices, count: int, result: Floats) -> None:
    """The correlations among the first `count` of `chosen`, which are positions in `columns`."""
    for one in range(count):
        for other in range(count):
            result[one, other] = rows[chosen[one], columns[chosen[other]]]
