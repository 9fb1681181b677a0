"""How often a comparison reports a change where there is none, and how many it finds.

python -m benchmarks.compare [false|power|wide] [--runs 100] [--seed 1000]
"""

import argparse
import resource
import time

import numpy as np

from benchmarks.systems import autoregression, sparse_network
from causalwire.call import Job
from causalwire.dataset import Dataset, Table
from causalwire.options import Auto, Granger, Options
from causalwire.simulation.system import spectral_radius
from causalwire_server.analysis.comparison import compare
from causalwire_server.engines.context import Context

HOURS = 2.0 * np.arange(24)[:, None]
UNEVEN = np.array([0, 1, 2, 3, 4, 6, 8, 10, 12, 16, 20, 24, 32, 40, 48])


def dataset(values, times=None):
    """From an array of series x steps x variables."""
    count, steps, size = values.shape
    times = np.tile(np.arange(steps) if times is None else times, count).astype(float)
    names = [f"x{index}" for index in range(size)]
    series = np.arange(count).repeat(steps)
    return Dataset.from_table(Table(values.reshape(-1, size), names, times, series))


def compared(first, second, engine=None, **options):
    datasets = (each if isinstance(each, Dataset) else dataset(each) for each in (first, second))
    return compare(*(Job(x, engine or Auto(), Options(**options)) for x in datasets), Context())


def network(rng, size=7, **settings):
    return sparse_network(rng, size, **{"weights": (0.3, 0.7)} | settings)


def run(rng, links, count=4, steps=24, noise=None):
    return np.stack([autoregression(rng, links, steps, noise, burn_in=40) for _ in range(count)])


def _both(make, **settings):
    def pair(rng):
        links = network(rng, **settings)
        return make(rng, links), make(rng, links)

    return pair


def _second(make, **settings):
    def pair(rng):
        links = network(rng, **settings)
        return run(rng, links), make(rng, links)

    return pair


def _rhythm(rng, links, count=4, steps=24, spread=0.0, height=2.0):
    size = links.shape[1]
    phases = rng.uniform(0, 2 * np.pi, size) + rng.normal(0, spread, (count, 1, 1))
    waves = np.sin(2 * np.pi * np.arange(steps)[:, None] / 12 + phases)
    return run(rng, links, count, steps) + height * rng.uniform(0.5, 1.5, size) * waves


def _pulse(rng, links):
    return run(rng, links) + rng.normal(0, 4, 7) * np.exp(
        -(((HOURS - rng.uniform(8, 30, 7)) / 5) ** 2)
    )


def _holed(rng, values, share):
    return np.where(rng.random(values.shape) < share, np.nan, values)


def _noise(rng, levels):
    return lambda size: rng.normal(size=size) * levels


def _walks(rng, count, steps):
    return rng.normal(size=(count, steps, 7)).cumsum(axis=1)


# Pairs of conditions that share one network: 7 variables, 4 series and 24 points unless named.
UNCHANGED = {
    "plain": _both(run),
    "two lags": _both(run, lags=2),
    "one series of 24 points": _both(lambda rng, links: run(rng, links, 1)),
    "one series of 500 points": _both(lambda rng, links: run(rng, links, 1, 500)),
    "against 12 series of 8 points": _second(lambda rng, links: run(rng, links, 12, 8)),
    "against one series of 200 points": _second(lambda rng, links: run(rng, links, 1, 200)),
    "other means, offsets and overall scale": _second(
        lambda rng, links: 30 * (run(rng, links) + rng.normal(5, 3, (4, 1, 7)))
    ),
    "other noise in each variable": _second(
        lambda rng, links: run(rng, links, noise=_noise(rng, rng.lognormal(0, 0.7, 7)))
    ),
    "other scale in each variable": _second(
        lambda rng, links: run(rng, links) * rng.lognormal(0, 0.7, 7)
    ),
    "unequal noise among series": _both(
        lambda rng, links: run(rng, links) * rng.lognormal(0, 0.7, (4, 1, 1))
    ),
    "Student t(3) noise": _both(
        lambda rng, links: run(rng, links, noise=lambda size: rng.standard_t(3, size))
    ),
    "log-normal noise": _both(lambda rng, links: run(rng, links, noise=rng.lognormal)),
    "persistent": _both(run, memory=(0.7, 0.9), weights=(0.1, 0.3)),
    "random walks": lambda rng: (_walks(rng, 4, 24), _walks(rng, 4, 24)),
    "random walks, one series of 200 points": lambda rng: (
        _walks(rng, 1, 200),
        _walks(rng, 1, 200),
    ),
    "a trend in each series": _both(
        lambda rng, links: run(rng, links) + HOURS * rng.normal(0, 0.1, (4, 1, 7))
    ),
    "a pulse in one condition": _second(_pulse),
    "circadian rhythms": _both(_rhythm),
    "weak rhythms": _both(lambda rng, links: _rhythm(rng, links, height=0.7)),
    "rhythms, series out of phase": _both(lambda rng, links: _rhythm(rng, links, spread=1.5)),
    "rhythms, one series of 96 points": _both(lambda rng, links: _rhythm(rng, links, 1, 96)),
    "20% missing in one condition": _second(lambda rng, links: _holed(rng, run(rng, links), 0.2)),
    "uneven grid of 15 points": _both(
        lambda rng, links: dataset(run(rng, links, 4, 49)[:, UNEVEN], UNEVEN)
    ),
    "against half the sampling rate": _second(
        lambda rng, links: dataset(run(rng, links, 4, 48)[:, ::2], 2 * np.arange(24))
    ),
    "a shift in level, one series of 200 points": _both(
        lambda rng, links: (
            run(rng, links, 1, 200) + 5 * (np.arange(200)[:, None] > rng.integers(30, 170, 7))
        )
    ),
    "trends, one series of 48 points": _both(
        lambda rng, links: run(rng, links, 1, 48) + np.arange(48)[:, None] * rng.normal(0, 0.1, 7)
    ),
    "60 variables, one series, rhythms": _both(lambda rng, links: _rhythm(rng, links, 1), size=60),
    "60 random walks, 2 series": lambda rng: rng.normal(size=(2, 2, 24, 60)).cumsum(axis=2),
    "60 variables, 2 series, 10% missing": _both(
        lambda rng, links: _holed(rng, run(rng, links, 2), 0.1), size=60
    ),
    "60 variables, 2 series": _both(lambda rng, links: run(rng, links, 2), size=60),
    "60 variables, 2 series, rhythms": _both(lambda rng, links: _rhythm(rng, links, 2), size=60),
    "60 variables, 2 series, t(3) noise": _both(
        lambda rng, links: run(rng, links, 2, noise=lambda size: rng.standard_t(3, size)), size=60
    ),
}


