"""The `index` of a URL, such as `3,0,7` or `3,:,0:50`, or its `labels`, as the cells that they select."""

import re
from collections.abc import Mapping, Sequence
from math import prod
from typing import TYPE_CHECKING

import numpy as np

from tensorfill.core.arrays import Indices
from tensorfill.core.axes import UNKNOWN, Axis, find_axis, label_text, numbered_axes, quote
from tensorfill.core.errors import InputError, TooLargeError
from tensorfill.store.settings import Settings

if TYPE_CHECKING:
    from tensorfill.model import Model

_NUMBER = re.compile(r"\s*[0-9]{1,18}\s*")
_RANGE = re.compile(r"\s*([0-9]{0,18}):([0-9]{0,18})(?::([1-9][0-9]{0,17})?)?\s*")

Selection = list[int | range]


def select(model: Model, index: str | None, labels: list[str] | None) -> Selection:
    if index is not None and not labels:
        return parse_selection(index, model.shape)
    if index is not None or not labels:
        raise InputError("index", "give exactly one of index and labels")
    parts = labels[0].split(",") if len(labels) == 1 else labels
    axes = model.axes or numbered_axes(len(model.shape))
    if len(parts) != len(axes):
        problem = (
            f"needs one part for each of {', '.join(quote(axis.name) for axis in axes)}, and has {len(parts)}"
        )
        raise InputError("labels", f"{problem}; if a label has a comma, repeat labels= for each axis")
    return [_find_part(*each) for each in zip(parts, axes, model.shape, strict=True)]


def select_where(model: Model, where: Mapping[str, object]) -> Selection:
    """An axis that is not named is taken whole."""
    axes, selection = (
        model.axes or numbered_axes(len(model.shape)),
        list[int | range](map(range, model.shape)),
    )
    for name, label in where.items():
        number = find_axis(axes, name, "where")
        selection[number] = _find_part(label_text(label), axes[number], model.shape[number])
    return selection


def _find_part(part: str, axis: Axis, size: int) -> int | range:
    """A label; `:` for them all; or `first..last`, which includes both, and may leave either out."""
    if (index := axis.find(part, size)) != UNKNOWN:
        return index
    if part == ":":
        return range(size)
    first, is_range, last = part.partition("..")
    if not is_range:
        return int(axis.locate([part], size)[0])
    start, stop = axis.locate([first or axis.label(0), last or axis.label(size - 1)], size).tolist()
    if start > stop:
        raise InputError("labels", f"on axis {quote(axis.name)}, {quote(first)} comes after {quote(last)}")
    return range(start, stop + 1)


def range_labels(model: Model, selection: Selection) -> list[list[str]] | None:
    """The labels along each range, if the model came from a file."""
    if model.axes is None:
        return None
    parts = zip(model.axes, selection, strict=True)
    return [list(map(axis.label, part)) for axis, part in parts if isinstance(part, range)]


def parse_selection(text: str, shape: Sequence[int]) -> Selection:
    """For each axis, a number or a range. A range is cut at the axis's end, as in Python."""
    parts = text.split(",")
    if len(parts) != len(shape):
        raise InputError("index", f"needs {len(shape)} parts, one for each axis, and has {len(parts)}")
    return [_parse_part(part, axis, shape[axis]) for axis, part in enumerate(parts)]


def _parse_part(part: str, axis: int, size: int) -> int | range:
    if _NUMBER.fullmatch(part):
        if int(part) < size:
            return int(part)
    elif match := _RANGE.fullmatch(part):
        if chosen := range(size)[slice(*(int(bound) if bound else None for bound in match.groups()))]:
            return chosen
    else:
        raise InputError("index", f"the part for axis {axis} is neither a number from 0 nor start:stop")
    raise InputError("index", f"the part for axis {axis} selects nothing from 0 to {size - 1}")


def one_cell(selection: Selection) -> Indices:
    if range in map(type, selection):
        raise InputError("index", "must name one cell; for ranges, ask for a slice")
    return np.array([selection], np.int32)


def slice_cells(selection: Selection, settings: Settings) -> tuple[Indices, list[int]]:
    """The cells in row-major order, and the length of each range."""
    lengths = [len(part) for part in selection if isinstance(part, range)]
    if not 1 <= len(lengths) <= 2:
        raise InputError("index", "needs one range (a fibre) or two (a plane), such as ':' or '0:50'")
    if prod(lengths) > settings.max_slice_cells:
        limit = settings.stated("max_slice_cells")
        raise TooLargeError("index", f"selects {prod(lengths):,} cells, over the limit of {limit}; narrow it")
    return _grid(selection), lengths


def all_cells(selection: Selection, most: int, refusal: InputError) -> Indices:
    if prod(len(part) for part in selection if isinstance(part, range)) > most:
        raise refusal
    return _grid(selection)


def _grid(selection: Selection) -> Indices:
    steps = [np.array(part, np.int32, ndmin=1) for part in selection]
    return np.stack(np.meshgrid(*steps, indexing="ij", copy=False), axis=-1).reshape(-1, len(selection))
