"""Each engine's options."""

from dataclasses import KW_ONLY, dataclass
from typing import ClassVar, Literal, NamedTuple, get_args

from causalwire import checks
from causalwire.options.declaration import _Settings, option

GrangerMethod = Literal["conditional", "pairwise", "lasso", "elastic-net", "kernel"]
RowKind = Literal["steps", "samples"]
DBNModel = Literal["linear", "nonlinear", "discrete"]
Complexity = Literal["nml", "mdl"]
Latent = Literal["none", "orientation", "full"]
Consistency = Literal["none", "skeleton", "orientation"]

# Unless asked for, a DBN tries lags and curves only up to this many pairs x features x rows.
MOST_FEATURE_VALUES = 600_000_000


class PriorEdge(NamedTuple):
    """The probability of an edge before the data are seen."""

    source: str
    target: str
    probability: float


@dataclass(frozen=True)
class Engine(_Settings):
    """The base of the engines' settings. `name` is its field in the proto, and its package."""

    name: ClassVar[str]

    @staticmethod
    def bytes_needed(sources: int, targets: int, rows: int, lags: int) -> int:
        """What a server sets aside, beyond copies of the data. `lags` is 0 if not given."""
        return 24 * sources * targets


@dataclass(frozen=True)
class Auto(Engine):
    """Choose the engine from the data, and say which in a note."""

    name = "auto"

    rows: RowKind | None = option(
        None,
        checks.one_of(get_args(RowKind)),
        "Whether rows are time steps or independent samples. Default: steps if there is a time "
        "axis, and samples if successive rows are uncorrelated.",
    )


_LAGS = checks.whole_number(1, 1000), "The longest delay, in steps. Default: chosen from the data."


@dataclass(frozen=True)
class Granger(Engine):
    """Test whether each source's past improves the forecast of each target."""

    name = "granger"

    lags: int | None = option(None, *_LAGS)
    method: GrangerMethod = option(
        "conditional", checks.one_of(get_args(GrangerMethod)), "How each pair is tested."
    )
    textbook: bool = option(
        False,
        checks.flag,
        "Turn off the guards against persistence, trends, heavy tails and offsets.",
    )
    _: KW_ONLY
    penalty: float | None = option(
        None,
        checks.positive_number,
        "The strength of the lasso or elastic net. Default: chosen for each target.",
    )
    bootstrap: int = option(
        0,
        checks.whole_number(0, 10_000),
        "Simulations of the fitted model for a 95% interval of each strength; 200 are usual.",
    )
    frequencies: int = option(
        0,
        checks.whole_number(0, 4096),
        "At how many frequencies to give each edge's influence, in the table 'spectrum'.",
    )

    @staticmethod
    def bytes_needed(sources: int, targets: int, rows: int, lags: int) -> int:
        return 100 * sources * targets


@dataclass(frozen=True)
class BayesianEngine(Engine):
    """The options of the engines that average over each target's parents."""

    lags: int | None = option(None, *_LAGS)
    _: KW_ONLY
    prior: tuple[PriorEdge, ...] = option(
        (),
        checks.rows_of(PriorEdge, checks.number(0, 1)),
        "Probabilities of edges before the data are seen. The rest are learnt.",
    )
    hubs: bool | None = option(
        None, checks.flag, "Whether a few regulators have most edges. Default: judged by evidence."
    )
    levels: int | None = option(
        None,
        checks.whole_number(2, 16),
        "How many levels a discrete model cuts numbers into. Default: chosen from the data.",
    )
    parameters: bool = option(
        False, checks.flag, "Also return a fitted model, for predict and to_pgmpy."
    )


