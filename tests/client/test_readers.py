import gzip

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import causalwire as cw
from causalwire.readers.lists import read_edges, read_names
from tests.reference import reference_data

CLEAN = "Time,a,b\n0,1.5,2\n10,NA,4\n20,5.25,6\n"
SAVED_FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "  "),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "stray spaces": CLEAN.replace(",", " , "),
    "empty columns": CLEAN.replace(",", ",,").replace("\n", ",\n"),
    "empty rows": "\n" + CLEAN.replace("\n10", "\n,,\n10") + "\n\n",
    "title": "Experiment 4,,\n# by the plate reader\n" + CLEAN,
    "numpy header": "# " + CLEAN,
    "dash for missing": CLEAN.replace("NA", "-"),
    "pandas index": ",Time,a,b\n0,0,1.5,2\n1,10,,4\n2,20,5.25,6\n",
    "R row names": '"Time" "a" "b"\n"1" 0 1.5 2\n"2" 10 NA 4\n"3" 20 5.25 6\n',
    "sample names": "id,Time,a,b\nu,0,1.5,2\nv,10,,4\nw,20,5.25,6\n",
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_saved_forms_give_the_clean_table(write, form):
    data = cw.read(write(SAVED_FORMS[form]))
    assert data.variables == ("a", "b")
    assert_array_equal(data.times, [0, 10, 20])
    assert_array_equal(data.values, [[1.5, 2], [np.nan, 4], [5.25, 6]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no table"),
        ("a,b\n", "no rows"),
        ("a,b,a\n1,2,3\n", "Duplicate variable names: 'a'"),
        ("a,b\n1,2\n\n3\n", "Line 4 has 1 cell"),
        ("a,b\n1,2\n3,4,5\n", "Line 3 has 3 cells"),
        ("a,b\n1,2\n\n3,4\n5,x\n7,8\n", "'b'.*line 5 has 'x'"),
        ("a,b\n1,2\n\n3,inf\n", "'b' is infinite in line 4"),
        ('a,b\n1,"2\n3,4\n', "Line 2.*quotation"),
        ("0.5,1.5\n2,3\n", "Add a header"),
        ("yes,no\nno,no\nyes,yes\n", "Add a header"),
        ("time,0,6,12\nlexA,1,2,3\nrecA,4,5,6\n", "Transpose"),
        ("orf,t0,t1\nlexA,1,2\nrecA,4,5\nuvrD,7,8\n", "transpose"),
        ("GeneID,t0,t1\n7157,1,2\n672,4,5\n", "transpose"),
        ("a\tb\n1,200\t3\n1,350\t4\n", "decimals or thousands"),
        ("Series,a,b\nu,1,2\nu,3,4\nTotal,4,6\n", "Line 4 sums up"),
    ],
)
def test_refusals_name_the_file_and_the_cause(write, text, message):
    with pytest.raises(cw.InvalidInput, match=f"data.csv: .*{message}"):
        cw.read(write(text))


def test_floats_come_back_exactly_from_a_compressed_file(tmp_path):
    values = np.random.default_rng(0).normal(size=(200, 2)) * [1e-18, 1e18]
    pd.DataFrame(values, columns=["a", "b"]).to_csv(tmp_path / "data.csv.gz")
    assert_array_equal(cw.read(tmp_path / "data.csv.gz").values, values)


def test_truncated_archive_is_refused(tmp_path):
    (tmp_path / "data.csv.gz").write_bytes(gzip.compress(CLEAN.encode())[:-9])
    with pytest.raises(cw.InvalidInput, match="cannot be read"):
        cw.read(tmp_path / "data.csv.gz")


def test_encoding_is_never_guessed(write):
    path = write("µ,b\n1,2\n", encoding="cp1252")
    with pytest.raises(cw.InvalidInput, match="--encoding"):
        cw.read(path)
    assert cw.read(path, encoding="cp1252").variables == ("µ", "b")


def test_blank_row_without_time_is_a_gap(write):
    data = cw.read(write("a,b\n1,2\n3,4\n\n5,6\n"))
    assert_array_equal(data.values[:, 0], [1, 3, np.nan, 5])


def test_dream_layout(write):
    data = cw.read(write('"Time"\t"a"\t"b"\n\n0\t1\t2\n5\t3\t4\n\n0\t5\t6\n7\t7\t8\n'))
    assert_array_equal(data.series, [0, 0, 1, 1])


def test_several_files_are_several_series(write):
    data = cw.read([write(CLEAN), write("b,a,time\n8,7,0\n", "more.csv")])
    assert_array_equal(data.series, [0, 0, 0, 1])
    assert_array_equal(data.values[-1], [7, 8])


@pytest.mark.parametrize(
    ("path", "summary"),
    [
        ("dream4/insilico_size10_1_timeseries.tsv", "10 variables, 5 series, 105 time points"),
        ("tcell/tcell34.tsv", "58 variables, 34 series, 340 time points"),
        ("miic/ohno.csv.gz", "11 variables, 1 series, 20,415 rows, 46,235 missing"),
    ],
)
def test_reference_files(path, summary):
    assert str(cw.read(reference_data(path))).startswith(summary)


@pytest.mark.parametrize("text", ["NA\n007\n", "Gene\nNA\n\n007", "NA, 007", "NA\tx\n007\ty\n"])
def test_name_lists(write, text):
    assert read_names(write(text)) == ["NA", "007"]


@pytest.mark.parametrize(
    "text", ["NA\t007\n", "from,to\nNA,007\n", "Target,TF\n007,NA\n", "u v w\nNA 007 +\n"]
)
def test_edge_lists(write, text):
    assert read_edges(write(text))[["source", "target"]].to_numpy().tolist() == [["NA", "007"]]
