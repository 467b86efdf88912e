"""The JSON that requests carry, and its way to checked arrays.

Large bodies are parsed in another process, which imports this module: keep its imports light.
"""

import codecs
import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, SkipValidation, ValidationError

from tensorfill.app.intake.json_arrays import blocks_of_rows, openings, split_arrays
from tensorfill.app.intake.labels import LabelTable
from tensorfill.core.arrays import Indices
from tensorfill.core.axes import Axis
from tensorfill.core.checks import Duplicates, check_indices, check_observations, check_parameters
from tensorfill.core.errors import InputError, TooLargeError
from tensorfill.core.growth import with_features
from tensorfill.core.observations import Observations
from tensorfill.core.parameters import MAX_AXIS_LENGTH, MAX_ORDER, Parameters

NO_CONTROL_CHARACTERS = r"^[^\x00-\x1f\x7f]*$"
LONGEST_FIELD = 60

Text = Annotated[str, Field(max_length=200, pattern=NO_CONTROL_CHARACTERS)]
Id = Annotated[str, Field(max_length=64, pattern="^[0-9A-Za-z]+$")]
Index = Annotated[int, Field(ge=-(2**63), lt=2**63)]
IndexRows = Annotated[list[Annotated[list[Index], Field(fail_fast=True)]], Field(fail_fast=True)]
Label = str | int | float | bool
LabelRows = Annotated[list[Annotated[list[Label], Field(fail_fast=True)]], Field(fail_fast=True)]
Values = Annotated[list[float], Field(fail_fast=True)]
Shape = Annotated[list[Annotated[int, Field(ge=1, le=MAX_AXIS_LENGTH)]], Field(max_length=MAX_ORDER)]
Level = Annotated[float, Field(gt=0, lt=1, description="Adds an interval with this chance, such as 0.9.")]
Denoise = Annotated[bool, Field(description="Gives the low-rank model's value, even for observed cells.")]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, defer_build=True)


def refuse_many_rows(text: bytes, most: int, limit: str) -> None:
    """Before they are parsed. `limit` is as `Settings.stated` gives it. One array holds the rows."""
    if text.count(b"[") > most + 1 and len(openings(text)) > most + 1:
        raise too_many_rows(limit)


def too_many_rows(limit: str) -> TooLargeError:
    return TooLargeError("indices", f"has more rows than the limit of {limit}; ask in batches")


def parse[B: Body](kind: type[B], text: bytes, **readers: Callable[[Any], Any]) -> B:
    """In the result, `indices` and `values` may be arrays, and other fields what their `readers` give."""
    rest, arrays = split_arrays(text.removeprefix(codecs.BOM_UTF8), **readers)
    try:
        return kind.model_validate_json(rest).model_copy(update=arrays)
    except ValidationError as error:
        raise first_fault(error.errors(include_input=False, include_url=False)) from None


def first_fault(faults: Sequence[Mapping[str, Any]]) -> InputError:
    """Pydantic's first complaint, as the field and the row."""
    field, *rest = faults[0]["loc"] or ["body"]
    rows = [part for part in rest[:1] if isinstance(part, int)]
    message = {"extra_forbidden": "is not a known field", "missing": "is required"}.get(faults[0]["type"])
    message = message or faults[0]["msg"][:1].lower() + faults[0]["msg"][1:]
    if field == "values" and rows:
        message += "; leave a missing cell out"
    return InputError(str(field)[:LONGEST_FIELD], f"row {rows[0]}: {message}" if rows else message, rows)


class Append(Body):
    """Give a `dataset`, or `values` with `indices` or `labels`. A new value replaces an old one."""

    dataset: Id | None = None
    indices: IndexRows | None = None
    labels: LabelRows | None = Field(None, description="A row for each cell. Labels may be new.")
    values: Values | None = None
    shape: Shape | None = Field(
        None, description="With `indices`. By default, the axes grow as far as they need."
    )

    def check(self) -> None:
        has_cells = self.indices is not None or self.labels is not None
        if sum(each is not None for each in (self.dataset, self.indices, self.labels)) != 1 or has_cells == (
            self.values is None
        ):
            raise InputError("append", "give a dataset, or values with either indices or labels")
        if self.shape is not None and self.indices is None:
            raise InputError("append", "takes a shape only with indices")


