from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray

from tensorfill import InputError, impute
from tests.support.tables import QUICK, stations

FRAME, TRUTH = stations()
MATRIX = FRAME.drop("time").to_numpy()
GAPS = np.isnan(MATRIX)


def assert_filled(values):
    np.testing.assert_array_equal(np.asarray(values)[~GAPS], MATRIX[~GAPS])
    assert np.sqrt(np.mean((np.asarray(values) - TRUTH)[GAPS] ** 2)) < 0.25 * TRUTH.std()


def as_pandas():
    return pd.DataFrame(MATRIX, pd.DatetimeIndex(FRAME["time"].to_numpy(), name="time"), FRAME.columns[1:])


def test_an_array_is_filled_and_its_original_left_alone():
    given = MATRIX.copy()
    filled, model = impute(given, return_model=True)
    assert_filled(filled)
    np.testing.assert_array_equal(given, MATRIX)
    np.testing.assert_array_equal(filled[GAPS], model.predict(np.argwhere(GAPS)))


def test_a_mask_marks_gaps_whatever_lies_under_it():
    filled = impute(np.ma.MaskedArray(np.where(GAPS, 1e20, MATRIX), GAPS), **QUICK)
    assert isinstance(filled, np.ma.MaskedArray)
    assert not filled.mask.any()
    assert_filled(filled)


@pytest.mark.parametrize("data", [np.float32([1, np.nan, 3]), [1, None, 3], np.ma.masked_equal([1, 0, 3], 0)])
def test_a_vector_keeps_its_shape(data):
    filled = impute(data, **QUICK)
    assert (filled.shape, filled[0], filled[2]) == ((3,), 1, 3)
    assert np.isfinite(filled[1])
    assert filled.dtype == (np.float32 if getattr(data, "dtype", None) == np.float32 else np.float64)


def test_a_polars_frame_keeps_its_schema():
    filled = impute(FRAME, **QUICK)
    assert filled.schema == FRAME.schema
    assert_filled(filled.drop("time"))
    assert impute(FRAME.lazy(), **QUICK).collect().equals(filled)


def test_a_pandas_frame_keeps_its_index_types_and_other_columns():
    frame = (
        as_pandas()
        .astype({"001001": "Float64"})
        .assign(site=pd.Categorical(["a"] * 96), zip="01234", tags=[[1]] * 96)
    )
    filled = impute(frame, **QUICK)
    assert filled.dtypes.equals(frame.dtypes)
    pd.testing.assert_frame_equal(filled[["site", "zip", "tags"]], frame[["site", "zip", "tags"]])
    assert_filled(filled.iloc[:, :6].to_numpy(float))


@pytest.mark.parametrize(
    "index",
    [
        pd.date_range("2024-03-30", periods=96, freq="h", tz="Europe/Berlin"),
        pd.period_range("2010-01", periods=96, freq="M"),
        pd.Index([date.fromordinal(738000 + n) for n in range(96)]),
        pd.Index(range(1900, 1996), name="year"),
    ],
    ids=["zoned", "periods", "dates", "years"],
)
def test_a_skipped_timestamp_gets_a_row_unless_rows_is_given(index):
    frame = as_pandas().set_axis(index).drop(index[26])
    filled = impute(frame, **QUICK)
    assert (filled.index.tolist(), filled.index.dtype, filled.index.name) == (
        index.tolist(),
        index.dtype,
        index.name,
    )
    assert impute(frame, rows="given", **QUICK).index.equals(frame.index)


def test_a_long_pandas_frame_gains_its_absent_rows():
    long = as_pandas().rename_axis(columns="station").stack().rename("level")
    filled = impute(long.dropna(), **QUICK)
    assert filled.name == "level"
    assert_filled(filled.unstack()[FRAME.columns[1:]])
    marked = impute(long.dropna().reset_index().astype({"station": "category"}), mark=True, **QUICK)
    assert (marked["level_filled"].sum(), marked["station"].dtype) == (GAPS.sum(), "category")


def test_a_frame_with_no_labels_keeps_its_index_and_an_empty_row():
    frame = pd.DataFrame(MATRIX, index=np.arange(96)[::-1] * 2)
    frame.iloc[5] = np.nan
    filled = impute(frame, **QUICK)
    assert filled.index.equals(frame.index)
    assert filled.columns.equals(frame.columns)
    assert filled.iloc[5].between(10, 30).all()


def test_xarray_keeps_its_coordinates_and_attributes():
    coordinates = {"time": FRAME["time"].to_numpy(), "depth": [60, 50, 40, 30, 20, 10]}
    array = xarray.DataArray(MATRIX, coordinates, attrs={"units": "K"}, name="t")
    filled, model = impute(array, return_model=True, **QUICK)
    assert_filled(filled)
    xarray.testing.assert_identical(filled.where(~GAPS), array)
    assert model.axes[0].cycles == (24,)
    both = impute(xarray.Dataset({"t": array, "u": array.T + 1}), **QUICK)
    assert_filled(both["t"])
    xarray.testing.assert_equal(both["u"].where(array.notnull()), array.T + 1)


@pytest.mark.parametrize(
    ("data", "options", "words"),
    [
        ("table.csv", {}, "use impute_file"),
        (np.full((2, 2), np.nan), {}, "data: has no observed value"),
        (pd.DataFrame(), {}, "no columns"),
        (np.array([["a"]]), {}, "only real numbers"),
        (MATRIX, {"level": 0.9}, "return_model"),
        (FRAME, {"rnak": 2}, "did you mean rank"),
        (FRAME, {"rows": "some"}, "rows"),
    ],
)
def test_a_wrong_call_says_what_to_do(data, options, words):
    with pytest.raises(InputError, match=words):
        impute(data, **options)


def test_new_rows_are_filled_by_an_earlier_model():
    _, model = impute(FRAME[:72], return_model=True, **QUICK)
    for rows in (slice(72, None), slice(80, 81)):
        filled = (
            impute(FRAME[rows].select(FRAME.columns[::-1]), model=model).select(FRAME.columns[1:]).to_numpy()
        )
        np.testing.assert_array_equal(filled[~GAPS[rows]], MATRIX[rows][~GAPS[rows]])
        np.testing.assert_allclose(filled, TRUTH[rows], atol=1.5)


def test_a_new_sensor_is_filled_by_an_earlier_model():
    _, model = impute(FRAME.drop("001006"), return_model=True)
    filled = impute(FRAME.select("time", "001006"), model=model)
    np.testing.assert_allclose(filled["001006"], TRUTH[:, 5], atol=1.5)
    with pytest.raises(InputError, match="one axis at a time"):
        impute(FRAME.select(pl.col("time") + pl.duration(days=9), "001006"), model=model)


def test_new_rows_of_an_array_may_end_in_an_empty_one():
    _, model = impute(MATRIX[:72], return_model=True, **QUICK)
    filled = impute(np.vstack([MATRIX[72:], np.full(6, np.nan)]), model=model)
    np.testing.assert_allclose(filled[:-1], TRUTH[72:], atol=1.5)
    np.testing.assert_allclose(filled[-1], 20, atol=2)


def test_new_rows_are_read_with_the_model_s_own_columns():
    frame = stations()[0].with_columns(RECORD=pl.int_range(pl.len()), note=pl.lit("fine"))
    model = impute(frame[:90], return_model=True, **QUICK)[1]
    filled = impute(frame[90:93], model=model)
    assert (
        frame[90:93].null_count().sum_horizontal().item() > 0,
        filled.null_count().sum_horizontal().item(),
    ) == (True, 0)
