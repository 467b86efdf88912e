import gzip
from datetime import date, time

import h5py
import numpy as np
import polars as pl
import pytest
import scipy.io
import scipy.sparse
import xarray
import xlsxwriter

from tensorfill.core.errors import InputError, TooLargeError
from tensorfill.tables.options import Limits
from tests.support.tables import LONG, cells, read, write

CUBE = np.where(np.arange(24) == 5, np.nan, np.arange(24) / 4).reshape(2, 3, 4)
CUBE_CELLS = {tuple(map(str, at)): value for at, value in np.ndenumerate(CUBE) if not np.isnan(value)}
BANNER = "%%MatrixMarket matrix coordinate real general\n% a remark\n"


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        formats = {
            date: book.add_format({"num_format": "dd/mm/yy"}),
            time: book.add_format({"num_format": "h:mm"}),
        }
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for row, values in enumerate(rows):
                for column, cell in enumerate(values):
                    sheet.write(row, column, cell, formats.get(type(cell)))
    return path


def test_parquet_reads_like_the_same_csv(tmp_path):
    path = write(tmp_path, LONG)
    pl.read_csv(path, try_parse_dates=True).write_parquet(tmp_path / "table")
    assert cells(read(tmp_path / "table")) == cells(read(path))


def test_a_worksheet_keeps_every_digit_and_finds_its_table(tmp_path):
    body = [[None, date(2024, 5, 1), time(hour), 1 / 3 if hour else "NA", hour] for hour in (0, 1, 3)]
    rows = [["Air quality"], [], [None, "Date", "Time", "CO", "001"], *body]
    dataset = read(workbook(tmp_path / "a.xlsx", notes=[["Read me"]], data=rows))
    assert dataset.reading.shape == [4, 2]
    assert cells(dataset)["2024-05-01 03:00:00", "CO"] == 1 / 3
    assert "Read sheet 'data', and not 'notes'." in dataset.reading.notes


def test_two_worksheets_of_numbers_need_a_choice(tmp_path):
    rows = [["k", "v"], ["a", 1], ["b", 2], ["c", 3]]
    path = workbook(tmp_path / "a.xlsx", May=rows, June=[*rows, ["d", 4]])
    with pytest.raises(InputError, match="sheet=May"):
        read(path)
    assert read(path, sheet="June").reading.observed == 4


