"""Whether confidence means what it says, on simulated short series. Redraws the docs' plot."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import causalwire as cw
from benchmarks import discrete_systems, systems
from benchmarks.measure import row, table

# Not those of the tests.
SEEDS = range(10_000, 10_030)
MODELS = {
    "Linear DBN": (cw.DBN(model="linear"), systems.short_linear),
    "Nonlinear DBN": (cw.DBN(model="nonlinear"), systems.short_nonlinear),
    "Discrete DBN": (cw.DBN(model="discrete"), discrete_systems.table_network),
    "F-model": (cw.FModel(), discrete_systems.count_network),
}
LEVELS = (0.5, 0.8, 0.95)
BINS = (0, 0.05, 0.2, 0.4, 0.6, 0.8, 0.95, 1)
PLOT = Path(__file__).parents[1] / "docs" / "images" / "calibration.png"


def judged(engine, simulate, seed):
    """Every pair's confidence, and whether it is real."""
    data, truth = simulate(np.random.default_rng(seed))
    edges = cw.infer(data, engine, all_pairs=True).edges
    real = [pair in truth for pair in zip(edges.source, edges.target, strict=True)]
    return pd.DataFrame({"confidence": edges.confidence, "real": real})


def real_from(edges, least):
    return edges.real[edges.confidence >= least]


def draw(axes, name, edges):
    levels = np.linspace(0.01, 0.99, 99)
    shares = [real_from(edges, least).mean() for least in levels]
    bins = edges.groupby(pd.cut(edges.confidence, BINS, include_lowest=True), observed=True).mean()
    axes.plot(levels, shares, label="Edges with confidence c or more")
    axes.plot(bins.confidence, bins.real, "o-", ms=4, label="Edges with confidence near c")
    axes.plot([0, 1], [0, 1], "--", color="grey", lw=1, zorder=0, label="Share equal to c")
    axes.set(title=name, xlabel="Confidence c", aspect="equal")
    axes.spines[["top", "right"]].set_visible(False)


def main():
    figure = Figure(figsize=(10, 3.2), layout="constrained")
    panels = figure.subplots(1, len(MODELS), sharey=True)
    table("Model", *(f"c = {least}" for least in LEVELS))
    for axes, (name, model) in zip(panels, MODELS.items(), strict=True):
        edges = pd.concat([judged(*model, seed) for seed in SEEDS], ignore_index=True)
        kept = [real_from(edges, least) for least in LEVELS]
        row(name, *(f"{real.mean():.3f} ({len(real)})" for real in kept))
        draw(axes, name, edges)
    panels[0].set_ylabel("Share that is real")
    legend = panels[0].get_legend_handles_labels()
    figure.legend(*legend, loc="outside lower center", ncols=3, frameon=False)
    PLOT.parent.mkdir(exist_ok=True)
    figure.savefig(PLOT, dpi=100)


if __name__ == "__main__":
    main()