class JobRequest(Body):
    """Give the cells (`shape`, `indices` and `values`), or a `dataset`, or a `job` to run again or to `append` to."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "name": "times table",
                    "shape": [4, 4],
                    "indices": [[i, j] for i in range(4) for j in range(4) if (i, j) != (2, 3)],
                    "values": [(i + 1) * (j + 1) for i in range(4) for j in range(4) if (i, j) != (2, 3)],
                }
            ]
        }
    )

    shape: Shape | None = None
    indices: IndexRows | None = Field(None, description="A row for each observed cell, counted from 0.")
    values: Values | None = None
    duplicates: Duplicates = Field(
        "error", description="What to do with a cell that is given different values."
    )
    dataset: Id | None = Field(None, description="The id of an uploaded data set.")
    job: Id | None = Field(None, description="The id of a job whose cells to fit again.")
    append: Append | None = Field(None, description="More cells for that job. They make a new one.")
    parameters: SkipValidation[Parameters | None] = None
    name: Text | None = None


@dataclass(frozen=True)
class CheckedJobRequest:
    """Has exactly one of `cells`, `dataset` and `job`."""

    cells: Observations | None
    dataset: str | None
    job: str | None
    parameters: Parameters | None
    name: str | None
    digest: str
    append: bytes | None = None  # an `Append` as JSON, which passes between processes quickly


def parse_job(text: bytes) -> CheckedJobRequest:
    body = parse(JobRequest, text)
    parts = {"shape": body.shape, "indices": body.indices, "values": body.values}
    has_cells = any(part is not None for part in parts.values())
    if has_cells + (body.dataset is not None) + (body.job is not None) != 1:
        raise InputError("body", "give exactly one of: shape, indices and values; dataset; job")
    given: object = body.parameters
    if not isinstance(given, dict | None):
        raise InputError("parameters", "should be an object")
    parameters = None if given is None else check_parameters(given)
    cells = None
    if body.shape is not None and body.indices is not None and body.values is not None:
        cells = check_observations(body.indices, body.values, body.shape, body.duplicates)
    elif has_cells:
        raise InputError(next(name for name, part in parts.items() if part is None), "is required")
    if cells is not None and parameters is not None and parameters.features is not None:  # They may be large.
        cells = with_features(cells, parameters.features)
        parameters = check_parameters(
            {name: value for name, value in (given or {}).items() if name != "features"}
        )
    append = None
    if body.append is not None:
        body.append.check()
        if body.job is None or parameters is not None:
            raise InputError("append", "needs a job, whose parameters it keeps")
        append = body.append.model_dump_json().encode()
    digest = hashlib.sha256(text).hexdigest()
    return CheckedJobRequest(cells, body.dataset, body.job, parameters, body.name, digest, append)


class QueryRequest(Body):
    model_config = ConfigDict(json_schema_extra={"examples": [{"indices": [[2, 3], [0, 1]]}]})

    indices: IndexRows | None = Field(None, description="A row for each cell, counted from 0.")
    labels: LabelRows | None = Field(None, description="Or a row of labels for each cell.")
    level: Level | None = None
    denoise: Denoise = False


@dataclass(frozen=True)
class CheckedQuery:
    cells: Indices | LabelTable  # Labels are looked up where the model is.
    level: float | None
    denoise: bool


def parse_query(shape: tuple[int, ...], names: list[str], most: int, limit: str, text: bytes) -> CheckedQuery:
    """`names` are those of the axes. `most` and `limit` are for `refuse_many_rows`."""
    refuse_many_rows(text, most, limit)
    table = partial(LabelTable.of, axes=list(map(Axis, names)), argument="labels")
    body = parse(QueryRequest, text, labels=lambda raw: table(blocks_of_rows(raw)))
    if (labels := body.labels) is not None and body.indices is None:
        return CheckedQuery(table([labels]) if isinstance(labels, list) else labels, body.level, body.denoise)
    if body.labels is not None or body.indices is None:
        raise InputError("indices", "give exactly one of indices and labels")
    return CheckedQuery(check_indices(body.indices, shape), body.level, body.denoise)


class TransformRequest(Body):
    """Give `indices` or `labels`, and `query` in the same terms."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {"axis": 0, "indices": [[0, 0], [0, 1]], "values": [5, 10], "query": [[0, 2], [0, 3]]}
            ]
        }
    )

    axis: int | Text = Field(0, description="The axis that gains slices: its number from 0, or its name.")
    indices: IndexRows | None = Field(None, description="The known cells. New slices are numbered from 0.")
    labels: LabelRows | None = Field(None, description="The known cells. New slices have any labels.")
    values: Values
    query: LabelRows = Field(description="The cells to answer.")
    level: Level | None = None
    denoise: Denoise = False
