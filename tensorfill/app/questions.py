"""Draws, totals, rankings and suspects, from a request's body to its answer. It serves HTTP and the command line."""

from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from tensorfill.app.intake.bodies import Body, Index, IndexRows, Label, LabelRows, Text
from tensorfill.app.selection import all_cells, parse_selection, select_where
from tensorfill.core.answer import Ranking, Suspects, Top
from tensorfill.core.arrays import Indices, Integers
from tensorfill.core.axes import Axis, find_axis, locate, numbered_axes, quote
from tensorfill.core.checks import check_indices
from tensorfill.core.errors import InputError, TooLargeError
from tensorfill.core.parameters import MAX_ORDER
from tensorfill.store.settings import Settings

if TYPE_CHECKING:
    from tensorfill.model import Model

Chance = Annotated[float, Field(gt=0, lt=1, description="The chance of the interval.")]
Count = Annotated[int, Field(ge=1, le=1_000_000)]
_WAYS = ("indices", "labels", "index", "where")
_PERIODS = {"year": "Y", "month": "M", "day": "D", "hour": "h"}


class _Labelled(Body):
    columns: Annotated[list[Text], Field(max_length=MAX_ORDER)] = Field(
        [],
        description="The axis of each label in a row. By default, the labels are in the order of the axes.",
    )

    def located(self, model: Model, rows: list[list[Any]], field: str) -> Indices:
        axes, order = _axes(model), list(range(len(model.shape)))
        if self.columns:
            order = [find_axis(axes, name, "columns") for name in self.columns]
            if sorted(order) != list(range(len(axes))):
                raise InputError("columns", f"should name each of the {len(axes)} axes once")
        found = locate([axes[at] for at in order], [model.shape[at] for at in order], rows, field)
        return np.ascontiguousarray(found[:, np.argsort(order)])


class Cells(_Labelled):
    """Give one of `indices`, `labels`, `index` and `where`. With none, every cell is meant."""

    indices: IndexRows | None = Field(None, description="A row for each cell, counted from 0.")
    labels: LabelRows | None = Field(None, description="A row of labels for each cell.")
    index: Annotated[str, Field(max_length=2000)] | None = Field(
        None, description="For each axis, a number or start:stop:step, as in 3,:,0:50."
    )
    where: dict[Text, Label] | None = Field(None, description="For some axes, a label or first..last.")

    def chosen(self, model: Model, settings: Settings, repeats: int = 1) -> Indices:
        if len(given := [name for name in _WAYS if getattr(self, name) is not None]) > 1:
            raise InputError(given[1], f"takes the place of {given[0]}; give one or the other")
        most, limit = settings.max_query_cells // repeats, settings.stated("max_query_cells")
        refusal = TooLargeError(
            given[0] if given else "body", f"asks for more numbers than the limit of {limit}; ask in batches"
        )
        if (rows := self.indices if self.labels is None else self.labels) is not None:
            if len(rows) > most:
                raise refusal
            return (
                check_indices(rows, model.shape)
                if self.labels is None
                else self.located(model, rows, "labels")
            )
        selection = (
            select_where(model, self.where or {})
            if self.index is None
            else parse_selection(self.index, model.shape)
        )
        return all_cells(selection, most, refusal)


class SampleRequest(Cells):
    model_config = ConfigDict(json_schema_extra={"examples": [{"indices": [[2, 3]], "draws": 5}]})

    draws: Count = 20
    seed: Annotated[int, Field(ge=0, lt=2**53)] = 0

    def answer(self, model: Model, settings: Settings) -> dict[str, Any]:
        cells = self.chosen(model, settings, self.draws)
        named = _named(model, cells) if self.indices is None and self.labels is None else {}
        return {"values": model.sample(cells, self.draws, self.seed), **named}


class TotalRequest(Cells):
    model_config = ConfigDict(json_schema_extra={"examples": [{"index": "2,:"}]})

    groups: Annotated[list[Index], Field(fail_fast=True)] | None = Field(
        None, description="For each cell, its group from 0."
    )
    by: Annotated[list[Text], Field(max_length=MAX_ORDER)] = Field(
        [],
        description="Or a group for each slice of these axes. A time may add :year, :month, :day or :hour.",
    )
    level: Chance = 0.9

    def answer(self, model: Model, settings: Settings) -> dict[str, Any]:
        cells = self.chosen(model, settings)
        if self.by and self.groups is not None:
            raise InputError("by", "takes the place of groups; give one or the other")
        if self.indices is None and self.labels is None and self.groups is None:
            cells = cells[~model.observations.are_excluded(cells) & ~_are_levels(model, cells)]
        if not self.by:
            return model.total(cells, self.groups, self.level)._asdict()
        groups, labels = _grouped(_axes(model), cells, self.by)
        return model.total(cells, groups, self.level)._asdict() | {"labels": labels, "axes": self.by}


