"""A table reads the same whichever of pandas' types holds its text, dates and durations."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import causalwire as cw
from causalwire.tables.live import LiveTable

AB = pd.DataFrame({"a": [1.0, 2.0, 4.0, 3.0], "b": [5.0, 7.0, 6.0, 8.0]})
DAYS = pd.date_range("2024-03-30", periods=4)
DAILY = [0, 86_400, 172_800, 259_200]
HOURS = [-12, 0, 12, 36]

text_types = pytest.mark.parametrize(
    "text", [object, "str", "string[pyarrow]", "category", pd.ArrowDtype(pa.string())], ids=str
)


@text_types
@pytest.mark.parametrize("in_index", [False, True])
def test_names_of_rows(text, in_index):
    frame = pd.DataFrame({"id": pd.Series(list("ABCD"), dtype=text), "0h": AB.a, "2h": AB.b})
    data = cw.Dataset(frame.set_index("id") if in_index else frame)
    assert data.variables == ("A", "B", "C", "D")
    assert_array_equal(data.values, AB.T)


@text_types
def test_dates_as_text(text):
    data = cw.Dataset(AB.assign(when=DAYS.strftime("%F").astype(text))[::-1])
    assert data.variables == ("a", "b")
    assert_array_equal(data.values, AB)


@text_types
def test_sample_sheet_with_names_in_its_index(text):
    sheet = pd.DataFrame({"Time": [3, 2, 1, 0]}, pd.Index(list("wxyz"), dtype=text))
    table = AB.set_axis(list("wxyz")).T.rename_axis("gene")
    assert_array_equal(cw.Dataset(table, samples=sheet).values, AB[::-1])


@pytest.mark.parametrize(
    "index",
    [
        DAYS.astype("timestamp[s][pyarrow]"),
        DAYS.astype("category"),
        pd.Index([date(2024, 1, day) for day in range(1, 5)]),
        (DAYS - DAYS[0]).astype("duration[ms][pyarrow]"),
    ],
    ids=["arrow", "category", "date", "duration"],
)
def test_unnamed_index_of_times(index):
    frame = AB.set_axis(index)
    assert_array_equal(cw.Dataset(frame).times, DAILY)
    times = LiveTable(None, None).rows(frame)["times"]
    assert_array_equal(times - times[0], DAILY)


@pytest.mark.parametrize("dtype", [object, "category"])
def test_days_stay_even_across_summer_time(dtype):
    days = pd.Series(DAYS.tz_localize("Europe/Paris")).astype(dtype)
    assert_array_equal(cw.Dataset(AB.assign(Time=days)).times, DAILY)


@pytest.mark.parametrize("duration", [timedelta, pd.Timedelta])
@pytest.mark.parametrize("as_headings", [False, True])
def test_printed_durations(duration, as_headings):
    frame = AB.set_axis(pd.Index([str(duration(hours=each)) for each in HOURS], name="Time"))
    data = cw.Dataset(frame.T if as_headings else frame.reset_index())
    assert_array_equal(data.times, np.multiply(HOURS, 3600))
    assert_array_equal(data.values, AB)


def test_times_of_day_under_another_name_do_not_sort_the_rows():
    data = cw.Dataset(AB.assign(seen=["09:00:00", "08:00:00", "10:00:00", "07:00:00"]))
    assert_array_equal(data.values[:, :2], AB)


@pytest.mark.parametrize("unit", ["s", "ms", "ns"])
@pytest.mark.parametrize("kind", [np.datetime64, np.timedelta64])
def test_live_times_are_seconds_in_any_unit(kind, unit):
    time = kind(kind(90, "s"), unit)
    assert_array_equal(LiveTable(None, None).rows({"Time": time, "a": 1, "b": 2})["times"], [90])
