"""The plan: all that was decided about how a source is read, as plain data that is stored with its data set.

With the data set's axes, it takes the source to its cells with no guess. A new field needs a default that
reads as plans without it were read. Any other change needs a new `PLAN_VERSION`, and a step in `load_plan`.
"""

from collections.abc import Mapping
from itertools import chain
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from tensorfill.core.errors import InputError
from tensorfill.tables.account import Layout

PLAN_VERSION = 1

Group = tuple[int, ...]  # the column of one axis, or its parts, such as a date and a time of day


class _Decided(BaseModel):
    # To pass over a field would be to read the source in another way.
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Dialect(_Decided):
    separator: str
    is_declared: bool = False  # The first line only names the separator.
    is_padded: bool = False  # Spaces after a separator are no part of the next cell.
    has_guards: bool = False  # An apostrophe before a formula is no part of its cell.
    spans: list[tuple[int, int]] = []  # the characters of each column, where columns are lined up


class Margins(_Decided):
    """Where the data lie in a sheet of text. Each count is of rows, blank ones included."""

    width: int  # in columns
    titles: int = 0
    has_header: bool = True
    lacks_corner: bool = False  # The header begins at the second column.
    units: int = 0  # between the header and the data
    footers: int = 0
    inner: list[int] = []  # the rows among the data that hold none, counted from 0 in the sheet

    @property
    def above(self) -> int:
        return self.titles + self.has_header + self.units


class GridPlan(_Decided):
    """How NetCDF variables are read."""

    group: str = "/"
    checks_range: bool = False  # Values outside the valid range, and the default fill value, are gaps.
    mask: str | None = None  # a variable, by its path
    excluded: list[float | None] = []  # its values at points that do not exist; None is NaN


class SourcePlan(_Decided):
    """How to get from a file to a table or an array."""

    format: str
    encoding: str | None = None
    dialect: Dialect | None = None
    margins: Margins | None = None
    sheet: str | None = None
    arrays: list[str] = []
    grid: GridPlan = GridPlan()


class Roles(_Decided):
    """Which columns are labels and which are values, by position. The others are given back unchanged."""

    axes: list[Group]  # with none, rows are known by their position
    values: list[int]
    layout: Layout
    categories: list[int] = []  # the last of the values, which hold text
    category_gaps: list[str] = []  # the user's words for a gap among those, in lower case
    units: dict[
        int, tuple[str, str]
    ] = {}  # what stands before and after each number of a column, such as $ or %
    constants: list[
        int
    ] = []  # other columns that an added row shares with all the rest, such as a station's name
    nested: tuple[int, int] | None = None  # two axes that together are a time, such as years and their weeks

    @staticmethod
    def of_cells(order: int, layout: Layout) -> Roles:
        """A column for each axis, and then the value."""
        return Roles(axes=[(column,) for column in range(order)], values=[order], layout=layout)

    def with_numbers(self, numbers: list[int]) -> Roles:
        return self.model_copy(update={"values": numbers + self.categories})

    def with_categories(self, categories: list[int]) -> Roles:
        return self.model_copy(update={"values": self.numbers + categories, "categories": categories})

    @property
    def numbers(self) -> list[int]:
        return self.values[: len(self.values) - len(self.categories)]

    @property
    def label_columns(self) -> list[int]:
        return list(chain.from_iterable(self.axes))


class AxisPlan(_Decided):
    """From the source's text to an axis's labels.

    The labels themselves settle the order, the format of times and the times that a series skips. So text
    is looked up among them, and never parsed again. Several columns' texts are joined by spaces.
    """

    is_calendar: bool = False  # The columns are a year, a month and so on, and make a time first.
    aliases: dict[str, int] = {}  # the index of each text that is not itself a label
    added: list[list[str]] = []  # for each of several columns, its part of each label that no row has
    # For each other column that says the same time, its text at those labels.
    restated: dict[int, list[str]] = {}
    # When the clocks go back, an hour comes again: the index of each such label, and the rows that have it.
    again: dict[int, list[int]] = {}


class Plan(_Decided):
    source: SourcePlan
    roles: Roles | None = None  # An array has none.
    decimal: str = "."
    gap_words: list[str] = []  # in lower case
    gap_numbers: list[float] = []
    duplicates: str = "error"
    rounds: bool = False  # In text, an estimate has about as many digits as its column.
    axes: list[AxisPlan]


def dump_plan(plan: Plan) -> dict[str, Any]:
    """Defaults are left out, so a plan that uses no later field suits the versions before that field."""
    return {"version": PLAN_VERSION, **plan.model_dump(exclude_defaults=True)}


def load_plan(stored: Mapping[str, Any]) -> Plan:
    fields = dict(stored)
    if fields.pop("version", PLAN_VERSION) == PLAN_VERSION:
        try:
            return Plan.model_validate(fields)
        except ValidationError as error:
            if not any(fault["type"] in ("extra_forbidden", "literal_error") for fault in error.errors()):
                raise InputError("dataset", "its plan is damaged") from error
    raise InputError("dataset", "its plan needs a newer Tensorfill")
