import gzip
import pickle

import pytest

from tensorfill.core.errors import InputError, TooLargeError
from tensorfill.tables.options import Limits
from tests.support.tables import WIDE, cells, read, write

SEMICOLONS = WIDE.replace(",", ";")
SAVED_AS = {
    "semicolons": SEMICOLONS,
    "decimal commas": SEMICOLONS.replace(".", ","),
    "grouped thousands": SEMICOLONS.replace(".", ",").replace("1022", "1.022,0"),
    "quoted thousands": WIDE.replace("1022", '"1,022"'),
    "tabs": WIDE.replace(",", "\t"),
    "bars": WIDE.replace(",", "|"),
    "sep line": "sep=;\n" + SEMICOLONS,
    "byte order mark": "\ufeff" + WIDE,
    "CRLF": WIDE.replace("\n", "\r\n"),
    "CR": WIDE.replace("\n", "\r"),
    "CR CR LF": WIDE.replace("\n", "\r\r\n"),
    "no final newline": WIDE.rstrip(),
    "blank rows": WIDE.replace("20\n", "20\n\n,,\n  \n") + "\n\n",
    "title": "Levels in May\n\n" + WIDE,
    "padded title": "Levels in May,,\nExported,2024-06-01,\n,,\n" + WIDE,
    "comments": "# by a logger, version 2, at a site\n" + WIDE,
    "units": WIDE.replace("001002\n", "001002\nUTC,m,m\n"),
    "total": WIDE + "Total,2.5,1063.25\n",
    "footnote": WIDE + "\nSource: the harbour office\n",
    "NA": WIDE.replace(",,", ",NA,").replace(",\n", ",n/a\n"),
    "NaN and #N/A": WIDE.replace(",,", ",NaN,").replace(",\n", ",#N/A\n"),
    "padding": WIDE.replace(",", ", "),
    "all quoted": "".join('"' + line.replace(",", '", "') + '"\n' for line in WIDE.splitlines()),
    "trailing separators": WIDE.replace("\n", ",\n"),
    "typeset minus": WIDE.replace("-3.5", "\N{MINUS SIGN}3.5"),
    "bracketed minus": WIDE.replace("-3.5", "(3.5)"),
    "UTF-16": WIDE.encode("utf-16"),
    "UTF-16 with no mark": WIDE.encode("utf-16-be"),
    "flags": WIDE.replace("1.5", "1.5 b").replace("20\n", "20*\n").replace(",,", ",: c,"),
    "units in the cells": WIDE.replace(",20\n", ",$20\n").replace("21.25", "$21.25").replace("1022", "$1022"),
    "gzip": gzip.compress(WIDE.encode()),
}


def test_a_wide_table_is_a_matrix_with_its_labels_as_written(tmp_path):
    dataset = read(write(tmp_path, WIDE))
    reading = dataset.reading
    assert (reading.layout, reading.shape, reading.observed, reading.missing) == ("wide", [4, 2], 6, 2)
    assert dataset.axes[1].labels == ("001001", "001002")
    assert cells(dataset)["2024-05-01 02:00", "001001"] == -3.5
    assert [column.role for column in reading.columns] == ["axis", "value", "value"]
    assert reading.preview[1] == ["2024-05-01 01:00", None, "21.25"]


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, form):
    assert cells(read(write(tmp_path, SAVED_AS[form]))) == cells(read(write(tmp_path, WIDE)))


@pytest.mark.parametrize(
    ("form", "note"),
    [("title", "Levels in May"), ("total", "Total"), ("units", "UTC"), ("blank rows", "3 blank")],
)
def test_what_is_passed_over_is_reported(tmp_path, form, note):
    assert note in " ".join(read(write(tmp_path, SAVED_AS[form])).reading.notes)


