import gzip
import warnings
from itertools import product

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
import scipy.io
from polars.testing import assert_frame_equal

import tensorfill
from tensorfill import impute_file
from tensorfill.core.errors import InputError, TooLargeError
from tensorfill.tables.fill import array as filled_array
from tensorfill.tables.fill import table as filled_table
from tests.support.tables import LONG, QUICK, WIDE, stations, write


def fill(folder, content, name="data.csv", output="filled.csv", **options):
    result = impute_file(write(folder, content, name), folder / output, **QUICK | options)
    return folder / output, result


def rows_of(path, separator=","):
    return [line.split(separator) for line in path.read_text().splitlines()]


def test_observed_cells_come_back_as_written_and_gaps_as_the_model_answers(tmp_path):
    content = WIDE.replace("1.5", "1.50").replace("1022", "1.022e3").replace(",,", ",NA,")
    path, result = fill(tmp_path, content)
    first, second = result.model.predict([[1, 0], [3, 1]])
    first, second = round(first, 2), round(second, 3 if second < 100 else 2)  # at most five digits
    assert path.read_text() == content.replace(",NA,", f",{first},").replace(",\n", f",{second}\n")
    assert result.summary.cells_filled == 2


def test_the_copy_keeps_the_style_of_the_file(tmp_path):
    body = WIDE.replace(",", ";").replace(".", ",")
    path, result = fill(tmp_path, f"\ufeffLevels\n\n{body}Total;1;2\n".replace("\n", "\r\n"))
    lines = path.read_bytes().decode().split("\r\n")
    assert lines[:4] + lines[-2:] == ["\ufeffLevels", "", *body.split("\n")[:2], "Total;1;2", ""]
    assert "." not in lines[4]
    assert float(lines[4].split(";")[1].replace(",", ".")) == result.model.predict([[1, 0]])[0].round(2)


def test_a_code_for_missing_is_filled(tmp_path):
    path, _ = fill(tmp_path, WIDE.replace(",,", ",-9999,"), missing=-9999)
    assert abs(float(rows_of(path)[2][1])) < 2000


@pytest.mark.parametrize("step", [1, -1])
def test_a_skipped_timestamp_gets_its_row_in_its_place(tmp_path, step):
    header, *rows = WIDE.splitlines()
    path, result = fill(tmp_path, "\n".join([header, *(rows[:2] + rows[3:])[::step]]))
    assert [row[0] for row in rows_of(path)[1:]] == [row[:16] for row in rows[::step]]
    assert (result.summary.rows_added, result.summary.gaps_left_out) == (1, 0)


def test_an_added_row_has_the_columns_that_follow_from_its_labels(tmp_path):
    rows = [
        f"{n},{donor},{'ill' if donor < 2 else 'well'},{k},{n}.5"
        for n, (donor, k) in enumerate(product(range(3), "xyz"))
    ]
    path, _ = fill(tmp_path, "\n".join([",donor,status,k,v", *rows[:4], *rows[5:]]))
    assert rows_of(path)[5][:4] == ["", "1", "ill", "y"]


def test_rows_are_added_at_the_end_of_an_unsorted_table(tmp_path):
    header, *rows = LONG.splitlines()
    given = [header, *(rows[n] for n in (3, 0, 2, 4, 1))]
    lines = fill(tmp_path, "\n".join(given))[0].read_text().splitlines()
    assert lines[:-1] == given
    assert lines[-1].startswith("2024-05-14,South,")


@pytest.mark.parametrize(
    ("last", "rows", "added", "left_out"),
    [("4", "auto", 12, 0), ("", "auto", 0, 12), ("", "all", 12, 0), ("4", "given", 0, 12)],
)
def test_many_absent_rows_are_added_only_if_no_given_cell_is_empty(tmp_path, last, rows, added, left_out):
    path, result = fill(tmp_path, f"a,b,v\np,w,1\nq,x,2\nr,y,3\ns,z,{last}\n", axes="a,b", rows=rows)
    assert (result.summary.rows_added, result.summary.gaps_left_out) == (added, left_out)
    assert pl.read_csv(path)["v"].count() == 4 + added


