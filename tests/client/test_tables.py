import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow
import pytest
from numpy.testing import assert_array_equal

import causalwire as cw

AB = {"a": [1.0, 2.0, 4.0, 3.0], "b": [5.0, 7.0, 6.0, 8.0]}


def test_array_is_not_copied():
    values = np.arange(6.0).reshape(3, 2)
    data = cw.Dataset(values)
    assert data.variables == ("x0", "x1")
    assert np.shares_memory(data.values, values)


def test_arrays_need_no_pandas():
    code = (
        "import causalwire, sys; causalwire.Dataset([[[1, 2]]]); assert 'pandas' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_masked_series_of_integers():
    data = cw.Dataset(np.ma.masked_equal(np.arange(8).reshape(2, 2, 2), 3))
    assert_array_equal(data.values, [[0, 1], [2, np.nan], [4, 5], [6, 7]])
    assert_array_equal(data.series, [0, 0, 1, 1])


@pytest.mark.parametrize("name", ["Time", "STEP", "time_point", "time (min)", "Time_h", "Day"])
def test_time_is_found_by_name(name):
    data = cw.Dataset({name: [0, 10, 20, 40], **AB})
    assert data.variables == ("a", "b")
    assert_array_equal(data.times, [0, 10, 20, 40])
    assert [note.code for note in data.notes if note.code != "TIME_UNIT"] == ["TIME_COLUMN"]


@pytest.mark.parametrize("name", ["T", "timeless", "rep", "x"])
def test_variables_with_suggestive_names_stay(name):
    assert cw.Dataset({name: [0.5, 1.5, 2.5, 3.5], **AB}).variables == (name, "a", "b")


def test_axes_in_the_index_and_rows_in_any_order():
    frame = pd.DataFrame({"Replicate": list("vuvu"), "Time": [1, 1, 0, 0], **AB})
    data = cw.Dataset(frame.set_index(["Replicate", "Time"]))
    assert data.series_labels == ("v", "u")
    assert_array_equal(data.values[:, 0], [4, 1, 3, 2])


def test_concatenated_frames_are_separate_series():
    data = cw.Dataset(pd.concat({"u": pd.DataFrame(AB), "v": pd.DataFrame(AB)}))
    assert data.series_labels == ("u", "v")


@pytest.mark.parametrize(
    ("index", "step"),
    [
        (pd.date_range("2024-01-01", periods=4, freq="h"), 3600),
        (pd.date_range("2024-03-30", periods=4, freq="D", tz="Europe/Paris"), 86_400),
        (pd.period_range("2024-01", periods=4, freq="M"), 2_629_746),
        (pd.to_timedelta([0, 1, 2, 3], "min"), 60),
        (pd.Index(["0", "30 min", "1h", "1.5 h"], name="time"), 1800),
        (pd.Index([f"2024-01-0{day}" for day in "1234"], name="Date"), 86_400),
    ],
)
def test_dates_and_durations_become_seconds(index, step):
    assert_array_equal(cw.Dataset(pd.DataFrame(AB, index)).times, step * np.arange(4))


def test_kinds_of_column():
    data = cw.Dataset(
        {
            "on": [True, False, True, True],
            "count": pd.array([1, None, 3, 4], "Int64"),
            "damage": ["None", "Mild", None, "None"],
            "dose": pd.Categorical(["lo", "hi", "lo", None], ["lo", "hi"], ordered=True),
            "ratio": ["<0.2", ">0.2", "<0.2", ">0.2"],
        }
    )
    assert data.categories == {
        "damage": cw.Categories(("Mild", "None")),
        "dose": cw.Categories(("lo", "hi"), ordered=True),
        "ratio": cw.Categories(("<0.2", ">0.2")),
    }
    assert_array_equal(
        data.values.T[:4], [[1, 0, 1, 1], [1, np.nan, 3, 4], [1, 0, np.nan, 1], [0, 1, 0, np.nan]]
    )


def test_labels_that_look_alike_are_noted():
    data = cw.Dataset({"state": ["low", "LOW", "low", "low"], **AB})
    assert [note.code for note in data.notes] == ["SIMILAR_LABELS"]


def test_list_matches_columns_and_levels_by_name():
    data = cw.Dataset([{"a": [1, 2], "s": ["y", "z"]}, {"s": ["x", "y"], "a": [3, 4]}])
    assert data.categories["s"].levels == ("x", "y", "z")
    assert_array_equal(data.values, [[1, 1], [2, 2], [3, 0], [4, 1]])
    assert_array_equal(data.series, [0, 0, 1, 1])


def test_anndata_takes_only_its_axes_from_obs():
    obs = pd.DataFrame({"age": [2, 1], "total_counts": [9, 8]}, ["cell1", "cell2"])
    annotated = SimpleNamespace(X=np.array([[1, 2], [3, 4]]), var_names=["g", "h"], obs=obs)
    data = cw.Dataset(annotated, time="age")
    assert data.variables == ("g", "h")
    assert_array_equal(data.values, [[3, 4], [1, 2]])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"Time": range(4), "Step": range(4), **AB}, "'Time' and 'Step'.*time option"),
        ({"c": [1, 2, "oops", 4], **AB}, "'c'.*row 3 has 'oops'"),
        ({"c": ["1%", "2%", "3%", "4%"], **AB}, "'c'.*row 1"),
        ({"Time": [0, 1, 1, 2], **AB}, "Time 1 is repeated"),
        ({"Date": ["01/02/2024"] * 4, **AB}, "2024-01-31"),
        ({"a": [1, np.inf], "b": [1, 2]}, "'a' is infinite in row 2"),
        ({"a": [1], "b": [1, 2]}, "one length"),
        ([AB, {"a": [1], "c": [2]}], "'b' and 'c'"),
        (pd.DataFrame(np.eye(2), ["g", "h"], [0.0, 0.5]), "layout option"),
        (pd.DataFrame(np.eye(2), columns=["a", "a"]), "Duplicate"),
        (np.ones(5), "shape"),
        (np.ones((3, 2), complex), "real numbers"),
        ("data.csv", "cw.read"),
    ],
)
def test_refusals_name_the_cause(data, message):
    with pytest.raises(cw.InvalidInput, match=message):
        cw.Dataset(data)


