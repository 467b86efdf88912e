"""Which columns are labels, where the user has not said. A layout is judged by what it implies."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from math import prod

import numpy as np

from tensorfill.core.parameters import MAX_ORDER
from tensorfill.tables.options import ReadOptions
from tensorfill.tables.plan import Group
from tensorfill.tables.read.guess import names
from tensorfill.tables.read.guess.sample import Sample
from tensorfill.tables.read.guess.time_columns import is_regular, moments_of, restatements, time_groups
from tensorfill.tables.read.questions import Question

# Labels that were laid out to tell rows apart never clash. Others would, and so many times in a table of this size.
_CLASHES = 6
_FEW_LEVELS, _MOST_ANSWERS = 6, 16  # of a setting in a grid, and of a question in a survey


def guess_axes(sample: Sample, values: list[int], options: ReadOptions) -> list[Group]:
    """One column that tells the rows apart makes a wide table, and several a long one. With none, rows are records."""
    columns, merges = _Columns(sample, values), options.duplicates != "error"
    single = columns.single(allows_repeats=options.layout != "wide" or merges)
    if options.layout == "wide":
        return single or (columns.named[:1] if merges else [])
    if options.layout == "long":
        return columns.designed() or columns.leading or columns.named
    if single and single[0] in columns.times and is_regular(sample, single[0]):
        return columns.beside(single[0], is_even=True)
    if axes := columns.designed() or columns.sparse():
        return axes
    if single:
        return columns.beside(single[0], is_even=False) if single[0] in columns.times else single
    return columns.leading or columns.named if merges else columns.given_twice()


def follows(sample: Sample, group: Group, other: Group) -> bool:
    return sample.distinct(group + other) == sample.distinct(other) <= len(sample) / 2


def is_dense(sample: Sample, groups: Sequence[Group]) -> bool:
    return prod(sample.distinct(group) for group in groups) <= 4 * len(sample)


class _Columns:
    """The columns that could be labels, and the layouts that they could make."""

    def __init__(self, sample: Sample, values: list[int]) -> None:
        self._sample, self._rows = sample, len(sample)
        numbers = [column for column in sample.of_kind("number") if column not in values]
        near = [*numbers[: MAX_ORDER + 1], *sample.of_kind("date", "clock", "text")[: 2 * MAX_ORDER]]
        complete = sorted(column for column in near if column not in values and self._is_complete(column))
        self.times = time_groups(sample, complete)
        free = [column for column in complete if column not in chain(*self.times)]
        texts = [c for c in free if sample.kinds[c] == "text" and not sample.holds_lists(c)]
        identifiers = [c for c in free if c in numbers and (sample.is_identifier(c) or sample.is_counter(c))]
        others = [c for c in numbers if c not in identifiers and c not in chain(*self.times)]
        self._has_gaps = any(column not in complete for column in numbers[: MAX_ORDER + 1]) or any(
            map(sample.gaps, values[:9])
        )
        # Some column must be left to hold the values.
        last = [] if values or any(column not in free for column in others) else (others or identifiers)[-1:]
        self._named = sorted([*self.times, *((c,) for c in texts + identifiers if c not in last)], key=min)
        self._numeric = [(column,) for column in others if column in free and column not in last]
        self._measured = sorted({*values, *others, *last})
        self._has_values = bool(values)

    def _is_complete(self, column: int) -> bool:
        """A few leading labels that are lacking are a fault of the file, which is then named."""
        is_leading = not any(
            self._sample.gaps(other) for other in self._sample.of_kind("number")[:9] if other < column
        )
        allowed = max(2, self._rows / 50) if is_leading and self._sample.kinds[column] != "number" else 0
        return self._sample.gaps(column) <= min(allowed, (self._rows - 1) / 2)

    @cached_property
    def named(self) -> list[Group]:
        """Times, text and identifiers that repeat, less those that add nothing."""
        return self._without_followers([group for group in self._named if self._repeats(group)])

    @cached_property
    def leading(self) -> list[Group]:
        """Those, and the numbers that look like settings or indices."""
        settings = [group for group in self._numeric if self._is_setting(group[0])]
        indices = [group for group in self._named if group not in self.times and self._is_index(group[0])]
        return self._without_followers(sorted({*self.named, *settings, *indices}, key=min))

    def single(self, allows_repeats: bool) -> list[Group]:
        """One column that tells the rows apart. A few rows may be given twice in a series, or beside one value."""
        sample, first = self._sample, (0,)
        has_scale = first in self._numeric and sample.is_scale(0)
        texts = [
            group for group in self._named if group not in self.times and sample.kinds[group[0]] == "text"
        ]
        for group in dict.fromkeys([*self.times, *texts, *[first] * has_scale, *self._named]):
            clashes = self._rows - sample.distinct(group)
            if group not in self.times and min(group) and sample.gaps(group[0]):
                continue
            if not clashes:
                return [group]
            if allows_repeats and self._tells_apart([group]):
                are_copies = sample.distinct(range(len(sample.kinds))) == sample.distinct(group)
                is_series = is_regular(sample, group) if group in self.times else has_scale and group == first
                if (
                    are_copies
                    or is_series
                    or (len(self._measured) == 1 and min(group) < self._measured[0] and len(self._named) < 3)
                ):
                    return [group]
        return []

    def beside(self, time: Group, is_even: bool) -> list[Group]:
        """Times that tell the rows apart may still be those of several series, such as each patient's visits."""
        sample, first = self._sample, min(self._measured, default=0)
        labels = [
            g for g in self._named if g not in self.times and (g[0] < first or sample.is_identifier(g[0]))
        ]
        if later := list(filter(sample.may_vary, labels)):
            return sorted([time, *later], key=min)
        labels = self._without_followers(
            [group for group in labels if 1 < sample.distinct(group) <= self._rows / 2]
        )
        units = [group for group in labels if sample.is_identifier(group[0])]
        moments = moments_of(sample, time)
        restarts = 0 if moments is None else int(np.bincount(np.diff(moments.wall) < 0, minlength=2).min())
        units = units or [
            group for group in labels if 0 < restarts <= self._changes(group) < 2 * sample.distinct(group)
        ]
        if units and not is_even:
            return sorted([time, *units], key=min)
        mingled = [
            g for g in (labels if len(self._measured) == 1 else units) if 2 * self._changes(g) > self._rows
        ]
        restated = restatements(sample, time, None) if mingled else {}
        if not (mingled := [group for group in mingled if group[0] not in restated]):
            return [time]
        alone, together = self._spell([time]), self._spell(sorted([time, *mingled], key=min))
        remedy = f"pass axes={alone} if this is one series, or axes={together} if it is several"
        raise Question("axes", "the rows do not show which columns are labels", remedy, {"axes": [alone]})

    def designed(self) -> list[Group]:
        """The fewest columns that tell the rows apart, if they do that far better than chance would."""
        axes = [group for group in self._named + self._numeric if self._repeats(group)]
        if not self._tells_apart(axes):
            return []
        for group in sorted(axes, key=self._likelihood):
            rest = [other for other in axes if other != group]
            is_last_value = group in self._numeric and group == max(axes) and self._is_designed(rest)
            if rest and (self._count(rest) == self._count(axes) or is_last_value):
                axes = rest
        others = [column for column in self._measured if (column,) not in axes]
        numbers = [group[0] for group in axes if group in self._numeric]
        # Beside several values, a measurement or two may tell the rows apart by a quirk.
        are_labels = len(others) == 1 or all(self._is_setting(c) or self._sample.is_scale(c) for c in numbers)
        if not (are_labels and self._is_designed(axes)):
            return []
        later = [
            g
            for g in self._named
            if self._sample.may_vary(g) and g[0] < min(self._measured, default=0) and g not in axes
        ]
        return sorted(axes + later, key=min)

    def sparse(self) -> list[Group]:
        """Among few rows in a large grid, labels would not clash anyway. They must then look like labels."""
        axes, sample = self.leading, self._sample
        rest = [column for column in self._measured if (column,) not in axes]
        if not 1 < len(axes) < MAX_ORDER or not rest:
            return []
        are_indices = all(group not in self.times and self._is_index(group[0]) for group in axes)
        if not (self._tells_apart(axes) if are_indices else self._count(axes) == self._rows):
            return []
        if len(rest) > 1 or self._has_values:
            is_grid = are_indices or all(self._is_balanced(group) for group in axes)
            return axes if is_grid and max(map(max, axes)) < rest[0] else []
        # Such a table is a survey.
        is_like_the_rest = sample.distinct(rest) <= 1 + max(map(sample.distinct, axes)) <= _MOST_ANSWERS
        return [] if is_like_the_rest and self._has_gaps else axes

    def given_twice(self) -> list[Group]:
        """Labels that come first, and that most rows have to themselves, are of a table with repeated cells."""
        axes = self.named
        is_likely = len(self._measured) == 1 or any(
            is_regular(self._sample, g) for g in axes if g in self.times
        )
        come_first = axes and self._measured and max(map(max, axes)) < self._measured[0]
        return axes if is_likely and come_first and 3 * self._count(axes) >= 2 * self._rows else []

    def _is_designed(self, axes: Sequence[Group]) -> bool:
        if len(axes) < 2 or not self._tells_apart(axes):
            return False
        pairs, rows = self._rows * (self._rows - 1), self._rows
        by_chance = pairs / 2 * prod(np.sum((n := self._counts(group)) * (n - 1)) / pairs for group in axes)
        if by_chance >= _CLASHES and 4 * (rows - self._count(axes)) <= by_chance - _CLASHES / 2:
            return True
        # A small table must fill its grid, and its numbers must stand before its values.
        numeric = [group[0] for group in axes if group in self._numeric]
        rest = [column for column in self._measured if column not in numeric]
        volume = prod(self._sample.distinct(group) for group in axes)
        return volume <= (2 if numeric else 4) * rows and max(numeric, default=-1) < min(rest, default=-1)

    def _likelihood(self, group: Group) -> tuple[int, int, int]:
        """Sorts the least likely label first."""
        if group in self.times:
            return 3, -self.times.index(group), 0
        is_even = self._is_balanced(group) or names.is_scale(self._sample.name(group[0]))
        return 2 if group in self._named else int(is_even), self._sample.is_identifier(group[0]), -group[0]

    def _is_setting(self, column: int) -> bool:
        """A few levels, or powers of two, or levels that are about equally common."""
        levels, numbers = self._sample.distinct([column]), self._sample.numbers(column)
        is_chosen = (
            levels <= _FEW_LEVELS
            or np.isin(np.frexp(numbers)[0], (0, 0.5)).all()
            or self._is_balanced((column,))
        )
        return bool(is_chosen and 4 * levels <= self._rows) or self._is_index(column)

    def _is_index(self, column: int) -> bool:
        """Whole numbers from about 0. Counts are like that too, but not spread evenly."""
        sample = self._sample
        if (
            sample.kinds[column] != "number"
            or not sample.is_whole_numbers(column)
            or sample.is_counter(column)
        ):
            return False
        numbers = sample.numbers(column)
        if names.is_index(sample.name(column)) or (sample.is_identifier(column) and self._repeats((column,))):
            return True
        if sample.name(column) and sample.distinct([column]) == self._rows:
            return False
        highest = max(numbers.max(), 1)
        is_even = abs(numbers.mean() / highest - 0.5) < 0.12 and numbers.std() / highest > 0.25
        return bool(
            self._rows > _MOST_ANSWERS
            and 0 <= numbers.min() <= max(1, 4 * highest / self._rows)
            and (is_even or not self._has_gaps)
        )

    def _is_balanced(self, group: Group) -> bool:
        """Whether its labels are about as common as one another, as a grid's are."""
        counts = self._counts(group)
        return bool(
            counts.mean() >= 2
            and counts.var() <= 2 * counts.mean() * min(1, counts.mean() / 8) + (counts.mean() / 5) ** 2
        )

    def _repeats(self, group: Group) -> bool:
        """A measurement with hardly any repeats is no axis."""
        is_sure = group in self._named and (
            len(self._sample.kinds) <= 4 or self._sample.is_identifier(group[0])
        )
        return (
            self._sample.distinct(group)
            <= (0.9 if is_sure else 0.5 if group in self._numeric else 0.7) * self._rows
        )

    def _without_followers(self, groups: list[Group]) -> list[Group]:
        for group in sorted(groups, key=self._likelihood):
            others = [other for other in groups if other != group]
            is_constant = self._sample.distinct(group) == 1
            if (
                (others and not self._sample.may_vary(group))
                if is_constant
                else any(follows(self._sample, group, o) for o in others)
            ):
                groups = others
        return groups

    def _tells_apart(self, groups: Sequence[Group]) -> bool:
        """Allows for a few rows that are given twice."""
        return bool(groups) and self._rows - self._count(groups) <= max(self._rows // 10, self._rows > 3)

    def _count(self, groups: Sequence[Group]) -> int:
        return self._sample.distinct(list(chain.from_iterable(groups)))

    def _counts(self, group: Group) -> np.typing.NDArray[np.float64]:
        return self._sample.rows[:, list(group)].hash_rows().unique_counts().to_numpy().astype(np.float64)

    def _changes(self, group: Group) -> int:
        """How often its label differs from the row before."""
        return int(self._sample.rows[:, list(group)].hash_rows().rle_id()[-1])

    def _spell(self, axes: Sequence[Group]) -> str:
        return ",".join("+".join(self._sample.table.name(column) for column in group) for group in axes)
