"""Settle what a file leaves open: as the user's options say, or else by a guess."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from tensorfill.core.axes import quote
from tensorfill.core.errors import InputError
from tensorfill.tables.account import listed
from tensorfill.tables.formats.sheets import Sheet
from tensorfill.tables.formats.xarray_objects import Groups
from tensorfill.tables.options import ReadOptions, split_commas
from tensorfill.tables.plan import Dialect, GridPlan, Margins
from tensorfill.tables.read.guess.detection import guess_format
from tensorfill.tables.read.guess.dialects import guess_dialect, guess_encoding
from tensorfill.tables.read.guess.grids import guess_grid
from tensorfill.tables.read.guess.margins import guess_margins
from tensorfill.tables.sources import Shapes

if TYPE_CHECKING:
    from tensorfill.tables.formats.excel import Workbook

_GLANCE = 500  # rows of each worksheet


@dataclass(frozen=True)
class Guesser:
    """The `Chooser` for a file that is new."""

    options: ReadOptions
    name: str = ""  # what its user calls the file
    suspect: int | None = None  # a row that an earlier reading could not take for data

    @property
    def named_arrays(self) -> Sequence[str]:
        return self.options.variable

    def format(self, path: Path) -> str:
        guessed = guess_format(path, self.name)  # It also refuses what is surely no table.
        return self.options.input_format or guessed

    def encoding(self, path: Path) -> str | None:
        return self.options.encoding or guess_encoding(path)

    def dialect(self, path: Path) -> Dialect:
        return guess_dialect(path, self.options.separator)

    def margins(self, sheet: Sheet) -> Margins:
        return guess_margins(sheet, self.options.header, self.suspect)

    def sheet(self, workbook: Workbook) -> str:
        """The sheet asked for, or else the only one that holds a table of numbers."""
        names, shown, wanted = workbook.names, workbook.shown, self.options.sheet
        if wanted is not None:
            if wanted not in names:
                raise InputError("sheet", f"the workbook has no sheet {quote(wanted)}, only {listed(names)}")
            return wanted
        tables = shown if len(shown) == 1 else [name for name in shown if _holds_numbers(workbook, name)]
        if len(tables) != 1:
            remedy = f"say which sheet to read, such as sheet={(tables or names)[0]}"
            raise InputError("sheet", f"{remedy}: there are {listed(tables or names)}")
        return tables[0]

    def array(self, numeric: Shapes) -> str:
        """The array asked for, or else the only one with the most axes."""
        wanted = self.options.variable
        if wanted and (len(wanted) > 1 or wanted[0] not in numeric):
            raise InputError("variable", f"should be one of {listed(list(numeric))}")
        orders = {name: sum(size > 1 for size in shape) for name, shape in numeric.items()}
        best = wanted or [name for name, order in orders.items() if order == max(orders.values())]
        if len(best) > 1:
            raise InputError(
                "variable", f"the file holds {listed(best)}; choose one, such as variable={best[0]}"
            )
        return best[0]

    def variables(self, groups: Groups) -> tuple[list[str], GridPlan]:
        return guess_grid(groups, split_commas(self.options.variable))


def _holds_numbers(workbook: Workbook, name: str) -> bool:
    return sum(any(type(cell) in (int, float) for cell in row) for row in workbook.glance(name, _GLANCE)) > 2
