"""What the CF conventions say of a NetCDF variable, where xarray leaves off: valid values, packing, and times."""

import re
import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tensorfill.core.arrays import Floats, Mask
from tensorfill.tables.formats.pandas_objects import as_polars

if TYPE_CHECKING:
    import xarray

# What the NetCDF library writes where nothing else was written. Bytes have none.
_DEFAULT_FILLS = {
    "i2": -32767,
    "u2": 65535,
    "i4": -2147483647,
    "u4": 4294967295,
    "i8": -9223372036854775806,
    "u8": 18446744073709551614,
    "f4": 9.969209968386869e36,
    "f8": 9.969209968386869e36,
}
_YEARS = {"noleap": 365, "365_day": 365, "all_leap": 366, "366_day": 366, "360_day": 360, "julian": 365.25}


@dataclass(frozen=True)
class Packing:
    """value = stored * scale + offset. The limits are of stored numbers."""

    dtype: np.dtype[Any]
    scale: float
    offset: float
    lowest: float
    highest: float
    fills: list[float]  # the stored numbers that stand for a gap

    ATTRIBUTES = (
        "scale_factor",
        "add_offset",
        "valid_range",
        "valid_min",
        "valid_max",
        "_FillValue",
        "missing_value",
        "_Unsigned",
    )

    @staticmethod
    def of(dtype: np.dtype[Any], attributes: Mapping[Any, Any]) -> Packing:
        def numbers(name: str) -> NDArray[Any]:
            found = np.ravel(attributes.get(name, ()))
            is_stored = found.dtype.kind == dtype.kind == "i" and found.itemsize == dtype.itemsize
            return found.astype(meant) if is_stored else found if found.dtype.kind in "fiu" else np.zeros(0)

        is_unsigned = dtype.kind == "i" and attributes.get("_Unsigned") in ("true", b"true")
        meant = np.dtype(f"u{dtype.itemsize}") if is_unsigned else dtype
        scale, offset = float([*numbers("scale_factor"), 1][0]), float([*numbers("add_offset"), 0][0])
        limits = [
            [*numbers(name), *numbers("valid_range")[end : end + 1], default][0]
            for end, (name, default) in enumerate((("valid_min", -np.inf), ("valid_max", np.inf)))
        ]
        # Limits in floating point, beside stored integers, are of the values.
        lowest, highest = sorted(
            (float(each) - offset) / scale
            if isinstance(each, np.floating) and dtype.kind != "f"
            else float(each)
            for each in limits
        )
        default = [_DEFAULT_FILLS[code]] if (code := dtype.str[1:]) in _DEFAULT_FILLS else []
        fills = [*(numbers("_FillValue").tolist() or default), *numbers("missing_value").tolist()]
        return Packing(meant, scale, offset, lowest, highest, fills)

    def are_invalid(self, values: NDArray[Any]) -> Mask:
        stored = (values.astype(np.float64) - self.offset) / self.scale
        stored = stored if self.dtype.kind == "f" else stored.round()
        invalid: Mask = (stored < self.lowest - self._slack) | (stored > self.highest + self._slack)
        return invalid | np.isin(stored, np.array(self.fills, np.float64))

    def stored(self, values: NDArray[Any]) -> NDArray[Any]:
        """The nearest valid numbers, none of which stands for a gap."""
        stored = ((values.astype(np.float64) - self.offset) / self.scale).clip(self.lowest, self.highest)
        if self.dtype.kind == "f":
            return stored.astype(self.dtype)
        limits = np.iinfo(self.dtype)
        lowest, highest = np.ceil(max(self.lowest, limits.min)), np.floor(min(self.highest, limits.max))
        stored = stored.round().clip(lowest, np.nextafter(highest, 0) if highest > 2**53 else highest)
        for _ in self.fills:
            stored += np.isin(stored, self.fills) * np.where(2 * stored > lowest + highest, -1, 1)
        return stored.astype(self.dtype)

    @property
    def _slack(self) -> float:
        """How much to allow for the rounding of limits that were given as values."""
        return 0 if self.dtype.kind == "f" else 0.01


def valid_values(array: xarray.DataArray) -> NDArray[Any]:
    """The variable's values, with NaN for those outside its valid range, and for the default fill value."""
    values = array.to_numpy()
    packing = Packing.of(
        np.dtype(array.encoding.get("dtype", array.dtype)), {**array.encoding, **array.attrs}
    )
    invalid = packing.are_invalid(values)
    return np.where(invalid, np.nan, values) if invalid.any() else values


def labels_of(coordinate: xarray.Variable[Any, Any]) -> tuple[pl.Series, tuple[Floats, float] | None]:
    """Its labels and, if they are times of a calendar other than ours, what `Dense.calendars` holds.

    Times whose units cannot be understood stay numbers.
    """
    coordinate = _decoded(coordinate)
    cells = coordinate.to_numpy()
    year = _YEARS.get(getattr(cells[0], "calendar", "")) if len(cells) else None
    calendar = (
        None if year is None else (np.array([(at - cells[0]).total_seconds() for at in cells]) / 86_400, year)
    )
    return as_polars(coordinate.to_index().to_series()), calendar


def _decoded(coordinate: xarray.Variable[Any, Any]) -> xarray.Variable[Any, Any]:
    from xarray import Variable, coders

    with suppress(ValueError, OverflowError, TypeError), warnings.catch_warnings(action="ignore"):
        return coders.CFDatetimeCoder().decode(coordinate.to_base_variable()).load()
    # Months differ in length, so libraries refuse them as a unit. Their users mean months of the calendar.
    if found := re.match(r"(month|year)s? since (\d{1,4})(?:-(\d\d?))?", str(coordinate.attrs.get("units"))):
        months = np.floor(coordinate.to_numpy() * (12 if found[1] == "year" else 1) + 1e-6).astype(np.int64)
        start = np.datetime64(f"{int(found[2]):04}-{int(found[3] or 1):02}")
        return Variable(coordinate.dims, np.datetime_as_string(start + months))
    return coordinate
