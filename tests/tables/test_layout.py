from itertools import product

import numpy as np
import pytest

from tensorfill.core.errors import InputError
from tests.support.tables import LONG, cells, read, stored, write


def table(header, rows):
    return header + "\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)


def names(dataset):
    return [axis.name for axis in dataset.axes]


ASSAY = table(
    ",Stimulant,Donor,Status,Cytokine,Log MFI",
    (
        (n, stimulant, donor, "RA" if donor < 2000 else "Normal", cytokine, n / 7)
        for n, (stimulant, donor, cytokine) in enumerate(product("ab", (1869, 2159, 1931), ("IL-1", "IL-2")))
    ),
)


@pytest.mark.parametrize("options", [{}, {"axes": "Stimulant,Donor,Cytokine"}, {"value": "log mfi"}])
def test_a_row_number_and_a_column_that_follows_from_another_are_no_axes(tmp_path, options):
    dataset = read(write(tmp_path, ASSAY), **options)
    assert names(dataset) == ["Stimulant", "Donor", "Cytokine"]
    assert dataset.axes[1].labels == ("1869", "1931", "2159")
    assert dataset.reading.ignored == ["column_1", "Status"]


def test_an_observed_zero_is_data_and_an_absent_cell_is_a_gap(tmp_path):
    dataset = read(write(tmp_path, LONG))
    assert cells(dataset)["2024-05-14", "North"] == 0
    assert ("2024-05-14", "South") not in cells(dataset)
    assert (dataset.reading.observed, dataset.reading.missing) == (5, 1)


def test_several_value_columns_become_an_axis_of_quantities(tmp_path):
    rows = [
        (f"2024-05-{day:02}", station, day / 3, 1000.5 + day) for day in range(1, 6) for station in (7, 3)
    ]
    dataset = read(write(tmp_path, table("date,station,rain,pressure", rows)))
    assert names(dataset) == ["date", "station", "variable"]
    assert dataset.observations.quantity_axis == 2
    assert cells(dataset)["2024-05-02", "3", "pressure"] == 1002.5


def test_indices_and_a_value_are_a_long_table(tmp_path):
    rng = np.random.default_rng(0)
    rows = [(*rng.integers(0, 500, 3), rng.random()) for _ in range(200)]
    assert names(read(write(tmp_path, table("i,j,k,value", rows)))) == ["i", "j", "k"]


@pytest.mark.parametrize("header", ["userId,movieId,rating,timestamp", "who,what,stars,time"])
def test_ratings_with_a_timestamp_are_users_by_films(tmp_path, header):
    rng = np.random.default_rng(0)
    pairs = [(user, film) for user in range(30) for film in rng.choice(200, 20, replace=False)]
    rows = [(*pair, rng.integers(1, 6), 10**9 + 7 * n * n) for n, pair in enumerate(pairs)]
    dataset = read(write(tmp_path, table(header, rows)))
    assert (names(dataset), dataset.reading.ignored) == (header.split(",")[:2], header.split(",")[3:])


def test_records_whose_labels_repeat_keep_their_own_rows(tmp_path):
    rows = [("ab"[n % 2], 2007 + n % 3, n / 7 if n % 5 else "", n * n / 3) for n in range(30)]
    dataset = read(write(tmp_path, table("species,year,length,mass", rows)))
    assert (dataset.reading.shape, dataset.reading.ignored) == ([30, 4], [])


def test_a_complete_column_of_counts_beside_a_date_is_a_series(tmp_path):
    rows = [(f"2024-05-{day:02}", day % 3, day / 2 if day % 4 else "") for day in range(1, 20)]
    assert read(write(tmp_path, table("date,visits,sales", rows))).axes[1].labels == ("visits", "sales")


def test_an_axis_that_the_first_rows_do_not_show_is_found(tmp_path):
    rows = [(run, f"k{n}", n / 7) for run in (1, 2) for n in range(20_500)]
    assert read(write(tmp_path, table("run,key,value", rows))).reading.shape == [2, 20_500]


def test_an_empty_column_is_kept_to_be_filled(tmp_path):
    assert read(write(tmp_path, "k,a,b\nx,1,\ny,2,\n")).reading.shape == [2, 2]


def test_an_unknown_column_is_refused_with_the_known_ones(tmp_path):
    with pytest.raises(InputError, match="no column 'site'; the columns are 'date', 'station', 'level'"):
        read(write(tmp_path, LONG), axes="date,site")


def test_a_cell_given_twice_with_one_value_merges(tmp_path):
    dataset = read(write(tmp_path, LONG + "2024-05-13,South,2.5\n"))
    assert cells(dataset) == cells(read(write(tmp_path, LONG)))
    assert "Merged 1 repeated cell" in dataset.reading.notes[0]


@pytest.mark.parametrize(("choice", "value"), [("mean", 3), ("sum", 6), ("last", 3.5)])
def test_a_cell_given_twice_with_two_values_is_refused_unless_duplicates_says(tmp_path, choice, value):
    path = write(tmp_path, LONG + "\n2024-05-13,South,3.5\n")
    with pytest.raises(
        InputError, match=r"rows 3 and 8 .* '2024-05-13', 'South'; pass layout=wide.*duplicates="
    ) as refusal:
        read(path)
    assert (refusal.value.field, refusal.value.rows) == ("duplicates", [3, 8])
    assert cells(read(path, duplicates=choice))["2024-05-13", "South"] == value


def test_a_data_set_survives_its_file(tmp_path):
    rows = [(f"2024-05-{day:02}", site, day, day / 2) for day in range(1, 29) for site in "ab"]
    dataset = read(write(tmp_path, table("date,site,x,y", rows)))
    loaded = stored(dataset)
    assert (loaded.cells.axes, loaded.reading) == (dataset.axes, dataset.reading.model_dump())
    np.testing.assert_equal(vars(loaded.cells.observations()), vars(dataset.observations))
    assert (loaded.cells.axes[0].cycles, loaded.cells.observations().quantity_axis) == ((7,), 2)


def test_a_number_that_describes_a_label_is_no_value(tmp_path):
    rows = [(site, height, f"2024-05-1{day}", day / 3) for site, height in ("a7", "b9") for day in range(5)]
    assert read(write(tmp_path, table("site,height,date,rain", rows))).reading.ignored == ["height"]


def test_a_log_of_events_may_be_one_series_or_several(tmp_path):
    rows = [(f"2024-05-01 10:{n:02}", f"s{n % 3}", n / 7) for n in range(30)]
    with pytest.raises(InputError, match="axes=t if this is one series, or axes=t,sensor"):
        read(write(tmp_path, table("t,sensor,v", rows)))


def test_amounts_in_several_units_are_named_as_not_filled(tmp_path):
    reading = read(write(tmp_path, "k,mass,v\na,5 kg,1\nb,,2\nc,750 g,3\n")).reading
    assert "To have 'mass' filled" in reading.notes[-1]


@pytest.mark.parametrize("header", ["name,code,1960,1961,1962", "name,code,007,003,012", ",code,8,3,5"])
def test_numbers_may_head_the_columns(tmp_path, header):
    assert read(write(tmp_path, f"{header}\na,x,1.5,2,\nb,y,4,5,6\n")).reading.shape == [2, 3]
