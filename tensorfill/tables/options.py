"""How to read a file and how to give it back, for Python, HTTP and the command line alike."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator

from tensorfill.core.checks import check_count, check_parameters
from tensorfill.core.errors import InputError, TooLargeError
from tensorfill.core.parameters import MOST_HORIZON, Parameters

InputFormat = Literal["csv", "xlsx", "parquet", "npy", "npz", "mat", "netcdf", "tns", "mtx"]
OutputFormat = Literal["csv", "tsv", "txt", "parquet", "xlsx", "npy", "nc", "tns", "mtx"]

_MOST_GROWTH = 200


def _as_words(given: object) -> object:
    items = given if isinstance(given, list | tuple) else [given]
    return [str(item) if isinstance(item, int | float) else item for item in items if item is not None]


Word = Annotated[str, Field(max_length=10_000)]
Words = Annotated[list[Word], BeforeValidator(_as_words), Field(max_length=20_000)]


class _Options(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


class ReadOptions(_Options):
    """Whatever is left out is worked out from the file, or asked for by name."""

    axes: Words = Field(
        [],
        description="The label columns, such as date,station. Date+Time joins two in one. "
        "none makes each row a record.",
    )
    value: Words = Field([], description="The value columns. By default, every other numeric column.")
    ignore: Words = Field([], description="Columns that take no part in the fit, and come back unchanged.")
    layout: Literal["wide", "long"] | None = Field(
        None, description="wide: each row is a record, with a column per series. long: each row is a cell."
    )
    missing: Words = Field(
        [], description="Codes that stand for a gap, such as -200. none says that every other number is data."
    )
    duplicates: Literal["error", "mean", "sum", "last"] = Field(
        "error", description="What to do when a cell is given twice with different values."
    )
    header: Annotated[int, Field(ge=0, le=1000)] | None = Field(
        None, description="The row that names the columns, counted from 1, or 0 if there is none."
    )
    separator: Annotated[str, Field(pattern=r"^(tab|space|[\t !#-~])$")] | None = Field(
        None, description="What stands between fields: one character, tab or space."
    )
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark.")
    date_order: Literal["day-first", "month-first"] | None = Field(
        None, description="How to read 01/02/2024."
    )
    encoding: Annotated[str, Field(max_length=40)] | None = Field(
        None, description="The text encoding, such as cp1250. By default, told from the content."
    )
    sheet: Word | None = Field(None, description="The worksheet of an xlsx file.")
    variable: Words = Field([], description="The array in an .npz, .mat or NetCDF file.")
    input_format: InputFormat | None = Field(None, description="By default, told from the content and name.")

    @field_validator("separator")
    @classmethod
    def _spell_out(cls, separator: str | None) -> str | None:
        return separator and {"tab": "\t", "space": " "}.get(separator, separator)


class FillOptions(_Options):
    """What the filled table holds beside the estimates."""

    rows: Literal["auto", "given", "all"] = Field(
        "auto",
        description="Whether absent cells get rows. auto adds them if that at most doubles the table, "
        "or if no given cell is empty.",
    )
    level: Annotated[float, Field(gt=0, lt=1)] | None = Field(
        None, description="Add the lower and upper ends of this interval, such as 0.9."
    )
    mark: bool = Field(False, description="Add a column that is true where a value was filled.")
    draw: Annotated[int, Field(ge=0, lt=2**31)] | None = Field(
        None, description="Fill with this joint draw, counted from 0, and not with the best estimates."
    )
    horizon: Annotated[int, Field(ge=1, le=MOST_HORIZON)] | None = Field(
        None, description="Add rows for this many steps past the last time."
    )
    refill_suspects: bool = Field(
        False, description="Also replace the observed cells that the rest contradict. They count as filled."
    )

    def check(self) -> None:
        if self.draw is not None and (self.level or self.horizon):
            other = "level" if self.level else "horizon"
            raise InputError(other, "does not go with draws; ask for one or the other")


@dataclass(frozen=True)
class Limits:
    """The defaults suit one user on their own machine. A service sets lower ones."""

    unpacked_bytes: int = 16 * 2**30
    cells: int = 500_000_000  # of a table or array as it is stored, gaps and label cells included
    columns: int = 50_000
    added_cells: int = 20_000_000  # in the rows that a filled table gains
    scratch: Path | None = None  # where temporary files go, if not in the system's folder for them
    variables: Mapping[str, str] = field(default_factory=dict)  # that set the limits, for refusals to name
    trusts: bool = False  # a file that was accepted before, however much of it is empty or repeated

    def stated(self, name: str, value: int | None = None) -> str:
        variable = f" ({self.variables[name]})" if name in self.variables else ""
        return f"{getattr(self, name) if value is None else value:,}{variable}"

    def check_bytes(self, count: int) -> None:
        if count > self.unpacked_bytes:
            raise TooLargeError(
                "file", f"unpacks to more than the limit on bytes, {self.stated('unpacked_bytes')}"
            )

    def check_growth(self, packed: int, unpacked: int, remedy: str = "unpack it first") -> None:
        """Gzip does not declare its size, so this is how a bomb is known long before it reaches the limit."""
        if unpacked > self.unpacked_bytes / 32 + _MOST_GROWTH * packed and not self.trusts:
            limit = f"a thirty-second of the limit on bytes, {self.stated('unpacked_bytes')}"
            raise TooLargeError(
                "file", f"unpacks to more than {_MOST_GROWTH} times its size, and past {limit}; {remedy}"
            )

    def check_text(self, packed: int, lengths: int) -> None:
        """`lengths` adds up all cells of text. A binary format stores a text once, however often it is used."""
        self.check_growth(packed, lengths, "leave out the long text that it repeats")

    def check_cells(self, count: int) -> None:
        if count > self.cells:
            raise TooLargeError("file", f"holds more than the limit on cells, {self.stated('cells')}")

    def check_columns(self, count: int) -> None:
        if count > self.columns:
            problem = f"has more than the limit of {self.columns:,} columns; save it with a row per cell"
            raise TooLargeError("file", problem)


def take_options[Options: _Options](kind: type[Options], given: dict[str, Any]) -> Options:
    """Remove the options of this kind from `given`, and check them."""
    try:
        return kind.model_validate({name: given.pop(name) for name in kind.model_fields if name in given})
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(str(first["loc"][0]), first["msg"]) from None


def split_options(options: dict[str, Any]) -> tuple[ReadOptions, FillOptions, Parameters]:
    reading, filling = take_options(ReadOptions, options), take_options(FillOptions, options)
    parameters = check_parameters(options)
    filling.check()
    if filling.level is not None and parameters.holdout == 0:
        raise InputError("level", "intervals are learnt on the holdout, so it cannot be 0")
    return reading, filling, parameters


def each_draw(options: FillOptions, draws: int | None) -> list[FillOptions]:
    """The options of each of so many completed tables, or of the one."""
    if draws is None:
        return [options]
    found = [
        options.model_copy(update={"draw": number})
        for number in range(check_count("draws", draws, most=10_000))
    ]
    found[0].check()
    return found


def split_commas(words: list[str]) -> list[str]:
    return [part.strip() for word in words for part in word.split(",") if part.strip()]
