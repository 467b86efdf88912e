"""Which columns of a table are labels and which are values: as the user says, or as the rows show."""

from collections.abc import Sequence
from itertools import chain

from tensorfill.core.axes import Axis, quote
from tensorfill.core.errors import InputError
from tensorfill.core.parameters import MAX_ORDER
from tensorfill.tables.account import listed
from tensorfill.tables.options import ReadOptions, split_commas
from tensorfill.tables.plan import Group, Roles
from tensorfill.tables.read.guess.categories import could_be_category, guess_categories
from tensorfill.tables.read.guess.label_columns import describes_an_axis, guess_axes
from tensorfill.tables.read.guess.missing_codes import MissingCodes
from tensorfill.tables.read.guess.sample import Sample
from tensorfill.tables.sources import Dense, Table


def guess_roles(sample: Sample, options: ReadOptions, finds_categories: bool = True) -> Roles:
    """Without `finds_categories`, only the text that `value` names is fitted."""
    table = sample.table
    if table.numbering is not None:
        return Roles.of_cells(len(table.headers) - 1, "coordinates")
    values = [_find(table, name, "value") for name in _names(table, options.value)]
    axes = [_find_group(table, name) for name in _names(table, options.axes)]
    named = [*chain.from_iterable(axes), *values]
    if twice := [column for column in named if named.count(column) > 1]:
        raise InputError("axes" if axes else "value", f"column {quote(table.name(twice[0]))} is named twice")
    if not axes:
        axes = guess_axes(sample, values, options)
    if len(axes) >= MAX_ORDER:
        raise InputError("axes", f"a table may have at most {MAX_ORDER - 1} label columns")
    if options.layout == "wide" and len(axes) > 1:
        raise InputError("layout", "a wide table has one column of labels, but axes names several")
    roles = Roles(axes=axes, values=values, layout="long" if len(axes) > 1 else "wide")
    gap_words = sorted(MissingCodes.parse(options.missing).texts)
    categories = [column for column in values if could_be_category(sample, column)]
    if not values:
        values = _other_numbers(sample, roles)
        if roles.layout == "long" and not options.axes:
            values = [column for column in values if not describes_an_axis(sample, column, axes)] or values
        if finds_categories:
            categories = guess_categories(sample, roles.with_numbers(values), gap_words)
    roles = roles.with_numbers([column for column in values if column not in categories]).with_categories(
        categories
    )
    _check_for_values(sample, roles, options)
    return roles.model_copy(update={"category_gaps": gap_words}) if categories else roles


def _check_for_values(sample: Sample, roles: Roles, options: ReadOptions) -> None:
    has_numbers = bool(set(sample.of_kind("number")) - set(roles.label_columns))
    if sample.is_whole and not (options.value or has_numbers or len(roles.categories) > 1):
        names = [sample.table.name(column) for column in range(len(sample.table.headers))]
        problem = f"none of the columns {listed(names)} holds plain numbers to fill"
        raise InputError(
            "value", f"{problem}; take any units out of the cells, or check the separator and the header"
        )


def _names(table: Table, option: list[str]) -> list[str]:
    """A name is split at its commas, unless a column is called just that."""
    return [name for word in option for name in ([word] if word in table.headers else split_commas([word]))]


def _find_group(table: Table, name: str) -> Group:
    parts = [name] if name in map(str.strip, table.headers) else name.split("+")
    return tuple(_find(table, part, "axes") for part in parts)


def _find(table: Table, name: str, option: str) -> int:
    names = [table.name(column) for column in range(len(table.headers))]
    for spell in (str.strip, lambda text: text.strip().casefold()):
        found = [column for column, header in enumerate(names) if spell(header) == spell(name)]
        if len(found) == 1:
            return found[0]
        if found:
            raise InputError(option, f"{len(found)} columns are called {quote(name)}; give each its own name")
    raise InputError(option, f"there is no column {quote(name)}; the columns are {listed(names, 20)}")


def _other_numbers(sample: Sample, roles: Roles) -> list[int]:
    """An empty column is a series to fill too, unless it has no name in a table whose others have."""
    table, labels, numbers = sample.table, roles.label_columns, sample.of_kind("number")
    empty = [
        column
        for column in sample.of_kind("empty")
        if table.headers[column].strip() or (not table.style.has_header and column < max(numbers, default=0))
    ]
    values = sorted({*numbers, *empty} - set(labels))
    return values[1:] if len(values) > 1 and sample.is_row_number(values[0]) else values


def options_like(axes: Sequence[Axis] | None, source: Table | Dense, options: ReadOptions) -> ReadOptions:
    """A few new rows may not show their layout, so they are read as the model's table was."""
    if not axes or isinstance(source, Dense) or source.numbering or options.axes or options.layout:
        return options
    names = {source.name(column) for column in range(len(source.headers))}
    labels = [axis.name for axis in axes if axis.name in names or names.issuperset(axis.name.split("+"))]
    if axes[-1].levels and names.issuperset(axes[-1].labels or [""]) and not options.value:
        options = options.model_copy(update={"value": list(axes[-1].labels or ())})
    if len(labels) < len(axes) - 1:
        return options.model_copy(update={"layout": "wide"} if len(axes) == 2 else {})
    quantities = (
        [name for name in axes[-1].labels or () if name in names] if 1 < len(labels) < len(axes) else []
    )
    return options.model_copy(update={"axes": labels, "value": options.value or quantities})