def noise_with(**axes):
    values = np.random.default_rng(0).normal(size=(300, 2))
    return pd.DataFrame(values, columns=["a", "b"]).assign(**axes)


@pytest.mark.parametrize(
    "times",
    [np.r_[0:150, np.arange(150) + 0.5], np.r_[0:100, 50.3:150, 20.6:120]],
)
def test_runs_that_overlap_in_time_are_not_interleaved(times):
    with pytest.raises(cw.InvalidInput, match=r"overlap in time.*series option"):
        cw.Dataset(noise_with(Time=times))


@pytest.mark.parametrize(
    "times",
    [
        np.random.default_rng(0).permutation(300),
        np.arange(300)[::-1],
        np.r_[150:300, 0:150],
        np.r_[0:100, 101:300, 100],
    ],
)
def test_sorting_by_time_is_noted(times):
    data = cw.Dataset(noise_with(Time=times))
    assert_array_equal(data.times, np.arange(300))
    assert "ROWS_SORTED" in {note.code for note in data.notes}


@pytest.mark.parametrize(
    ("slow", "fast", "period"), [("Day", "Hour", 24), ("Year", "Month", 12), ("Day", "Time", 24)]
)
def test_a_time_split_over_two_columns_is_refused(slow, fast, period):
    frame = noise_with(**{slow: np.arange(300) // period, fast: np.arange(300) % period})
    with pytest.raises(cw.InvalidInput, match=f"'{slow}' and '{fast}'") as caught:
        cw.Dataset(frame)
    assert caught.value.reason == "AMBIGUOUS_COLUMN"
    assert cw.Dataset(frame, series=slow).variables == ("a", "b")


@pytest.mark.parametrize("value", [np.array([1, 0]), pd.Series([True]), [True], "yes", pd.NA])
def test_an_option_of_the_wrong_type_is_refused(value):
    with pytest.raises(cw.InvalidInput, match="all_pairs must be True or False"):
        cw.infer(AB, all_pairs=value)
    with pytest.raises(cw.InvalidInput, match="method must be one of"):
        cw.Granger(method=value)


@pytest.mark.parametrize(
    "name",
    ["hpi", "ZT", "t", "min", "Time after infection (h)", "Hours post infection", "Elapsed time"],
)
def test_a_doubtful_name_is_the_time_only_if_its_values_fit(name):
    assert cw.Dataset({name: [0, 2, 4, 8], **AB}).times.tolist() == [0, 2, 4, 8]
    assert cw.Dataset({name: [4, 0, 9, 2], **AB}).variables == (name, "a", "b")


def test_days_are_the_time_in_any_order_of_rows():
    assert cw.Dataset({"Day": [4, 0, 6, 2], **AB}).values[:, 0].tolist() == [2, 3, 1, 4]
    data = cw.Dataset({"Day": [0, 0, 1, 1, 7, 7], "Rep": [1, 2] * 3, "a": range(6), "b": 0})
    assert data.times.tolist() == [0, 1, 7] * 2
    assert data.values[:, 0].tolist() == [0, 2, 4, 1, 3, 5]


@pytest.mark.parametrize("name", ["Mouse", "Genotype", "Sample", "ID", "Biological replicate"])
@pytest.mark.parametrize("rows", [[0, 1, 2, 3], [0, 2, 1, 3]])
def test_a_column_that_accounts_for_repeated_times_is_the_series(name, rows):
    data = cw.Dataset(pd.DataFrame({name: [7, 7, 9, 9], "Time": [0, 1] * 2, **AB}).iloc[rows])
    assert (data.variables, data.series_labels) == (("a", "b"), ("7", "9"))
    assert data.values[:, 0].tolist() == AB["a"]


def test_a_treatment_that_changes_within_a_series_is_a_variable():
    data = cw.Dataset({"Treatment": [0, 1, 1, 0], "Time": [0, 1] * 2, **AB})
    assert data.values[:, 0].tolist() == [0, 1, 1, 0]


@pytest.mark.parametrize("name", ["Notes", ""])
def test_remarks_are_no_variable(name):
    assert cw.Dataset({**AB, name: [None, "bubble", None, None]}).variables == ("a", "b")


def test_a_word_in_most_rows_does_not_turn_measurements_into_levels():
    with pytest.raises(cw.InvalidInput, match="row 2 has 'Undetermined'"):
        cw.Dataset({"Cq": [30.5, *["Undetermined"] * 3], **AB})
    doses = cw.Dataset({"dose": ["0.5", "control"] * 2, **AB}).categories["dose"]
    assert doses.levels == ("0.5", "control")


def test_tables_timed_in_different_units_share_the_smallest():
    hours, minutes = {"Time (h)": [0, 1, 2, 3], **AB}, {"Time_min": [0, 60, 120, 180], **AB}
    data = cw.Dataset([hours, minutes])
    assert data.times.tolist() == [0, 60, 120, 180] * 2
    assert data.notes[-1] == "Times are counted in minutes."
    spelled, bare = {"Time": ["0h", "1h", "2h", "3h"], **AB}, {"Times": [0, 1, 2, 3], **AB}
    assert cw.Dataset([spelled, hours]).times.tolist() == [0, 3600, 7200, 10800] * 2
    assert cw.Dataset([bare, hours]).times.tolist() == [0, 1, 2, 3] * 2
    with pytest.raises(cw.InvalidInput, match="table '2' have no unit"):
        cw.Dataset([spelled, bare])


@pytest.mark.parametrize(
    ("cells", "times", "first"),
    [
        ("0:00 0:30 1:00 1:30", [0, 30, 60, 90], 1),
        ("22:00 23:00 00:00 01:00", [1320, 1380, 1440, 1500], 1),
        ("22:00:00 23:00:00 00:00:00 01:00:00", [79_200, 82_800, 86_400, 90_000], 1),
        ("10:00 11:00 08:00 09:00", [480, 540, 600, 660], 4),
        ("0h 0,125h 0,5h 1h", [0, 450, 1800, 3600], 1),
    ],
)
def test_times_of_day_and_decimal_commas(cells, times, first):
    data = cw.Dataset({"Time": cells.split(), **AB})
    assert (data.times.tolist(), data.values[0, 0]) == (times, first)


def test_a_column_of_arrow_lists_is_refused_by_name():
    lists = pd.array([[1, 2]] * 3, dtype=pd.ArrowDtype(pyarrow.list_(pyarrow.int64())))
    frame = pd.DataFrame({"Time": [0, 1, 2], "a": [1.0, 3, 2], "b": [2.0, 1, 5], "c": lists})
    with pytest.raises(cw.InvalidInput, match="'c' holds neither"):
        cw.Dataset(frame)


@pytest.mark.parametrize("axes", [{}, {"Time": range(3)}])
def test_a_dataset_owns_its_values(axes, tmp_path):
    frame = pd.DataFrame([[1.0, 2], [3, 1], [2, 5]], columns=["a", "b"]).assign(**axes)
    frame.to_csv(tmp_path / "data.csv", index=False)
    datasets = cw.Dataset(frame), cw.read(tmp_path / "data.csv")
    frame.loc[0, "a"] = 9
    for dataset in datasets:
        dataset.values[1, 0] = 7
        assert dataset.values[:, 0].tolist() == [1, 7, 2]
