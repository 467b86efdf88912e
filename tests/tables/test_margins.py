"""The table is found among whatever else a file holds, and all of that goes back into the copy."""

from datetime import date, timedelta

import openpyxl
import pytest
import xlsxwriter

from tensorfill.core.errors import InputError
from tests.support.tables import cells, copy_of, read, write


def days(count, start=0):
    return [
        f"{date(2020, 1, 1) + timedelta(n)},{'' if n % 7 == 3 else n % 9 + 0.5},{n % 5}.25"
        for n in range(start, count)
    ]


def text(*parts):
    return "".join(f"{line}\n" for part in parts for line in ([part] if isinstance(part, str) else part))


HEADER = "day,flow,depth"
AROUND = {
    "a logger's four rows": (
        ['"LOG5","Site","M100","7","os 1.2","met.prg","12","Table"', HEADER, "TS,m3/s,m", ",Avg,Smp"],
        [],
    ),
    "long comments and widths": (
        [
            *(f"# line {n} of a notice, with {'a, ' * (n % 4)}commas" for n in range(700)),
            HEADER,
            "20d,14n,10s",
        ],
        [],
    ),
    "a row of codes": ([HEADER, "Transform:,5,2"], []),
    "properties": (["Station,Harbour", "Latitude,52.5", "Height,12", HEADER], []),
    "padded properties": (["Station,Harbour,", "Latitude,52.5,", ",,", HEADER], []),
    "a smaller table first": (["latitude,longitude,zone", "52.5,13.4,GMT", "", HEADER], []),
    "a smaller table after": (
        [HEADER],
        ["", "Yearly means", "year,flow,depth", "2020,4.5,2.25", "2021,4.1,2.5"],
    ),
    "long footnotes": ([HEADER], ["", *(f'({n}) A note, on a 3" gauge' for n in range(300))]),
    "a note over two lines": ([HEADER], ['"Notes:', 'all values are provisional"']),
    "summaries": ([HEADER], ["Minimum,0.5,0.25", "Maximum,8.5,4.25"]),
    "a header in a comment": (["# by a gauge, at the weir", "#", f"# {HEADER}"], []),
    "groups above the header": ([",gauge,gauge", HEADER], []),
}


@pytest.mark.parametrize("rows", [20, 3000])
@pytest.mark.parametrize("kind", AROUND)
def test_the_body_is_the_longest_run_of_like_rows(tmp_path, kind, rows):
    above, below = AROUND[kind]
    path = write(tmp_path, text(above, days(rows), below))
    assert cells(read(path)) == cells(read(write(tmp_path, text(HEADER, days(rows)), "clean.csv")))
    filled = [row.replace(",,", ",625.0,") for row in days(rows)]
    assert copy_of(path).decode() == text(above, filled, below)


@pytest.mark.parametrize("place", [10, 1500])
@pytest.mark.parametrize(
    "between",
    [[HEADER], ["Logger restarted"], ["# battery changed, by hand, at noon"], ["Subtotal,12.5,3.5"]],
)
def test_a_line_among_the_data_stays_in_its_place(tmp_path, between, place):
    path = write(tmp_path, content := text(HEADER, days(place), between, days(3000, place)))
    dataset = read(path)
    assert dataset.reading.shape == [3000, 2]
    assert "Passed over 1 row among the data" in dataset.reading.notes[0]
    assert copy_of(path).decode() == content.replace(",,", ",625.0,")


@pytest.mark.parametrize("place", [0, 10, 1500, 2999])
def test_a_bad_value_is_refused_and_never_passed_over(tmp_path, place):
    rows = days(3000)
    rows[place] = rows[place][:11] + "oops,oops"
    with pytest.raises(InputError, match=f"row {place + 2} has 'oops'"):
        read(write(tmp_path, text(HEADER, rows)))


def test_records_with_a_gap_in_their_first_column_are_all_data(tmp_path):
    rows = [f"{'' if n % 4 == 0 else n / 8},{'ab'[n % 2]},plot {n % 3}" for n in range(41)]
    assert read(write(tmp_path, text("yield,kind,plot", rows))).reading.rows == 41


STATION = """Harbour (North pier)
Location 1000E 2000N, Lat 50.0 Lon -1.0, 25m above the sea
An estimate is marked with a * after it, and a gap by  ---.
   yyyy  mm   tmax      af     sun
              degC    days   hours
   2000  10   15.0       0   120.0
   2000  11   11.0*    ---    85.0#
   2000  12    8.1            59.4#
   2001   1    7.0       9     ---   Moved to the south pier
   2001   2    8.2       7    59.5#  Provisional
Site closed
"""


def test_lined_up_columns_may_have_blanks_flags_and_remarks(tmp_path):
    dataset = read(path := write(tmp_path, STATION, "station.txt"))
    found = cells(dataset)
    assert dataset.reading.shape == [5, 3]
    assert (found["2000-11-01", "tmax"], found["2000-12-01", "sun"], ("2000-12-01", "af") in found) == (
        11,
        59.4,
        False,
    )
    lines = copy_of(path).decode().splitlines()
    assert lines[1] == '"Location 1000E 2000N, Lat 50.0 Lon -1.0, 25m above the sea"'
    assert lines[-3:] == [
        "2001,1,7.0,9,625.0,Moved to the south pier",
        "2001,2,8.2,7,59.5#,Provisional",
        "Site closed",
    ]


@pytest.mark.parametrize(
    "above", [[], ['"Source","A yearbook",', "", '"Updated","2024-01-01",', ""], ["place,count,count,count"]]
)
def test_years_head_the_columns_in_either_order(tmp_path, above):
    rows = ["north,82.3 b,: ,81.9", "south,:,80.9 p,80.2 ep", "west,84.7 p,84.6,: c"]
    found = cells(read(write(tmp_path, text(above, "place,2020 ,2019 ,2018 ", rows))))
    assert (len(found), found["north", "2020"], found["south", "2018"]) == (6, 82.3, 80.2)


def test_a_worksheet_s_margins_come_back_in_their_own_types(tmp_path):
    rows = [
        ["Harvest"],
        ["Edition", 3],
        [],
        ["place", "wheat", "rye"],
        ["a", 1.5, "2.5 p"],
        ["b", None, 3],
        ["c", 2, 4],
    ]
    rows += [["Total", 3.5, 9.5], [], ["p", "provisional"], ["Figures may not add up because of rounding."]]
    with xlsxwriter.Workbook(path := tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
    assert read(path).reading.shape == [3, 2]
    rows[5][1] = 625
    copy = openpyxl.load_workbook(write(tmp_path, copy_of(path, "xlsx"), "b.xlsx")).active.values
    assert [[cell for cell in row if cell is not None] for row in copy] == rows