def test_past_the_limit_rows_are_left_out_and_counted_or_refused_before_the_fit(tmp_path):
    content = "1 1 1 0.5\n900 900 900 1.5\n"
    path, result = fill(tmp_path, content, "a.tns", "b.tns")
    assert (path.read_text(), result.summary.gaps_left_out) == (content, 900**3 - 2)
    for output, options in (("b.csv", {"rows": "all"}), ("b.npy", {})):
        with pytest.raises(TooLargeError):
            fill(tmp_path, content, "a.tns", output, on_progress=pytest.fail, **options)


def test_the_interval_and_the_mark_are_more_columns(tmp_path):
    frame, _ = stations()
    filled = pl.read_csv(fill(tmp_path, frame.write_csv(), level=0.9, mark=True)[0])
    assert filled.columns[:7] == frame.columns
    assert filled["001002_filled"].to_list() == frame["001002"].is_null().to_list()
    assert (filled["001002_lower"] < filled["001002_upper"]).to_list() == filled["001002_filled"].to_list()
    assert filled["001002"].is_between(filled["001002_lower"], filled["001002_upper"]).all()


def test_every_format_holds_the_same_table_however_it_is_batched(tmp_path, monkeypatch):
    content = stations(2500, 3)[0].filter(pl.int_range(pl.len()) != 1200).write_csv()
    expected = pl.read_csv(fill(tmp_path, content)[0])
    monkeypatch.setattr(filled_table, "BATCH_CELLS", 1)
    path = {
        name: fill(tmp_path, content, output=f"b.{name}")[0]
        for name in ("parquet", "tsv", "csv.gz", "npy", "xlsx")
    }
    exact = pl.read_parquet(path["parquet"])
    assert_frame_equal(exact.with_columns(pl.col(pl.Float64).round(4)), expected, check_exact=True)
    assert not exact.equals(expected)
    assert_frame_equal(pl.read_csv(path["tsv"], separator="\t"), expected)
    assert_frame_equal(pl.read_csv(gzip.decompress(path["csv.gz"].read_bytes())), expected)
    np.testing.assert_array_equal(np.load(path["npy"]), exact.drop("time").to_numpy())
    header, *rows = openpyxl.load_workbook(path["xlsx"]).active.values
    assert_frame_equal(pl.DataFrame(rows, schema=header, orient="row"), exact, check_exact=True)


def test_in_a_spreadsheet_text_stays_text(tmp_path):
    labels = ["=1+1", "001001", "http://localhost/", "{=A1}", "<r><t>a & b</t></r>"]
    content = "k,=SUM(A1)\n" + "".join(f"{label},{n or ''}\n" for n, label in enumerate(labels))
    sheet = openpyxl.load_workbook(fill(tmp_path, content, output="b.xlsx")[0]).active
    written = [*sheet["A"][1:], sheet["B1"]]
    assert [(cell.value, cell.data_type, cell.hyperlink) for cell in written] == [
        (text, "s", None) for text in [*labels, "=SUM(A1)"]
    ]


def test_parquet_keeps_its_types(tmp_path):
    frame = stations()[0].with_columns(
        pl.col("time").dt.replace_time_zone("Europe/Berlin"),
        pl.col("001001").cast(pl.Float32),
        tags=pl.lit([1, 2]),
    )
    frame.filter(pl.int_range(pl.len()) != 9).write_parquet(tmp_path / "a.parquet")
    impute_file(tmp_path / "a.parquet", tmp_path / "b.parquet", **QUICK)
    filled = pl.read_parquet(tmp_path / "b.parquet")
    assert filled.schema == frame.schema
    assert filled["time"].equals(frame["time"])
    impute_file(tmp_path / "a.parquet", tmp_path / "b.xlsx", **QUICK)
    assert openpyxl.load_workbook(tmp_path / "b.xlsx").active["A2"].value == "2024-05-01 00:00:00+02:00"


