"""From a model and the options of a filled copy, to what fills the table and the table that it fills.

A draw changes the answers. Refilling turns suspect cells into gaps. A horizon makes an axis longer.
"""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from tensorfill.core.answer import Answer, Suspects
from tensorfill.core.arrays import Floats, Indices, Mask
from tensorfill.core.axes import Axis, quote
from tensorfill.core.errors import InputError
from tensorfill.core.growth import grown
from tensorfill.core.observations import hash_cells
from tensorfill.tables.fill.filler import Filler, translated
from tensorfill.tables.fill.matching import Match
from tensorfill.tables.options import FillOptions
from tensorfill.tables.read.guess.moments import read_moments
from tensorfill.tables.read.placing import Placed, PlacedArray
from tensorfill.tables.read.spellings import Codes, ReadAxis, as_text, from_text

if TYPE_CHECKING:
    from tensorfill.model import Model

Source = Placed | PlacedArray | None
_EXAMPLES = 500  # labels from which the spelling of later ones is learnt


def prepare(given: Model | Match, placed: Source, options: FillOptions) -> tuple[Filler, Source]:
    """`given` is the model that was fitted to this table, or the table's match with another."""
    options.check()
    if isinstance(given, Match):
        model, filler = given.model, Filler(given.cells, given.model.fill, given.lookups)
        if given.steps_ahead:
            filler = replace(filler, answer=model.forecast(given.steps_ahead).fill)
        if options.rows == "all" and given.new_axis is not None and isinstance(placed, Placed):
            filler, placed = _with_every_label(filler, placed, given)
    else:
        model, filler = given, Filler(given.observations, given.fill)
    if options.draw is not None:
        filler = replace(filler, answer=partial(_drawn, model, options.draw))
    if options.horizon:
        filler, placed = _with_horizon(filler, placed, model, options.horizon)
    if options.refill_suspects:
        filler, placed = _without(model.suspects(None), filler, placed)
    return filler, placed


def _drawn(model: Model, number: int, indices: Indices, _: float | None) -> Answer:
    return Answer(model.sample(indices, 1, first=number)[0], np.zeros(len(indices), bool))


def _without(suspects: Suspects, filler: Filler, placed: Source) -> tuple[Filler, Source]:
    """Turn the suspects' cells into gaps, which are filled with what was expected of them."""
    keys, cells, others = hash_cells(suspects.indices), filler.observations, filler.answer
    order = np.argsort(keys)

    def answer(indices: Indices, level: float | None) -> Answer:
        found, is_suspect = others(indices, level), np.isin(wanted := hash_cells(indices), keys)
        expected = suspects.expected[order[np.searchsorted(keys, wanted[is_suspect], sorter=order)]]
        for numbers in (found.values, found.lower, found.upper):
            if numbers is not None:  # the interval of a wrong cell is its new value alone
                numbers[is_suspect] = expected
        return found

    def are_suspects(indices: Indices) -> Mask:
        return np.isin(
            hash_cells(indices if filler.lookups is None else translated(indices, filler.lookups)), keys
        )

    def blanked(values: Floats, codes: list[Codes]) -> Floats:
        indices = np.stack(np.broadcast_arrays(*codes), -1, dtype=np.int32).reshape(-1, len(codes))
        return np.where(are_suspects(indices).reshape(values.shape), np.nan, values)

    if isinstance(placed, Placed):
        codes = [axis.codes[:, None] for axis in placed.row_axes] + [
            axis.codes for axis in placed.axes[len(placed.row_axes) :]
        ]
        placed = replace(placed, values=blanked(placed.values, codes))
    elif placed is not None:
        placed = replace(
            placed, values=blanked(placed.values, list(np.ix_(*(axis.codes for axis in placed.axes))))
        )
    is_suspect = are_suspects(cells.indices)
    cells = replace(cells, values=np.where(is_suspect, np.nan, cells.values))
    return replace(filler, observations=cells, answer=answer, refilled=int(is_suspect.sum())), placed


