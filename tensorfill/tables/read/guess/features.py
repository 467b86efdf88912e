"""The columns that describe the slices of an axis, such as a country's region or a station's height."""

from dataclasses import replace

import numpy as np
import polars as pl

from tensorfill.core.arrays import Floats
from tensorfill.core.axes import quote
from tensorfill.core.parameters import MOST_LEVELS
from tensorfill.tables.account import listed
from tensorfill.tables.read.guess import names
from tensorfill.tables.read.guess.sample import Sample
from tensorfill.tables.read.levels import level_texts
from tensorfill.tables.read.placing import Placed
from tensorfill.tables.read.spellings import ReadAxis
from tensorfill.tables.sources import key

_MOST_COLUMNS = 200
_ROWS_AT_MOST = 20_000_000  # Of a longer table, only the first rows are looked at.


def with_features(placed: Placed, sample: Sample, others: list[int]) -> tuple[Placed, list[str]]:
    """Give the axes their features, with notes on that. `others` are the columns that are no labels or values."""
    axes, notes = list(placed.row_axes), list[str]()
    is_described = [bool(placed.roles.axes) and axis.kind != "time" for axis in axes]
    columns = [column for column in others if _may_describe(sample, column, len(axes))][:_MOST_COLUMNS]
    if not columns or not any(is_described):
        return placed, notes
    frame = placed.table.collect(placed.table.frame.select(map(key, columns)).head(_ROWS_AT_MOST))
    frame = frame if placed.rows is None else frame[placed.rows[placed.rows < frame.height]]
    for number in np.flatnonzero(is_described).tolist():
        found: dict[str, dict[str, Floats]] = {}
        for column, cells in zip(columns, frame, strict=True):
            if own := _features(cells, axes[number], placed.table.name(column), placed.table.style.decimal):
                found[placed.table.name(column)] = own
        if features := {name: values for own in found.values() for name, values in own.items()}:
            axis = replace(
                axes[number].axis, features=np.column_stack([*features.values()]), feature_names=(*features,)
            )
            axes[number] = replace(axes[number], axis=axis)
            notes.append(
                f"Taken to describe each {quote(axis.name)}, as a help to the fit: {listed(list(found))}."
            )
    return replace(placed, row_axes=axes), notes


def _may_describe(sample: Sample, column: int, row_axes: int) -> bool:
    """Whether a column could be a feature. With a row for each slice, a spare number is a counter or a code."""
    name, kind = sample.name(column), sample.kinds[column]
    is_measure = kind == "number" and row_axes > 1 and not names.is_identifier(name)
    return (kind == "text" or is_measure) and not (names.is_flag(name) or names.is_remark(name))


def _features(cells: pl.Series, axis: ReadAxis, name: str, decimal: str) -> dict[str, Floats]:
    """The number itself, or a 0/1 feature for each level; or none, if the column does not follow from the axis."""
    pairs = pl.DataFrame({"slice": axis.codes[: len(cells)], "cell": cells}).unique()
    pairs = pairs.with_columns(cell=level_texts(pairs["cell"], ())).drop_nulls().unique()
    if pairs.is_empty() or pairs["slice"].n_unique() < pairs.height:
        return {}
    texts, places = pairs["cell"], pairs["slice"].to_numpy()
    numbers = texts.str.replace(decimal, ".", literal=True).cast(pl.Float64, strict=False)
    if not numbers.has_nulls() and numbers.is_finite().all():
        found = {name: numbers}
    elif (levels := texts.unique().sort()).len() <= MOST_LEVELS and (
        levels.len() <= pairs.height / 2 or pairs.height == 1
    ):
        found = {f"{name}={level}": texts == level for level in levels}
    else:
        return {}
    features = {feature: np.full(axis.size, np.nan) for feature in found}
    for feature, values in found.items():
        features[feature][places] = values.to_numpy()
    return features
