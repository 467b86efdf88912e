"""A cell that cannot exist gets no row and no fill."""

from datetime import datetime, timedelta

import polars as pl
import pytest

from tensorfill.core.errors import InputError
from tests.support.tables import cells, copy_of, read, write


def local_times(start, end, zone, step="1h"):
    times = pl.datetime_range(start, end, step, time_zone=zone, eager=True).dt.to_string("%Y-%m-%d %H:%M")
    return pl.DataFrame({"time": times}).with_columns(v=pl.int_range(pl.len()) % 11 + 0.5)


@pytest.mark.parametrize("is_reversed", [False, True])
@pytest.mark.parametrize("step", ["1h", "15m"])
@pytest.mark.parametrize("zone", ["Europe/Paris", "America/Chicago", "Europe/Dublin", "Australia/Melbourne"])
def test_a_year_of_local_times_has_its_own_hours_and_no_others(tmp_path, zone, step, is_reversed):
    table = local_times(datetime(2022, 1, 1), datetime(2022, 12, 31), zone, step)
    path = write(tmp_path, content := (table.reverse() if is_reversed else table).write_csv())
    observed = read(path).observations
    assert (observed.shape[0], copy_of(path).decode()) == (len(table), content)
    assert observed.values[observed.indices[:, 0].argsort()].tolist() == table["v"].to_list()


def test_each_station_has_its_own_two_hours_when_the_clocks_go_back(tmp_path):
    table = local_times(datetime(2022, 10, 29), datetime(2022, 10, 31), "Europe/Paris")
    table = pl.concat([table.select(pl.lit(site).alias("site"), pl.all()) for site in "ab"])
    path = write(tmp_path, table.filter(pl.int_range(pl.len()) != 77).write_csv())
    assert [cells(read(path))["a", f"2022-10-30 02:00{again}"] for again in ("", " (again)")] == [4.5, 5.5]
    assert copy_of(path).decode().splitlines()[78] == "b,2022-10-30 02:00,625.0"
    assert cells(read(path, duplicates="mean"))["a", "2022-10-30 02:00"] == 5


def test_in_spring_the_hour_that_never_was_gets_no_row_but_a_lost_one_does(tmp_path):
    table = local_times(datetime(2023, 3, 24), datetime(2023, 3, 28), "Europe/Paris")
    copy = copy_of(write(tmp_path, table.filter(pl.col("time") != "2023-03-25 02:00").write_csv()))
    assert pl.read_csv(copy)["time"].equals(table["time"])


def test_an_hour_that_repeats_on_another_night_is_a_repeated_cell(tmp_path):
    table = local_times(datetime(2022, 7, 1), datetime(2022, 7, 5), "UTC")
    with pytest.raises(InputError, match="give different values"):
        read(write(tmp_path, table.write_csv() + "2022-07-03 02:00,99.5\n"))


@pytest.mark.parametrize(
    ("is_open", "cycles"),
    [
        (lambda at: 6 <= at.hour < 22, (16, 112)),
        (lambda at: 9 <= at.hour < 17 and at.weekday() < 6, (8, 48)),
        (lambda at: 9 <= at.hour < (13 if at.weekday() == 5 else 17) and at.weekday() < 6, (44,)),
    ],
)
def test_hours_that_never_occur_are_no_gaps(tmp_path, is_open, cycles):
    times = list(filter(is_open, (datetime(2023, 6, 5) + timedelta(hours=n) for n in range(24 * 28))))
    dataset = read(
        write(tmp_path, "time,visits\n" + "".join(f"{at},{at.hour}\n" for at in times if at != times[20]))
    )
    assert (dataset.axes[0].labels, dataset.axes[0].cycles) == (tuple(map(str, times)), cycles)


def test_two_axes_that_make_a_time_gain_no_rows_outside_its_span(tmp_path):
    rows = [f"{2020 + n // 52},{n % 52 + 1},{n % 7}.5\n" for n in range(30, 140)]
    copy = copy_of(write(tmp_path, "".join(["year,week,cases\n", *rows[:50], *rows[51:]])))
    assert [line[:7] for line in copy.decode().splitlines()[1:]] == [row[:7] for row in rows]
