"""pandas frames as tables, and their filled copies. pandas is imported only by a user who has it."""

from collections.abc import Sequence
from datetime import date
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tensorfill.core.axes import label_text
from tensorfill.tables.sources import Table, key, keyed

if TYPE_CHECKING:
    import pandas

    from tensorfill.tables.fill.table import FilledTable


def from_pandas(frame: pandas.DataFrame) -> Table:
    """The index comes first among the columns, unless it only numbers the rows."""
    levels = _index_levels(frame)
    columns = [*levels, *(frame.iloc[:, position] for position in range(frame.shape[1]))]
    headers = ["index" if level.name is None else str(level.name) for level in levels]
    headers += [" ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in frame.columns]
    return Table(
        "pandas", keyed([as_polars(column) for column in columns]), headers, 0, index_columns=len(levels)
    )


def to_pandas(filled: FilledTable, frame: pandas.DataFrame) -> pandas.DataFrame:
    """Built on the user's own frame, so that every type and attribute that need not change is kept."""
    import pandas

    new, levels, rows = (
        pl.concat(filled.batches(as_written=False)),
        _index_levels(frame),
        filled.source_rows(),
    )
    is_added = rows < 0
    old = [*levels, *(frame.iloc[:, position] for position in range(frame.shape[1]))]
    columns = []
    for position, column in enumerate(old):
        cells = new[key(position)]
        if position in filled.changed_columns and position in filled.levels:
            columns.append(_with_levels(column, cells))
        elif position in filled.changed_columns:
            columns.append(pandas.Series(cells.to_numpy(), dtype=_filled_type(column.dtype, cells.dtype)))
        else:
            columns.append(_with_added_rows(column.reset_index(drop=True), rows, cells.filter(is_added)))
    columns += [pandas.Series(cells.to_numpy()) for cells in new.get_columns()[len(old) :]]
    result: pandas.DataFrame = pandas.concat(columns[len(levels) :], axis=1)
    result.columns = _with_names(frame.columns, filled.unique_names[len(old) :])
    if not is_added.any():
        result.index = frame.index if len(rows) == len(frame) else frame.index[rows]
    elif levels:
        index = pandas.MultiIndex.from_arrays(columns[: len(levels)], names=frame.index.names)
        result.index = index if len(levels) > 1 else index.get_level_values(0)
    result.attrs = dict(frame.attrs)
    return result


def _with_names(columns: pandas.Index, names: Sequence[str]) -> pandas.Index:
    for name in names:
        columns = columns.insert(len(columns), name)
    return columns


def _filled_type(old: Any, new: pl.DataType) -> Any:
    """Integers become floating point, unless the filled column has stayed what it was."""
    if old.kind in "fm" or new == pl.String or (new.is_integer() and old.kind in "iu"):
        return old
    is_nullable = old.kind in "iu" and not isinstance(old, np.dtype)
    return "int64" if new.is_integer() else "Float64" if is_nullable else "float64"


def _index_levels(frame: pandas.DataFrame) -> list[pandas.Series[Any]]:
    index = frame.index
    if index.nlevels == 1 and index.name is None and index.dtype.kind in "iu":
        return []
    return [index.get_level_values(level).to_series() for level in range(index.nlevels)]


def as_polars(column: pandas.Series[Any]) -> pl.Series:
    """Numbers and booleans as they are, and all else as text, which needs no Arrow."""
    if column.dtype.kind == "f":
        return pl.Series(column.to_numpy(np.float64, na_value=np.nan))
    if column.dtype.kind in "iu":
        dtype: Any = getattr(column.dtype, "numpy_dtype", None)
        whole = pl.Series(column.to_numpy(dtype, na_value=0) if dtype else column.to_numpy())
        return whole.scatter(np.flatnonzero(column.isna()), None) if column.hasnans else whole
    if column.dtype.kind == "m" and column.hasnans:  # With no gap, it may be labels.
        return pl.Series(column.to_numpy("timedelta64[ns]"))
    codes, distinct = _distinct(column)
    if column.dtype == object and all(isinstance(cell, float) for cell in distinct):
        return as_polars(column.astype("Float64"))
    text = pl.Series([*map(label_text, distinct), None], dtype=pl.String).gather(codes % (len(distinct) + 1))
    if len(distinct) and all(isinstance(cell, bool | np.bool_) for cell in distinct):
        return text == "true"
    return text.cast(pl.Categorical(pl.Categories.random())) if column.dtype == "category" else text


def _distinct(column: pandas.Series[Any]) -> tuple[NDArray[Any], Any]:
    """A code for each cell, which is -1 in a gap, and the cell that each code stands for."""
    try:
        return column.factorize()
    except TypeError:  # Its cells are lists, or the like.
        return np.arange(len(column)), column.to_numpy()


def _with_levels(column: Any, cells: pl.Series) -> Any:
    """The filled category in the column's own type. `cells` are as `as_polars` gives, with no gap left."""
    import pandas

    own = [*_distinct(column)[1], *(column.cat.categories if column.dtype == "category" else [])]
    is_boolean = column.dtype.kind == "b" or any(isinstance(cell, bool | np.bool_) for cell in own)
    known: dict[str, Any] = {"true": True, "false": False} if is_boolean else {}
    known |= {spell(label_text(cell)): cell for spell in (str.strip, str) for cell in own}
    filled = pandas.Series([known.get(text, text) for text in cells.cast(pl.String)], dtype=object)
    if column.dtype == "category":
        column = column.cat.add_categories(sorted(set(filled) - set(column.cat.categories)))
    return filled if column.dtype.kind == "f" else filled.astype(column.dtype)


def _with_added_rows(column: Any, rows: NDArray[Any], added: pl.Series) -> Any:
    """`rows` are positions in `column`, or -1 for each of the `added` cells, which are as `as_polars` gives."""
    import pandas

    if added.is_empty():
        return column.iloc[rows].reset_index(drop=True)
    if added.has_nulls() and column.dtype.kind in "iub":
        column = column.convert_dtypes()
    if added.count() == 0:
        return column.reindex(rows).reset_index(drop=True)
    known = {} if added.dtype.is_numeric() else {label_text(cell): cell for cell in _distinct(column)[1]}
    example = next(iter(known.values()), None)

    def restore(cell: Any) -> Any:
        if cell is None or cell in known or not isinstance(example, date | pandas.Period):
            return known.get(cell, cell)
        if isinstance(example, pandas.Period):
            return pandas.Period(cell, example.freqstr)
        return pandas.Timestamp(cell).date() if type(example) is date else pandas.Timestamp(cell)

    cells = [restore(cell) for cell in added.to_list()]
    if column.dtype == "category":
        column = column.cat.add_categories(sorted(set(cells) - {None, *column.cat.categories}))
    order = np.where(rows < 0, len(column) + np.cumsum(rows < 0) - 1, rows)
    whole = pandas.concat([column, pandas.Series(cells, dtype=column.dtype)], ignore_index=True)
    return whole.iloc[order].reset_index(drop=True)
