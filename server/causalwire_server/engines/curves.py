"""A small basis of curves through which one variable can act on another."""

import numpy as np

from causalwire_server.engines.context import Context, blocks
from causalwire_server.engines.factoring import EXACT
from causalwire_server.engines.problem import Floats
from causalwire_server.engines.scaling import sum_of_squares

# In standard deviations of the source. Radial basis functions fit links that rise and fall again,
# and sigmoids the saturation that is the rule in gene regulation.
_RADIAL_CENTRES = np.array([-1.2, 0.0, 1.2])
_SIGMOID_CENTRES = np.array([-1.5, -0.5, 0.5, 1.5])
RADIAL_COUNT = len(_RADIAL_CENTRES)
# The straight line comes first, then the radial basis functions.
SHAPE_COUNT = 1 + len(_RADIAL_CENTRES) + len(_SIGMOID_CENTRES)
FAMILY_OF_SHAPE = np.repeat([0, 1, 2], [1, len(_RADIAL_CENTRES), len(_SIGMOID_CENTRES)])


def shapes_of(levels: Floats, curved: bool) -> Floats:
    """Shape (rows, variables, shapes). Each curve varies as much as its variable does."""
    line = levels[..., None]
    if not curved:
        return line
    spread = line.std(axis=0) + 1e-12
    standard = (line - line.mean(axis=0)) / spread
    radial = _bell(standard, _RADIAL_CENTRES)
    curves = np.concatenate([radial, np.tanh(standard - _SIGMOID_CENTRES)], axis=2)
    curves -= curves.mean(axis=0)
    curves *= spread / (curves.std(axis=0) + 1e-6)
    return np.concatenate([line, curves], axis=2)


def bends_of(lines: Floats, context: Context) -> Floats:
    """What each column's radial basis functions add to it and to each other: all first ones first.

    They are scaled as the column is, so that the coefficients compare. One that adds nothing, as
    for a variable with two values, is zero.
    """
    bends = np.empty((len(lines), RADIAL_COUNT, lines.shape[1]))

    def fill(columns: slice) -> None:
        line = np.ascontiguousarray(lines[:, columns])
        spread = line.std(axis=0) + 1e-12
        standard = (line - line.mean(axis=0)) / spread
        earlier, squares = [line], sum_of_squares(line) + EXACT
        # The central function is the likeliest shape of a link, so it goes first.
        for index, centre in enumerate(np.roll(_RADIAL_CENTRES, -(RADIAL_COUNT // 2))):
            bend = _bell(standard, centre)
            bend -= bend.mean(axis=0)
            bend *= spread / (np.sqrt(sum_of_squares(bend) / len(bend)) + 1e-6)
            for other in earlier:
                bend -= other * (np.einsum("tv,tv->v", other, bend) / squares)
            left = sum_of_squares(bend) / squares
            bend /= np.sqrt(np.where(left > 1e-6, left, np.inf))
            earlier.append(bend)
            bends[:, index, columns] = bend

    context.map_here("Bending lags", fill, blocks(lines.shape[1], max(16, 2**17 // len(lines))))
    return bends.reshape(len(lines), -1)


def _bell(standard: Floats, centres: Floats) -> Floats:
    result: Floats = np.exp(-((standard - centres) ** 2) / 2)
    return result