def _with_horizon(filler: Filler, placed: Source, model: Model, steps: int) -> tuple[Filler, Source]:
    forecast, cells = model.forecast(steps), filler.observations
    number, lookups = forecast.axis, list(filler.lookups or ())
    size, axes, shape = cells.shape[number], list(cells.axes), list(cells.shape)
    longer, end = forecast.observations.axes[number], model.shape[number]
    axes[number], shape[number] = (
        grown(axes[number], size, size + steps, longer.labels and longer.labels[end:]),
        size + steps,
    )
    if (instants := cells.axes[number].instants) is not None and longer.instants is not None:
        axes[number] = replace(axes[number], instants=np.append(instants, longer.instants[end:]))
    if lookups:
        lookups[number] = np.append(lookups[number], np.arange(end, end + steps, dtype=np.int32))
    cells = replace(cells, shape=tuple(shape), axes=tuple(axes), excluded=None)
    filler = Filler(cells, forecast.fill, lookups or None, (number, steps))
    if isinstance(placed, Placed):
        if number >= len(placed.row_axes) or placed.roles.nested:
            problem = (
                "adds rows of one axis of times, but this table has its times across columns or on two axes"
            )
            raise InputError("horizon", f"{problem}; give it a row for each time")
        row_axes = list(placed.row_axes)
        row_axes[number] = _longer(row_axes[number], axes[number], steps)
        return filler, replace(placed, row_axes=row_axes, future=filler.future)
    return filler, placed and _longer_array(placed, number, axes[number], steps)


def _longer(read: ReadAxis, axis: Axis, steps: int) -> ReadAxis:
    """The axis with `steps` more labels, spelled as its last ones are."""
    cells = read.cells
    if cells is not None:
        texts = _spelled(read, axis, steps) or [pl.Series(axis.labels[read.size :] if axis.labels else [])]
        try:
            cells = pl.DataFrame(
                [pl.concat([old, from_text(new, old.dtype)]) for old, new in zip(cells, texts, strict=True)]
            )
        except ValueError, pl.exceptions.PolarsError:
            raise InputError(
                "horizon", f"cannot tell which labels come next on axis {quote(axis.name)}"
            ) from None
    return replace(read, axis=axis, size=read.size + steps, cells=cells)


def _spelled(read: ReadAxis, axis: Axis, steps: int) -> list[pl.Series] | None:
    if axis.instants is None or read.cells is None:
        return None
    texts = [as_text(column).str.strip_chars() for column in read.cells.tail(_EXAMPLES)]
    names = axis.name.split("+") if len(texts) > 1 else [axis.name]
    known = axis.instants[read.size - len(texts[0]) : read.size]
    for date_order in ("day-first", "month-first"):
        with suppress(InputError):
            moments = read_moments(names, texts, date_order)
            if moments is not None and np.mean(moments.wall - moments.offsets == known) > 0.9:
                return moments.write(
                    axis.instants[read.size :] + moments.offsets[-1], np.full(steps, len(known) - 1)
                )
    return None


def _longer_array(placed: PlacedArray, number: int, axis: Axis, steps: int) -> PlacedArray:
    source, axes = placed.source, list(placed.axes)
    more = [(0, steps * (at == number)) for at in range(placed.values.ndim)]
    codes = np.append(axes[number].codes, axes[number].size + np.arange(steps))
    axes[number] = replace(axes[number], axis=axis, size=axes[number].size + steps, codes=codes)
    excluded = source.excluded
    if excluded is not None:
        excluded = np.pad(
            np.broadcast_to(excluded, source.values.shape[: excluded.ndim]), more[: excluded.ndim], "edge"
        )
    source = replace(
        source, values=np.pad(source.values, more[: source.values.ndim]), masked=None, excluded=excluded
    )
    return replace(
        placed, source=source, axes=axes, values=np.pad(placed.values, more, constant_values=np.nan)
    )


def _with_every_label(filler: Filler, placed: Placed, match: Match) -> tuple[Filler, Placed]:
    """Add the model's other labels to the table, so that a new slice gets a row for each of its cells."""
    row_axes, lookups, cells = list(placed.row_axes), list(match.lookups), match.cells
    indices, axes, shape = cells.indices.copy(), list(cells.axes), list(cells.shape)
    for number, read in enumerate(placed.row_axes):
        known, size = match.model.observations.axes[number], match.model.shape[number]
        if number == match.new_axis or read.cells is None or read.cells.width > 1 or known.labels is None:
            continue
        with suppress(pl.exceptions.PolarsError):
            labels = from_text(pl.Series(known.labels), read.cells.dtypes[0]).scatter(
                lookups[number], read.cells.to_series()
            )
            row_axes[number] = ReadAxis(
                known, size, lookups[number][read.codes], read.kind, labels.to_frame()
            )
            indices[:, number], axes[number], shape[number] = lookups[number][indices[:, number]], known, size
            lookups[number] = np.arange(size, dtype=np.int32)
    cells = replace(cells, indices=indices, shape=tuple(shape), axes=tuple(axes), excluded=None)
    return replace(filler, observations=cells, lookups=lookups), replace(
        placed, row_axes=row_axes, excluded=None
    )
