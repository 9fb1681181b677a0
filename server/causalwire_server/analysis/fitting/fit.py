"""From an engine's scores to a fitted model."""

from dataclasses import replace

from causalwire.dataset import Dataset
from causalwire.model import Model, Steps
from causalwire.model.past import history_of, steps_of
from causalwire.notes import Note
from causalwire.options import DBN, BayesianEngine
from causalwire_server.analysis.fitting.regressions import fit_regressions
from causalwire_server.analysis.fitting.structure import Structure, selected_parents
from causalwire_server.analysis.fitting.tables import fit_tables
from causalwire_server.engines.context import Context
from causalwire_server.engines.problem import Scores


def fit_model(
    scores: Scores, dataset: Dataset, asked: BayesianEngine, context: Context
) -> tuple[Model, list[Note]]:
    """The model, and notes on it. `asked` is the engine before it filled in its choices."""
    ran = scores.engine
    assert isinstance(ran, BayesianEngine)

    # All the caller's rows, as `predict` will see them: an engine may have skipped some.
    position = {name: column for column, name in enumerate(dataset.variables)}
    values = dataset.values[:, [position[name] for name in scores.problem.names]]
    problem = replace(scores.problem, values=values, times=dataset.times, series=dataset.series)
    steps = steps_of(dataset.times, dataset.series)
    parents = selected_parents(scores)
    structure = Structure(
        problem,
        {name: parents[name] for name in dataset.variables if name in parents},
        ran.lags or 1,
        steps,
        history_of(dataset.times, dataset.series, steps),
    )
    if isinstance(ran, DBN) and ran.model != "discrete":
        model = fit_regressions(structure, ran.model == "nonlinear", context)
        return model, [_how_fitted(steps)]
    # The caller's number of levels, since only a stated one overrides few-valued variables' own.
    tables, notes = fit_tables(structure, asked.levels, not isinstance(ran, DBN), context)
    return tables, [_how_fitted(steps), *notes]


def _how_fitted(steps: Steps | None) -> Note:
    text = (
        "The parameters were fitted for the selected edges and each target's own past, to the "
        "values as given: with no transform, trend, stimulus or offset for each series."
    )
    if steps:
        text += (
            f" Any interval between {steps.shortest:.4g} and {steps.longest:.4g} counts as one "
            "step, and any other is a gap."
        )
    return Note("PARAMETERS_FITTED", text)
