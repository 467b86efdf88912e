"""Each column's role follows from its values first and its name second, and a layout from what it implies."""

from datetime import datetime, timedelta
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.datasets import load_iris

from tensorfill.core.errors import InputError
from tests.support.tables import cells, copy_of, read, write

HOUR, DAY = timedelta(hours=1), timedelta(days=1)


def names(dataset):
    return [axis.name for axis in dataset.axes]


def series(header, spell, step, start=datetime(2023, 12, 20), count=60, without=(30,)):
    return (
        header
        + ",v\n"
        + "".join(
            f"{spell(start + n * step)},{'' if n == 5 else n % 7 + 0.5}\n"
            for n in range(count)
            if n not in without
        )
    )


def formatted(pattern):
    return lambda time: time.strftime(pattern)


SPELLINGS = {
    "day": ("when", formatted("%Y%m%d"), DAY),
    "hour": ("when", formatted("%Y%m%d%H"), HOUR),
    "minute": ("when", formatted("%Y%m%d%H%M"), HOUR / 6),
    "second": ("when", formatted("%Y%m%d%H%M%S"), HOUR / 120),
    "with a colon": ("when", formatted("%Y%m%d:%H%M"), HOUR),
    "with a T": ("when", formatted("%Y%m%dT%H%M"), HOUR),
    "week": ("when", formatted("%G-W%V"), 7 * DAY),
    "day of the year": ("date", formatted("%Y%j"), DAY),
    "milliseconds": (
        "timestamp",
        lambda time: int((time - datetime(1970, 1, 1)).total_seconds()) * 1000,
        HOUR,
    ),
    "a start and an end": (
        "start,end",
        lambda time: f"{time:%Y%m%d%H%M},{time + HOUR / 2:%Y%m%d%H%M}",
        HOUR / 2,
    ),
    "a period": ("when", lambda time: f"{time:%d.%m.%Y %H:%M} - {time + HOUR:%d.%m.%Y %H:%M}", HOUR),
    "two dates and clocks": ("d1,t1,d2,t2", lambda time: f"{time:%F,%H:%M},{time + HOUR:%F,%H:%M}", HOUR),
    "a named zone": ("when", formatted("%Y-%m-%d %H:%M CET"), HOUR),
    "half hours of a day of the year": (
        "Year,DoY,Hour",
        lambda time: f"{time:%Y,%-j},{time.hour + time.minute / 60:g}",
        HOUR / 2,
    ),
    "hours with minutes": (
        "yr,jday,hhmm",
        lambda time: f"{time:%Y,%-j},{time.hour * 100 + time.minute}",
        HOUR / 2,
    ),
    "hours from 1 to 24": (
        "YYYYMMDD,HH",
        lambda time: f"{time - HOUR:%Y%m%d},{(time - HOUR).hour + 1}",
        HOUR,
    ),
    "short names": ("#YY,MM,DD,hh,mm", formatted("%Y,%m,%d,%H,%M"), HOUR / 6),
    "day first": ("Day,Month,Year", formatted("%-d,%b,%Y"), DAY),
    "a date and its parts": ("date,year,month,day,weekday", formatted("%F,%Y,%m,%d,%A"), DAY),
    "a station and a time": ("STATION_ID,site,when", formatted("1234,Pier,%Y%m%d%H"), HOUR),
}


@pytest.mark.parametrize("kind", SPELLINGS)
def test_a_time_in_any_spelling_is_one_axis_and_a_skipped_one_is_spelled_alike(tmp_path, kind):
    path = write(tmp_path, series(*SPELLINGS[kind]))
    reading = read(path).reading
    assert (reading.shape, reading.axes[0].kind, reading.axes[0].skipped) == ([60, 1], "time", 1)
    whole = series(*SPELLINGS[kind], without=()).splitlines()
    assert [line.rpartition(",")[0] for line in copy_of(path).decode().splitlines()] == [
        line.rpartition(",")[0] for line in whole
    ]


@pytest.mark.parametrize(
    ("header", "labels"),
    [
        ("period", [f"{2020 + n // 4}-Q{n % 4 + 1}" for n in range(16)]),
        ("period", [f"{2020 + n // 12}M{n % 12 + 1:02}" for n in range(16)]),
        ("month", [f"{2020 + n // 12}{n % 12 + 1:02}" for n in range(16)]),
        ("year,quarter", [f"{2020 + n // 4},Q{n % 4 + 1}" for n in range(16)]),
        ("Month,Day", [f"{datetime(2001, 6, 23) + n * DAY:%-m,%-d}" for n in range(16)]),
    ],
)
def test_periods_follow_the_calendar(tmp_path, header, labels):
    rows = [f"{label},{n % 3}.5\n" for n, label in enumerate(labels)]
    copy = copy_of(write(tmp_path, "".join([f"{header},v\n", *rows[:8], *rows[9:]])))
    assert copy.decode().splitlines()[9:11] == [f"{labels[8]},625.0", rows[9].strip()]


def test_counters_flags_and_lists_are_no_measurements(tmp_path):
    rows = [
        f"2024-05-{n + 1:02},{n + 40},{n % 6}.5,{n % 3},{n % 2 + 1},{'2;1' if n == 4 else n}\n"
        for n in range(20)
    ]
    reading = read(write(tmp_path, "".join(["day,RECORD,heat,heat_QC,QN_9,counts\n", *rows]))).reading
    assert reading.ignored == ["RECORD", "heat_QC", "QN_9", "counts"]


