"""Guess an axis from its columns of labels: their natural order, and the times that a series skips."""

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from tensorfill.core.arrays import Floats, Integers
from tensorfill.core.axes import Axis, quote
from tensorfill.core.errors import InputError
from tensorfill.tables.account import AxisKind
from tensorfill.tables.plan import AxisPlan
from tensorfill.tables.read.guess.daylight import clock_changes
from tensorfill.tables.read.guess.moments import Moments, read_moments
from tensorfill.tables.read.guess.series import HOUR, find_grid
from tensorfill.tables.read.placing import LabelColumns
from tensorfill.tables.read.spellings import (
    AGAIN,
    Codes,
    ReadAxis,
    Spellings,
    as_text,
    by_position,
    distinct,
    joined,
    recode,
)
from tensorfill.tables.read.time_parts import join_parts


@dataclass(frozen=True)
class _Guess:
    axis: Axis
    kind: AxisKind
    indices: Codes  # of each spelling
    plan: AxisPlan = field(default_factory=AxisPlan)  # but for its aliases
    step: str | None = None
    notes: tuple[str, ...] = ()
    skipped_times: Integers | None = None


def read_axis(labels: LabelColumns, date_order: str | None, repeats_hours: bool = True) -> ReadAxis:
    """Without `repeats_hours`, the hour that comes twice when the clocks go back is one hour."""
    spellings = Spellings.of(labels.cells)
    texts = spellings.texts

    def refuse(spelling: int, field: str, problem: str) -> InputError:
        row = labels.row_number(spellings.first_rows[spelling])
        return InputError(field, f"row {row} has {problem}", [row])

    for text in texts:
        if (blank := text.index_of("")) is not None:
            raise refuse(blank, "axes", f"no label in {quote(labels.name)}; give it one")
    if (moments := read_moments(labels.names, texts, date_order)) is None:
        guess = _plain_axis(labels.name, spellings.cells, joined(texts))
    elif not moments.known.all():
        bad = int(np.argmin(moments.known))
        problem = (
            f"{quote(joined(texts)[bad])} among the times of {quote(labels.name)}, and there is no such time"
        )
        raise refuse(bad, "file", f"{problem}; correct or remove it")
    else:
        texts = [as_text(join_parts(texts))] if moments.is_calendar else texts
        guess = _time_axis(labels, spellings, texts, moments, repeats_hours)
    spelled = joined(texts)
    is_alias = pl.Series(guess.axis.labels, dtype=pl.String).gather(guess.indices) != spelled
    aliases = dict(zip(spelled.filter(is_alias), guess.indices[is_alias.to_numpy()].tolist(), strict=True))
    read = spellings.on(guess.axis, guess.plan.model_copy(update={"aliases": aliases}))
    return replace(
        read, kind=guess.kind, step=guess.step, notes=guess.notes, skipped_times=guess.skipped_times
    )


def read_header(name: str, names: list[str], date_order: str | None) -> ReadAxis:
    """The axis whose labels are the names of a table's value columns."""
    try:
        axis = read_axis(LabelColumns([name], pl.DataFrame({name: names})), date_order, repeats_hours=False)
    except InputError as error:
        if error.field == "date_order":
            raise
        # The header may mix dates with other names.
        axis = replace(by_position(Axis(name, tuple(names)), len(names)), kind="text")
    if len(set(names)) < len(names) or len(np.unique(axis.codes)) < len(names):
        twice = Counter(names).most_common(1)[0][0]
        raise InputError(
            "file", f"two columns are called {quote(twice)}, or the like; give each its own name"
        )
    return axis


def read_coordinates(
    name: str, labels: pl.Series | None, size: int, calendar: tuple[Floats, float] | None = None
) -> ReadAxis:
    """An array's coordinates serve as labels if each position has its own. `calendar` is from `Dense.calendars`."""
    if labels is None or labels.has_nulls() or labels.n_unique() < size:
        return by_position(Axis(name), size)
    if calendar is not None:  # Its days are not ours, so none is missing.
        days, year = calendar
        step = np.median(np.abs(np.diff(days))) if size > 1 else 1
        cycles = tuple(cycle for length in (1, year) if 1 < (cycle := round(length / step)) <= size // 2)
        axis = Axis(name, tuple(labels), cycles=cycles, ordered=True)
        return replace(Spellings.of(labels.to_frame()).on(axis, AxisPlan()), kind="time")
    read = read_axis(LabelColumns([name], labels.to_frame()), None, repeats_hours=False)
    return read if len(np.unique(read.codes)) == size else by_position(Axis(name), size)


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


def _time_axis(
    labels: LabelColumns, spellings: Spellings, texts: list[pl.Series], moments: Moments, repeats_hours: bool
) -> _Guess:
    wall, offsets, notes = moments.wall, moments.offsets, moments.notes
    given, kept, codes = np.unique(wall - offsets, return_index=True, return_inverse=True)
    grid, shift = find_grid(given), np.zeros_like(given)
    if grid is None and offsets.any() and (np.diff(wall[kept]) > 0).all() and (grid := find_grid(wall[kept])):
        shift = offsets[kept]  # Local midnights are uneven in UTC, when the clocks change.
    points, again = grid.points if grid else given, dict[int, list[int]]()
    if moments.has_date and not offsets.any():
        exist, again = clock_changes(points, given, lambda: spellings.of_each_row(codes), labels.others)
        points, again = points[exist], again if repeats_hours else {}
        if again or not exist.all():
            changes = ["repeated hour is kept twice"] * bool(again) + ["skipped hour is no gap"] * (
                not exist.all()
            )
            notes += (f"{quote(labels.name)} follows daylight saving: the {', and the '.join(changes)}.",)
    # The second coming of an hour is put in its last microseconds.
    twice = np.array(sorted(again), np.int64)
    later = twice // HOUR * HOUR + HOUR - np.arange(len(twice), 0, -1)
    points = np.sort(np.append(points, later))
    index, repeats = np.searchsorted(points, given + shift), np.searchsorted(points, later)
    before = np.searchsorted(index, np.arange(len(points)), side="right") - 1  # the last given point
    before[repeats] = np.searchsorted(given, twice)
    instants, rows = points - shift[before], kept[before]
    skipped = np.setdiff1d(np.flatnonzero(index[before] != np.arange(len(points))), repeats)
    texts, new_wall = [text.gather(rows) for text in texts], instants[skipped] + offsets[rows[skipped]]
    if len(skipped):
        new = (
            [_as_calendar_texts(new_wall, len(labels.names))]
            if moments.is_calendar
            else moments.write(new_wall, rows[skipped])
        )
        texts = [text.scatter(skipped, own) for text, own in zip(texts, new, strict=True)]
    spelled = joined(texts)
    plan = AxisPlan(
        is_calendar=moments.is_calendar,
        added=[text.gather(skipped).to_list() for text in texts] if len(skipped) and len(texts) > 1 else [],
        again={int(at): again[time] for at, time in zip(repeats, twice.tolist(), strict=True)},
    )
    axis = Axis(
        labels.name,
        tuple(
            (
                spelled.clone().scatter(repeats, spelled.gather(repeats) + AGAIN) if again else spelled
            ).to_list()
        ),
        instants=instants if moments.has_date else None,
        cycles=grid.cycles if grid else (),
        ordered=None if moments.has_date or len(texts) == 1 else True,
    )
    return _Guess(axis, "time", index[codes], plan, grid.step if grid else None, notes, new_wall)


def _as_calendar_texts(wall: Integers, parts: int) -> pl.Series:
    times = pl.Series(wall).cast(pl.Datetime("us"))
    return as_text(times if parts > 3 else times.dt.date())
