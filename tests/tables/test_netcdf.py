"""NetCDF is read as the CF conventions say, and comes back as NetCDF."""

import gzip

import h5py
import numpy as np
import polars as pl
import pytest
import scipy.sparse
import xarray

import tensorfill
from tensorfill.core.errors import InputError
from tests.support.tables import QUICK, cells, copy_of, filled_copy, read, write

pytestmark = pytest.mark.filterwarnings("ignore::tensorfill.FillWarning")
DIMS, ENGINES = ("time", "lat", "lon"), ["h5netcdf", "scipy"]
FIELD = 20 + np.einsum("t,y,x->tyx", np.sin(np.arange(12)), np.arange(1, 5), np.linspace(1, 2, 5))
GAPS = np.random.default_rng(0).random(FIELD.shape) < 0.2
LAND = np.arange(20).reshape(4, 5) < 6


def saved(folder, variables, time=None, engine="h5netcdf", **options):
    coordinates = {"time": ("time", np.arange(12.0), time or {"units": "days since 2000-02-20"})}
    dataset = xarray.Dataset(variables, coordinates, {"title": "A survey"})
    encoding = {
        name: {"_FillValue": None} for name in dataset.variables if "_FillValue" not in dataset[name].attrs
    }
    dataset.to_netcdf(path := folder / "a.nc", engine=engine, encoding=encoding, **options)
    return path


def raw(path, **options):
    return xarray.load_dataset(path, decode_cf=False, **options)


STORED = {
    "a valid range": (np.where(GAPS, 120, FIELD).astype("i1"), {"valid_range": np.array([0, 100], "i1")}),
    "a valid minimum": (np.where(GAPS, -5, FIELD), {"valid_min": 0.0}),
    "the default fill": (np.where(GAPS, 9.969209968386869e36, FIELD).astype("f4"), {}),
    "packed": (
        np.where(GAPS, -32767, 100 * (FIELD - 20)).astype("i2"),
        {"scale_factor": 0.01, "add_offset": 20.0},
    ),
    "packed, with limits as values": (
        np.where(GAPS, 9999, 100 * FIELD).astype("i2"),
        {"scale_factor": 0.01, "valid_max": 50.0},
    ),
    "a fill value": (np.where(GAPS, -9, FIELD).astype("i4"), {"_FillValue": np.int32(-9)}),
}


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("kind", STORED)
def test_invalid_values_are_gaps_and_all_else_comes_back_as_it_was(tmp_path, kind, engine):
    others = {"height": (DIMS[1:], LAND * 1.5)} | (
        {} if engine == "scipy" else {"crs": ((), 4326, {"name": "earth"})}
    )
    path = saved(tmp_path, {"v": (DIMS, *STORED[kind]), **others}, engine=engine, unlimited_dims=["time"])
    assert read(path).reading.missing == GAPS.sum()
    copy = write(tmp_path, copy_of(path, "nc", estimate=22), "b.nc")
    before, after = raw(path), raw(copy)
    assert after.assign(v=after.v.copy(data=np.where(GAPS, before.v, after.v))).identical(before)
    np.testing.assert_allclose(xarray.load_dataset(copy).v.to_numpy()[GAPS], 22)


@pytest.mark.parametrize("engine", ENGINES)
def test_several_variables_are_filled_with_intervals_but_a_flag_is_not(tmp_path, engine):
    gappy, flags = np.where(GAPS, np.nan, FIELD), (GAPS * 2).astype("i1")
    variables = {
        "a": (DIMS, gappy, {"ancillary_variables": "a_error"}),
        "b": (DIMS[::-1], 9 * gappy.T),
        "a_error": (DIMS, FIELD),
    }
    path = saved(tmp_path, variables | {"state": (DIMS, flags, {"flag_meanings": "good bad"})}, engine=engine)
    packed = write(tmp_path, gzip.compress(path.read_bytes()), "a.nc.gz")
    result = tensorfill.impute_file(packed, tmp_path / "b.nc", level=0.9, mark=True)
    filled = xarray.load_dataset(tmp_path / "b.nc")
    assert result.reading.axes[-1].labels == ["a", "b"]
    np.testing.assert_allclose(filled.b.T, 9 * FIELD, rtol=0.05)
    np.testing.assert_array_equal([filled.a_filled, filled.b_lower.T < filled.b_upper.T], [GAPS, GAPS])


