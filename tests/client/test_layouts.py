"""Variables as columns, as rows and long, in every kind of file."""

import tracemalloc
import zipfile
from datetime import datetime

import anndata
import numpy as np
import pandas as pd
import pyarrow
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import causalwire as cw
from tests.reference import reference_data

GENES = ["lexA", "NA", "NF-κB"]
VALUES = np.random.default_rng(0).normal(size=(8, 3)).round(9)
VALUES[2, 1] = np.nan
SHEET = pd.DataFrame({"Series": ["wt"] * 4 + ["ko"] * 4, "Time": [0, 10, 20, 40] * 2})
WIDE = pd.concat([SHEET, pd.DataFrame(VALUES, columns=GENES)], axis=1)
STAMPS = [f"{series}_{time}" for series, time in SHEET.to_numpy()]
IDS = [f"GSM{number}" for number in range(8)]


def as_rows(names):
    about = pd.DataFrame({"gene": GENES, "Length": [900, 40, 7], "Chr": ["1", "X", "2"]})
    return pd.concat([about, pd.DataFrame(VALUES.T, columns=names)], axis=1)


LAYOUTS = {
    "columns": WIDE,
    "named samples": WIDE.drop(columns=["Series", "Time"]).assign(sample=STAMPS),
    "rows": as_rows(STAMPS),
    "long": WIDE.melt(["Series", "Time"], var_name="Analyte", value_name="Level"),
    "long by sample": as_rows(STAMPS).melt(["gene", "Length", "Chr"], var_name="sample"),
}
WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "tsv.gz": lambda frame, path: frame.to_csv(path, sep="\t"),
    "txt": lambda frame, path: frame.to_csv(path, sep=";", decimal=",", index=False),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False, startrow=2, startcol=1),
    "parquet": lambda frame, path: frame.to_parquet(path),
}


def assert_is_the_table(data):
    assert data.variables == tuple(GENES)
    assert data.series_labels == ("wt", "ko")
    assert_array_equal(data.times, SHEET["Time"])
    assert_array_equal(data.values, VALUES)


