"""Every reader and writer at three sizes, beside the library that does the least of the job."""

import tempfile
from functools import partial
from pathlib import Path

import anndata
import networkx as nx
import pandas as pd

import causalwire as cw
from benchmarks.measure import duration, row, seconds, table
from benchmarks.speed.workloads import as_frame, series
from causalwire.export import WRITERS

SIZES = ((10, 200), (200, 500), (1000, 1000))
EDGES = (100, 10_000, 100_000)
BUDGET = 0.2


def _as_rows(frame, path):
    frame.iloc[:, 2:].rename(index="wt_{}h".format).T.to_csv(path, index_label="gene")


def _as_h5ad(frame, path):
    frame = frame.rename(index=str)
    anndata.AnnData(frame.iloc[:, 2:], obs=frame.iloc[:, :2]).write_h5ad(path)


READERS = {
    "CSV": ("a.csv", partial(pd.DataFrame.to_csv, index=False), pd.read_csv),
    "CSV, gzip": ("a.csv.gz", partial(pd.DataFrame.to_csv, index=False), pd.read_csv),
    "CSV, genes as rows": ("b.csv", _as_rows, pd.read_csv),
    "CSV, long": (
        "c.csv",
        lambda frame, path: frame.melt(["Series", "Time"], var_name="gene").to_csv(
            path, index=False
        ),
        pd.read_csv,
    ),
    "Excel": ("a.xlsx", partial(pd.DataFrame.to_excel, index=False), pd.read_excel),
    "Parquet": ("a.parquet", pd.DataFrame.to_parquet, pd.read_parquet),
    "AnnData": ("a.h5ad", _as_h5ad, anndata.read_h5ad),
}
PEER_WRITERS = {
    ".tsv": lambda graph, path: graph.edges.to_csv(path, sep="\t", index=False),
    ".parquet": lambda graph, path: graph.edges.to_parquet(path),
    ".graphml": lambda graph, path: nx.write_graphml_xml(
        nx.from_pandas_edgelist(graph.edges, edge_attr=True, create_using=nx.DiGraph), path
    ),
}


def _cell(ours, theirs):
    time = seconds(ours, BUDGET)
    return duration(time) + (f" ({time / seconds(theirs, BUDGET):.1f}x)" if theirs else "")


def main():
    with tempfile.TemporaryDirectory() as folder:
        frames = [as_frame(series(*size)).round(4) for size in SIZES]
        table("Reading (against the plain reader)", *("{:,} x {:,}".format(*s) for s in SIZES))
        for name, (file, write, peer) in READERS.items():
            path, cells = Path(folder, file), []
            for frame in frames:
                write(frame, path)
                cw.read(path)
                cells.append(_cell(partial(cw.read, path), partial(peer, path)))
            row(name, *cells)

        values = series(400, 2000)
        graphs = [cw.infer(values, cw.Granger(lags=1), top=count) for count in EDGES]
        table("Writing (against the plain writer)", *(f"{count:,} edges" for count in EDGES))
        for suffix in (each for each in WRITERS if each not in (".csv", ".gv", ".pdf")):
            path, peer = Path(folder, f"graph{suffix}"), PEER_WRITERS.get(suffix)
            graphs[0].save(path)
            row(
                f"`{suffix}`",
                *(_cell(partial(g.save, path), peer and partial(peer, g, path)) for g in graphs),
            )
