"""From F statistics to the columns of the edge table."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaln, fdtrc

from causalwire.graph import Columns
from causalwire_server.engines.context import Context, blocks
from causalwire_server.engines.discovery import q_values
from causalwire_server.engines.problem import Floats, Indices, Problem

_PAIRS_PER_BLOCK = 2**16


@dataclass(frozen=True)
class PairTests:
    """An F test of each pair. Arrays have shape (sources, targets) unless they say otherwise.

    Attributes:
        f_statistic: With the guards applied.
        log_variance_ratio: Geweke's measure: log(reduced / full residual variance).
        lag: The lag whose coefficient is the most significant.
        coefficient: That coefficient, between standardised variables.
        degrees_of_freedom: Those of the residuals: of that shape, or (targets,).
    """

    f_statistic: Floats
    log_variance_ratio: Floats
    lag: Indices
    coefficient: Floats
    degrees_of_freedom: Indices


def edge_columns(problem: Problem, statistics: PairTests, tested: int, context: Context) -> Columns:
    """`tested` is the number of coefficients in each test."""
    f_statistic = statistics.f_statistic
    freedom = np.broadcast_to(statistics.degrees_of_freedom, f_statistic.shape)
    parts = context.map_here(
        "Computing p-values",
        lambda rows: f_tail(f_statistic[rows], tested, freedom[rows]),
        blocks(len(f_statistic), _PAIRS_PER_BLOCK // f_statistic.shape[1]),
    )
    p_value, score = (np.concatenate(part) for part in zip(*parts, strict=True))
    q_value = q_values(p_value, problem.allowed)
    return {
        "lag": statistics.lag,
        "sign": np.sign(statistics.coefficient).astype(np.int8),
        "weight": np.abs(statistics.coefficient),
        "score": score,
        "confidence": 1 - q_value,
        "selected": q_value <= problem.fdr,
        "f_statistic": f_statistic,
        "p_value": p_value,
        "q_value": q_value,
        "log_variance_ratio": statistics.log_variance_ratio,
    }


def f_tail(f_statistic: Floats, tested: int, freedom: Indices | Floats) -> tuple[Floats, Floats]:
    """The p-value, and its negative decimal logarithm, which goes on where it underflows."""
    p_value = np.asarray(fdtrc(tested, freedom, f_statistic), float)
    score = np.abs(np.log10(np.maximum(p_value, 1e-300)))
    if (beyond := p_value < 1e-300).any():
        # The leading term of the incomplete beta function's series.
        a, b = freedom[beyond] / 2, tested / 2
        x = a / (a + b * f_statistic[beyond])
        log_p = a * np.log(x) + (b - 1) * np.log1p(-x) - np.log(a) - betaln(a, b)
        score[beyond] = -log_p / np.log(10)
    return p_value, score
