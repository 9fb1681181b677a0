"""MIIC's terms for continuous nodes, against literal formulas and the reference's values."""

import csv
import gzip
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from itertools import combinations, pairwise
from math import comb, log

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import xlogy

from causalwire_server.engines.miic.binning import Binning
from causalwire_server.engines.miic.nml import binary_regrets, log_regret
from causalwire_server.engines.miic.table import MISSING, NO_NODE, Table
from tests.reference import reference_data


def ranks(values):
    return np.unique(values, return_inverse=True)[1]


def table_of(columns, **weighting):
    """Columns of floats are continuous."""
    codes = np.array([ranks(column) for column in columns], np.int32)
    is_continuous = np.array([column.dtype.kind == "f" for column in columns])
    return Table(codes, codes.max(axis=1).astype(np.int64) + 1, is_continuous, **weighting)


class Asker:
    """Single requests. A choice of rows is made by one more node, which is missing in the rest."""

    def __init__(self, table, use_mdl=False, stop=0):
        self.table, self.options = table, (use_mdl, np.full(1, stop, np.uint8))
        self.binning = Binning(table, *self.options)

    def answer(self, request, *choices):
        table, binning = self.table, self.binning
        for rows in choices:
            table = replace(
                table,
                codes=np.vstack([table.codes, np.where(rows, 0, MISSING)], dtype=np.int32),
                level_counts=np.append(table.level_counts, 1),
                is_continuous=np.append(table.is_continuous, False),
            )
            binning = Binning(table, *self.options)
        return tuple(binning.answer(np.array([request], np.int32))[0])

    def term(self, x, y, given, rows):
        if rows is None:
            return self.answer([x, y, NO_NODE, NO_NODE, *given])
        return self.answer([x, y, len(self.table.codes), NO_NODE, *given], rows)

    def divergence(self, x, y, kept, among):
        count = len(self.table.codes)
        return self.answer([x, y, NO_NODE, count, count + 1], kept, among)[0]


def related_columns(seed, row_count, step=1e-6):
    """Continuous X, Y and their two causes, then discrete versions of Y and of a cause."""
    noise = np.random.default_rng(seed).normal(size=(4, row_count))
    x = noise[0] + noise[2] + noise[3] / 2
    y = 2 * np.tanh(x) + noise[1] / 2 + noise[2] / 2
    continuous = [np.round(column / step) for column in (x, y, noise[2], noise[3])]
    return [*continuous, np.digitize(y, [-1, 1]), np.digitize(noise[2], [0])]


@cache
def regret(count, levels):
    return log_regret(count, levels, binary_regrets())


def h(counts):
    return xlogy(counts, counts).sum()


def levels(labels):
    return labels.max() + 1