def planted(rng, strength, size=7):
    """Two networks, of which the second gains one edge, loses one and reverses the sign of one."""
    while True:
        before = network(rng, size)
        others = ~np.eye(size, dtype=bool)
        lost, flipped = map(tuple, rng.permutation(np.argwhere(others & (before[0] != 0)))[:2])
        gained = tuple(rng.choice(np.argwhere(others & (before[0] == 0))))
        before[0][lost], before[0][flipped] = strength * rng.choice([-1, 1], 2)
        after = before.copy()
        after[0][gained], after[0][lost] = strength * rng.choice([-1, 1]), 0
        after[0][flipped] *= -1
        if max(spectral_radius(before), spectral_radius(after)) < 0.95:
            changes = {"gained": gained, "lost": lost, "changed": flipped}
            return before, after, {(f"x{s}", f"x{t}"): kind for kind, (s, t) in changes.items()}


def false_changes(seeds):
    print("| Data | Runs with a change |\n|---|---|")
    for name, make in UNCHANGED.items():
        found = [compared(*make(np.random.default_rng(seed))).edge_count > 0 for seed in seeds]
        print(f"| {name} | {np.mean(found):.1%} |", flush=True)


def power(seeds):
    print("| Effect | Settings | Gained or lost | Reversed | Named rightly | False share |")
    print("|---|---|---|---|---|---|")
    for strength in (0.4, 0.6, 0.8):
        for label, engine in [("default", None), ("textbook", Granger(1, textbook=True))]:
            hits, named, false = {"gained": 0, "lost": 0, "changed": 0}, 0, []
            for seed in seeds:
                rng = np.random.default_rng(seed)
                before, after, truth = planted(rng, strength)
                edges = compared(run(rng, before), run(rng, after), engine).edges
                found = {(edge.source, edge.target): edge.change for edge in edges.itertuples()}
                for pair in found.keys() & truth.keys():
                    hits[truth[pair]] += 1
                    named += found[pair] == truth[pair]
                false.append(len(found.keys() - truth.keys()) / max(len(found), 1))
            print(
                f"| {strength} | {label} | {(hits['gained'] + hits['lost']) / 2 / len(seeds):.0%} "
                f"| {hits['changed'] / len(seeds):.0%} | {named / sum(hits.values()):.0%} "
                f"| {np.mean(false):.1%} |",
                flush=True,
            )


def wide(seeds):
    for size in (800, 3000):
        first, second = np.random.default_rng(seeds[0]).normal(size=(2, 2, 24, size))
        start = time.process_time()
        count = compared(first, second).edge_count
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        print(
            f"{size} variables: {time.process_time() - start:.1f} s, {peak:.2f} GB, {count} found"
        )


if __name__ == "__main__":
    parts = {"false": false_changes, "power": power, "wide": wide}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=parts)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1000)
    given = parser.parse_args()
    for part in [given.part] if given.part else parts:
        parts[part](range(given.seed, given.seed + given.runs))
