"""MIIC against the R package's results, and the two examples of its paper."""

import pandas as pd
import pytest

import causalwire as cw
from benchmarks import miic_runs
from benchmarks.miic_runs import RUNS
from causalwire.cli import main
from tests.reference import reference_data

DISCRETE = [name for name, run in RUNS.items() if run.is_discrete]
# The reference breaks ties between triples by their order, and these marks hang on that.
TIED_MARKS = {"hemato_neff": 2}


@pytest.fixture(autouse=True)
def folder():
    return reference_data("miic")


def infer(name):
    return cw.infer(miic_runs.dataset(RUNS[name].data), RUNS[name].engine)


def test_every_run_of_the_reference_is_listed(folder):
    assert {path.name.removesuffix(".miic.tsv") for path in folder.glob("*.miic.tsv")} == set(RUNS)


@pytest.mark.parametrize("name", [name for name in DISCRETE if name != "hemato_cut"])
def test_discrete_runs_give_the_reference_graph(name):
    found = miic_runs.compare(RUNS[name], infer(name))
    assert found.skeleton_f1 == 1
    assert found.information_error <= 1e-6
    assert found.marks >= 0.98 or found.differing_marks <= TIED_MARKS.get(name, 0)


def test_the_confidence_cut_differs_only_as_shuffles_do():
    graph = infer("hemato_cut")
    uncut = miic_runs.pairs_of(miic_runs.reference_edges(RUNS["hemato"]))
    assert set(miic_runs.pairs_of(graph.edges)) < set(uncut)
    found = miic_runs.compare(RUNS["hemato_cut"], graph)
    assert found.skeleton_f1 >= 0.95
    assert found.information_error <= 1e-6


@pytest.mark.parametrize("name", [name for name in RUNS if name not in DISCRETE])
def test_continuous_and_mixed_runs_come_close(name):
    found = miic_runs.compare(RUNS[name], infer(name))
    assert found.skeleton_f1 >= 0.95
    if found.accuracy:
        for ours, theirs in zip(found.accuracy, found.reference_accuracy, strict=True):
            assert ours >= theirs - 0.01


@pytest.fixture
def from_the_command_line(folder, tmp_path):
    def edges_of(name, *flags):
        data, output = folder / f"{name}.csv.gz", tmp_path / "edges.tsv"
        with pytest.raises(SystemExit) as raised:
            main(["infer", str(data), "--engine", "miic", "-o", str(output), *flags])
        assert raised.value.code == 0
        return pd.read_csv(output, sep="\t")

    return edges_of


def test_blood_stem_cells_give_a_mostly_directed_signed_network(from_the_command_line):
    # Under the defaults, the reference too leaves most of these edges without a direction.
    edges = from_the_command_line("hemato", "--latent", "none", "--propagate")
    assert (edges.kind == "directed").mean() > 0.5
    assert set(edges.sign) == {-1, 1}


def test_one_branch_of_stem_cells_is_signed_and_as_undirected_as_the_reference(
    from_the_command_line,
):
    edges, reference = (
        from_the_command_line("hamey_lmpp"),
        miic_runs.reference_edges(RUNS["hamey_lmpp"]),
    )
    assert (edges.kind == "directed").sum() == (reference.kind == "directed").sum()
    assert set(edges.sign) == {-1, 1}


def test_edges_between_distant_residues_are_contacts(from_the_command_line):
    close = miic_runs.contacts(from_the_command_line("PF00072"))
    assert len(close) >= 50
    assert close.mean() >= 0.9