@pytest.mark.parametrize(
    ("content", "option", "words", "answer"),
    [
        ('k,v\na,"1,234"\nb,"5,678"\n', "decimal", "'1,234'", ","),
        ("k;v\na;1.234\nb;987\n", "decimal", "'1.234'", ","),
        ("d,v\n01/02/2024,1\n02/01/2024,2\n", "date_order", "'01/02/2024'", "day-first"),
        ("gene,71,5\nabc,1,2\ndef,3,4\n", "header", "header=1", 1),
        ("k,v\na,1\nb,<LOD\nc,3\n", "missing", "row 3 has '<LOD' in column 'v'", "<LOD"),
        ("k,v\na,1\nb,inf\nc,3\n", "missing", "row 3 of column 'v' is infinite", "inf"),
        ("Name;Wert\nNord;3.154\nSüd;6.285\n", "decimal", "'3.154'", ","),
    ],
)
def test_a_refusal_names_the_cause_and_the_option_that_settles_it(tmp_path, content, option, words, answer):
    path = write(tmp_path, content)
    with pytest.raises(InputError, match=words) as refusal:
        read(path)
    assert refusal.value.field == option
    assert read(path, **{option: answer}).reading.observed > 0


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "is empty"),
        ("\n\n", "is empty"),
        ("a,b\n", "no rows"),
        ("k,v\na,\nb,\n", "holds plain numbers"),
        ("k,v\na,1\nb,2,3\nc,4\n", "line 3 has 3 fields"),
        ('k,v\na,1\n"b,2\nc,4\n', "line 3 has a quote"),
        ("k,v,v\na,1,2\nb,3,4\n", "two columns are called 'v'"),
        ("k,v\na,1\n,2\nc,3\n", "row 3 has no label in column 'k'"),
        (
            WIDE.replace("2024-05-01 01:00", "2024-13-01 01:00"),
            "row 3 has '2024-13-01 01:00' among the times",
        ),
        ('[{"a": 1}]', "JSON"),
        (pickle.dumps([1]), "pickle"),
        (gzip.compress(WIDE.encode())[:-20], "cut short"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(tmp_path, content, words):
    with pytest.raises(InputError, match=words):
        read(write(tmp_path, content))


@pytest.mark.parametrize("header", ["", "0,1,2\n"])
def test_a_plain_matrix_keeps_its_empty_row_but_not_a_blank_line(tmp_path, header):
    dataset = read(write(tmp_path, header + "1.5,,3\n\n,,\n4,5,6.5\n\n"))
    assert dataset.reading.shape == [3, 3]
    assert cells(dataset)["2", "2"] == 6.5


def test_columns_may_be_lined_up_with_spaces(tmp_path):
    dataset = read(write(tmp_path, '  x    y\n"a b"  1.5  NA\nc     2.5   3\n'))
    assert cells(dataset) == {("a b", "x"): 1.5, ("c", "x"): 2.5, ("c", "y"): 3}


def test_a_label_that_looks_like_a_gap_is_a_label(tmp_path):
    dataset = read(write(tmp_path, "country,v\nDE,1\nNA,2\nFR,NA\n"))
    assert dataset.axes[0].labels == ("DE", "NA", "FR")


@pytest.mark.parametrize("late", ["NA", " 7 ", "oops"])
def test_rows_past_the_sample_are_read_as_carefully(tmp_path, late):
    path = write(tmp_path, "id,v\n" + "".join(f"r{n},{n % 9}.5\n" for n in range(25_000)) + f"last,{late}\n")
    if late == "oops":
        with pytest.raises(InputError, match="row 25002 has 'oops'"):
            read(path)
    else:
        assert read(path).reading.observed == 25_000 + (late != "NA")


@pytest.mark.parametrize(
    ("content", "limits"),
    [
        (gzip.compress(b"a,b\n" + b"1,2\n" * 100_000), Limits(unpacked_bytes=10_000)),
        (gzip.compress(b"1,2\n" * 2_000_000), Limits(unpacked_bytes=10_000_000)),
        ("a,b,c,d\n" + "1\n" * 30_000, Limits(cells=100_000)),
        ("a,b,c,d\n1,2,3,4\n", Limits(columns=3)),
    ],
    ids=["bytes", "growth", "cells", "columns"],
)
def test_a_file_past_a_limit_is_refused(tmp_path, content, limits):
    with pytest.raises(TooLargeError):
        read(write(tmp_path, content), limits)


@pytest.mark.parametrize("late", ["7", "007", "+7"])
def test_a_label_past_the_sample_is_kept_as_written(tmp_path, late):
    rows = "".join(f"{n // 2 + 10},{'ab'[n % 2]},{n % 9}.5\n" for n in range(25_000))
    dataset = read(write(tmp_path, f"id,k,v\n{rows}{late},a,1\n"))
    assert dataset.axes[0].labels[:2] == (late, "10")
    assert cells(dataset)[late, "a"] == 1


def test_a_decimal_mark_that_first_shows_past_the_sample_is_not_guessed(tmp_path):
    start = "id;v\n" + "".join(f"r{n};{n % 9}\n" for n in range(25_000))
    with pytest.raises(InputError, match="decimal="):
        read(write(tmp_path, start + "a;1,234\n"))
    assert cells(read(write(tmp_path, start + "a;1,234\nb;0,5\n")))["a", "v"] == 1.234
