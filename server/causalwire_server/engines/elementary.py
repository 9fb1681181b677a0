"""exp and log for compiled loops, to about 1e-10.

numba calls the C library for each element, which stops a loop from vectorising and is ten times
slower. These are plain arithmetic on the two parts of a double.
"""

import numpy as np

from causalwire_server.engines.compiled import inlined

_LOG_2 = float(np.log(2))
_MANTISSA_BITS = 52
_EXPONENT_BIAS = 1023
_BITS_OF_ROOT_HALF = int(np.float64(np.sqrt(0.5)).view(np.int64))
_LOWEST_ARGUMENT = -700.0


@inlined
def exp(x: float) -> float:
    """For x up to 700. Below -700 the result is 0."""
    bounded = max(x, _LOWEST_ARGUMENT)
    twos = np.floor(bounded * (1 / _LOG_2) + 0.5)
    r = bounded - twos * _LOG_2
    tail = 1 / 120 + r * (1 / 720 + r * (1 / 5040 + r * (1 / 40320 + r * (1 / 362880))))
    series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * tail))))
    power = np.int64((np.int64(np.int32(twos)) + _EXPONENT_BIAS) << _MANTISSA_BITS).view(np.float64)
    return series * power if x > _LOWEST_ARGUMENT else 0.0


@inlined
def log(x: float) -> float:
    """For finite x above 1e-300."""
    bits = np.float64(x).view(np.int64)
    twos = (bits - _BITS_OF_ROOT_HALF) >> _MANTISSA_BITS
    near_one = np.int64(bits - (twos << _MANTISSA_BITS)).view(np.float64)
    s = (near_one - 1) / (near_one + 1)
    z = s * s
    series = 2 + z * (2 / 3 + z * (2 / 5 + z * (2 / 7 + z * (2 / 9 + z * (2 / 11 + z * (2 / 13))))))
    return np.int32(twos) * _LOG_2 + s * series