@pytest.mark.parametrize(
    "mask", [(DIMS[1:], 1 - LAND), (DIMS[1:], LAND * 1.0), (DIMS, np.tile(LAND + 1, (12, 1, 1)))]
)
def test_points_that_the_mask_excludes_stay_empty_and_are_counted(tmp_path, mask):
    path = saved(tmp_path, {"sst": (DIMS, np.where(GAPS | LAND, np.nan, FIELD)), "mask": mask})
    assert "excludes 72 cells" in " ".join(read(path).reading.notes)
    for output in ("b.nc", "b.csv"):
        result = tensorfill.impute_file(path, tmp_path / output, **QUICK)
        assert (result.summary.cells_filled, result.summary.cells_masked) == ((GAPS & ~LAND).sum(), 72)
    for filled in (
        xarray.load_dataset(tmp_path / "b.nc"),
        tensorfill.impute(xarray.load_dataset(path), **QUICK),
    ):
        assert (filled.sst.isnull() == LAND).all()
    assert (len(pl.read_csv(tmp_path / "b.csv")), result.summary.gaps_left_out) == (168, 0)
    assert result.model.report.holdout.pattern == "single cells"
    assert np.isfinite(result.model.predict([[0, 0, 0]])).all()


def test_with_no_mask_but_of_clouds_points_never_observed_are_filled_and_named(tmp_path):
    path = saved(
        tmp_path, {"sst": (DIMS, np.where(GAPS | LAND, np.nan, FIELD)), "mask": (DIMS, (GAPS | LAND) * 1)}
    )
    assert "6 points, such as 'lat 0, lon 0'" in read(path).reading.notes[-1]
    assert filled_copy(path, "nc").summary.cells_filled == (GAPS | LAND).sum()


@pytest.mark.parametrize(
    ("units", "calendar", "last"),
    [
        ("days since 2000-02-20", "noleap", "2000-03-03"),
        ("days since 2000-02-20", "360_day", "2000-03-01"),
        ("days since 1900-02-20", "julian", "1900-03-02"),
        ("months since 1999-06-01", "standard", "2000-05"),
        ("days since 2400-02-20", "standard", "2400-03-02"),
        ("days since the flood", "standard", "11"),
    ],
)
def test_times_may_be_of_any_calendar(tmp_path, units, calendar, last):
    axis = read(saved(tmp_path, {"v": (DIMS, FIELD)}, {"units": units, "calendar": calendar})).reading.axes[0]
    assert (axis.size, axis.last[:10]) == (12, last)


def test_a_variable_may_be_in_a_group(tmp_path):
    path = saved(tmp_path, {"v": (DIMS, np.where(GAPS, np.nan, FIELD))}, group="product/main")
    assert (
        cells(read(path)) == cells(read(path, variable="product/main/v")) == cells(read(path, variable="v"))
    )
    copy = raw(write(tmp_path, copy_of(path, "nc"), "b.nc"), group="product/main", engine="h5netcdf")
    np.testing.assert_array_equal(copy.v, np.where(GAPS, 625, FIELD))


def test_a_sparse_matrix_of_matlab_7_3_is_read(tmp_path):
    matrix = scipy.sparse.csc_array(([1.5, -2.0], ([0, 2], [1, 0])), shape=(4, 3))
    with h5py.File(path := tmp_path / "a.mat", "w", userblock_size=512) as root:
        root.create_group("A").attrs["MATLAB_sparse"] = np.uint64(4)
        root["A"].update(data=matrix.data, ir=matrix.indices.astype("u8"), jc=matrix.indptr.astype("u8"))
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    assert (read(path).reading.shape, cells(read(path))) == ([4, 3], {("0", "1"): 1.5, ("2", "0"): -2})


def test_a_sound_file_that_a_library_cannot_read_is_not_called_damaged(tmp_path):
    path = saved(tmp_path, {"v": (DIMS, FIELD, {"scale_factor": [1.0, 2.0]})})
    with pytest.raises(InputError, match="the library that reads it said") as refusal:
        read(path)
    assert "damaged" not in str(refusal.value)
