"""A job as the store gives it out, and where its files are."""

import secrets
from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, SkipValidation, ValidationError

from tensorfill.archive.metadata import recalled
from tensorfill.core.errors import InputError
from tensorfill.core.parameters import Method, Parameters
from tensorfill.core.report import Progress, Report

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
UNFINISHED = ("queued", "running")


class JobProgress(Progress):
    """One iteration of one attempt. Errors are in the units of the values."""

    attempt: int


class JobSummaryRecord(BaseModel):
    model_config = ConfigDict(frozen=True, from_attributes=True)

    id: str
    name: str | None
    status: Status
    dataset: str | None = Field(description="The data set that it fits, unless the cells came with the job.")
    updates: str | None = Field(
        description="The job to whose cells it adds its own, or those of its data set."
    )
    shape: list[int]
    observed: int = Field(description="The number of observed cells.")
    method: SkipValidation[Method]  # Another version may have other methods.
    attempt: int = Field(description="How many times a worker has started it.")
    progress: Annotated[JobProgress | None, recalled(JobProgress)] = Field(
        description="The latest iteration."
    )
    holdout_rmse: float | None = Field(description="From the report, once the job has succeeded.")
    relative_error: float | None = Field(description="The holdout error, as a share of the plain mean's.")
    error: str | None = Field(description="Why it failed.")
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class JobRecord(JobSummaryRecord):
    parameters: dict[str, Any] = Field(description="Those that were given.")
    report: Annotated[Report | None, recalled(Report)]


class Event(NamedTuple):
    number: int
    kind: str
    data: str  # JSON


def parameters_to_run(stored: Mapping[str, Any]) -> Parameters:
    """All of a job's stored parameters, because without one it would be another job."""
    try:
        return Parameters.model_validate(stored)
    except ValidationError as error:
        name = str(error.errors()[0]["loc"][0])[:50]
    problem = f"this version of Tensorfill does not know its parameter {name}, or that value of it"
    raise InputError(
        "job", f"{problem}; run it on the version that took it, or submit it with other parameters"
    )


def new_id() -> str:
    return secrets.token_hex(10)


def job_folder(job_id: str) -> str:
    return f"jobs/{job_id}"


def cells_key(job_id: str) -> str:
    return f"{job_folder(job_id)}/cells.npz"


def earlier_key(job_id: str) -> str:
    """An update has its own copy of the model that it goes on from, so that the earlier job may be deleted."""
    return f"{job_folder(job_id)}/earlier.npz"


def attempt_folder(job_id: str, attempt: int) -> str:
    """Each attempt writes to a folder of its own, so a stale worker cannot touch its successor's."""
    return f"{job_folder(job_id)}/attempt-{attempt}"


def model_key(job_id: str, attempt: int) -> str:
    return f"{attempt_folder(job_id, attempt)}/model.npz"
