"""Which columns are labels, where the user has not said: what the rows show, or a refusal if they do not."""

from collections.abc import Sequence
from itertools import chain, takewhile
from math import prod

from tensorfill.core.errors import InputError
from tensorfill.core.parameters import MAX_ORDER
from tensorfill.tables.options import ReadOptions
from tensorfill.tables.plan import Group
from tensorfill.tables.read.guess.sample import Kind, Sample
from tensorfill.tables.read.time_parts import CALENDAR

_TIMES: tuple[Kind, ...] = ("date", "clock")


def guess_axes(sample: Sample, values: list[int], options: ReadOptions) -> list[Group]:
    labels = _label_groups(sample, values)
    taken = {*values, *chain.from_iterable(labels)}
    numbers = [column for column in sample.of_kind("number") if column not in taken]
    has_index = numbers[:1] == [0] and (values or numbers[1:]) and sample.is_index(0)
    index: list[Group] = [(0,)] if has_index else []
    if options.layout == "wide":
        merged = options.duplicates != "error"
        return [group for group in labels + index if merged or sample.distinct(group) == len(sample)][:1]
    if index and sample.is_row_number(0):
        return _guess_among(sample, labels, numbers[1:], values, options, []) or index
    return _guess_among(sample, labels, numbers, values, options, index)


def describes_an_axis(sample: Sample, column: int, axes: Sequence[Group]) -> bool:
    """Whether a numeric column among the labels follows from one, as a station's height does."""
    is_among = column < max(chain.from_iterable(axes), default=0) and sample.kinds[column] == "number"
    return is_among and not sample.gaps(column) and any(follows(sample, (column,), group) for group in axes)


def _label_groups(sample: Sample, values: list[int]) -> list[Group]:
    """The columns of times and text, less those of text with many gaps, and any that is mostly blank."""
    columns = sample.of_kind("date", "clock", "text")
    most_gaps = {c: max(2, len(sample) / 50) if sample.kinds[c] == "text" else len(sample) for c in columns}
    groups: list[Group] = [
        (c,)
        for c in columns
        if c not in values and sample.gaps(c) <= min(most_gaps[c], (len(sample) - 1) / 2)
    ]
    named = {
        sample.table.name(c).lower(): c for c in reversed(sample.of_kind("number", "text")) if c not in values
    }
    parts = tuple(named[part] for part in takewhile(named.__contains__, CALENDAR))
    if len(parts) > 1 and all(map(sample.is_whole_numbers, parts)) and not sample.of_kind("date"):
        return sorted([parts, *(group for group in groups if group[0] not in parts)])
    dates, clocks = ([(column,) for column in sample.of_kind(kind) if (column,) in groups] for kind in _TIMES)
    if len(dates) == len(clocks) == 1:
        return [dates[0] + clocks[0] if group in dates else group for group in groups if group not in clocks]
    return groups


def _guess_among(
    sample: Sample,
    labels: list[Group],
    numbers: list[int],
    values: list[int],
    options: ReadOptions,
    index: list[Group],
) -> list[Group]:
    """One column that tells the rows apart makes a wide table; several that do so together, a long one."""
    measured = values or numbers
    times = [group for group in labels if _is_time(sample, group)]
    singles = [group for group in times + labels + index if _tells_apart(sample, [group])]
    if singles and options.layout != "long":
        return _beside_single(sample, singles[0], labels, measured)

    discrete = [column for column in numbers[: MAX_ORDER + 1] if sample.is_discrete(column)]
    if not values and discrete == numbers:
        discrete = discrete[:-1]
    axes = _long_axes(sample, labels, discrete)
    rest = [column for column in measured if (column,) not in axes]
    numeric = [group[0] for group in axes if group[0] in numbers]
    has_gaps = any(sample.gaps(column) for column in rest)
    if options.layout == "long" or not rest:
        return axes
    if not _tells_apart(sample, axes):  # Cells are given twice, or else each row is a record of its own.
        return (times and labels) or (axes if len(rest) == 1 and (labels or not has_gaps) else [])
    if not numeric or is_dense(sample, axes):
        return axes if len(axes) > 1 or not numeric else []
    if has_gaps:
        repeats = all(2 * sample.distinct(group) <= len(sample) for group in axes)
        return axes if repeats and len(rest) == 1 and max(numeric) < rest[0] else []
    enough = next(
        axes[:n] for n in range(2, len(axes) + 1) if _count(sample, axes[:n]) == _count(sample, axes)
    )
    if len(rest) == 1 and (enough == axes or values or not sample.is_whole_numbers(rest[0])):
        return axes
    value = _spell(sample, [(next(column for column in measured if (column,) not in enough),)])
    records = "layout=wide if each row is a record of its own"
    raise _ambiguous(f"them, such as axes={_spell(sample, enough)} with value={value}, or pass {records}")


def _beside_single(sample: Sample, single: Group, labels: list[Group], measured: list[int]) -> list[Group]:
    """Other labels before a lone value may say what was measured, and then the table is no one series."""
    others = [group for group in labels if group != single and measured and group[0] < measured[0]]
    if not sample.is_whole and (constant := [group for group in others if sample.distinct(group) == 1]):
        return sorted([single, *constant])  # They may vary further down.
    others = [group for group in others if 1 < sample.distinct(group) <= len(sample) / 2]
    if len(measured) > 1 or not others:
        return [single]
    if _tells_apart(sample, others):
        return others
    if sample.distinct(single) < len(sample):
        return sorted([single, *others])
    if not _is_time(sample, single):
        return [single]
    alone, together = _spell(sample, [single]), _spell(sample, sorted([single, *others]))
    raise _ambiguous(f"axes={alone} if this is one series, or axes={together} if it is several")


def _long_axes(sample: Sample, labels: list[Group], discrete: list[int]) -> list[Group]:
    """Take columns from the left until they tell the rows apart and span a grid that the rows fill."""
    is_enough = _tells_apart(sample, labels) and is_dense(sample, labels)
    axes: list[Group] = []
    for group in labels if is_enough else sorted([*labels, *((column,) for column in discrete)]):
        is_done = len(axes) > 1 and _tells_apart(sample, axes) and is_dense(sample, axes)
        if not is_done or (group in labels and _count(sample, [*axes, group]) > _count(sample, axes)):
            axes.append(group)
    for group in reversed(axes[:]):
        others = [other for other in axes if other != group]
        is_constant = sample.distinct(group) == 1
        if (sample.is_whole and others) if is_constant else any(follows(sample, group, o) for o in others):
            axes.remove(group)
    return axes


def _is_time(sample: Sample, group: Group) -> bool:
    return len(group) > 1 or sample.kinds[group[0]] in _TIMES


def follows(sample: Sample, group: Group, other: Group) -> bool:
    return sample.distinct(group + other) == sample.distinct(other) <= len(sample) / 2


def _count(sample: Sample, groups: Sequence[Group]) -> int:
    return sample.distinct(list(chain.from_iterable(groups)))


def _tells_apart(sample: Sample, groups: Sequence[Group]) -> bool:
    """Allows for a few rows that are given twice."""
    return bool(groups) and len(sample) - _count(sample, groups) <= max(len(sample) // 10, len(sample) > 3)


def is_dense(sample: Sample, groups: Sequence[Group]) -> bool:
    return prod(sample.distinct(group) for group in groups) <= 4 * len(sample)


def _spell(sample: Sample, axes: Sequence[Group]) -> str:
    return ",".join("+".join(sample.table.name(column)[:60] for column in group) for group in axes)


def _ambiguous(remedy: str) -> InputError:
    return InputError("axes", f"the rows do not show which columns are labels; pass {remedy}")
