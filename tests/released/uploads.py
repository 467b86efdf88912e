"""Small generated files of many kinds and layouts, each with the options that it is uploaded with."""

import gzip
import io
from datetime import datetime, timedelta

import numpy as np
import openpyxl
import polars as pl
import scipy.io
import xarray

HOURS = [datetime(2024, 5, 13) + timedelta(hours=hour) for hour in range(40)]
DAYS = [datetime(2024, 1, 27) + timedelta(days=day) for day in range(16)]


def series(rows, columns, scales=1):
    """Waves with a little noise, and a seventh of them missing."""
    random = np.random.default_rng(rows * columns)
    waves = 20 + np.outer(np.sin(np.arange(rows) / 4), random.uniform(3, 8, columns))
    values = ((waves + random.normal(0, 0.1, waves.shape)) * scales).round(2)
    return np.where(random.random(values.shape) < 1 / 7, np.nan, values)


def table(header, labels, values, separator=",", gap="", decimal=".", without=()):
    """Lines of text, less the rows `without`."""
    rows = [
        [*label, *(gap if np.isnan(value) else str(value).replace(".", decimal) for value in row)]
        for number, (label, row) in enumerate(zip(labels, values, strict=True))
        if number not in without
    ]
    return [separator.join(row) for row in [*header, *rows]]


def text(lines, end="\n", encoding="utf-8"):
    return "".join(line + end for line in lines).encode(encoding)


def written(write):
    write(file := io.BytesIO())
    return file.getvalue()


def with_margins():
    header = [["time", "rain", "heat", "pressure"], ["", "mm", "C", "Pa"]]
    hours = [[f"{hour:%Y-%m-%d %H:%M}"] for hour in HOURS]
    lines = table(header, hours, series(40, 3, [0.1, 1, 5000]), gap="NA", without=(7, 8))
    return text(["\ufeffHill station", "", *lines, "", "Total,1,2,3", "Source: generated"], "\r\n")


def long_with_date_and_clock():
    """One place is spelled in two ways, and so is one hour."""
    places = ("Nord Ost", "Süd")
    labels = [[f"{hour:%d/%m/%Y}", f"{hour:%H:%M}", place] for hour in HOURS[14:30] for place in places]
    labels[4][2], labels[21][:2] = "Nord  Ost", ["13/05/2024", "24:00"]
    header = [["Date", "Time", "place", "level"]]
    lines = table(header, labels, series(16, 2).reshape(-1, 1), ";", "-", ",", without=(6, 7, 11))
    return gzip.compress(text(["sep=;", *lines], encoding="cp1252"), mtime=0)


def calendar():
    days = [[f"{day:%Y}", f"{day:%m}", f"{day:%d}", "ok"] for day in DAYS]
    header = [["year", "month", "day", "flag", "a", "b", "c"]]
    return text(table(header, days, series(16, 3), "\t", "-999", without=(4, 5)))


def misread():
    """Release 0.1.0 takes the station's number and the hours for measurements."""
    labels = [["44", f"{hour:%Y%m%d%H}"] for hour in HOURS[:20]]
    return text(table([["STATION", "MEASURED", "heat", "damp"]], labels, series(20, 2), ";", without=(9,)))


def many_columns():
    """The reading lists only the first 200, and the labels come after those."""
    lines = table([[f"s{column}" for column in range(203)]], [[]] * 4, series(4, 203).round())
    ends = ["name,remark", "a,", "b,seen", "c,", "d,"]
    return text(f"{line},{end}" for line, end in zip(lines, ends, strict=True))


def workbook(file):
    book = openpyxl.Workbook()
    book.active.append(["About these data"])
    sheet = book.create_sheet("Levels")
    sheet.append(["Wells"])
    sheet.append([])
    sheet.append(["day", "east", "west", "north"])
    for day, row in zip(DAYS, series(16, 3), strict=True):
        if day != DAYS[3]:
            sheet.append([day, *(None if np.isnan(value) else value for value in row)])
    sheet.append(["Total", 1, 2, 3])
    book.save(file)


def parquet(file):
    cells = [(hour, sensor, f"room {sensor % 2}") for hour in HOURS[:10] for sensor in (7, 3, 12)]
    frame = pl.DataFrame(cells, ["time", "sensor", "room"], orient="row")
    heat, damp = (pl.Series(column, nan_to_null=True) for column in series(30, 2).T)
    frame = frame.with_columns(pl.col("time").dt.replace_time_zone("UTC"), heat=heat, damp=damp)
    frame.filter(pl.col("time").dt.hour() != 4).write_parquet(file)


def netcdf():
    heat, damp = series(10, 6).reshape(10, 3, 2).transpose(2, 0, 1)
    variables = {
        "heat": (("time", "lat"), heat),
        "damp": (("time", "lat"), damp),
        "height": ("lat", [1, 2, 3]),
    }
    coordinates = {"time": DAYS[:4] + DAYS[5:11], "lat": [52.5, 50.0, 47.5]}
    return bytes(xarray.Dataset(variables, coordinates).to_netcdf(engine="scipy"))


def uploads():
    """{file name: (content, options)}"""
    matrix = series(10, 4)
    cells = [f"{i + 1} {j + 1} {matrix[i, j]}" for i, j in np.argwhere(~np.isnan(matrix))]
    named_rows = [[f'"r{row}"'] for row in range(10)]
    arrays = {"scale": np.arange(4.0), "readings": matrix}
    return {
        "margins.csv": (with_margins(), {}),
        "long.csv.gz": (long_with_date_and_clock(), {"encoding": "cp1252"}),
        "calendar.tsv": (calendar(), {"missing": "-999", "value": "C,a"}),
        "misread.txt": (misread(), {}),
        "many-columns.csv": (many_columns(), {}),
        "bare.txt": (text(["Untitled", "", *table([], [[]] * 10, matrix, "   ", "NaN")]), {}),
        "row-names.csv": (text(table([['"a"', '"b"', '"c"', '"d"']], named_rows, matrix, ", ", "NA")), {}),
        "book.xlsx": (written(workbook), {}),
        "typed.parquet": (written(parquet), {}),
        "cube.npy": (written(lambda file: np.save(file, series(6, 12).reshape(6, 4, 3).astype("f4"))), {}),
        "arrays.npz": (written(lambda file: np.savez(file, **arrays)), {}),
        "arrays.mat": (written(lambda file: scipy.io.savemat(file, arrays)), {}),
        "grid.nc": (netcdf(), {}),
        "cells.tns": (text(cells), {}),
        "cells.mtx": (
            text(["%%MatrixMarket matrix coordinate real general", f"10 4 {len(cells)}", *cells]),
            {},
        ),
    }
