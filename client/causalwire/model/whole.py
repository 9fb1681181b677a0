"""The parameters of all targets together."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

from causalwire import checks
from causalwire.errors import InvalidInput
from causalwire.model.continuous import Regression, Scale
from causalwire.model.discrete import Levels, ProbabilityTable
from causalwire.model.past import Steps
from causalwire.notes import counted, listing


@dataclass(frozen=True, eq=False, repr=False)
class _Model[Variable: (Scale, Levels), Target: (Regression, ProbabilityTable)]:
    """One step of a dynamic Bayesian network.

    Attributes:
        variables: How each variable in use is read.
        targets: How each target follows from the past, in the data's order.
        steps: The intervals that count as one step, or None if the data had no times.
    """

    variables: dict[str, Variable]
    targets: dict[str, Target]
    steps: Steps | None

    def only(self, targets: Iterable[str] | None) -> Self:
        """The part of the model that forecasts some of the targets."""
        if targets is None:
            return self
        names = checks.names("targets", targets)
        if unknown := [name for name in names if name not in self.targets]:
            raise InvalidInput(
                f"The model does not forecast {listing(unknown)}. Its targets are "
                f"{listing(self.targets)}.",
                "UNKNOWN_VARIABLE",
            )
        kept = {name: self.targets[name] for name in names}
        used = {each.variable: None for target in kept.values() for each in target.reads}
        return replace(self, variables={name: self.variables[name] for name in used}, targets=kept)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {counted(len(self.targets), 'target')}>"


class ContinuousModel(_Model[Scale, Regression]):
    """A linear or nonlinear model."""


class DiscreteModel(_Model[Levels, ProbabilityTable]):
    """A discrete model or an F-model."""


Model = ContinuousModel | DiscreteModel
