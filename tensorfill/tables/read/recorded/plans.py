"""A whole plan from a record."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from tensorfill.archive.dataset_file import StoredDataset
from tensorfill.core.axes import Axis, quote
from tensorfill.core.errors import InputError
from tensorfill.tables.formats import open_source
from tensorfill.tables.options import Limits
from tensorfill.tables.plan import AxisPlan, Group, Plan, Roles
from tensorfill.tables.read.recorded.labels import recorded_axis
from tensorfill.tables.read.recorded.source import Record
from tensorfill.tables.read.spellings import as_text, joined
from tensorfill.tables.sources import Dense, Table, key, source_plan

_GAP_WORDS = (
    " na n/a n.a. nan -nan null none nil missing <na> \\n nat - -- --- \N{EN DASH} \N{EM DASH} . .. ?"
    " #n/a #na #nv #div/0! #value! #num! #null! #ref! #name?"
)


def recorded_plan(path: Path, dataset: StoredDataset, options: Mapping[str, Any], limits: Limits) -> Plan:
    """The plan by which the file at `path` was read into `dataset`."""
    record = Record(dataset.reading, options, any(axis.quantities for axis in dataset.cells.axes))
    numbers, words = [], set(_GAP_WORDS.split(" "))
    for code in record.words("missing"):
        try:
            numbers.append(float(code))
        except ValueError:
            words.add(code.lower())
    with open_source(path, record, limits) as source:
        if isinstance(source, Dense):
            roles, labels = None, {axis: cells.to_frame() for axis, cells in source.coordinates.items()}
        else:
            roles = _roles(source, record, dataset.cells.axes)
            labels = _label_columns(source, roles)
        return Plan(
            source=source_plan(source),
            roles=roles,
            decimal="," if record.note("Numbers have a decimal comma") else ".",
            gap_words=sorted(words) if roles else [],
            gap_numbers=numbers,
            duplicates=options.get("duplicates", "error") if roles else "error",
            axes=[
                AxisPlan() if axis.labels is None else recorded_axis(axis, labels[number])
                for number, axis in enumerate(dataset.cells.axes)
            ],
        )


def _label_columns(table: Table, roles: Roles) -> dict[int, pl.DataFrame]:
    """By axis. The last stands for the axis of the value columns, if there is one."""
    if roles.layout == "coordinates":
        return {}
    frames = [
        table.collect(table.frame.select(map(key, group)).unique(maintain_order=True)) for group in roles.axes
    ]
    header = pl.DataFrame({"name": [table.name(column) for column in roles.values]})
    return dict(enumerate(frames)) | {max(1, len(frames)): header}


def _roles(table: Table, record: Record, axes: Sequence[Axis]) -> Roles:
    layout, names = record.reading["layout"], [table.name(column) for column in range(len(table.headers))]
    if layout == "coordinates":
        return Roles.of_cells(len(names) - 1, layout)
    listed = [column["role"] for column in record.reading["columns"]]
    free = [column for column, role in enumerate(listed) if role == "axis"] + _later_columns(table, record)
    groups = []
    for axis in axes[: len(record.label_axes)]:
        if not (found := list(_groups(axis.name, free, names))):
            raise InputError("file", f"lacks the column {quote(axis.name)}")
        groups.append(max(found, key=partial(_share_of_labels, table, axis)) if found[1:] else found[0])
        free = [column for column in free if column not in groups[-1]]
    values = [column for column, role in enumerate(listed) if role == "value"] + free
    return Roles(axes=groups, values=_in_given_order(values, table, record), layout=layout)


def _later_columns(table: Table, record: Record) -> list[int]:
    """Those past the listed ones that were not ignored. Of several with one name, the ignored held text."""
    listed = [column["role"] for column in record.reading["columns"]]
    names = {column: table.name(column) for column in range(len(listed), len(table.headers))}
    ignored = Counter(record.reading["ignored"][listed.count("ignored") :])
    shared = {name for name, count in Counter(names.values()).items() if 0 < ignored[name] < count}
    used = []
    for column in sorted(names, key=lambda c: _count_numbers(table, c) if names[c] in shared else 0):
        ignored[names[column]] -= 1
        if ignored[names[column]] < 0:
            used.append(column)
    return sorted(used)


def _count_numbers(table: Table, column: int) -> int:
    is_number = pl.col(key(column)).cast(pl.String).str.contains(r"^[\s\d.,eE+-]+$")
    return int(table.collect(table.frame.select(is_number.sum())).item())


def _groups(name: str, free: Sequence[int], names: Sequence[str]) -> Iterator[Group]:
    """Each sequence of columns whose names, joined by plus signs, make this one."""
    for column in free:
        if names[column] == name:
            yield (column,)
        elif name.startswith(start := f"{names[column]}+"):
            others = [other for other in free if other != column]
            yield from ((column, *rest) for rest in _groups(name.removeprefix(start), others, names))


def _share_of_labels(table: Table, axis: Axis, group: Group) -> float:
    """How well these columns and the axis's labels agree, which tells apart columns of one name."""
    columns = table.collect(table.frame.select(map(key, group)).unique())
    texts, labels = (
        set(joined([as_text(cells).str.strip_chars() for cells in columns])),
        set(axis.labels or ()),
    )
    return len(texts & labels) / len(texts | labels)


def _in_given_order(values: list[int], table: Table, record: Record) -> list[int]:
    """Value columns that the user named were taken in that order, by their name in any case."""
    given = record.options.get("value", ())
    words = [
        part.strip() for word in given for part in ([word] if word in table.headers else word.split(","))
    ]

    def position(column: int) -> int:
        with suppress(ValueError):
            return words.index(table.name(column))
        return [word.casefold() for word in words].index(table.name(column).casefold())

    return sorted(values, key=position) if any(words) else values