@pytest.mark.parametrize("extension", WRITERS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_in_every_kind_of_file(tmp_path, layout, extension):
    path = tmp_path / f"data.{extension}"
    WRITERS[extension](LAYOUTS[layout], path)
    data = cw.read(path)
    assert_is_the_table(data)
    assert str(data) == "3 variables, 2 series, 8 time points, 1 missing value"


@pytest.mark.parametrize("frame", [*LAYOUTS.values(), LAYOUTS["rows"].set_index("gene")])
def test_every_layout_in_memory(frame):
    assert_is_the_table(cw.Dataset(frame))


@pytest.mark.parametrize("header", [True, False])
def test_a_transposed_table_keeps_its_axes_in_rows(write, header):
    assert_is_the_table(cw.read(write(WIDE.set_axis(IDS).T.to_csv(header=header))))


def read_headings(write, headings, **options):
    cells = ",".join(map(str, range(headings.count(",") + 1)))
    return cw.read(write(f"gene,{headings}\na,{cells}\nb,{cells}\n"), **options)


@pytest.mark.parametrize(
    ("headings", "labels", "times"),
    [
        ("0,6,12", ["1"], [0, 6, 12]),
        ("X0,X6,X12,Length", ["X"], [0, 6, 12]),
        ("T1,T10,T2", ["1"], [1, 2, 10]),
        ("cln3-1,cln3-2,cdc15_10,cdc15_30,cdc15_50", ["cdc15"], [10, 30, 50]),
        ("WT_rep1_0h,WT_rep2_0h,WT_rep1_4h,WT_rep2_4h", ["WT_rep1", "WT_rep2"], [0, 14400] * 2),
        ("wt_0,wt_30min,wt_1h30min,wt_2h", ["wt"], [0, 1800, 5400, 7200]),
        ("-10min,0min,0.5min", ["1"], [-600, 0, 30]),
        ("a_0_1,a_0_2,a_5_1,a_5_2,a_9_1,a_9_2", ["a_1", "a_2"], [0, 5, 9] * 2),
        ("ZT0.r1,ZT4.r1,ZT0.r2,ZT4.r2", ["r1", "r2"], [0, 4] * 2),
        ("SD_ZT0,SD_ZT4,LD_ZT0,LD_ZT4,LD_ZT4_sd", ["SD", "LD"], [0, 4] * 2),
        ("day1,day2,day4,padj_day4", ["1"], [86400, 172800, 345600]),
        ("2024-01-01,2024-01-02,2024-01-03", ["1"], [0, 86400, 172800]),
    ],
)
def test_times_in_sample_names(write, headings, labels, times):
    data = read_headings(write, headings)
    assert data.series_labels == tuple(labels)
    assert_array_equal(data.times, times)


@pytest.mark.parametrize(
    ("headings", "message"),
    [
        ("wt_1,wt_2,wt_3,ko_1,ko_2,ko_3", "time points or replicates"),
        ("S1_0h,S2_2h,S3_4h", "series of its own"),
        ("0,0.1,10,10.1,20,20.1", "number the replicates"),
        ("wt_0h,wt_2h,wt_4h,wt_6", "no unit"),
        ("0,0,10,10", "--repeats mean"),
        ("P12,P407,P33,P58", "times or identifiers"),
    ],
)
def test_unclear_sample_names_are_refused(write, headings, message):
    with pytest.raises(cw.InvalidInput, match=message):
        read_headings(write, headings)


def test_a_pattern_settles_sample_names(write):
    data = read_headings(write, "S1_a_2h,S2_a_0h,S3_b_0h,input", pattern="*_{series}_{time}")
    assert (data.series_labels, data.times.tolist()) == (("a", "b"), [0, 7200, 0])
    assert data.values[:, 0].tolist() == [1, 0, 2]
    assert read_headings(write, "a_1,a_2,a_3,b_1,b_2,b_3", pattern="{sample}").times is None


@pytest.mark.parametrize(
    "text",
    [
        ",liver,brain,heart\nTP53,1,2,3\nGata1,4,5,6\nlexA,7,8,9\n",
        "id,IL2,IL4,IL6\nann,1,2,3\nbob,4,5,6\ncy,7,8,9\n",
        "id,a_0h,a_1h,a_2h\nP1,1,2,3\nP2,4,5,6\nP3,7,8,9\n",
        ",t0,t1,t2\n7157,1,2,3\n672,4,5,6\n1956,7,8,9\n",
        ",672,1956,7157\nann,1,2,3\nbob,4,5,6\ncy,7,8,9\n",
    ],
)
def test_a_table_that_could_lie_either_way_needs_the_layout(write, text):
    with pytest.raises(cw.InvalidInput, match="--layout rows or --layout columns"):
        cw.read(write(text))
    assert cw.read(write(text), layout="columns").values[0, -3:].tolist() == [1, 2, 3]
    assert cw.read(write(text), layout="rows", pattern="{sample}").values[0].tolist() == [1, 4, 7]


@pytest.mark.parametrize("form", ["id{}0", "plate{1}_{2}", "day{1}_AC{0}"])
def test_numbered_samples_are_no_time_course(form):
    names = [form.format(number, *divmod(number, 4)) for number in range(8)]
    assert cw.Dataset(WIDE[GENES].set_axis(names)).times is None


def test_names_may_come_last():
    assert_is_the_table(cw.Dataset(as_rows(STAMPS)[[*STAMPS, "gene"]]))


def test_categories_beside_a_time_are_not_long():
    data = cw.Dataset({"Time": [0, 1, 2] * 2, "state": list("uvuvvu"), "a": range(6)})
    assert data.variables == ("state", "a")


@pytest.mark.parametrize(
    "frame",
    [
        as_rows(IDS),
        WIDE[GENES].assign(id=IDS),
        as_rows(IDS).melt(["gene", "Length", "Chr"], var_name="sample"),
    ],
)
def test_a_sample_sheet_is_matched_by_name(write, frame):
    sheet = SHEET.assign(title=IDS).rename(columns={"Series": "genotype", "Time": "hours"})
    sheet.loc[8] = ["ko", 60, "failed"]
    data = cw.read(write(frame.to_csv(index=False)), samples=write(sheet[::-1].to_csv(), "s.csv"))
    assert_is_the_table(data)
    assert any("'failed'" in note for note in data.notes)


def test_a_misspelt_sample_is_refused():
    with pytest.raises(cw.InvalidInput, match="lacks 'GMS7', and the sheet lacks 'GSM7'"):
        cw.Dataset(as_rows(IDS), samples=SHEET.assign(id=[*IDS[:7], "GMS7"]))


@pytest.mark.parametrize("series", [None, "Condition,Replicate", ["Condition", "Replicate"]])
def test_series_told_apart_by_two_columns(series):
    axes = {"Condition": list("uuuuvvvv"), "Replicate": [1, 1, 2, 2] * 2, "Time": [0, 1] * 4}
    data = cw.Dataset(WIDE[GENES].assign(**axes), series=series)
    assert data.series_labels == ("u_1", "u_2", "v_1", "v_2")


@pytest.mark.parametrize(
    ("how", "variables", "first"),
    [("mean", "a b", [3, 2]), ("sum", "a b", [6, 2]), ("keep", "a b a#2", [1, 2, 5])],
)
def test_duplicate_genes(write, how, variables, first):
    path = write("gene,t0,t1\na,1,NA\nb,2,3\na,5,NA\n__no_feature,9,9\n")
    with pytest.raises(cw.InvalidInput, match=r"'a'.*--duplicates"):
        cw.read(path)
    data = cw.read(path, duplicates=how)
    assert (data.variables, data.values[0].tolist()) == (tuple(variables.split()), first)
    assert np.isnan(data.values[1, 0])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gene,t0,t1\na,1,2\nb,3,oops\nc,5,6\nd,7,8\n", "'t1'.*line 3 has 'oops'"),
        ("gene,t0,t1\na,1,2\n,3,4\n", "line 3 has no name"),
        (",wt,wt\ngene,0,5\na,1,2\nb,3,4\n", "header goes on in line 2"),
        ("time,gene,value\n0,a,1\n0,b,2\n1,a,3\n1,b,4\n0,a,5\n", "line 2 and line 6"),
        ("time,gene,u,v\n0,a,1,1\n0,b,2,2\n1,a,3,3\n1,b,4,4\n", "--values"),
        ("time,gene,value\n0,a,1\n0,b,x\n1,a,3\n1,b,4\n", "line 3 has 'x'"),
    ],
)
def test_refusals_name_the_place(write, text, message):
    with pytest.raises(cw.InvalidInput, match=message):
        cw.read(write(text))