def test_a_merged_label_stands_for_each_of_its_rows(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        for row, values in enumerate([["site", "k", "v"], [None, "x", 1], [None, "y", 2], ["b", "x", 3]]):
            sheet.write_row(row, 0, values)
        sheet.merge_range("A2:A3", "a")
    assert cells(read(tmp_path / "a.xlsx"))["a", "y"] == 2


def test_a_stray_cell_in_a_far_corner_is_refused_before_it_takes_memory(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", 1)
        sheet.write("XFD1048576", 1)
    with pytest.raises(TooLargeError):
        read(tmp_path / "a.xlsx")


def hdf5_mat(path):
    with h5py.File(path, "w", userblock_size=512) as root:
        root["X"] = CUBE.T
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


SAVERS = {
    "a.npy": lambda path: np.save(path, np.asfortranarray(CUBE)),
    "a.npz": lambda path: np.savez_compressed(path, cube=CUBE, weights=np.ones(3), about=np.array([{}])),
    "a.mat": lambda path: scipy.io.savemat(path, {"X": CUBE, "y": np.ones((2, 3)), "readme": "words"}),
    "b.mat": hdf5_mat,
    "a.nc": lambda path: xarray.DataArray(CUBE, name="v").to_netcdf(path, engine="h5netcdf"),
    "b.nc": lambda path: xarray.DataArray(CUBE, name="v").to_netcdf(
        path, engine="scipy", encoding={"v": {"_FillValue": -9999}}
    ),
}


@pytest.mark.parametrize("name", SAVERS)
def test_the_one_array_of_most_axes_is_read(tmp_path, name):
    SAVERS[name](tmp_path / name)
    assert cells(read(tmp_path / name)) == CUBE_CELLS
    assert (
        cells(read(write(tmp_path, gzip.compress((tmp_path / name).read_bytes()), "nameless"))) == CUBE_CELLS
    )
    with pytest.raises(TooLargeError):
        read(tmp_path / name, Limits(cells=20))


@pytest.mark.parametrize("name", [*SAVERS, "a.xlsx", "a.parquet"])
def test_a_file_that_is_cut_short_is_refused(tmp_path, name):
    others = {
        "a.xlsx": lambda path: workbook(path, a=[[1]]),
        "a.parquet": pl.DataFrame({"a": [1]}).write_parquet,
    }
    (SAVERS | others)[name](tmp_path / name)
    whole = (tmp_path / name).read_bytes()
    with pytest.raises(InputError, match="damaged"):
        read(write(tmp_path, whole[: len(whole) // 2], name))


def test_two_arrays_need_a_choice(tmp_path):
    np.savez(tmp_path / "a.npz", first=CUBE + 1, second=CUBE)
    with pytest.raises(InputError, match="variable=first"):
        read(tmp_path / "a.npz")
    assert cells(read(tmp_path / "a.npz", variable="second")) == CUBE_CELLS


def test_no_pickle_is_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{"a": 1}]))
    with pytest.raises(InputError, match="pickled objects"):
        read(tmp_path / "a.npy")


def test_netcdf_variables_become_quantities_and_coordinates_become_labels(tmp_path):
    days = np.array(["2024-05-01", "2024-05-02", "2024-05-04"], "datetime64[ns]")
    variables = {name: (("lat", "time"), CUBE[:, :, n]) for n, name in enumerate(["rain", "wind"])}
    xarray.Dataset(variables, {"lat": [52.5, 50.0], "time": days}).to_netcdf(
        tmp_path / "a.nc", engine="h5netcdf"
    )
    dataset = read(tmp_path / "a.nc")
    assert (dataset.reading.shape, dataset.observations.quantity_axis) == ([2, 4, 2], 2)
    assert cells(dataset)["50", "2024-05-04 00:00:00", "wind"] == CUBE[1, 2, 1]


def test_hdf5_may_not_take_its_data_from_another_file(tmp_path):
    other = write(tmp_path, bytes(range(64)), "other")
    with h5py.File(tmp_path / "a.nc", "w") as root:
        root.create_dataset("v", (8, 8), "u1", external=[(str(other), 0, 64)])
    with pytest.raises(InputError, match="other files"):
        read(tmp_path / "a.nc")


def test_tns_counts_from_one_and_may_be_padded(tmp_path):
    dataset = read(write(tmp_path, "# a remark\n1 1 2\t0.5\r\n\n 3  90000 1 -2 \n", "a.tns"))
    assert dataset.reading.shape == [3, 90000, 2]
    assert dataset.observations.indices.tolist() == [[0, 0, 1], [2, 89999, 0]]
    assert cells(dataset)["3", "90000", "1"] == -2


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.tns", "1 1 5\n0 2 6\n", "row 2 has the index '0' on axis 0.*counted from 0"),
        ("a.tns", "1 1 5\n1 -2 6\n", "row 2 has the index '-2' on axis 1"),
        ("a.tns", "1 1 5\n1 2.5 6\n", "row 2 has the index '2.5' on axis 1; indices are whole"),
        ("a.tns", "1 1 5\n1 2 3 6\n", "line 2 has 4 fields"),
        ("a.tns", "1 1 1 5\n1 2 6\n", "row 2 has no value"),
        ("a.mtx", BANNER + "2 2 1\n3 1 5\n", "row 4 has the index '3' on axis 0.*from 1 to 2"),
        ("a.mtx", BANNER + "2 2 3\n1 1 5\n", "declares 3 entries but holds 1"),
        ("a.mtx", BANNER.replace("real", "pattern") + "2 2 1\n1 1\n", "pattern"),
    ],
)
def test_a_wrong_index_is_refused_with_its_row_and_cause(tmp_path, name, content, words):
    with pytest.raises(InputError, match=words):
        read(write(tmp_path, content, name))


def test_indices_counted_from_one_are_recognised_in_an_npz_of_cells(tmp_path):
    np.savez(tmp_path / "a.npz", indices=[[1, 1], [2, 2]], values=[1.0, 2.0], shape=[2, 2])
    with pytest.raises(InputError, match=r"row 1 .* counted from 1"):
        read(tmp_path / "a.npz")


@pytest.mark.parametrize("name", ["a.mtx", "a.npz", "a.mat"])
def test_the_absent_cells_of_a_sparse_matrix_are_gaps_and_the_answer_says_so(tmp_path, name):
    matrix = scipy.sparse.coo_array(([1.5, -2.0], ([0, 2], [1, 0])), shape=(4, 3))
    savers = {"a.mtx": scipy.io.mmwrite, "a.npz": scipy.sparse.save_npz}
    savers.get(name, lambda path, array: scipy.io.savemat(path, {"A": array}))(tmp_path / name, matrix)
    dataset = read(tmp_path / name)
    assert (dataset.reading.shape, dataset.reading.missing, sorted(dataset.cells.values)) == (
        [4, 3],
        10,
        [-2, 1.5],
    )
    assert "absent are read as gaps" in dataset.reading.notes[-1]


def test_a_skew_symmetric_matrix_gives_both_halves(tmp_path):
    path = write(tmp_path, BANNER.replace("general", "skew-symmetric") + "3 3 2\n2 1 5\n3 1 -1\n", "a.mtx")
    assert cells(read(path)) == {("2", "1"): 5, ("1", "2"): -5, ("3", "1"): -1, ("1", "3"): 1}