class Literal:
    """The method as it is written down, with no shortcuts."""

    def __init__(self, table, use_mdl=False):
        self.codes, self.use_mdl = table.codes, use_mdl
        self.is_continuous = table.is_continuous & (table.level_counts > 2)
        self.weights = table.weights
        if table.weights is None:
            self.weights = np.full(table.codes.shape[1], table.common_weight)
        self.size = self.weights.sum()

    def join(self, *parts):
        labels = np.zeros(len(self.weights), int)
        for part in parts:
            labels = ranks(labels * levels(part) + part)
        return labels

    def even(self, node, count):
        codes = self.codes[node]
        if not self.is_continuous[node]:
            return codes
        ordered, width, tops = np.sort(codes), len(codes) // count, [-1]
        for index in range(1, count):
            tops.append(max(ordered[index * width - 1], tops[-1] + 1))
        return np.searchsorted(tops[1:], codes)

    def fit(self, target, *parts):
        """I(T;W) and its complexity."""
        context = self.join(*parts)
        both, alone, counts = (
            np.bincount(labels, self.weights)
            for labels in (self.join(target, context), target, context)
        )
        cost = sum(regret(int(count + 0.5), levels(target)) for count in counts)
        if self.use_mdl:
            cost = (levels(target) - 1) * (len(counts) - 1) * log(self.size) / 2
        return np.array([h(both) + h(self.size) - h(alone) - h(counts), cost])

    def penalty(self, node, bins):
        cells = min(50, levels(self.codes[node]))
        return np.array([0, log(comb(cells - 1, bins.max())) if self.is_continuous[node] else 0])

    def recut(self, node, old, target, *parts):
        if not self.is_continuous[node] or levels(old) == 1:
            return old
        cells = self.codes[node] // -(-levels(self.codes[node]) // 50)
        context, count = self.join(*parts), levels(cells)
        weights = np.zeros((count, levels(context), levels(target)))
        np.add.at(weights, (cells, context, target), self.weights)
        mdl = (levels(target) - 1) * levels(context) * log(self.size) / 2
        cut_cost = 0 if self.use_mdl else log(comb(count - 1, old.max())) / old.max()

        @cache
        def worth(first, end):
            run = weights[first:end].sum(axis=0)
            totals = [int(n + 0.5) for n in run.sum(axis=1) if n >= 0.5]
            cost = sum(mdl if self.use_mdl else regret(n, levels(target)) for n in totals)
            return h(np.floor(run + 0.5)) - h(totals) - cost

        def total(cuts, end):
            return sum(worth(*run) for run in pairwise([0, *cuts, end])) - cut_cost * len(cuts)

        return np.searchsorted(self.best_cuts(total, count), cells, side="right")

    def best_cuts(self, total, count):
        best = {0: None}
        for end in range(1, count + 1):
            best[end], value = (), total((), end)
            for cut in range(1, end):
                if (other := total((*best[cut], cut), end)) > value + 1e-5:
                    best[end], value = (*best[cut], cut), other
        return best[count]

    def binned_given(self, given, target, *other):
        start = np.clip(round(self.size ** (1 / (len(given) + 2))), 2, 30)
        bins = [self.even(node, start) for node in given]
        for _ in range(3 if len(given) > 1 else 1):
            bins = [
                self.recut(node, bins[i], target, *other, *bins[:i], *bins[i + 1 :])
                for i, node in enumerate(given)
            ]
        return self.join(*bins)

    def marginal_rounds(self, x, y, a, b):
        while True:
            a, b = self.recut(x, a, b), self.recut(y, b, a)
            value = (self.fit(a, b) - self.fit(a) + self.fit(b, a) - self.fit(b)) / 2
            yield value + self.penalty(x, a) + self.penalty(y, b)
            if not self.is_continuous[[x, y]].all():
                return

    def conditional_rounds(self, x, y, a, b, given):
        bins, shared = [a, b], [None, None]
        for _ in range(50):
            gains, wide = [], []
            for side, (own, other) in enumerate([bins, bins[::-1]]):
                narrow = wider = shared[side]
                if narrow is None:
                    narrow = self.binned_given(given, own)
                    wider = self.binned_given(given, own, other)
                gain = self.fit(own, other, wider) - self.fit(own, narrow)
                shared[side] = narrow if gain[0] < 1e-9 else None
                gains.append(gain + self.penalty((x, y)[side], own))
                wide.append(wider)
            if min(map(levels, bins)) == 1 or all(u is None for u in shared):
                yield np.mean(gains, axis=0)
            bins = [self.recut(x, *bins, wide[1]), self.recut(y, *bins[::-1], wide[0])]

    def term(self, x, y, given):
        def start_value(count):
            a, b, *u = (self.even(node, count) for node in (x, y, *given))
            value = self.fit(a, b, *u) + self.fit(b, a, *u)
            return np.subtract(*(value if given else value - self.fit(a) - self.fit(b)))

        values = [levels(self.codes[node]) for node in (x, y) if self.is_continuous[node]]
        start = max(range(2, min(20, round(self.size ** (1 / 3)), *values)), key=start_value)
        first = x, y, self.even(x, start), self.even(y, start)
        history = []
        for term in (
            self.conditional_rounds(*first, given) if given else self.marginal_rounds(*first)
        ):
            same = [i for i, old in enumerate(history) if abs(np.subtract(*(old - term))) < 1e-5]
            if same:
                term = np.mean(history[same[-1] :], axis=0)
                break
            history.append(term)
        return tuple(term) if term[0] > term[1] + 1e-9 else (0, 0)


class Exhaustive(Literal):
    def best_cuts(self, total, count):
        choices = (cuts for size in range(count) for cuts in combinations(range(1, count), size))
        return max(choices, key=lambda cuts: total(cuts, count))


TERMS = [(0, 1, []), (2, 3, []), (0, 4, []), (0, 1, [2]), (0, 4, [5]), (4, 5, [3]), (0, 1, [2, 3])]


def assert_agree(binning, literal, terms=TERMS, rows=None):
    found = np.array([binning.term(*term, rows) for term in terms])
    assert found.any()
    np.testing.assert_allclose(found, [literal.term(*term) for term in terms], atol=1e-6)


@pytest.mark.parametrize("use_mdl", [False, True])
@pytest.mark.parametrize(
    "weighting",
    [{}, {"common_weight": 0.75}, {"weights": np.random.default_rng(0).uniform(0.3, 1, 400)}],
    ids=["unweighted", "common", "by row"],
)
def test_terms_of_tied_values_follow_the_formulas(use_mdl, weighting):
    table = table_of(related_columns(1, 400, step=0.5), **weighting)
    assert_agree(Asker(table, use_mdl), Literal(table, use_mdl))


def test_terms_on_a_grid_follow_the_formulas():
    table = table_of(related_columns(2, 210))
    assert_agree(Asker(table), Literal(table), TERMS[:5])


def test_the_cuts_are_the_best_of_all():
    table = table_of(related_columns(3, 300, step=1.0))
    assert_agree(Asker(table), Exhaustive(table), TERMS[:4])


def test_counts_and_levels_beyond_the_tables():
    x, y, *_ = related_columns(4, 20_000, step=1.0)
    many = (10 * y + np.random.default_rng(4).integers(30, size=len(y))).astype(int)
    table = table_of([x, y, many])
    assert table.level_counts[2] > 51
    assert_agree(Asker(table), Literal(table), [(0, 1, []), (0, 2, [])])


