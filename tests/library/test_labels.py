import io
from datetime import datetime

import numpy as np
import polars as pl
import pytest

import tensorfill
from tensorfill import InputError
from tensorfill.archive.axes import decode_axes, encode_axes
from tensorfill.core.axes import UNKNOWN, Axis, locate

HOURS = np.array(["2024-05-01T01", "2024-05-01T02"], "datetime64[us]").astype(np.int64)
AXES = (
    Axis("when", ("2024/05/01 01:00", "2024/05/01 02:00"), instants=HOURS),
    Axis("station", ("001001", "Zürich")),
    Axis("run", origin=1),
)
SHAPE = (2, 2, 5)


def test_labels_are_found_as_written():
    rows = [["2024/05/01 02:00", "001001", 5], ["2024/05/01 01:00", "Zürich", "1"]]
    assert locate(AXES, SHAPE, rows).tolist() == [[1, 0, 4], [0, 1, 0]]


@pytest.mark.parametrize(
    "label",
    ["2024-05-01T02:00", "2024-05-01T04:00+02:00", datetime(2024, 5, 1, 2), np.datetime64("2024-05-01T02")],
)
def test_a_time_is_found_by_its_instant(label):
    assert AXES[0].find(label, 2) == 1


def test_a_number_finds_the_one_label_that_spells_it():
    axis = Axis("dose", ("0.50", "01", "1"))
    assert [axis.find(label, 3) for label in (0.5, "0.5", 1.0)] == [0, UNKNOWN, UNKNOWN]


def test_a_label_that_the_data_never_had_is_named_with_its_axis():
    with pytest.raises(InputError, match=r"axis 'station' has no label 'Bern' \(row 0\).*transform"):
        locate(AXES, SHAPE, [["2024/05/01 02:00", "Bern", 1]])


@pytest.mark.parametrize("number", [0, 6, 1.5, "nan", None, True])
def test_numbered_slices_have_only_their_numbers(number):
    assert AXES[2].find(number, 5) == UNKNOWN


def test_a_row_of_the_wrong_length_is_named():
    with pytest.raises(InputError, match="row 1 should hold one label for each of 'when'"):
        locate(AXES, SHAPE, [["a", "b", 1], ["a", "b"]])


def test_axes_survive_an_npz_file_without_pickle():
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, **encode_axes(AXES))
    loaded = decode_axes(np.load(io.BytesIO(file.getvalue())), SHAPE)
    assert loaded == AXES
    assert loaded[0].instants.tolist() == HOURS.tolist()


def test_a_models_size_counts_its_labels():
    def size(length):
        rows = [(f"{user}{'x' * length}", item, user * item) for user in range(100) for item in range(1, 6)]
        table = pl.DataFrame(rows[1:], ["user", "item", "rating"], orient="row")
        return tensorfill.impute(table, axes=["user", "item"], max_iterations=2, return_model=True)[1].nbytes

    assert size(1000) - size(1) > 100 * 900
