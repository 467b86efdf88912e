"""Guess an axis from a column of labels: their natural order, and the times that a series skips."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from tensorfill.core.axes import Axis, quote
from tensorfill.core.errors import InputError
from tensorfill.tables.account import AxisKind
from tensorfill.tables.plan import AxisPlan
from tensorfill.tables.read.guess.series import DAY, Grid, find_grid
from tensorfill.tables.read.guess.times import Times, read_times
from tensorfill.tables.read.spellings import (
    Codes,
    ReadAxis,
    Spellings,
    as_text,
    by_position,
    distinct,
    joined,
    recode,
)
from tensorfill.tables.read.time_parts import are_time_parts, join_parts

Place = Callable[[int], str]  # names a row in a message


@dataclass(frozen=True)
class _Guess:
    axis: Axis
    kind: AxisKind
    indices: Codes  # of each spelling
    added: list[list[str]] = field(default_factory=list)
    grid: Grid | None = None
    notes: tuple[str, ...] = ()


def read_axis(name: str, columns: pl.DataFrame, date_order: str | None, place: Place) -> ReadAxis:
    """`columns` is one column of labels, or the parts of a time."""
    spellings = Spellings.of(columns)
    texts, is_calendar = spellings.texts, columns.width > 1 and are_time_parts(name.split("+"))

    def place_label(label: int) -> str:
        return place(spellings.first_rows[label])

    if is_calendar:
        if (bad := (times := join_parts(texts)).index_of(None)) is not None:
            problem = f"{place_label(bad)} has {quote(joined(texts)[bad])} in {quote(name)}"
            raise InputError("axes", f"{problem}, and there is no such time")
        texts = [as_text(times)]
    guess = _guess(name, spellings.cells, texts, date_order, place_label)
    spelled = joined(texts)
    is_alias = pl.Series(guess.axis.labels, dtype=pl.String).gather(guess.indices) != spelled
    aliases = dict(zip(spelled.filter(is_alias), guess.indices[is_alias.to_numpy()].tolist(), strict=True))
    plan = AxisPlan(is_calendar=is_calendar, aliases=aliases, added=guess.added)
    step, cycles = (guess.grid.step, guess.grid.cycles) if guess.grid else (None, ())
    axis = replace(guess.axis, cycles=cycles)
    return replace(spellings.on(axis, plan), kind=guess.kind, step=step, notes=guess.notes)


def read_header(name: str, names: list[str], date_order: str | None) -> ReadAxis:
    """The axis whose labels are the names of a table's value columns."""
    try:
        axis = read_axis(name, pl.DataFrame({name: names}), date_order, lambda _: "the header")
    except InputError as error:
        if error.field == "date_order":
            raise
        axis = replace(
            by_position(Axis(name, tuple(names)), len(names)), kind="text"
        )  # dates, and other names
    if len(set(names)) < len(names) or len(np.unique(axis.codes)) < len(names):
        twice = Counter(names).most_common(1)[0][0]
        raise InputError(
            "file", f"two columns are called {quote(twice)}, or the like; give each its own name"
        )
    return axis


def read_coordinates(name: str, labels: pl.Series | None, size: int) -> ReadAxis:
    """An array's coordinates serve as labels if each position has its own."""
    if labels is not None and not labels.has_nulls():
        read = read_axis(name, labels.to_frame(), None, lambda position: f"position {position}")
        if len(np.unique(read.codes)) == size:
            return read
    return by_position(Axis(name), size)


def _guess(
    name: str, cells: pl.DataFrame, texts: list[pl.Series], date_order: str | None, place: Place
) -> _Guess:
    times = [read_times(text, name, date_order) for text in texts]
    for text, found in zip(texts, times, strict=True):
        if (blank := text.index_of("")) is not None:
            raise InputError("axes", f"{place(blank)} has no label in {quote(name)}; give it one")
        if found is not None and not found.known.all():
            bad = int(np.argmin(found.known))
            problem = f"{place(bad)} has {quote(text[bad])} among the times of {quote(name)}"
            raise InputError("file", f"{problem}; correct or remove it")
    if all(times) and (len(times) == 1 or sum(found.has_date for found in times if found) == 1):
        return _time_axis(name, texts, [found for found in times if found])
    return _plain_axis(name, cells, joined(texts))


def _plain_axis(name: str, cells: pl.DataFrame, labels: pl.Series) -> _Guess:
    """Numbers are sorted. Text keeps the order of the file, which often means something."""
    if cells.width == 1 and (cells.dtypes[0].is_integer() or cells.dtypes[0] == pl.Duration):
        order = cells.to_series().arg_sort().to_numpy()
        axis = Axis(name, tuple(labels.gather(order).to_list()))
        return _Guess(axis, "number", np.argsort(order))
    codes, kept, kept_codes = distinct(labels.str.normalize("NFC").str.replace_all(r"\s+", " ").to_frame())
    labels = labels.gather(kept)
    numbers = labels.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    is_numeric, order = not numbers.has_nulls(), np.arange(len(kept))
    if is_numeric:
        order = (
            pl.DataFrame({"n": numbers, "t": labels}).select(pl.arg_sort_by("n", "t")).to_series().to_numpy()
        )
    axis = Axis(name, tuple(labels.gather(order).to_list()))
    indices = recode(codes, kept_codes[order], np.arange(len(kept)))
    return _Guess(axis, "number" if is_numeric else "text", indices)


def _time_axis(name: str, texts: list[pl.Series], times: list[Times]) -> _Guess:
    wall = np.sum([part.wall for part in times], axis=0)
    offsets = np.sum([part.offsets for part in times], axis=0)
    given, kept, codes = np.unique(wall - offsets, return_index=True, return_inverse=True)
    dated = any(part.has_date for part in times)
    grid, shift = find_grid(given), np.zeros_like(given)
    if grid is None and offsets.any() and (np.diff(wall[kept]) > 0).all() and (grid := find_grid(wall[kept])):
        shift = offsets[kept]  # Local midnights are uneven in UTC, when the clocks change.
    points = grid.points if grid else given
    index = np.searchsorted(points, given + shift)
    before = np.searchsorted(index, np.arange(len(points)), side="right") - 1  # the last given point
    instants = points - shift[before]
    skipped = np.flatnonzero(index[before] != np.arange(len(points)))
    rows = kept[before]
    texts = [text.gather(rows) for text in texts]
    if len(skipped):
        new_wall = instants[skipped] + offsets[rows[skipped]]
        for column, part in enumerate(times):
            own = new_wall if len(times) == 1 else new_wall // DAY * DAY if part.has_date else new_wall % DAY
            texts[column] = texts[column].scatter(skipped, part.write(own, rows[skipped]))
    added = [text.gather(skipped).to_list() for text in texts] if len(skipped) and len(texts) > 1 else []
    axis = Axis(name, tuple(joined(texts).to_list()), instants=instants if dated else None)
    notes = tuple(part.note for part in times if part.note)
    return _Guess(axis, "time", index[codes], added, grid, notes)