@pytest.mark.parametrize("name", ["id", "who"])
def test_visits_at_their_own_times_are_a_series_for_each_patient(tmp_path, name):
    rng = np.random.default_rng(0)
    times = np.datetime64("2020-01-01T00:00") + np.sort(rng.choice(40_000, (15, 12), replace=False))
    label = "{}".format if name == "id" else "p{}".format
    rows = [
        f"{label(7000 + n)},{time},{n + rng.random():.2f}\n" for n, own in enumerate(times) for time in own
    ]
    assert read(write(tmp_path, "".join([f"{name},time,value\n", *rows]))).reading.shape == [15, 180]


def passengers(rng, count=400):
    columns = {
        "survived": rng.integers(2, size=count),
        "class": rng.integers(1, 4, count),
        "sex": rng.choice(["f", "m"], count),
    }
    return pd.DataFrame(
        columns | {"age": rng.integers(1, 70, count), "fare": rng.lognormal(3, 1, count).round(1)}
    )


RECORDS = {
    "iris": lambda rng: (
        load_iris(as_frame=True).frame.astype({"target": str}).replace({"0": "a", "1": "b", "2": "c"})
    ),
    "passengers": passengers,
    "one value": lambda rng: passengers(rng)[["sex", "class", "age"]],
    "incomes": lambda rng: passengers(rng, 120).assign(age=rng.integers(9000, 90_000, 120)),
    "a survey": lambda rng: pd.DataFrame(rng.integers(1, 6, (100, 9))).add_prefix("q"),
}


@pytest.mark.parametrize("kind", RECORDS)
def test_records_are_records_whichever_column_has_the_gaps(tmp_path, kind):
    table = RECORDS[kind](rng := np.random.default_rng(0))
    for column in table:
        given = table.assign(**{column: table[column].astype(object).mask(rng.random(len(table)) < 0.15)})
        assert read(write(tmp_path, given.to_csv(index=False))).reading.shape == list(table.shape)


@pytest.mark.parametrize("metrics", [["time"], ["time", "memory"]])
@pytest.mark.parametrize("count", [300, 3000])
def test_a_tuning_grid_has_an_axis_for_each_setting_however_sparse(tmp_path, count, metrics):
    rng = np.random.default_rng(0)
    settings = np.unravel_index(rng.choice(4**8, count, replace=False), [4] * 8)
    table = pd.DataFrame(
        {f"knob_{'abcdefgh'[n]}": 2**own if n else own / 10 for n, own in enumerate(settings)}
    )
    table = table.assign(
        **{name: np.where(rng.random(count) < 0.1, np.nan, rng.lognormal(size=count)) for name in metrics}
    )
    assert read(write(tmp_path, table.to_csv(index=False))).reading.shape == [4] * 8 + [2] * (
        len(metrics) > 1
    )


def test_labels_that_only_vary_past_the_first_rows_are_axes_and_their_names_are_not(tmp_path):
    times = pl.datetime_range(datetime(2020, 1, 1), datetime(2023, 1, 1), "1h", eager=True)
    parts = [
        pl.DataFrame({"land": "X", "code": f"s{n}", "name": f"Place {n}", "time": times, "v": 1.5})
        for n in range(2)
    ]
    assert names(read(write(tmp_path, pl.concat(parts).write_csv()))) == ["code", "time"]
    assert names(read(write(tmp_path, parts[0].write_csv()))) == ["time", "column"]


@pytest.mark.parametrize(
    ("header", "is_filled"), [("s1,s2,s3", True), ("north,south,west", False), ("a,b,remarks", False)]
)
def test_an_empty_column_is_filled_only_among_its_like(tmp_path, header, is_filled):
    rows = [f"2024-05-{day:02},{1200 + day * day},{day / 4},\n" for day in range(1, 13)]
    reading = read(write(tmp_path, "".join([f"day,{header}\n", *rows]))).reading
    assert (reading.shape[1], "Left empty" in " ".join(reading.notes)) == (2 + is_filled, not is_filled)


def test_another_name_for_a_label_is_no_category_even_with_gaps(tmp_path):
    rows = [
        f"Land {n},{f'L{n}' if n % 7 else ''},{year},{year % 9}.5\n"
        for n in range(30)
        for year in range(1990, 2000)
    ]
    assert read(write(tmp_path, "".join(["land,short,year,v\n", *rows]))).reading.ignored == ["short"]


def test_every_question_is_asked_at_once(tmp_path):
    values = ["-999", "k.A.", "9999", *(f"{n}.1{n}5" for n in range(1, 9))] * 3
    rows = [
        f"{day};{site};{value}\n"
        for (day, site), value in zip(
            product(["01/02/2024", "02/01/2024", "05/07/2024"], "abcdefghijk"), values, strict=True
        )
    ]
    with pytest.raises(InputError, match=r"decimal=.*missing=k\.A\.,-999.*date_order=") as refusal:
        read(path := write(tmp_path, "".join(["day;site;v\n", *rows])))
    assert refusal.value.field == "decimal"
    assert read(path, decimal=".", missing="k.A.,-999,+9999", date_order="day-first").reading.observed == 24


def test_beside_decimal_commas_a_code_may_have_one(tmp_path):
    path = write(tmp_path, "k;v\na;0,0\nb;-999,0\nc;2,5\nd;-99,9\n")
    assert cells(read(path, missing="-999,0,-99,9")) == {("a", "v"): 0, ("c", "v"): 2.5}


@pytest.mark.parametrize("lowest", [-160, -3000])
def test_a_code_beside_negative_values_is_asked_about(tmp_path, lowest):
    values = np.random.default_rng(0).uniform(lowest, 950, 160).round(1)
    values[::6] = -999
    with pytest.raises(InputError, match="-999 is likely a code"):
        read(write(tmp_path, pl.DataFrame({"load": values}).write_csv()))
