"""F: how many causes push a target up, less how many push it down."""

import numpy as np

from causalwire_server.engines.discrete.levels import MISSING, Codes
from causalwire_server.engines.problem import Indices


def activity(codes: Codes, level_counts: Indices) -> Codes:
    """+1 in the upper half of a variable's levels, -1 in the lower, 0 in the middle or if missing.

    `codes` has shape (rows, variables).
    """
    side = np.sign(2 * codes.astype(np.int16) - (level_counts - 1).astype(np.int16))
    return np.where(codes == MISSING, 0, side).astype(np.int8)