class TopRequest(_Labelled):
    model_config = ConfigDict(json_schema_extra={"examples": [{"k": 3, "by": "highest"}]})

    k: Annotated[int, Field(ge=1, le=100_000)] = 10
    by: Ranking = "highest"
    fixed: dict[Text, Label] = Field({}, description="For some axes, an index, or a label as text.")
    among: LabelRows | None = Field(
        None, description="The candidates: rows of indices, or rows of labels as text."
    )
    level: Chance = 0.9

    def answer(self, model: Model, settings: Settings) -> dict[str, Any]:
        among: Any = self.among
        if among and any(isinstance(part, str) for part in among[0]):
            among = self.located(model, among, "among")
        return _listed(model, model.top(self.k, self.by, self.fixed, among, self.level))


class SuspectsRequest(Body):
    model_config = ConfigDict(strict=False)

    most: Count = 100

    def answer(self, model: Model, settings: Settings) -> dict[str, Any]:
        return _listed(model, model.suspects(self.most)) | {"count": len(model.suspects(None).values)}


Question = SampleRequest | TotalRequest | TopRequest | SuspectsRequest


class _Named(BaseModel):
    axes: list[str] | None = Field(None, description="What each row of `labels` names.")
    labels: list[list[str]] | None = None


class SampleAnswer(_Named):
    values: list[list[float]] = Field(description="Draws x cells.")
    indices: list[list[int]] | None = Field(None, description="The cells, unless the request listed them.")


class TotalAnswer(_Named):
    values: list[float]
    lower: list[float]
    upper: list[float]


class TopAnswer(_Named):
    indices: list[list[int]]
    values: list[float]
    lower: list[float] | None
    upper: list[float] | None


class SuspectsAnswer(_Named):
    indices: list[list[int]]
    values: list[float]
    expected: list[float]
    count: int = Field(description="How many there are in all.")


def _axes(model: Model) -> tuple[Axis, ...]:
    return model.axes or numbered_axes(len(model.shape))


def _named(model: Model, cells: Indices) -> dict[str, Any]:
    axes = _axes(model)
    labels = [[axis.label(index) for axis, index in zip(axes, cell, strict=True)] for cell in cells.tolist()]
    return {"indices": cells, "labels": labels, "axes": [axis.name for axis in axes]}


def _listed(model: Model, found: Top | Suspects) -> dict[str, Any]:
    return found._asdict() | _named(model, found.indices)


def _are_levels(model: Model, cells: Indices) -> Any:
    categories = [each.index for each in model.report.quantities or () if each.kind == "category"]
    return np.isin(cells[:, model.report.quantity_axis or 0], categories)


def _grouped(axes: tuple[Axis, ...], cells: Indices, by: list[str]) -> tuple[Integers, list[list[str]]]:
    """Each cell's group, and each group's labels."""
    columns, texts = [], []
    for given in by:
        name, _, period = given.rpartition(":")
        axis = axes[number := find_axis(axes, name if period in _PERIODS and name else given, "by")]
        used, column = np.unique(cells[:, number], return_inverse=True)
        labels = list(map(axis.label, used.tolist()))
        if period in _PERIODS and name:
            if axis.instants is None:
                raise InputError("by", f"axis {quote(name)} holds no times, so it has no {period}")
            periods = axis.clock_times(used).astype(f"datetime64[{_PERIODS[period]}]")
            distinct, places = np.unique(periods, return_inverse=True)
            labels, column = np.datetime_as_string(distinct).tolist(), places[column]
        columns.append(column)
        texts.append(labels)
    groups = np.zeros(len(cells), np.int64)
    for column, own in zip(columns, texts, strict=True):
        _, firsts, groups = np.unique(groups * len(own) + column, return_index=True, return_inverse=True)
    return groups, [[own[column[at]] for own, column in zip(texts, columns, strict=True)] for at in firsts]
