"""An estimate as text, with about one digit more than the cells beside it have."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from tensorfill.core.arrays import Floats, Integers, Mask

_JUDGED_ROWS = 1000
_ALL = 17  # significant digits
_NOISE = 14  # a few cells with this many are only what arithmetic made of shorter ones


@dataclass(frozen=True)
class Digits:
    """For each column, the most digits that an observed cell has."""

    decimals: Integers
    significant: Integers
    are_positive: Mask

    @staticmethod
    def of(values: Floats, singles: list[bool]) -> Digits:
        """`singles` marks the columns of single precision. An empty column takes after the others."""
        values = (
            values[:: len(values) // _JUDGED_ROWS + 1] if np.isnan(values).mean(0).max() < 0.9 else values
        )
        rows, columns = np.nonzero(np.isfinite(values) & (values != 0))
        numbers, is_single = np.abs(values[rows, columns]), np.array(singles, bool)[columns]
        texts = (
            pl.Series(numbers)
            .cast(pl.String)
            .zip_with(pl.Series(~is_single), pl.Series(numbers).cast(pl.Float32).cast(pl.String))
        )
        digits = (
            texts.str.replace_all(r"e.*|\.", "")
            .str.strip_chars("0")
            .str.len_bytes()
            .to_numpy()
            .astype(np.int64)
        )
        width, is_long, exponents = values.shape[1], digits >= _NOISE, _exponents(numbers)
        digits = np.where(exponents < _NOISE, np.maximum(digits, exponents + 1), digits)  # 1300 has four
        counts = np.bincount(columns, minlength=width)
        kept = ~is_long | (2 * np.bincount(columns, is_long, width) > counts)[columns]
        decimals, significant = np.zeros((2, width), np.int64)
        np.maximum.at(decimals, columns[kept], (digits - 1 - exponents)[kept])
        np.maximum.at(significant, columns[kept], np.where(is_long, _ALL, digits)[kept])
        is_empty = np.isnan(values).all(0)
        decimals[is_empty], significant[is_empty] = decimals.max(initial=0), significant.max(initial=0)
        return Digits(decimals, significant, np.asarray(~(values <= 0).any(0)))

    def texts(self, numbers: Floats, column: int) -> pl.Series:
        """A value is never rounded to tens, nor a positive one to 0."""
        if self.significant[column] >= _ALL:
            return pl.Series(numbers).cast(pl.String)
        exponents = _exponents(numbers)
        places = np.minimum(self.decimals[column] + 1, max(self.significant[column], 2) - exponents).clip(0)
        if self.are_positive[column]:
            places = np.maximum(places, 1 - exponents)
        rounded = pl.Series(numbers).clone()
        for count in np.unique(places).tolist():
            rows = np.flatnonzero(places == count)
            rounded = rounded.scatter(rows, rounded.gather(rows).round(count))
        texts = rounded.cast(pl.String).replace("-0.0", "0.0")
        return texts if self.decimals[column] else texts.str.strip_suffix(".0")


def _exponents(numbers: Floats) -> Integers:
    sizes = np.abs(np.nan_to_num(numbers, posinf=0, neginf=0))
    return np.floor(np.log10(sizes, where=sizes > 0, out=np.zeros(len(sizes))) + 1e-9).astype(np.int64)
