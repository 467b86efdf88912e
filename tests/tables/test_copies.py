"""The copy opens as the file did, with no observed value changed and no text turned into a formula."""

import io
from datetime import timedelta
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

import tensorfill
from tensorfill.core.errors import InputError
from tests.support.tables import QUICK, cells, copy_of, filled_copy, read, write

pytestmark = pytest.mark.filterwarnings("ignore::tensorfill.FillWarning")
LARGE = 2**53 + 1


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1252", ["Température °C", "Zürich", "Genève", "Århus"]),
        ("cp1252", ["µg/m³", "a", "b", "c"]),
        ("cp1251", ["Значение", "Москва", "Казань", "Самара"]),
        ("cp932", ["気温", "東京", "大阪", "さいたま"]),
        ("utf-16", ["°C", "東京", "Zürich", "c"]),
        ("utf-8-sig", ["°C", "a", "b", "c"]),
    ],
)
def test_the_copy_has_the_encoding_of_the_file(tmp_path, encoding, names):
    content = "k;{}\r\n{};1,5\r\n{};\r\n{};2,5\r\n".format(*names)
    dataset = read(path := write(tmp_path, content.encode(encoding)))
    assert cells(dataset)[names[1], names[0]] == 1.5
    assert (encoding in " ".join(dataset.reading.notes)) == (encoding != "utf-8-sig")
    assert copy_of(path) == content.replace(";\r", ";625,0\r").encode(encoding)


def test_a_letter_far_down_the_file_settles_its_encoding(tmp_path):
    content = "k,v\n" + "".join(f"place number {n},1\n" for n in range(60_000)) + "Zürich,2\n"
    assert read(write(tmp_path, content.encode("cp1252"))).axes[0].labels[-1] == "Zürich"


@pytest.mark.parametrize(
    ("given", "estimate", "written"),
    [
        (["1.25", "20.5"], 3.14159265, "3.142"),
        (["12", "1300"], 314.159265, "314.2"),
        (["1200", "34000"], 31415.9265, "31415.9"),
        (["1.2e-9", "3.45e-7"], 3.14159265e-8, "3.142e-8"),
        (["0.1", "0.30000000000000004", "-0.7"], 0.314159265, "0.31"),
        (["5.5", "0.1"], 0.000314159, "0.00031"),
        (["5.5", "-0.1"], -0.000314159, "0.0"),
        (["0.1234567890123456", "0.6543210987654321"], 0.3141592653589793, "0.3141592653589793"),
        (["5%", "7.5%"], 3.14159265, "3.14%"),
        (["$12", "-$3"], -3.14159265, "-$3.1"),
        (["1.5 kg", "2.5 kg"], 3.14159265, "3.14 kg"),
    ],
)
def test_in_text_an_estimate_is_written_as_its_column_is_with_one_digit_more(
    tmp_path, given, estimate, written
):
    content = "k,v\ngap,\n" + "".join(f"r{n},{cell}\n" for n, cell in enumerate(given))
    assert copy_of(write(tmp_path, content), estimate=estimate).decode() == content.replace(
        "gap,", f"gap,{written}"
    )


EXACT = {
    "large integers": (pl.Series([LARGE, None, 3]), 625),
    "unsigned integers": (pl.Series([2**64 - 1, None, 3], dtype=pl.UInt64), 625),
    "decimals": (pl.Series([Decimal("12345678901234567.89"), None, Decimal("0.10")]), Decimal("625.00")),
    "durations": (
        pl.Series([timedelta(days=9000, microseconds=1), None, timedelta(seconds=30)]),
        timedelta(seconds=625),
    ),
}


@pytest.mark.parametrize("kind", EXACT)
def test_a_column_that_floating_point_would_change_keeps_its_type(tmp_path, kind):
    column, estimate = EXACT[kind]
    pl.DataFrame({"k": list("abc"), "v": column}).write_parquet(path := tmp_path / "a.parquet")
    filled = pl.read_parquet(copy_of(path, "parquet", missing="none"))["v"]
    assert (filled.dtype, filled.to_list()) == (column.dtype, [column[0], estimate, column[2]])