def test_workbook_with_several_tabs(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        as_rows(IDS).to_excel(book, sheet_name="counts", index=False)
        SHEET.assign(id=IDS).to_excel(book, sheet_name="Samples", index=False)
        for name in "uv":
            genes = pd.DataFrame({"gene": ["a", datetime(2024, 9, 2)], 0: [1, 2], 5: [3, 4]})
            genes.to_excel(book, sheet_name=name, index=False)
    with pytest.raises(cw.InvalidInput, match=r"'counts'.*--sheet"):
        cw.read(path)
    assert_is_the_table(cw.read(path, sheet="counts", samples=path))
    data = cw.read(path, sheet=["u", "v"])
    assert (data.variables, data.series.tolist()) == (("a", "2024-09-02"), [0, 0, 1, 1])
    assert "NAMES_AS_DATES" in {note.code for note in data.notes}


def test_h5ad_with_a_sparse_matrix_and_tied_pseudotimes(tmp_path):
    counts = np.array([[1.0, 0], [0, 2], [3, 4], [5, 0], [9, 9]])
    obs = pd.DataFrame({"dpt_pseudotime": [0.5, 0, 0.5, 1, np.inf], "n": 7}, list("vwxyz"))
    var = pd.DataFrame({"symbol": ["Gata1", "Spi1"]}, ["e1", "e2"])
    cells = anndata.AnnData(sparse.csr_matrix(counts), obs, var, layers={"twice": 2 * counts})
    cells.write_h5ad(tmp_path / "cells.h5ad")
    data = cw.read(tmp_path / "cells.h5ad")
    assert (data.variables, data.times.tolist()) == (("e1", "e2"), [0, 0.5, 1])
    assert data.values.tolist() == [[0, 2], [2, 2], [5, 0]]
    data = cw.read(tmp_path / "cells.h5ad", layer="twice", names="symbol")
    assert (data.variables, data.values[0].tolist()) == (("Gata1", "Spi1"), [0, 4])
    with pytest.raises(cw.InvalidInput, match="'twice'"):
        cw.read(tmp_path / "cells.h5ad", layer="raw")


@pytest.mark.parametrize(("column", "count"), [("batch", 1), ("branch", 2)])
def test_only_branches_split_a_pseudotime(column, count):
    obs = pd.DataFrame({"pseudotime": [0, 2, 1, 3, 3, 1, 2, 0], column: list("uuuuvvvv")}, IDS)
    assert len(cw.Dataset(anndata.AnnData(VALUES, obs)).series_labels) == count


def test_averaging_replicates_keeps_conditions_apart():
    frame = pd.concat([WIDE, WIDE.assign(lexA=0.0)]).rename(columns={"Series": "Condition"})
    data = cw.Dataset(frame, repeats="mean")
    assert data.series_labels == ("wt", "ko")
    assert_array_equal(data.values[:, 0], VALUES[:, 0] / 2)


def test_zip_and_zstandard(tmp_path):
    text = WIDE.to_csv(index=False).encode()
    with zipfile.ZipFile(tmp_path / "data.zip", "w") as archive:
        archive.writestr("data.csv", text)
    (tmp_path / "data.csv.zst").write_bytes(pyarrow.compress(text, "zstd", asbytes=True))
    assert_is_the_table(cw.read(tmp_path / "data.zip"))
    assert_is_the_table(cw.read(tmp_path / "data.csv.zst"))


@pytest.mark.parametrize("extension", ["xlsx", "parquet", "h5ad", "zip", "zst"])
def test_a_damaged_file_is_refused(write, extension):
    with pytest.raises(cw.InvalidInput, match="cannot be read"):
        cw.read(write("a,b\n1,2\n", f"data.{extension}"))


@pytest.mark.parametrize(
    ("path", "summary"),
    [
        ("sos/Exp1.txt", "8 variables, 1 series, 50 time points, 0 missing"),
        ("yeast/spellman.txt", "6,178 variables, 4 series, 73 time points"),
        ("yeast/spellman800.tsv", "800 variables, 4 series, 73 time points"),
    ],
)
def test_reference_files_with_genes_as_rows(path, summary):
    data = cw.read(reference_data(path))
    assert str(data).startswith(summary)
    table = pd.read_csv(reference_data(path), sep="\t", index_col=0)
    assert_array_equal(data.values.T, table.iloc[:, -len(data.values) :])


@pytest.mark.parametrize("style", [{}, {"sep": ";", "decimal": ","}])
def test_a_long_table_of_many_blocks_is_read_exactly_and_leanly(write, monkeypatch, style):
    monkeypatch.setattr("causalwire.readers.delimited._BLOCK_CHARACTERS", 2**16)
    values = np.random.default_rng(0).normal(size=(600, 300)).round(4)
    times = np.arange(300) / 2
    wide = pd.DataFrame(values).add_prefix("g").assign(Time=[*times, *times])
    wide["Replicate"] = np.repeat([1, 2], 300)
    path = write(wide.melt(["Replicate", "Time"], var_name="gene").to_csv(index=False, **style))
    cw.read(path)
    tracemalloc.start()
    data = cw.read(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_array_equal(data.values, values)
    assert (data.series_labels, data.times.tolist()) == (("1", "2"), [*times, *times])
    assert peak < 7 * values.nbytes


@pytest.mark.parametrize("column", ["variable", "name"])
def test_a_melted_table_of_genes_as_rows(write, column):
    long = as_rows(STAMPS).melt(["gene", "Length", "Chr"], var_name=column)
    assert_is_the_table(cw.read(write(long.to_csv(index=False))))


@pytest.mark.parametrize("time", ["Time", "hpi", "t"])
@pytest.mark.parametrize("names", ["Protein", "Target Name"])
def test_a_long_table_of_means_and_their_spread(write, time, names):
    long = WIDE.melt(["Series", "Time"], var_name=names, value_name="Mean").assign(SD=0.5)
    assert_is_the_table(cw.read(write(long.rename(columns={"Time": time}).to_csv(index=False))))


def test_a_statistic_beside_a_time_is_no_second_time():
    assert_is_the_table(cw.Dataset(LAYOUTS["long"].assign(t=np.arange(24.0)), values="Level"))


def test_a_length_is_no_sample(write):
    assert read_headings(write, "geneLength,GSM1,GSM2").values[:, 0].tolist() == [1, 2]


@pytest.mark.parametrize(("unit", "size"), [("", 1), ("h", 3600)])
def test_decimal_commas_in_sample_names(write, unit, size):
    text = f"gene;0{unit};0,5{unit};1{unit};1,5{unit}\na;1,1;2;3;4\nb;2,2;3;4;5\n"
    assert_array_equal(cw.read(write(text)).times, size * np.array([0, 0.5, 1, 1.5]))