@dataclass(frozen=True)
class DBN(BayesianEngine):
    """A dynamic Bayesian network: the posterior probability of each edge, from short series."""

    name = "dbn"

    model: DBNModel | None = option(
        None,
        checks.one_of(get_args(DBNModel)),
        "How parents act on a target. Default: judged by evidence.",
    )
    _: KW_ONLY
    power: float | None = option(
        None,
        checks.number(0, 1),
        "The power that steadies the variance: 1 for none, 0.5 for the square root, 0 for the "
        "logarithm. Default: judged by evidence.",
    )
    stimulus: float | None = option(
        None,
        checks.number(0, 1e300),
        "How long a stimulus to unknown variables lasts from the start of each series, in the "
        "data's unit of time; 0 for none. Default: judged by evidence.",
    )
    decay: float | None = option(
        None,
        checks.number(0, 1),
        "The share of a disturbance that every variable loses in a typical step. Default: fitted "
        "for each.",
    )
    measurement_noise: bool | None = option(
        None, checks.flag, "Whether values are measured with error. Default: judged by evidence."
    )
    offsets: bool | None = option(
        None,
        checks.flag,
        "Whether each series has levels of its own. Default: judged by evidence.",
    )
    intervals: bool | None = option(
        None,
        checks.flag,
        "Whether uneven intervals count by their length, or each as one step. Default: judged by "
        "evidence.",
    )

    @staticmethod
    def bytes_needed(sources: int, targets: int, rows: int, lags: int) -> int:
        # Up to 8 shapes at each lag, as far as the engine affords them. Threads hold copies.
        affordable = MOST_FEATURE_VALUES // max(sources * targets * rows, 1)
        features = max(min(affordable, 8 * (lags or 6)), lags)
        return 24 * sources * targets + 26 * sources * rows * features


@dataclass(frozen=True)
class FModel(BayesianEngine):
    """Discrete effects that depend on a signed count of their active causes, each with a delay."""

    name = "fmodel"


@dataclass(frozen=True, kw_only=True)
class MIIC(Engine):
    """Remove each edge that other variables explain, and orient the rest, by their information."""

    name = "miic"

    complexity: Complexity = option(
        "nml", checks.one_of(get_args(Complexity)), "The cost that information must exceed."
    )
    effective_samples: float | None = option(
        None,
        checks.positive_number,
        "How many independent samples the rows are worth. Default: their number.",
    )
    estimate_effective_samples: bool = option(
        False, checks.flag, "Estimate that number from the autocorrelation of successive rows."
    )
    weights: str | None = option(
        None,
        checks.column_name("each row's weight, from 0 to 1"),
        "The column that holds each row's weight, from 0 to 1.",
    )
    orient: bool = option(True, checks.flag, "Whether edges are oriented.")
    propagate: bool = option(
        False, checks.flag, "Pass orientations on to the edges downstream of a collider."
    )
    latent: Latent = option(
        "orientation", checks.one_of(get_args(Latent)), "Where to allow for hidden common causes."
    )
    orientation_threshold: float = option(
        1.0, checks.positive_share, "Draw an arrowhead where the odds against it are below this."
    )
    shuffles: int = option(
        0, checks.whole_number(0), "Shuffles for the confidence cut: 100 is usual, 0 for no cut."
    )
    cut_threshold: float = option(
        0.01, checks.positive_number, "The cut removes edges with a higher randomisation ratio."
    )
    consistency: Consistency = option(
        "none", checks.one_of(get_args(Consistency)), "What separating sets must agree with."
    )
    contextual: tuple[str, ...] | None = option(
        None, checks.names, "Variables that nothing in the data causes."
    )
    consequences: tuple[str, ...] | None = option(
        None, checks.names, "Variables that cause nothing in the data."
    )
    discrete: tuple[str, ...] | None = option(
        None, checks.names, "Variables whose numbers are categories."
    )
    temporal: bool | None = option(
        None,
        checks.flag,
        "Whether rows are steps in time. Default: yes, given times, several series or lags.",
    )
    lags: int | None = option(
        None, _LAGS[0], "How many delays are tried in time series. Default: chosen from the data."
    )
    lag_step: int | None = option(
        None, checks.whole_number(1), "The steps between delays. Default: chosen from the data."
    )
    moving_average: int | None = option(
        None, checks.whole_number(1), "Average time series over so many steps first."
    )

    @staticmethod
    def bytes_needed(sources: int, targets: int, rows: int, lags: int) -> int:
        # Each lag of a variable is a node of its own.
        return sources * targets * (1 + lags) * (200 + 100 * lags)


# The one list of the engines that score pairs themselves. Auto and Consensus run these.
SINGLE_ENGINES: tuple[type[Engine], ...] = (Granger, DBN, FModel, MIIC)
