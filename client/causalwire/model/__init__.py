"""A fitted model: plain parameters in the data's own units, and the forecasts that they give."""

from causalwire.model.continuous import Regression, Scale
from causalwire.model.discrete import Cause, Levels, ProbabilityTable
from causalwire.model.past import Input, Past, Steps
from causalwire.model.whole import ContinuousModel, DiscreteModel, Model

__all__ = [
    "Cause",
    "ContinuousModel",
    "DiscreteModel",
    "Input",
    "Levels",
    "Model",
    "Past",
    "ProbabilityTable",
    "Regression",
    "Scale",
    "Steps",
]
