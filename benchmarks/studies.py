"""The comparison papers' studies on simulated series. Prints the tables and redraws the plots."""

import time
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import causalwire as cw
from benchmarks.measure import row, table
from causalwire.simulation.models import BACCALA_SAMESHIMA, NONLINEAR

# Not those of the tests.
SEEDS = range(20_000, 20_050)
LENGTHS = (15, 20, 30, 50, 100, 300, 900)
HELD_OUT = 200
# For each form: its models with fixed and with random coefficients, their noise, and the engines.
FORMS = {
    "linear": (
        ("baccala-sameshima", "random-coefficient"),
        np.mean(BACCALA_SAMESHIMA.variances),
        {"Granger": cw.Granger(), "DBN": cw.DBN(model="linear", parameters=True)},
    ),
    "nonlinear": (
        ("nonlinear", "random-coefficient-nonlinear"),
        np.mean(NONLINEAR.variances),
        {"Granger": cw.Granger(method="kernel"), "DBN": cw.DBN(model="nonlinear", parameters=True)},
    ),
}
MEASURES = {
    "found": "True edges found, %",
    "false": "False edges per run",
    "time": "CPU time, ms",
    "error": "Forecast error / noise",
}
# Means for the counts, and medians for what has a long tail.
SUMMARIES = {"found": "mean", "false": "mean", "time": "median", "error": "median"}
VARIANTS = ("conditional", "pairwise", "lasso", "elastic-net")
VARIANT_LENGTHS = (30, 100, 500)
RATES = {"precision": "Precision", "fdr": "FDR", "f1": "F1", "accuracy": "Accuracy"}
IMAGES = Path(__file__).parents[1] / "docs" / "images"


def least_squares_forecasts(values, steps, order):
    """Fit a full linear autoregression to the first `steps` rows, and forecast each later one."""
    past = [values[order - lag : -lag] for lag in range(1, order + 1)]
    design = np.column_stack([np.ones(len(values) - order), *past])
    weights = np.linalg.lstsq(design[: steps - order], values[order:steps], rcond=None)[0]
    return design[steps - order :] @ weights


def trials(model, noise, engines):
    """Run both engines on the start of each series, and forecast its last rows."""
    for seed, steps in product(SEEDS, LENGTHS):
        data, truth = cw.simulate(model, steps=steps + HELD_OUT, seed=seed)
        frame = pd.DataFrame(data.values, columns=data.variables)
        training = cw.Dataset(frame[:steps].assign(time=range(steps)))
        for name, engine in engines.items():
            start = time.process_time()
            try:
                graph = cw.infer(training, engine)
            except cw.InvalidInput as error:
                if error.reason != "TOO_FEW_POINTS":
                    raise
                continue
            spent = time.process_time() - start
            if name == "DBN":
                forecasts = graph.predict(frame)[frame.columns].to_numpy()[steps:]
            else:
                forecasts = least_squares_forecasts(data.values, steps, graph.engine.lags)
            true = set(zip(truth.source, truth.target, strict=True))
            found = set(zip(graph.edges.source, graph.edges.target, strict=True))
            yield {
                "engine": name,
                "steps": steps,
                "seed": seed,
                "found": 100 * len(found & true) / len(true),
                "false": len(found - true),
                "time": 1000 * spent,
                "error": np.mean((forecasts - data.values[steps:]) ** 2) / noise,
            }


def report(model, runs, summary):
    """Each cell is Granger / DBN. The lead is paired by series, with two standard errors."""
    found = runs.pivot(index=["steps", "seed"], columns="engine", values="found")
    leads = (found.DBN - found.Granger).groupby("steps").agg(["mean", "sem"])
    print(f"\n`{model}`:")
    table("Steps", *MEASURES.values(), "DBN's lead in edges found")
    for steps, (lead, error) in leads.iterrows():
        cells = [
            " / ".join(f"{summary[measure, name][steps]:.{digits}f}" for name in ("Granger", "DBN"))
            for measure, digits in zip(MEASURES, (0, 2, 0, 2), strict=True)
        ]
        cells.append("nan" if np.isnan(lead) else f"{lead:+.1f} ± {2 * error:.1f}")
        row(steps, *(cell.replace("nan", "n/a") for cell in cells))


def draw(panels, summary, engines):
    for axes, measure in zip(panels, MEASURES, strict=True):
        for name in engines:
            axes.plot(summary[measure, name], "o-", ms=3, label=name)
        axes.set_xscale("log")
        axes.set_xticks([15, 30, 100, 300, 900], labels=[15, 30, 100, 300, 900])
        axes.minorticks_off()
        axes.set_ylim(1 if measure == "error" else 0, 103 if measure == "found" else None)
        axes.spines[["top", "right"]].set_visible(False)


def against_length(form, models, noise, engines):
    figure = Figure(figsize=(10, 4.6), layout="constrained")
    grid = figure.subplots(2, len(MEASURES), sharex=True)
    for panels, model, label in zip(grid, models, ("Fixed", "Random"), strict=True):
        runs = pd.DataFrame(trials(model, noise, engines))
        summary = runs.groupby(["steps", "engine"]).agg(SUMMARIES).unstack()
        report(model, runs, summary)
        draw(panels, summary, engines)
        panels[0].set_ylabel(f"{label} coefficients")
    for top, bottom, title in zip(*grid, MEASURES.values(), strict=True):
        top.set_title(title, fontsize=11)
        bottom.set_xlabel("Steps")
    grid[0, 0].legend(frameon=False, loc="lower right")
    figure.savefig(IMAGES / f"study-{form}.png", dpi=90)


def variants(model):
    print(f"\n`{model}`:")
    table("Steps", "Method", *RATES.values())
    for steps in VARIANT_LENGTHS:
        simulations = [cw.simulate(model, steps=steps, seed=seed) for seed in SEEDS]
        for method in VARIANTS:
            scores = pd.DataFrame(
                cw.score(cw.infer(data, cw.Granger(method=method)), truth).as_dict()
                for data, truth in simulations
            )
            row(steps, method, *(f"{scores[rate].mean():.2f}" for rate in RATES))


def main():
    for form, study in FORMS.items():
        against_length(form, *study)
    for model in ("schelter", "fourteen-variable"):
        variants(model)
    print(f"\n{len(SEEDS)} runs for each figure, in {time.process_time():.0f} s of CPU time.")


if __name__ == "__main__":
    main()
