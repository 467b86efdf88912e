"""What a fit tells its user: progress while it runs, and a report when it ends."""

from collections.abc import Callable
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from tensorfill.core.parameters import KindName, Method

StopReason = Literal["converged", "exact_fit", "effort_spent", "max_iterations", "time_limit"]
Verdict = Literal["good", "fair", "poor", "untested"]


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
    rival: str | None = Field(None, description="The simple rule that did best on the same cells.")
    rival_rmse: float | None = Field(None, description="That rule's error.")
    loss: float | None = Field(
        None,
        description="The RMS error by the kind's own loss: in logs for a positive quantity, and else `rmse`.",
    )
    over_rival: float | None = Field(None, description="The error over the rival's, by the kind's own loss.")


class QuantityScores(Scores):
    index: int = Field(description="The slice of the quantity axis.")
    name: str | None = None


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
    fingerprint: str | None = Field(
        None, description="Two fits with the same one had the same data, and were tested on the same cells."
    )
    relative_error: float = Field(
        description="The error over the mean's, by each kind's own loss and in each quantity's own units."
    )
    wild_values: bool = Field(description="Whether a few wild values hide that the other cells fit well.")
    quantities: list[QuantityScores] = Field(description="Scores per quantity, where units differ.")
    calibration: list[Coverage]
    sample: HoldoutSample


class EmptySlices(_Record):
    axis: int
    count: int
    indices: list[int] = Field(description="The first hundred.")


class Quantity(_Record):
    index: int
    name: str
    kind: KindName
    bounds: tuple[float | None, float | None]
    gaps: float = Field(description="How many of its cells are missing.")
    verdict: Verdict
    levels: list[str] | None = Field(
        None, description="For a column of text: the levels that its values number."
    )


class Fault(_Record):
    """Readings that were kept from spoiling the others. They come back as they were given."""

    kind: Literal["spike", "stuck", "shift"]
    count: int
    indices: list[list[int]] = Field(
        description="The first hundred cells. A shift's is the first at its new level."
    )


class Report(_Record):
    """How the fit went, and how far to trust it."""

    summary: str = Field(description="How far to trust the result, in one sentence.")
    verdict: Verdict | None = Field(
        None,
        description="The worst among the quantities that have gaps. good: clearly better than the best simple rule. "
        "fair: about as good as a simple rule that beats the mean. poor: little better than the mean, or worse than "
        "a simple rule.",
    )
    method: Method
    stop_reason: StopReason
    converged: bool
    iterations: int
    seconds: float
    observed: int
    tested: int | None = Field(
        None,
        description="How many cells there were when the holdout was scored. An update may have added more.",
    )
    ranks: list[int] = Field(description="The rank of each edge of the train.")
    component_ranks: list[int] | None = Field(
        None, description="For cp, the number of components. For tucker, that of each axis."
    )
    singular_values: list[float]
    axis_order: list[int]
    fold: dict[int, list[int]]
    quantity_axis: int | None = Field(description="The axis whose slices are in different units, if any.")
    quantities: list[Quantity] | None = Field(None, description="The first thousand.")
    ordered_axes: list[int] | None = Field(
        None, description="The axes whose order was found to mean something."
    )
    featured_axes: list[int] | None = Field(
        None, description="The axes whose features told something, and were used."
    )
    faults: list[Fault] | None = None
    shrinkage: float | None
    members: dict[str, float] = Field(description="The weight of each model in the blend.")
    experts: dict[str, float] | None = Field(
        None, description="Each expert's mean weight on the held-out numbers."
    )
    corrected_axes: list[int] = Field(description="The axes along which nearby cells correct an estimate.")
    train_rmse: float = Field(description="The error of the denoised answers on the observed cells.")
    rounding_error: float = Field(description="The RMS change that rounding to one train made.")
    holdout: Holdout | None
    empty_slices: list[EmptySlices]
    warnings: list[str]
