"""The parameters of linear and nonlinear models."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from causalwire.model.past import Floats, Input, Past

# A radial basis function is zero to within rounding so many widths from its centre.
_REACH = 30


@dataclass(frozen=True, eq=False)
class Scale:
    """The features of a numeric variable: its value, then a radial basis function for each centre.

    Attributes:
        labels: The categories that are read as 0, 1, ... Empty for numbers.
        centres, width: Those of exp(-((x - centre) / width)² / 2). A linear model has no centres.
        means, deviations: Those of each feature in the data.
    """

    labels: tuple[str, ...]
    centres: Floats
    width: float
    means: Floats
    deviations: Floats

    def features(self, values: Floats) -> Floats:
        """Shape (rows, 1 + centres)."""
        return features(values, self.centres, self.width)


def features(values: Floats, centres: Floats, width: float) -> Floats:
    distances = np.clip((values[:, None] - centres) / width, -_REACH, _REACH)
    return np.column_stack([values, np.exp(-(distances**2) / 2)])


@dataclass(frozen=True, eq=False)
class Regression:
    """A target as a weighted sum of its inputs' features, plus normal noise.

    Attributes:
        inputs: The target's own past, then its parents.
        intercept: The constant term.
        coefficients: The weight of each input's value.
        radial: Shape (inputs, centres): the weights of the radial basis functions.
        noise: The standard deviation of the noise.
    """

    inputs: tuple[Input, ...]
    intercept: float
    coefficients: Floats
    radial: Floats
    noise: float

    @property
    def reads(self) -> tuple[Input, ...]:
        return self.inputs

    @property
    def weights(self) -> Floats:
        """Shape (inputs, features)."""
        return np.column_stack([self.coefficients, self.radial])

    def mean(self, past: Past, scales: Mapping[str, Scale]) -> Floats:
        total = np.full(len(past.history), self.intercept)
        for each, weights in zip(self.inputs, self.weights, strict=True):
            total += scales[each.variable].features(past[each]) @ weights
        return total
