"""All-pairs conditional Granger, beside statsmodels and beside the bare linear algebra."""

import itertools
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from statsmodels.tsa.api import VAR

import causalwire as cw
from benchmarks.measure import duration, peak_megabytes, row, seconds, table, warm_server
from benchmarks.systems import autoregression, sparse_network

# statsmodels takes minutes at 50 variables. Every pair costs the same, so some stand for all.
PAIRS_TIMED = 60


def statsmodels_seconds(values, lags):
    pairs = list(itertools.permutations(range(values.shape[1]), 2))
    fitted = VAR(values).fit(lags)
    testing = seconds(lambda: [fitted.test_causality(*pair) for pair in pairs[:PAIRS_TIMED]])
    return seconds(lambda: VAR(values).fit(lags), 0.2) + testing * len(pairs) / PAIRS_TIMED


def bare_algebra(values, lags):
    """F statistics from one Gram matrix and one inverse: no checks, guards or p-values."""
    size = values.shape[1]
    responses = values[lags:] - values[lags:].mean(axis=0)
    design = np.hstack([values[lags - lag : -lag] for lag in range(1, lags + 1)])
    design -= design.mean(axis=0)
    cross = design.T @ responses
    inverse = np.linalg.inv(design.T @ design)
    coefficients = inverse @ cross
    left = (responses**2).sum(axis=0) - (cross * coefficients).sum(axis=0)
    blocks = np.einsum("asbs->sab", inverse.reshape(lags, size, lags, size))
    by_source = coefficients.reshape(lags, size, size).transpose(1, 0, 2)
    gains = (by_source * np.linalg.solve(blocks, by_source)).sum(axis=1)
    return gains / left * (len(design) - design.shape[1] - 1) / lags


def command_line_seconds(values, lags):
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "data.csv")
        pd.DataFrame(values).add_prefix("x").to_csv(path, index=False, float_format="%.6g")
        command = [sys.executable, "-m", "causalwire", "infer", path, "--lags", str(lags)]
        command += ["--engine", "granger"]
        return seconds(lambda: subprocess.run(command, check=True, capture_output=True))


def main():
    table(
        "Variables x steps, lags", "Server", "Embedded", "Command line", "statsmodels / server",
        "Server / bare numpy", "Server memory",
    )  # fmt: skip
    with warm_server() as (client, server):
        for size, steps, lags in [(10, 500, 2), (20, 1000, 3), (50, 2000, 2), (1000, 5000, 2)]:
            rng = np.random.default_rng(size)
            values = autoregression(rng, sparse_network(rng, size, weights=(0.2, 0.4)), steps)
            remote = partial(client.infer, values, cw.Granger(lags=lags))
            memory = peak_megabytes(lambda remote=remote: [remote() for _ in range(3)], server)
            ours = seconds(remote, 4)
            peer = f"{statsmodels_seconds(values, lags) / ours:,.0f}x" if size <= 50 else "not run"
            row(
                f"{size} x {steps}, {lags}",
                duration(ours),
                duration(seconds(partial(cw.infer, values, cw.Granger(lags=lags)))),
                duration(command_line_seconds(values, lags)),
                peer,
                f"{ours / seconds(partial(bare_algebra, values, lags)):.1f}x",
                f"{memory:.0f} MB",
            )


if __name__ == "__main__":
    main()
