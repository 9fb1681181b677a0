"""How much each row informs each source's test, which heavy tails make matter."""

import numpy as np

from causalwire_server.engines.compiled import compiled
from causalwire_server.engines.granger.sparse.design import Equation
from causalwire_server.engines.granger.sparse.pairs import Additions
from causalwire_server.engines.problem import Floats, Indices


def weighted_sums(
    equation: Equation,
    controls: Indices,
    added: Additions,
    columns_of: Indices,
    lags: int,
    by_row: Floats,
) -> Floats:
    """Shape (sources x lags, sums): `by_row` under each whitened coefficient's row weights.

    The weights are the squares of the source's column net of the controls. There are as many as
    the data have values, for every target, so they are never stored.
    """
    columns, scale = equation.products.columns, equation.products.scale
    is_shared = controls < len(columns)
    controlled = np.empty((len(controls), len(by_row)))
    controlled[is_shared] = columns[controls[is_shared]] * scale[controls[is_shared], None]
    controlled[~is_shared] = equation.further
    sums = np.empty((len(columns_of) * lags, by_row.shape[1]))
    summands = np.ascontiguousarray(by_row.T * equation.usable)
    _sum_each(columns, scale, controlled, added, columns_of, lags, summands, sums)
    return sums


@compiled
def _sum_each(
    columns: Floats,
    scale: Floats,
    controlled: Floats,
    added: Additions,
    columns_of: Indices,
    lags: int,
    summands: Floats,
    sums: Floats,
) -> None:
    direction, depth = np.empty(columns.shape[1]), columns_of.shape[1]
    for index in range(len(sums)):
        source, axis = index // lags, depth - lags + index % lags
        direction[:], whitening = 0, added.whitening[source, :, axis]
        for one in range(axis + 1):
            column = columns_of[source, one]
            if column >= 0:
                share = whitening[one] * scale[column]
                _add_multiple(direction, share, columns[column])
        for control in range(len(controlled)):
            share = 0.0
            for one in range(axis + 1):
                share -= whitening[one] * added.on_controls[source, one, control]
            _add_multiple(direction, share, controlled[control])
        for place in range(len(summands)):
            total, summand = 0.0, summands[place]
            for row in range(len(direction)):
                total += direction[row] * direction[row] * summand[row]
            sums[index, place] = total


@compiled
def _add_multiple(total: Floats, multiple: float, vector: Floats) -> None:
    for row in range(len(total)):
        total[row] += multiple * vector[row]
