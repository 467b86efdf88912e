"""What a fit tells its user: progress while it runs, and a report when it ends."""

from collections.abc import Callable
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from tensorfill.core.parameters import Method

StopReason = Literal["converged", "exact_fit", "effort_spent", "max_iterations", "time_limit"]


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


class Progress(_Record):
    """One iteration. Errors are in the units of the values."""

    iteration: int = Field(description="Counted from 1, over all phases.")
    ratio: float = Field(description="The relative change in the left singular vectors U.")
    change: float = Field(description="The relative change in the estimate X.")
    objective: float = Field(description="Half the squared training error, plus the method's penalty.")
    train_rmse: float
    holdout_rmse: float | None = Field(description="Null once the holdout is put back, or if there is none.")
    ranks: list[int]
    phase: str
    elapsed: float = Field(description="Seconds since the fit began.")
    tolerance: float = Field(description="The level at which the ratio counts as settled.")
    gap: float | None = Field(None, description="The relative duality gap, for convex-tucker.")


OnProgress = Callable[[Progress], object]


class Scores(_Record):
    """Cross-fitted errors on the holdout."""

    cells: int
    rmse: float
    mean_rmse: float = Field(description="The error of guessing the plain mean (each quantity's own).")
    coverage: float | None = Field(description="The share of cells inside their 90% interval.")


class QuantityScores(Scores):
    index: int = Field(description="The slice of the quantity axis.")


class Coverage(_Record):
    level: float
    covered: float


class HoldoutSample(_Record):
    """At most 1,000 held-out cells, for a plot of predicted against actual."""

    actual: list[float]
    predicted: list[float]
    quantity: list[int] | None = None


class Holdout(Scores):
    pattern: str = Field(description="What was set aside, such as single cells or fibres along an axis.")
    relative_error: float = Field(description="rmse / mean_rmse, with each quantity counting equally.")
    wild_values: bool = Field(description="Whether a few wild values hide that the other cells fit well.")
    quantities: list[QuantityScores] = Field(description="Scores per quantity, where units differ.")
    calibration: list[Coverage]
    sample: HoldoutSample


class EmptySlices(_Record):
    axis: int
    count: int
    indices: list[int] = Field(description="The first hundred.")


class Report(_Record):
    """How the fit went, and how far to trust it."""

    summary: str = Field(description="How far to trust the result, in one sentence.")
    method: Method
    stop_reason: StopReason
    converged: bool
    iterations: int
    seconds: float
    observed: int
    ranks: list[int] = Field(description="The rank of each edge of the train.")
    singular_values: list[float]
    axis_order: list[int]
    fold: dict[int, list[int]]
    quantity_axis: int | None = Field(description="The axis whose slices are in different units, if any.")
    shrinkage: float | None
    members: dict[str, float] = Field(description="The weight of each model in the blend.")
    corrected_axes: list[int] = Field(description="The axes along which nearby cells correct an estimate.")
    train_rmse: float = Field(description="The error of the denoised answers on the observed cells.")
    rounding_error: float = Field(description="The RMS change that rounding to one train made.")
    holdout: Holdout | None
    empty_slices: list[EmptySlices]
    warnings: list[str]
