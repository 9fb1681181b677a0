"""From two conditions' jobs to the graph of what changed between them."""

from dataclasses import replace

import numpy as np

from causalwire.call import Job
from causalwire.dataset import Categories, Dataset, Table
from causalwire.errors import InvalidInput
from causalwire.graph import Graph
from causalwire.notes import Note, listing
from causalwire.options import DBN, Auto, Engine, Granger, Options
from causalwire_server.analysis.prepare import locate, pose
from causalwire_server.analysis.select import to_graph
from causalwire_server.engines import difference
from causalwire_server.engines.context import Context
from causalwire_server.engines.scaling import numbers_only


def compare(first: Job, second: Job, context: Context) -> Graph:
    """The edges that differ, as second minus first. Engine and options are the first job's."""
    settings, notes = _settings(first.engine, first.options)
    datasets = first.dataset, second.dataset
    shared, unshared = _shared_variables(*datasets)
    options = _among(shared, first.options, datasets)
    if options.regulators and options.targets:
        named = {*options.regulators, *options.targets}
        categories = _shared_levels([name for name in shared if name in named], datasets)
    else:
        categories = _shared_levels(shared, datasets)
    jobs = [Job(_restricted(each, shared, categories), settings, options) for each in datasets]
    a, b = (numbers_only(pose(job).noting(*notes, *unshared)) for job in jobs)

    scores = difference.run(a, b, settings, context)
    context.check()
    graph = to_graph(scores, jobs[0], finding="change")
    change = np.array(difference.CHANGES)[graph.columns["change"]]
    return replace(graph, columns=graph.columns | {"change": change}, options=first.options)


def _settings(engine: Engine, options: Options) -> tuple[Granger, list[Note]]:
    if options.resamples:
        raise InvalidInput(
            "A comparison takes its confidence from a test, so leave resamples out.",
            "INVALID_OPTION",
        )
    if isinstance(engine, Auto) and engine.rows != "samples":
        return Granger(), []
    if isinstance(engine, DBN) and engine == DBN(lags=engine.lags):
        text = "Changes are tested on linear Granger effects; only the DBN's lags were taken."
        return Granger(lags=engine.lags), [Note("ENGINE_CHOSEN", text)]
    if isinstance(engine, Granger) and engine == Granger(engine.lags, textbook=engine.textbook):
        return engine, []
    raise InvalidInput(
        "A comparison tests the conditional Granger effects of two sets of time series, and cannot "
        f"honour these settings of the {engine.name} engine. Leave the engine out, or give Granger "
        "with no options but lags and textbook.",
        "INVALID_OPTION",
    )


def _shared_variables(first: Dataset, second: Dataset) -> tuple[list[str], list[Note]]:
    both = set(first.variables) & set(second.variables)
    if len(both) < 2:
        raise InvalidInput(
            f"Variables are matched by name, and the conditions share {listing(both) or 'none'}: "
            f"the first has {listing(first.variables)}; the second {listing(second.variables)}. "
            "Give at least two variables the same names in both.",
            "TOO_FEW_VARIABLES",
        )
    notes = [
        Note("UNSHARED_VARIABLES", f"Set aside {listing(alone)}: only in the {which} condition.")
        for which, dataset in zip(difference.CONDITIONS, (first, second), strict=True)
        if (alone := [name for name in dataset.variables if name not in both])
    ]
    return [name for name in first.variables if name in both], notes


def _among(shared: list[str], options: Options, datasets: tuple[Dataset, Dataset]) -> Options:
    """The options without the variables that only one condition has."""
    known = dict.fromkeys(datasets[0].variables + datasets[1].variables, 0)
    both = set(shared)

    def narrowed(names: tuple[str, ...] | None, option: str) -> tuple[str, ...] | None:
        locate(names or (), known, option)
        if names and both.isdisjoint(names):
            raise InvalidInput(
                f"None of the {option} is in both conditions. Name some that are.", "NO_PAIRS"
            )
        return names and tuple(name for name in names if name in both)

    locate((name for pair in options.forbidden for name in pair), known, "forbidden")
    return replace(
        options,
        regulators=narrowed(options.regulators, "regulators"),
        targets=narrowed(options.targets, "targets"),
        forbidden=tuple(pair for pair in options.forbidden if both.issuperset(pair)),
    )


def _shared_levels(names: list[str], datasets: tuple[Dataset, Dataset]) -> dict[str, Categories]:
    """One coding of each categorical variable, lest the order of its levels flip its edges."""
    result = {}
    for name in names:
        given = [each.categories[name] for each in datasets if name in each.categories]
        if not given:
            continue
        levels = sorted({level for each in given for level in each.levels})
        if len(given) == 1 or len(levels) > 2:
            fault = "is a category in only one" if len(given) == 1 else "has over two levels in the"
            raise InvalidInput(
                f"Variable {name!r} {fault} condition{'s' * (len(given) - 1)} ({listing(levels)}), "
                "and a comparison needs numbers or two levels. Code it as numbers, or remove it.",
                "INVALID_CATEGORY",
            )
        result[name] = given[0] if given[0] == given[1] else Categories(tuple(levels))
    return result


def _restricted(dataset: Dataset, names: list[str], categories: dict[str, Categories]) -> Dataset:
    position = {name: index for index, name in enumerate(dataset.variables)}
    values = dataset.values[:, [position[name] for name in names]]
    for name, coding in categories.items():
        own = dataset.values[:, position[name]]
        for code, level in enumerate(dataset.categories[name].levels):
            values[own == code, names.index(name)] = coding.levels.index(level)
    table = Table(values, names, dataset.times, dataset.series, dataset.series_labels, categories)
    return Dataset.from_table(table)