def test_a_large_integer_is_the_same_in_every_format(tmp_path):
    path = write(tmp_path, f"k,v\na,{LARGE}\nb,\nc,{LARGE + 2}\n")
    table = write(tmp_path, copy_of(path, "parquet"), "a.parquet")
    assert pl.read_parquet(table)["v"][0] == LARGE
    assert str(LARGE) == openpyxl.load_workbook(io.BytesIO(copy_of(path, "xlsx"))).active["B2"].value
    np.save(array := tmp_path / "a.npy", np.array([[LARGE, -1], [LARGE + 2, LARGE + 4]]))
    for output in ("b.npy", "b.csv"):
        tensorfill.impute_file(array, tmp_path / output, missing=-1, **QUICK)
    assert (
        int(np.load(tmp_path / "b.npy")[0, 0])
        == pl.read_csv(tmp_path / "b.csv", infer_schema=False)["value"].cast(pl.Decimal(30, 2))[0]
        == LARGE
    )


def test_frames_and_masked_arrays_keep_large_integers_and_durations():
    frame = pd.DataFrame(
        {"n": pd.array([LARGE, None, LARGE + 2], "Int64"), "lap": pd.to_timedelta([30, 50, None], "s")}
    )
    filled = tensorfill.impute(frame, **QUICK)
    assert (filled.n[0], filled.dtypes.tolist(), filled.isna().sum().sum()) == (
        LARGE,
        frame.dtypes.tolist(),
        0,
    )
    assert pd.Timedelta("20s") < filled.lap[2] < pd.Timedelta("70s")
    assert int(tensorfill.impute(np.ma.masked_equal([[LARGE, 0], [LARGE, LARGE]], 0), **QUICK)[0, 0]) == LARGE


FORMULAS = ["=SUM(A1:A2)", " =1+1", "+cmd|' /C calc'!A0", "-2+MAX (1)", "@SUM(1)"]
HARMLESS = ["-5", "+7", "@home", "-a-", "a=b", "'quoted'"]


@pytest.mark.parametrize(("format", "separator"), [("csv", ","), ("tsv", "\t")])
def test_text_that_could_be_a_formula_is_guarded_counted_and_read_back(tmp_path, format, separator):
    rows = "".join(f"{label},{-n or ''}\n" for n, label in enumerate(FORMULAS + HARMLESS))
    filled = filled_copy(path := write(tmp_path, f"=TITLE()\n\nk,=B1\n{rows}"), format)
    lines = (content := b"".join(filled.pieces)).decode().splitlines()
    assert lines[:3] == ["'=TITLE()", "", f"k{separator}'=B1"]
    assert [line.split(separator)[0] for line in lines[3:]] == [*(f"'{each}" for each in FORMULAS), *HARMLESS]
    assert filled.summary.cells_guarded == 7
    again = write(tmp_path, content, f"again.{format}")
    assert (read(again).axes, copy_of(again, format)) == (read(path).axes, content)


def test_a_formula_in_an_added_row_is_guarded_too(tmp_path):
    filled = filled_copy(write(tmp_path, "a,b,v\n=x,p,1\n=x,q,2\ny,p,3\ny,q,4\ny,r,5\n"))
    assert (b"".join(filled.pieces).count(b"\n'=x"), filled.summary.cells_guarded) == (3, 3)


@pytest.mark.parametrize("program", ["openpyxl", "xlsxwriter"])
def test_a_formula_with_no_stored_value_is_refused_unless_its_column_is_left_out(tmp_path, program):
    frame = pd.DataFrame({"k": list("abc"), "x": [1, None, 3], "twice": [f"=2*B{row}" for row in (2, 3, 4)]})
    frame.to_excel(path := tmp_path / "a.xlsx", index=False, engine=program)
    with pytest.raises(InputError, match="cell C2 holds a formula with no stored value"):
        read(path)
    assert read(path, value="x").reading.observed == 2