def test_many_given_levels_do_not_overflow():
    x, y, *_ = related_columns(5, 600, step=0.5)
    groups = np.random.default_rng(5).integers(4, size=600)
    table = table_of([x, y, *[groups] * 40])
    binning = Asker(table)
    assert binning.term(0, 1, [2], None)[0] > 0
    assert binning.term(0, 1, range(2, 42), None) == pytest.approx(binning.term(0, 1, [2], None))


def test_levels_and_ranks_are_recounted_on_the_rows_in_use():
    columns = related_columns(6, 600, step=0.5)
    weights = np.random.default_rng(6).uniform(0.5, 1, 600)
    # One discrete node loses a level, and a continuous one keeps only two values.
    rows = (columns[4] > 0) & np.isin(columns[3], [0, 1])
    table = table_of(columns, weights=weights)
    table.codes[0, ~rows] = MISSING
    subset = table_of([column[rows] for column in columns], weights=weights[rows])
    assert_agree(Asker(table), Literal(subset), rows=rows)


def test_constant_nodes_and_too_few_rows_carry_no_information():
    binning = Asker(table_of([*related_columns(7, 50), np.zeros(50)]))
    for given in ([], [2]):
        assert binning.term(0, 6, given, None) == binning.term(6, 4, given, None) == (0, 0)
        for count in range(3):
            assert binning.term(0, 1, given, np.arange(50) < count) == (0, 0)


def test_terms_ignore_monotone_transforms_and_the_order_of_rows_and_ends():
    columns = related_columns(8, 500)
    order = np.random.default_rng(8).permutation(500)
    changed = [np.exp(column / 1e6) for column in columns[:4]] + columns[4:]
    first, second = Asker(table_of(columns)), Asker(table_of([c[order] for c in changed]))
    for x, y, given in TERMS:
        assert second.term(y, x, given[::-1], None) == pytest.approx(first.term(x, y, given, None))


def test_threads_do_not_disturb_each_other():
    binning = Asker(table_of(related_columns(9, 1000)))
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda term: binning.term(*term, None), TERMS * 10))
    assert found == [binning.term(*term, None) for term in TERMS] * 10


def test_a_stop_ends_the_rounds():
    binning = Asker(table_of(related_columns(10, 500)), stop=1)
    assert binning.term(0, 1, [], None) == binning.term(0, 1, [2], None) == (0, 0)


@pytest.mark.parametrize("y", [1, 4], ids=["continuous", "mixed"])
@pytest.mark.parametrize("step", [1e-6, 0.5], ids=["distinct", "tied"])
def test_divergence_tells_selective_from_random_holes(y, step):
    columns = related_columns(11, 1000, step)
    binning, among = Asker(table_of(columns)), np.arange(1000) >= 50
    at_random = among & (np.random.default_rng(11).random(1000) < 0.5)
    assert binning.divergence(0, y, among, among) == pytest.approx(0)
    assert binning.divergence(0, y, at_random, among) < 50
    assert binning.divergence(y, 0, at_random, among) == binning.divergence(0, y, at_random, among)
    assert binning.divergence(0, y, among & (columns[0] > 0), among) > 200


@pytest.mark.parametrize("share", [0.002, 0.02, 0.5])
def test_divergence_is_that_of_all_the_nearest_neighbours(share):
    rng = np.random.default_rng(12)
    table, kept = table_of(related_columns(12, 800, 0.01)), rng.random(800) > share
    points = np.column_stack(sorted(table.codes[:2], key=np.ndarray.tobytes))
    points = points + np.random.default_rng(0).uniform(-5e-5, 5e-5, points.shape)
    among_all, among_kept = (np.sort(cdist(points[kept], p))[:, 4] for p in (points, points[kept]))
    expected = 2 * np.log(among_all / among_kept).sum() + kept.sum() * log(799 / (kept.sum() - 1))
    assert Asker(table).divergence(0, 1, kept, np.ones(800, bool)) == pytest.approx(expected)


def read_rows(name, delimiter):
    path = reference_data("miic", name)
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


@pytest.mark.parametrize(
    ("name", "tolerance"),
    # The reference makes ties of its own in mixed tables.
    [("gaussian40", 1e-6), ("nonlinear100", 1e-6), ("clgaussian_test", 0.03)],
)
def test_terms_are_the_references(name, tolerance):
    rows = read_rows(f"{name}.csv.gz", ",")
    nodes = list(rows[0])
    texts = [np.array([row[node] for row in rows]) for node in nodes]
    binning = Asker(table_of([t if t[0].isalpha() else t.astype(float) for t in texts]))
    for edge in read_rows(f"{name}.miic.tsv", "\t") + read_rows(f"{name}.removed.tsv.gz", "\t"):
        given = [] if edge["ai"] == "NA" else edge["ai"].split(",")
        x, y, *given = map(nodes.index, [edge["x"], edge["y"], *given])
        expected = float(edge["info_cond"]), float(edge["cplx"])
        assert binning.term(x, y, given, None) == pytest.approx(expected, rel=tolerance), edge
