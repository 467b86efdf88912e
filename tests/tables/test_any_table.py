"""Whatever the text, it is refused with a reason, or comes back with an estimate in every gap."""

import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from tensorfill.core.errors import InputError
from tensorfill.tables.fill.filler import Filler
from tensorfill.tables.fill.writers import filled_file
from tensorfill.tables.options import FillOptions, Limits, ReadOptions
from tensorfill.tables.read.reader import read_file
from tensorfill.tables.read.rereading import read_again
from tests.support.tables import assert_placed_alike, stored, write

COLUMNS = [
    ["1", "2", "3", "7", "1", "2"],
    ["1.5", "-2e3", "", "NA", "0", "4.25"],
    ["a", "b", "c", '"d,e"', "Total", "é"],
    ["2024-05-01", "2024-05-02", "2024-05-03", "2024-05-05"],
    ["01/02/2024", "02/02/2024", "13/02/2024"],
    ["00:00", "01:00", "02:00", "04:00"],
    ["2024-05-01T00:00Z", "2024-05-01T03:00+02:00", "2024-05-01 02:00", "2024-05-01 24:00"],
]
ODD = [
    "",
    " ",
    '"',
    "#",
    "1,5",
    "inf",
    "007",
    "x",
    "\t",
    ";",
    "\n",
    "\r",
    "\0",
    "2024",
    "-9999",
    "٣",
    "9" * 30,
]
HEADERS = ["a", "b", "c", "", "date", "time", "year", "month", "id", "1", "^.*$", "*", "row", "value"]


@st.composite
def texts(draw):
    kinds = draw(st.lists(st.sampled_from(COLUMNS), min_size=1, max_size=4))
    rows = [[draw(st.sampled_from(HEADERS)) for _ in kinds]] * draw(st.sampled_from([1, 1, 1, 0]))
    rows += [[draw(st.sampled_from(kind)) for kind in kinds] for _ in range(draw(st.integers(1, 7)))]
    for _ in range(draw(st.integers(0, 2))):
        draw(st.sampled_from(rows))[draw(st.integers(0, len(kinds) - 1))] = draw(st.sampled_from(ODD))
    return "\n".join(map(draw(st.sampled_from(",,;\t ")).join, rows))


def answer(cells, level):
    return SimpleNamespace(values=np.full(len(cells), 625.0), lower=None, upper=None)


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(texts(), st.sampled_from(["csv", "parquet", "xlsx"]))
def test_any_text_is_refused_or_filled(text, format):
    options = ReadOptions(duplicates="last")
    with tempfile.TemporaryDirectory() as folder:
        try:
            parsed = read_file(path := write(Path(folder), text), "data.csv", options, Limits())
        except InputError:
            return
        assert_placed_alike(read_again(path, stored(parsed.dataset), {}, Limits()), parsed.placed)
    filled = filled_file(
        Filler(parsed.dataset.observations, answer), parsed.placed, format, FillOptions(), Limits()
    )
    content = b"".join(filled.pieces)
    assert content
    if format == "csv":
        assert content.count(b"625") == filled.summary.cells_filled
