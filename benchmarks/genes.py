"""The public gene-expression series, with their known networks."""

from typing import NamedTuple

import pandas as pd

import causalwire as cw
from benchmarks.measure import reference_data


class Case(NamedTuple):
    data: cw.Dataset
    truth: set[tuple[str, str]]
    regulators: list[str] | None = None


def _case(data, truth_file, regulators_file=None):
    truth = pd.read_csv(reference_data(truth_file), sep="\t", header=None, keep_default_na=False)
    if truth.shape[1] > 2:
        truth = truth[truth[2] != 0]
    known = set(data.variables)
    edges = {(s, t) for s, t in zip(truth[0], truth[1], strict=True) if s != t and {s, t} <= known}
    if regulators_file is None:
        return Case(data, edges)
    regulators = [
        name for name in reference_data(regulators_file).read_text().split() if name in known
    ]
    return Case(data, {edge for edge in edges if edge[0] in regulators}, regulators)


def dream4(size, network):
    data = cw.read(reference_data(f"dream4/insilico_size{size}_{network}_timeseries.tsv"))
    return _case(data, f"dream4/DREAM4_GoldStandard_InSilico_Size{size}_{network}.tsv")


def dream3(name):
    data = cw.read(reference_data(f"dream3/InSilicoSize100-{name}-trajectories.tsv"))
    return _case(data, f"dream3/InSilicoSize100-{name}.tsv")


def irma(switch):
    data = cw.read(reference_data(f"irma/cantone_switch{switch}_timeseries.tsv"))
    return _case(data, "irma/irma_goldstandard.tsv")


def sos():
    data = cw.read([reference_data(f"sos/Exp{number}.txt") for number in "1234"])
    return _case(data, "sos/sos_goldstandard.tsv")


def regulated(organism):
    """'yeast/cerevisiae' or 'ecoli/ecoli': real series, of which only the regulators are scored."""
    data = cw.read(reference_data(f"{organism}_timeseries.tsv"))
    return _case(data, f"{organism}_gold_standard.txt", f"{organism}_tfs.txt")


def spellman(file_name):
    """The cell-cycle time courses. The four cln3 and clb2 arrays belong to no series."""
    return cw.read(reference_data("yeast", file_name))


CASES = {
    **{f"DREAM4 size {s}, {n}": (dream4, s, n) for s in (100, 10) for n in (1, 2, 3)},
    "DREAM3 Ecoli1": (dream3, "Ecoli1"),
    "DREAM3 Yeast1": (dream3, "Yeast1"),
    "IRMA on": (irma, "on"),
    "IRMA off": (irma, "off"),
    "SOS": (sos,),
    "Yeast": (regulated, "yeast/cerevisiae"),
    "E. coli": (regulated, "ecoli/ecoli"),
}


def load(name):
    loader, *arguments = CASES[name]
    return loader(*arguments)