def test_an_array_comes_back_as_an_array_or_a_long_table(tmp_path, monkeypatch):
    monkeypatch.setattr(filled_array, "BATCH_CELLS", 7)
    array = np.arange(24, dtype=np.float32).reshape(2, 3, 4) / 3
    array[1, 2, 1] = np.nan
    np.save(tmp_path / "a.npy", array)
    for output in ("b.npy", "b.csv"):
        model = impute_file(tmp_path / "a.npy", tmp_path / output, mark=True, **QUICK).model
    layers, table = np.load(tmp_path / "b.npy"), pl.read_csv(tmp_path / "b.csv")
    np.testing.assert_array_equal(layers[..., 0], np.nan_to_num(array, nan=model.predict([[1, 2, 1]])[0]))
    np.testing.assert_array_equal(layers[..., 1], np.isnan(array))
    np.testing.assert_array_equal(table["value"].cast(pl.Float32), layers[..., 0].ravel())


def test_a_long_table_as_npy_is_its_tensor(tmp_path):
    path, result = fill(tmp_path, LONG, output="b.npy")
    assert np.load(path).tolist() == [[1.5, 2.5], [0, result.model.predict([[1, 1]])[0]], [4.5, 5.5]]


def test_matrix_market_comes_back_whole(tmp_path):
    content = "%%MatrixMarket matrix coordinate integer general\n2 2 3\n1 1 1\n2 1 2\n2 2 4\n"
    path, result = fill(tmp_path, content, "a.mtx", "b.mtx")
    assert scipy.io.mmread(path).toarray().tolist() == [
        [1, result.model.predict([[0, 1]])[0].round(1)],
        [2, 4],
    ]


def test_the_input_is_never_overwritten(tmp_path):
    (tmp_path / "link.csv").symlink_to(write(tmp_path, WIDE))
    for output in ("data.csv", "link.csv"):
        with pytest.raises(InputError, match="never overwritten"):
            fill(tmp_path, WIDE, output=output)
    assert (tmp_path / "data.csv").read_text() == WIDE


def test_a_failure_while_writing_leaves_the_old_output(tmp_path, monkeypatch):
    def run_out_of_memory(*_):
        raise MemoryError

    monkeypatch.setattr(filled_table, "fill_gaps", run_out_of_memory)
    old = write(tmp_path, "old", "filled.csv")
    with pytest.raises(MemoryError):
        fill(tmp_path, WIDE)
    assert (old.read_text(), len(list(tmp_path.iterdir()))) == ("old", 2)


@pytest.mark.parametrize("hours", [range(24), range(1, 25)])
def test_a_time_in_parts_is_one_axis_and_gains_only_real_dates(tmp_path, hours):
    rows = [f"2023,{month:02},{day},{hour},{hour}.5" for month, day in ((2, 28), (3, 1)) for hour in hours]
    path, result = fill(tmp_path, "\n".join(["Year,Month,Day,Hour,v", *rows[:23], *rows[25:]]))
    assert result.reading.shape == [48, 1]
    assert [row[:4] for row in rows_of(path)[1:]] == [row.split(",")[:4] for row in rows]


def test_a_table_too_large_for_a_worksheet_is_refused_before_the_fit(tmp_path):
    with pytest.raises(TooLargeError, match="choose csv or parquet"):
        fill(tmp_path, "1 1 0.5\n2000 1000 1.5\n", "a.tns", "b.xlsx", on_progress=pytest.fail)


def test_a_wide_frame_gains_its_interval_columns_without_a_warning():
    values = np.outer(np.arange(1.0, 31), np.arange(1.0, 81)) + np.random.default_rng(0).random((30, 80))
    frame = pd.DataFrame(values).add_prefix("s").mask(np.eye(30, 80) > 0)
    with warnings.catch_warnings(action="error", category=pd.errors.PerformanceWarning):
        assert tensorfill.impute(frame, level=0.9, **QUICK).shape == (30, 240)
