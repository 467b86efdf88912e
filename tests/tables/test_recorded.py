"""The rarer things that 0.1.0 recorded about an upload. Whole files of that release are in `test_plans.py`."""

from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from tensorfill.core.axes import Axis
from tensorfill.tables.plan import Margins
from tensorfill.tables.read.recorded.labels import recorded_axis
from tensorfill.tables.read.recorded.source import Record

NO_HEADER = "Found no header; pass header=1 if the first row is one."
ABOVE, BELOW = "Passed over 1 row above the table: 'T'.", "Passed over 1 row below the table: 'Total 4'."


def time_axis(labels, instants):
    return Axis("time", tuple(labels), instants=np.array(instants, "datetime64[us]").astype(np.int64))


@pytest.mark.parametrize(
    ("label", "alias"),
    [
        ("2024-05-02", "2024-05-01 24:00"),
        ("05/02/2024", "5/2/24"),
        ("02/05/2024", "2/5/2024 12:00 AM"),
        ("2024-05-02T00:00Z", "2024-05-01T18:30:00.000-05:30"),
        ("2 May 2024", "May 2, 2024"),
        ("02.05.24", "20240502"),
        ("45414", "45414.0"),
        ("1714608000", "2024-05-02 02:00 +02"),
    ],
)
def test_another_spelling_of_a_time_finds_its_recorded_label(label, alias):
    axis = time_axis(["2024-02-05", label], ["2024-02-05", "2024-05-02"])
    plan = recorded_axis(axis, pl.DataFrame({"time": ["2024-02-05", label, alias, None]}))
    assert plan.aliases == {alias: 1}


def test_a_skipped_label_is_split_as_the_given_ones_are():
    labels = [f"13 May 2024 {hour}:00 PM" for hour in (1, 2, 3)]
    axis = time_axis(labels, [f"2024-05-13T{hour}" for hour in (13, 14, 15)])
    plan = recorded_axis(axis, pl.DataFrame({"date": ["13 May 2024"] * 2, "time": ["1:00 PM", "3:00 PM"]}))
    assert plan.added == [["13 May 2024"], ["2:00 PM"]]


@pytest.mark.parametrize(
    ("lines", "names", "notes", "margins"),
    [
        ("|T|||a,b|1,2", "a,b", [ABOVE], {"titles": 4}),
        ("T||,|1,2|3,4", "column_1,column_2", [NO_HEADER, ABOVE], {"titles": 2, "has_header": False}),
        ("T|,|1,2|3,4", "column_1,column_2", [ABOVE], {"titles": 1}),
        ("b|r,2|s,4", "column_1,b", [], {"lacks_corner": True}),
        ("a,b|1,2|,||Total,4|", "a,b", [BELOW], {"footers": 4}),
        ("a,b|1,2|Total,4|", "a,b", [], {}),
    ],
)
def test_margins_follow_from_the_notes_and_the_names(lines, names, notes, margins):
    rows = [line.split(",") if line else [] for line in lines.split("|")]
    sheet = SimpleNamespace(head=lambda count: rows[:count], tail=lambda count: rows[-count:])
    reading = {"notes": notes, "columns": [{"name": name} for name in names.split(",")], "axes": [{}]}
    assert Record(reading, {}, False).margins(sheet) == Margins(width=2, **margins)
