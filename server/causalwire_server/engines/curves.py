"""A small basis of curves through which one variable can act on another."""

import numpy as np

from causalwire_server.engines.problem import Floats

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
    radial = np.exp(-((standard - _RADIAL_CENTRES) ** 2) / 2)
    curves = np.concatenate([radial, np.tanh(standard - _SIGMOID_CENTRES)], axis=2)
    curves -= curves.mean(axis=0)
    curves *= spread / (curves.std(axis=0) + 1e-6)
    return np.concatenate([line, curves], axis=2)
