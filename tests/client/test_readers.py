import gzip

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import causalwire as cw
from causalwire.readers import delimited
from causalwire.readers.lists import read_edges, read_names, read_positions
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
    "title with a comma": "Heat shock, March 2024\n" + CLEAN,
    "title of several cells": "Plate,7,\nOperator,Ann,\n\n" + CLEAN,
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


@pytest.mark.parametrize(
    ("text", "mark", "expected"),
    [
        ("a\tb\n1,200\t3\n", ",", [1.2, 3]),
        ("a\tb\n1,200\t1,234,567.5\n", ".", [1200, 1234567.5]),
        ("a;b\n1.200;1 234,5\n", ",", [1200, 1234.5]),
    ],
)
def test_the_decimal_option_settles_grouped_digits(write, text, mark, expected):
    assert cw.read(write(text), decimal=mark).values.tolist() == [expected]


def test_local_dates_are_read_only_beyond_doubt(write):
    text = "Date,a,b\n01/02/2024,1,2\n{}/02/2024,3,4\n"
    assert cw.read(write(text.format(13))).times[1] == 12 * 86_400
    with pytest.raises(cw.InvalidInput, match="--dates day-first"):
        cw.read(write(text.format("03")))
    assert cw.read(write(text.format("03")), dates="day-first").times[1] == 2 * 86_400


@pytest.fixture(params=["with Arrow", "without Arrow"])
def small_blocks(request, monkeypatch):
    monkeypatch.setattr(delimited, "_OPENING_CHARACTERS", 50)
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", 50)
    monkeypatch.setattr(delimited, "_CHARACTERS_PER_COLUMN", 25)
    if request.param == "without Arrow":
        monkeypatch.setattr(delimited, "find_spec", lambda name: None)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("style", [{}, {"sep": ";", "decimal": ","}, {"quoting": 1}])
def test_blocks_join_into_the_whole_table(write, style):
    values = np.random.default_rng(0).normal(size=(60, 2))
    values[40, 0] = np.nan
    frame = pd.DataFrame(values, columns=["a", "b"])
    frame = frame.assign(Series=["1"] * 30 + ["two\nlines"] * 30, Time=[*range(30)] * 2)
    data = cw.read(write(frame.to_csv(**style)))
    assert data.series_labels == ("1", "two\nlines")
    assert_array_equal(data.values, values)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1.5\tx", "line 83 has 'x'"),
        ("1.5", "Line 83 has 1 cell"),
        ("1\t2,5", "line 83, column 'b'"),
    ],
)
def test_a_fault_in_a_late_block_is_placed(write, row, message):
    rows = "".join(f"{number}.5\t{number}\n" for number in range(40))
    with pytest.raises(cw.InvalidInput, match=message):
        cw.read(write(f"a\tb\n{rows}\n{rows}{row}\n{rows}"))


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("blank", ["\n", ",\n"])
def test_blank_rows_are_gaps_in_any_block(write, blank):
    data = cw.read(write("a,b\n" + blank.join(["1,2\n" * 25] * 4)))
    assert np.flatnonzero(np.isnan(data.values[:, 0])).tolist() == [25, 51, 77]


@pytest.mark.parametrize("text", ["007,1.5,2\n", "Y;name;X\n2;007;1,5\n", '"x" "y"\n"007" 1.5 2\n'])
def test_positions(write, text):
    assert read_positions(write(text)) == {"007": (1.5, 2)}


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


def test_semicolons_in_annotations_do_not_split_a_csv(write):
    data = cw.read(write('Geneid,Chr,0h,2h\na,I;I,1,2\nb,"X;X, Y",3,4\nc,V;V,5,6\n'))
    assert data.values.tolist() == [[1, 3, 5], [2, 4, 6]]


def test_identifiers_that_are_numbers_under_a_header_as_r_writes_it(write):
    data = cw.read(write("0h\t2h\n7157\t1\t2\n672\t3\t4\n1956\t5\t6\n"), layout="rows")
    assert (data.variables, data.values[0].tolist()) == (("7157", "672", "1956"), [1, 3, 5])
