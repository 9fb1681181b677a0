"""Simulated inputs that nothing was tuned to, and each engine with its three sizes."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import sparse

import causalwire as cw

SEED = 314_159


def series(variables, steps, count=1, missing=0.0, seed=SEED):
    """Series x steps x variables, where each has its own past and two causes."""
    rng = np.random.default_rng([seed, variables])
    causes = rng.integers(variables, size=2 * variables)
    weights = rng.choice([-1, 1], len(causes)) * rng.uniform(0.2, 0.3, len(causes))
    links = sparse.csr_array((weights, (np.arange(len(causes)) // 2, causes)), (variables,) * 2)
    values = rng.standard_normal((steps + 20, variables, count))
    for step in range(1, len(values)):
        values[step] += 0.3 * values[step - 1] + links @ values[step - 1]
    values = np.ascontiguousarray(values[20:].transpose(2, 0, 1))
    values[rng.random(values.shape) < missing] = np.nan
    return values


def samples(variables, rows, missing=0.0, discrete=False):
    """Independent rows from a random acyclic network."""
    rng = np.random.default_rng([SEED, variables])
    values = rng.standard_normal((rows, variables))
    for child in range(1, variables):
        values[:, child] += np.tanh(values[:, rng.integers(child, size=2)]) @ rng.uniform(0.6, 1, 2)
    if discrete:
        values = np.digitize(values, [-0.7, 0.7]).astype(float)
    values[rng.random(values.shape) < missing] = np.nan
    return values


def as_frame(values):
    frame = pd.DataFrame(values.reshape(-1, values.shape[-1])).add_prefix("x")
    if values.ndim == 2:
        return frame
    count, steps, _ = values.shape
    axes = {"Series": np.arange(count).repeat(steps), "Time": np.tile(np.arange(steps), count)}
    return pd.concat([pd.DataFrame(axes), frame], axis=1)


@dataclass(frozen=True)
class Workload:
    """`sizes` are variables and rows: small, usual, and ten times the usual in values."""

    engine: object
    sizes: tuple
    options: dict = field(default_factory=dict)
    steps: int | None = None
    missing: float = 0.0
    rows_are: str = "steps"
    # The power of the number of variables that the method's time is stated to grow with.
    order: int = 2

    def values(self, variables, rows, missing=None):
        missing = self.missing if missing is None else missing
        if self.rows_are != "steps":
            return samples(variables, rows, missing, discrete=self.rows_are == "levels")
        steps = self.steps or rows
        return series(variables, steps, rows // steps, missing)

    @property
    def flags(self):
        defaults = type(self.engine)().as_dict()
        given = {k: v for k, v in self.engine.as_dict().items() if v != defaults.get(k)}
        flags = [f"--engine={self.engine.name}"]
        for name, value in (given | self.options).items():
            flag = name.replace("_", "-")
            flags.append(
                {"True": f"--{flag}", "False": f"--no-{flag}"}.get(str(value), f"--{flag}={value}")
            )
        return flags


LONG = ((10, 200), (100, 2000), (400, 5000))
WIDE = ((10, 100), (200, 200), (1000, 400))
SHORT = ((10, 40), (60, 100), (300, 200))
TABLE = ((10, 300), (40, 2000), (100, 8000))
FEW = ((5, 200), (20, 1000), (50, 4000))

ENGINES = {
    "Auto": Workload(cw.Auto(), LONG, order=3),
    "Granger": Workload(cw.Granger(), LONG, order=3),
    "Granger, pairwise": Workload(cw.Granger(method="pairwise"), LONG),
    "Granger, lasso": Workload(cw.Granger(method="lasso"), WIDE),
    "Granger, elastic net": Workload(cw.Granger(method="elastic-net"), WIDE),
    "Granger, kernel": Workload(cw.Granger(method="kernel"), FEW, order=3),
    "DBN": Workload(cw.DBN(), SHORT, steps=20),
    "DBN, nonlinear": Workload(cw.DBN(model="nonlinear"), SHORT, steps=20),
    "DBN, discrete": Workload(cw.DBN(model="discrete"), SHORT, steps=20),
    "F-model": Workload(cw.FModel(), SHORT, steps=20),
    "MIIC, continuous": Workload(cw.MIIC(temporal=False), TABLE, rows_are="samples"),
    "MIIC, discrete": Workload(cw.MIIC(temporal=False), TABLE, rows_are="levels"),
    "MIIC, temporal": Workload(cw.MIIC(temporal=True), FEW),
}
VARIATIONS = {
    "Granger, 2% missing": Workload(cw.Granger(), LONG, missing=0.02),
    "Granger, series of 10": Workload(cw.Granger(), LONG, steps=10),
    "Granger, all pairs": Workload(cw.Granger(), LONG, {"all_pairs": True}),
    "Granger, bootstrap": Workload(cw.Granger(bootstrap=100), FEW),
    "Granger, spectra": Workload(cw.Granger(frequencies=64), FEW),
    "Granger, 20 resamples": Workload(cw.Granger(), FEW, {"resamples": 20}),
    "DBN, 2% missing": Workload(cw.DBN(), SHORT, steps=20, missing=0.02),
    "DBN, series of 5": Workload(cw.DBN(), SHORT, steps=5),
    "MIIC, discrete, 2% missing": Workload(
        cw.MIIC(temporal=False), TABLE, missing=0.02, rows_are="levels"
    ),
    "Consensus": Workload(cw.Consensus(), ((5, 100), (10, 400), (25, 1600))),
}
