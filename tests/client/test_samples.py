"""Tables of independent samples: ordered levels, identifiers, and which way round they lie."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import causalwire as cw
from causalwire.dataset import Table
from tests.reference import reference_data

FRAME = pd.DataFrame(
    {
        "dose": ["low", "high", None, "mid", "low", "low"],
        "grade": [3, 1, 2.5, np.nan, 1, 3],
        "ill": [True, False] * 3,
    }
)
DOSES = ["low", "mid", "high"]


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_levels_are_matched_by_name(dtype):
    levels = {"ill": [True, False], "grade": ["3.0", 2.5, 1], "dose": DOSES}
    data = cw.Dataset(FRAME.astype({"dose": dtype}), levels=levels)
    assert_array_equal(
        data.values.T, [[0, 2, np.nan, 1, 0, 0], [0, 2, 1, np.nan, 2, 0], [0, 1] * 3]
    )
    assert data.categories["dose"] == cw.Categories(tuple(DOSES), ordered=True)


def test_levels_leave_the_callers_array_alone():
    values = np.array([[1.0, 5], [2, 6]])
    assert cw.Dataset(values, levels={"x1": [6, 5]}).values[:, 1].tolist() == [1, 0]
    assert values[0, 1] == 5


@pytest.mark.parametrize(
    ("levels", "message"),
    [
        ({"Dose": DOSES}, "given for 'Dose'"),
        ({"dose": [*DOSES, "huge"]}, "no level 'huge'"),
        ({"dose": ["low", "high"]}, "holds 'mid'"),
        ({"grade": [1, 3]}, "holds '2.5'"),
        ({"grade": [1, 2.5, 3, "top"]}, "no level 'top'"),
        ({"grade": [1, "1.0", 2.5, 3]}, "repeat"),
        ({"dose": set(DOSES)}, "from low to high"),
        ({"dose": "low"}, "from low to high"),
        ([DOSES], "must map"),
    ],
)
def test_wrong_levels_are_refused(levels, message):
    with pytest.raises(cw.InvalidInput, match=message):
        cw.Dataset(FRAME, levels=levels)


def test_a_file_of_levels_covers_all_the_data_files(write):
    parts = [write("a,b\nlow,1\nlow,2\n"), write("b,a\n3,high\n4,high\n", "more.csv")]
    order = write("var_names\tvar_type\tlevels_increasing_order\nb\t1\tNA\na\t0\tlow, high", "o")
    data = cw.read(parts, levels=order)
    assert data.values[:, 0].tolist() == [0, 0, 1, 1]
    assert "'var_type'" in data.notes[-1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('a,"x,y"\n', "no column of levels"),
        ("variable,levels\na,x,y\n", "quotation marks"),
        ("variable,levels\na,x\na,y\n", "repeats 'a'"),
    ],
)
def test_malformed_files_of_levels_are_refused(write, text, message):
    with pytest.raises(cw.InvalidInput, match=message):
        cw.read(write("a,b\nx,1\ny,2\n"), levels=write(text, "levels.csv"))


@pytest.mark.parametrize("code", [-1, 0.5, 2])
def test_a_stray_code_is_found_in_any_block(code):
    values = np.zeros((40_000, 2))
    values[:, 0], values[5, 1], values[-1, 1] = 7.5, np.nan, code
    with pytest.raises(cw.InvalidInput, match="Row 40000 of 'b'"):
        cw.Dataset.from_table(
            Table(values, ["a", "b"], categories={"b": cw.Categories(("x", "y"))})
        )


def named_rows(write, header, position=0):
    """A file whose rows have distinct names in one column."""
    lines = [header]
    for number in range(12):
        cells = [str(number % 3)] * header.count(",")
        cells.insert(position, f"ACGT{number}-1")
        lines.append(",".join(cells))
    return write("\n".join(lines))


@pytest.mark.parametrize(
    ("header", "position"),
    [
        ("barcode,Gata1,Gata2,Gata3", 0),
        ("id,V001,V002,V003,V004", 0),
        ("x0,x1,name,x2", 2),
        ("Hoxa5,Hoxa9,Hoxa10,label", 3),
        ("cell,T1,T2,T3", 0),
    ],
)
def test_identifiers_of_samples_are_kept_for_the_analysis(write, header, position):
    data = cw.read(named_rows(write, header, position))
    assert len(data.categories[header.split(",")[position]].levels) == 12


def test_unnamed_identifiers_are_left_out(write):
    data = cw.read(named_rows(write, ",a,b"))
    assert (data.variables, data.notes[0].code) == (("a", "b"), "COLUMN_IGNORED")


@pytest.mark.parametrize(
    "header",
    [
        "probe,wild,mutant",
        "Gene name,a,b",
        ",t0,t1,t2",
        "name,wt_0h,wt_4h",
        "id,alpha0,alpha7,alpha14",
        "ID_REF,GSM101,GSM102",
    ],
)
def test_genes_as_rows_are_recognised(write, header):
    data = cw.read(named_rows(write, header))
    assert data.values.shape == (header.count(","), 12)
    assert data.notes[0].code == "LAYOUT"


def test_reference_categories():
    order = reference_data("miic", "ohno.state_order.csv")
    ohno = cw.read(reference_data("miic", "ohno.csv.gz"), levels=order)
    assert str(ohno) == "11 variables, 1 series, 20,415 rows, 46,235 missing values"
    assert ohno.categories["RecDominance"] == cw.Categories(("AR", "AD"), ordered=True)
    assert ohno.categories["CancerMutation"].levels == ("1", "2", "3")
    insurance = cw.read(reference_data("miic", "insurance.csv.gz"))
    assert "None" in insurance.categories["Accident"].levels
