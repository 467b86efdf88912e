"""A finished job's axes, and their labels."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from tensorfill.app.intake.bodies import Text
from tensorfill.app.service import CurrentCaller
from tensorfill.core.axes import UNKNOWN, find_axis, numbered_axes

router = APIRouter(prefix="/v1/jobs/{job_id}", tags=["results"])


class AxisSummary(BaseModel):
    name: str
    size: int


class Axes(BaseModel):
    axes: list[AxisSummary]
    observed_cell: list[int] = Field(description="A place to start looking, in a tensor that is mostly gaps.")


class LabelPage(BaseModel):
    axis: int
    name: str
    labelled: bool = Field(description="If not, a slice's label is its number, counted as its file counts.")
    indices: list[int]
    labels: list[str]
    instants: list[float] | None = Field(description="On a time axis, each label in milliseconds since 1970.")
    exact: int | None = Field(description="The index of the label that the search names in full, if any.")
    total: int = Field(description="How many labels match, on all pages.")


@router.get("/axes")
def list_axes(job_id: str, caller: CurrentCaller) -> Axes:
    """The name and length of each axis."""
    model = caller.store.models.get(caller.owner, job_id)
    axes = zip(model.axes or numbered_axes(len(model.shape)), model.shape, strict=True)
    return Axes(
        axes=[AxisSummary(name=axis.name, size=size) for axis, size in axes],
        observed_cell=model.observations.indices[0].tolist(),
    )


@router.get("/labels")
def list_labels(
    job_id: str,
    caller: CurrentCaller,
    axis: Annotated[Text, Query(description="Its name, or its number from 0.", examples=["0"])],
    search: Annotated[Text, Query(description="Text that the label contains, in any case.")] = "",
    offset: Annotated[int, Query(ge=0, lt=2**31)] = 0,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 100,
) -> LabelPage:
    """A page of one axis's labels, in the order of their indices. In a search, an exact match comes first."""
    model = caller.store.models.get(caller.owner, job_id)
    axes = model.axes or numbered_axes(len(model.shape))
    number = find_axis(axes, axis)
    chosen = axes[number]
    matches = chosen.search(search, model.shape[number])
    exact = chosen.find(search, model.shape[number]) if search else UNKNOWN
    if exact != UNKNOWN:
        matches = [exact, *(index for index in matches if index != exact)]
    indices = list(matches[offset : offset + limit])
    return LabelPage(
        axis=number,
        name=chosen.name,
        labelled=chosen.labels is not None,
        indices=indices,
        labels=[chosen.label(index) for index in indices],
        instants=None if chosen.instants is None else (chosen.instants[indices] / 1000).tolist(),
        exact=None if exact == UNKNOWN else exact,
        total=len(matches),
    )
