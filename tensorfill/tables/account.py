"""What the user is told: how a file was read, and what its filled copy holds."""

from collections.abc import Mapping, Sequence
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from tensorfill.core.axes import quote

PREVIEW_ROWS = 8
PREVIEW_COLUMNS = 200
PREVIEW_LABELS = 20

Layout = Literal["wide", "long", "array", "coordinates"]
Role = Literal["axis", "value", "ignored"]
AxisKind = Literal["text", "number", "time", "index"]


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class AxisAccount(_Record):
    name: str
    size: int
    kind: AxisKind
    labels: list[str] = Field(description=f"The first {PREVIEW_LABELS}.")
    last: str = Field(description="The last label.")
    step: str | None = Field(None, description="The spacing of a regular series, such as 1 hour.")
    skipped: int = Field(0, description="Timestamps that the series skips, which count as gaps.")


class ColumnAccount(_Record):
    name: str
    role: Role
    category: bool = Field(False, description="Whether its values are the levels of a category.")


class Reading(_Record):
    """How a file was read."""

    format: str
    layout: Layout
    shape: list[int]
    axes: list[AxisAccount]
    observed: int
    missing: int = Field(description="Every other cell of the shape.")
    rows: int | None = Field(None, description="The rows of a table.")
    columns: list[ColumnAccount] = Field([], description=f"The first {PREVIEW_COLUMNS} columns of a table.")
    preview: list[list[str | None]] = Field([], description="The first rows of those columns.")
    ignored: list[str] = Field([], description="The columns that take no part in the fit.")
    notes: list[str] = Field([], description="Each choice that was made, and all that was passed over.")

    def describe(self) -> str:
        sizes = " x ".join(f"{axis.size:,} {axis.name}" for axis in self.axes)
        return f"{self.layout} {self.format}, {sizes}: {self.observed:,} observed, {self.missing:,} missing"


class FillSummary(_Record):
    """What a filled table holds."""

    rows: int
    rows_added: int
    cells_filled: int
    gaps_left_out: int = Field(description="Gaps that have no row in the table.")
    cells_masked: int = Field(
        default=0, description="Cells that a grid's own mask excludes, which stay empty."
    )
    cells_refilled: int = Field(
        default=0, description="Suspect cells that were replaced. They count as filled."
    )
    cells_guarded: int = Field(
        default=0, description="Cells of text that got an apostrophe, to be no formulas."
    )

    def headers(self) -> dict[str, str]:
        return {_header(name): str(count) for name, count in self}

    @classmethod
    def from_headers(cls, headers: Mapping[str, str]) -> FillSummary:
        return cls(
            **{name: int(headers[_header(name)]) for name in cls.model_fields if _header(name) in headers}
        )


def _header(name: str) -> str:
    return "Tensorfill-" + name.title().replace("_", "-")


def listed(names: Sequence[object], most: int = 8) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(quote(name) for name in names[:most]) + more


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + "s" * (count != 1)
