from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest

from tensorfill.core.axes import UNKNOWN, Axis
from tensorfill.tables.read.guess.axes import read_axis
from tensorfill.tables.read.placing import LabelColumns
from tests.support.tables import cells, read, write


def axis_of(labels, name="label", date_order=None):
    return read_axis(LabelColumns([name], pl.DataFrame({name: labels})), date_order)


def test_numbers_are_sorted_and_kept_as_written():
    found = axis_of(["10", "001001", "9.50", "10", "-1"])
    assert found.axis.labels == ("-1", "9.50", "10", "001001")
    assert found.codes.tolist() == [2, 3, 1, 2, 0]


def test_text_keeps_its_order_whatever_its_padding_or_unicode_form():
    assert axis_of(["Zürich", "Bern ", "Zu\u0308rich", "Bern"]).axis.labels == ("Zürich", "Bern")


@pytest.mark.parametrize(
    ("pattern", "step"),
    [
        ("%Y-%m-%d %H:%M:%S", timedelta(hours=1)),
        ("%Y/%m/%d %H:%M", timedelta(minutes=10)),
        ("%Y-%m-%dT%H:%M:%S.000Z", timedelta(hours=1)),
        ("%Y-%m-%dT%H:%M:%S+05:30", timedelta(hours=1)),
        ("%d.%m.%Y", timedelta(days=1)),
        ("%d/%m/%Y", timedelta(days=1)),
        ("%-m/%-d/%Y %-I:%M %p", timedelta(hours=6)),
        ("%-d %b %Y", timedelta(days=7)),
        ("%B %-d, %Y", timedelta(days=1)),
        ("%Y%m%d", timedelta(days=1)),
        ("%H:%M", timedelta(minutes=15)),
    ],
)
def test_times_are_sorted_and_a_skipped_one_is_spelled_like_the_others(pattern, step):
    labels = [(datetime(2024, 2, 20) + n * step).strftime(pattern) for n in range(20)]
    found = axis_of((labels[:11] + labels[12:])[::-1], "date")
    assert (found.axis.labels, len(found.skipped)) == (tuple(labels), 1)


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("month", ["2023-11", "2023-12", "2024-01", "2024-02", "2024-03"]),
        ("month", ["2023-12-31", "2024-01-31", "2024-02-29", "2024-03-31", "2024-04-30"]),
        ("quarter", ["2023-01-01", "2023-04-01", "2023-07-01", "2023-10-01", "2024-01-01"]),
        ("date", ["45000", "45000.25", "45000.5", "45000.75", "45001"]),
        ("year", ["1999", "2000", "2001", "2002", "2003"]),
        ("timestamp", ["1700000000", "1700000060", "1700000120", "1700000180", "1700000240"]),
        (
            "day",
            [f"2024-03-{day} 00:00+01:00" for day in (29, 30, 31)]
            + [f"2024-04-0{d} 00:00+02:00" for d in (1, 2)],
        ),
    ],
)
def test_calendar_steps_are_regular(name, labels):
    assert axis_of(labels[:2] + labels[3:], name).axis.labels == tuple(labels)


def test_the_hour_that_the_clocks_repeat_is_two_hours():
    labels = [
        "2024-10-27 01:00+02:00",
        "2024-10-27 02:00+02:00",
        "2024-10-27 02:00+01:00",
        "2024-10-27 03:00+01:00",
    ]
    assert axis_of(labels[::-1]).axis.labels == tuple(labels)


def test_weekends_that_never_occur_are_no_gaps():
    days = [datetime(2024, 4, 1) + timedelta(days=n) for n in range(28)]
    found = axis_of([day.date() for day in days if day.weekday() < 5 and day.day != 10])
    assert (found.size, len(found.skipped), found.axis.cycles) == (20, 1, (5,))


def test_irregular_times_are_only_sorted():
    found = axis_of(["2024-05-01 10:07", "2024-05-01 10:00", "2024-05-01 10:09", "2024-05-03 00:00"])
    assert (found.codes.tolist(), found.step) == ([1, 0, 2, 3], None)


def test_one_instant_spelled_twice_is_one_label():
    assert axis_of(["2024-05-01 23:00", "2024-05-01 24:00", "2024-05-02", "2024-05-02 01:00"]).size == 3


def test_date_and_time_columns_make_one_axis_with_its_cycles(tmp_path):
    hours = [datetime(2024, 5, 13) + timedelta(hours=n) for n in range(400) if n != 24]
    path = write(
        tmp_path, "Date;Time;CO\n" + "".join(f"{at:%d/%m/%Y;%H.%M.%S};{at.hour},5\n" for at in hours)
    )
    dataset = read(path)
    assert dataset.axes[0].labels[24] == "14/05/2024 00.00.00"
    assert dataset.observations.axes[0].cycles == (24, 168)
    assert read(path, axes="Date,Time").reading.shape == [17, 24]
    assert cells(read(path, axes="Date+Time")) == cells(dataset)


def test_dates_across_the_header_are_a_time_axis(tmp_path):
    dataset = read(write(tmp_path, "site,2024-05-04,2024-05-01,2024-05-02\na,4,1,2\nb,8,5,6\n"))
    assert dataset.axes[1].labels == tuple(f"2024-05-0{day}" for day in range(1, 5))
    assert cells(dataset)["b", "2024-05-04"] == 8


def test_irregular_times_in_several_zones_are_sorted_by_their_instants():
    found = axis_of(["2024-05-01T02:00Z", "2024-05-01T03:00+02:00"])
    assert (found.codes.tolist(), found.axis.labels[0]) == ([1, 0], "2024-05-01T03:00+02:00")


@pytest.mark.parametrize("labels", [["1:10", "1:20", "1:40"], ["2024-01", "2024-03", "2024-04", "2024-37"]])
def test_labels_that_only_resemble_times_are_text(labels):
    found = axis_of(labels)
    assert (found.kind, found.axis.labels) == ("text", tuple(labels))


def test_a_time_of_day_may_have_no_leading_zero(tmp_path):
    dataset = read(
        write(tmp_path, "Date,Time,v\n" + "".join(f"5/13/2024,{hour}:00,1\n" for hour in (7, 9, 10)))
    )
    assert dataset.axes[0].labels[:2] == ("5/13/2024 7:00", "5/13/2024 8:00")


def test_a_time_with_no_zone_is_on_the_labels_own_clock():
    labels = (
        "2024-10-27T01:00+02:00",
        "2024-10-27T02:00+02:00",
        "2024-10-27T02:00+01:00",
        "2024-10-27T03:00+01:00",
    )
    axis = Axis("time", labels, instants=np.array([pd.Timestamp(each).value // 1000 for each in labels]))
    asked = ["2024-10-27 01:00", "2024-10-27 03:00", "2024-10-27 02:00", "2024-10-27 01:00Z"]
    assert axis.find_all(asked, 4).tolist() == [0, 3, UNKNOWN, 2]
    assert axis.with_labels(["2024-10-27 04:00"]).instants[0] - axis.instants[-1] == 3_600_000_000
