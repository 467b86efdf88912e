"""Which columns of a table are labels and which are values: as the user says, or as the rows show."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, product

from tensorfill.core.axes import Axis, quote
from tensorfill.core.errors import InputError
from tensorfill.core.parameters import MAX_ORDER
from tensorfill.tables.account import listed
from tensorfill.tables.options import ReadOptions, split_commas
from tensorfill.tables.plan import Group, Roles
from tensorfill.tables.read.guess import names
from tensorfill.tables.read.guess.categories import could_be_category, guess_categories
from tensorfill.tables.read.guess.label_columns import guess_axes
from tensorfill.tables.read.guess.missing_codes import MissingCodes
from tensorfill.tables.read.guess.sample import Sample
from tensorfill.tables.read.guess.time_columns import Writer, restatements
from tensorfill.tables.read.guess.value_columns import guess_values
from tensorfill.tables.read.spellings import as_text
from tensorfill.tables.sources import Dense, Table, key

_NESTED = {"date": ("clock", "hour", "period"), "year": ("quarter", "month", "week", "doy")}


@dataclass(frozen=True)
class Guessed:
    roles: Roles
    restated: Mapping[int, Writer]  # the other columns that say the time of an axis
    time: int | None  # that axis


def guess_roles(sample: Sample, options: ReadOptions, finds_categories: bool = True) -> Guessed:
    """Give each column a role. Without `finds_categories`, text is fitted only if `value` names it."""
    table = sample.table
    if table.numbering is not None:
        return Guessed(Roles.of_cells(len(table.headers) - 1, "coordinates"), {}, None)
    values = find_columns(table, options.value, "value")
    axes = _axes(sample, values, options)
    roles = Roles(
        axes=axes, values=values, layout="long" if len(axes) > 1 else "wide", nested=_nested(sample, axes)
    )
    time = next(
        (n for n, group in enumerate(axes) if len(group) > 1 or sample.kinds[group[0]] == "date"), None
    )
    restated = {} if time is None else restatements(sample, axes[time], options.date_order)
    gap_words = sorted(MissingCodes.parse(options.missing).texts)
    categories = [column for column in values if could_be_category(sample, column)]
    if not values:
        values = guess_values(sample, roles, restated, time is not None, bool(options.axes))
        if finds_categories:
            categories = guess_categories(sample, roles.with_numbers(values), gap_words, restated)
    roles = roles.with_numbers([column for column in values if column not in categories]).with_categories(
        categories
    )
    _check_for_values(sample, roles, options)
    taken = {*roles.label_columns, *roles.values}
    others = [column for column in range(len(table.headers)) if column not in taken]
    more = {
        "category_gaps": gap_words if categories else [],
        "units": {column: unit for column, unit in sample.units.items() if column in roles.numbers},
        "constants": [c for c in others if c not in restated and not names.is_flag(sample.name(c))],
    }
    return Guessed(roles.model_copy(update=more), {c: restated[c] for c in others if c in restated}, time)


def _axes(sample: Sample, values: list[int], options: ReadOptions) -> list[Group]:
    are_records = options.axes == ["none"] and "none" not in sample.table.headers
    axes = [_find_group(sample.table, name) for name in _names(sample.table, options.axes) if not are_records]
    named = [*chain.from_iterable(axes), *values, *sample.of_kind("ignored")]
    if twice := [column for column in named if named.count(column) > 1]:
        raise InputError(
            "axes" if axes else "value", f"column {quote(sample.table.name(twice[0]))} is named twice"
        )
    axes = axes if options.axes else guess_axes(sample, values, options)
    if len(axes) >= MAX_ORDER:
        raise InputError("axes", f"a table may have at most {MAX_ORDER - 1} label columns")
    if options.layout == "wide" and len(axes) > 1:
        raise InputError("layout", "a wide table has one column of labels, but axes names several")
    return axes


def _nested(sample: Sample, axes: list[Group]) -> tuple[int, int] | None:
    parts = {
        kind
        if (kind := sample.kinds[group[0]]) in ("date", "clock")
        else names.time_part(sample.name(group[0])): number
        for number, group in enumerate(axes)
        if len(group) == 1 and (sample.kinds[group[0]] != "text")
    }
    pairs = (pair for outer, inners in _NESTED.items() for pair in product([outer], inners))
    return next(
        ((parts[outer], parts[inner]) for outer, inner in pairs if {outer, inner} <= parts.keys()), None
    )


def _check_for_values(sample: Sample, roles: Roles, options: ReadOptions) -> None:
    has_numbers = bool(set(sample.of_kind("number")) - set(roles.label_columns))
    if sample.is_whole and not (options.value or has_numbers or len(roles.categories) > 1):
        headers = [sample.table.name(column) for column in range(len(sample.table.headers))]
        problem = f"none of the columns {listed(headers)} holds plain numbers to fill"
        raise InputError(
            "value", f"{problem}; give each column one unit, or check the separator and the header"
        )


def find_columns(table: Table, given: list[str], option: str) -> list[int]:
    return [_find(table, name, option) for name in _names(table, given)]


def _names(table: Table, option: list[str]) -> list[str]:
    """A name is split at its commas, unless a column is called just that."""
    return [name for word in option for name in ([word] if word in table.headers else split_commas([word]))]


def _find_group(table: Table, name: str) -> Group:
    parts = [name] if name in map(str.strip, table.headers) else name.split("+")
    return tuple(_find(table, part, "axes") for part in parts)


def _find(table: Table, name: str, option: str) -> int:
    headers = [table.name(column) for column in range(len(table.headers))]
    for spell in (str.strip, lambda text: text.strip().casefold()):
        found = [column for column, header in enumerate(headers) if spell(header) == spell(name)]
        if len(found) == 1:
            return found[0]
        if found:
            raise InputError(option, f"{len(found)} columns are called {quote(name)}; give each its own name")
    raise InputError(option, f"there is no column {quote(name)}; the columns are {listed(headers, 20)}")


def options_like(axes: Sequence[Axis] | None, source: Table | Dense, options: ReadOptions) -> ReadOptions:
    """A few new rows may not show their layout, so they are read as the model's table was."""
    if not axes or isinstance(source, Dense) or source.numbering or options.axes or options.layout:
        return options
    headers = {source.name(column) for column in range(len(source.headers))}
    labels = [axis.name for axis in axes if axis.name in headers or headers.issuperset(axis.name.split("+"))]
    # With the same rows, other columns are the new slices. With other rows, they are what the model passed over.
    has_new_rows = len(axes) == 2 and (axes[0].labels is None or _has_new_labels(source, axes[0]))
    if (
        (axes[-1].levels or has_new_rows)
        and headers.issuperset(axes[-1].labels or [""])
        and not options.value
    ):
        options = options.model_copy(update={"value": list(axes[-1].labels or ())})
    if len(labels) < len(axes) - 1:
        return options.model_copy(update={"layout": "wide"} if len(axes) == 2 else {})
    quantities = (
        [name for name in axes[-1].labels or () if name in headers] if 1 < len(labels) < len(axes) else []
    )
    return options.model_copy(update={"axes": labels, "value": options.value or quantities})


def _has_new_labels(table: Table, axis: Axis) -> bool:
    if axis.name not in (headers := [header.strip() for header in table.headers]):
        return True
    cells = table.collect(table.frame.select(key(headers.index(axis.name)))).to_series().drop_nulls()
    return not set(as_text(cells).str.strip_chars()) <= set(axis.labels or ())
