"""The one parameter model, shared by Python, HTTP, the command line and the dashboard's form."""

from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    WithJsonSchema,
)

MAX_ORDER = 32
MOST_LEVELS = 40  # of a category
MAX_AXIS_LENGTH = 2**31 - 1
MOST_HORIZON = 100_000

Method = Literal["auto", "block-tt", "soft-impute", "cp", "tucker", "convex-tucker"]
KindName = Literal["number", "positive", "amount", "angle", "binary", "category"]
# A label or a name, or else an index.
Name = Annotated[str, Field(coerce_numbers_to_str=True, max_length=1000)]
Bounds = tuple[float | None, float | None]
Rank = Annotated[int, Field(ge=1, le=10_000)]
Ranks = Annotated[list[Rank], Field(min_length=1, max_length=MAX_ORDER)]
AxisNumber = Annotated[int, Field(ge=0, lt=MAX_ORDER)]
Parts = Annotated[list[Annotated[int, Field(ge=1, le=MAX_AXIS_LENGTH)]], Field(min_length=2, max_length=8)]


def _listed(names: object) -> object:
    """Names may come as one text with commas, as a form gives them."""
    if not isinstance(names, str):
        return names
    return [] if names == "none" else [name.strip() for name in names.split(",")]


def _as_features(given: Any) -> Any:
    """An array of numbers with a row for each slice, or such rows by label. A pandas frame's index gives labels."""
    import numpy as np

    if hasattr(given, "iloc") and given.index.dtype.kind not in "iu":
        given = dict(zip(given.index, given.to_numpy(), strict=True))
    try:
        rows = np.array(list(given.values()) if isinstance(given, dict) else given, float)
    except TypeError, ValueError:
        raise ValueError("each slice needs a row of numbers, all of one length") from None
    if rows.ndim not in (1, 2) or not rows.size or np.any(np.abs(rows) > 1e100):
        raise ValueError("each slice needs a row of finite numbers, with null or NaN where one is missing")
    rows = rows.reshape(len(rows), -1)
    return dict(zip(map(str, given), rows, strict=True)) if isinstance(given, dict) else rows


def _as_lists(rows: Any) -> Any:
    if isinstance(rows, dict):
        return dict(zip(rows, _as_lists(list(rows.values())), strict=True))
    return [[None if number != number else number for number in row.tolist()] for row in rows]


_ROW = {"type": "array", "items": {"type": ["number", "null"]}}
Features = Annotated[
    Any,
    PlainValidator(_as_features),
    PlainSerializer(_as_lists),
    WithJsonSchema(
        {"anyOf": [{"type": "array", "items": _ROW}, {"type": "object", "additionalProperties": _ROW}]}
    ),
]


class Parameters(BaseModel):
    """How to fit. Whatever is left out is learnt from the data."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    method: Method = Field("auto", description="The model to fit. auto blends several.")
    rank: Rank | Ranks | None = Field(
        None,
        description="Upper limit on the rank: the first edge's, CP's, or Tucker's (one, or one per axis).",
    )
    tt_rank: Rank | Ranks | None = Field(
        None, description="Upper limit on the inner ranks of the train: one, or one per inner edge."
    )
    axis_order: Annotated[list[AxisNumber], Field(max_length=MAX_ORDER)] | None = Field(
        None, description="The order of the axes in the train, counted from 0."
    )
    shrinkage: Annotated[float, Field(ge=0)] | None = Field(
        None, description="The nuclear norm's weight, for soft-impute and convex-tucker."
    )
    accelerate: bool = Field(True, description="For soft-impute, false runs the published iteration.")
    tolerance: Annotated[float, Field(ge=0, le=1)] | None = Field(
        None, description="Stop when the ratio and the relative change in the estimate fall to this."
    )
    max_iterations: Annotated[int, Field(ge=1, le=1_000_000)] | None = Field(
        None, description="Stop after this many iterations in all."
    )
    time_limit: Annotated[float, Field(gt=0)] | None = Field(
        None, description="Stop after this many seconds, and keep the best model so far."
    )
    holdout: Annotated[float, Field(ge=0, le=0.5)] = Field(
        0.1,
        description="Share of cells set aside to choose and score the model, then put back. 0 turns it off.",
    )
    kinds: KindName | dict[Name, KindName] | None = Field(
        None,
        description='What the values are: one kind for all, or by quantity, as in {"rain": "amount"}. '
        "By default auto chooses, and other methods take plain numbers.",
    )
    bounds: Bounds | dict[Name, Bounds] | None = Field(
        None,
        description='Lowest and highest estimate: for all, or by quantity, as in {"humidity": [0, 100]}. '
        "null leaves an end open. "
        "By default, 0 if no value is negative, and any limit that values pile up against.",
    )
    ordered: Annotated[list[Name], Field(max_length=MAX_ORDER), BeforeValidator(_listed)] | None = Field(
        None,
        description="The axes whose order means something. By default, times, and those that the data show.",
    )
    features: dict[Name, Features] | None = Field(
        None,
        description="By axis, a row of numbers for each slice, in order or by label, such as a station's place. "
        "By default, a table's columns that follow from an axis.",
    )
    fold: dict[AxisNumber, Parts] | None = Field(
        None, description='Axes to split, such as {"0": [365, 24]}. By default, regular timestamps are tried.'
    )
    seed: Annotated[int, Field(ge=0, lt=2**53)] = Field(
        0, description="The same seed and data give the same model."
    )
    max_factor_bytes: Annotated[int, Field(ge=1024, le=2**40)] = Field(
        256_000_000, description="The byte budget that caps the ranks of a rounded model."
    )

    @property
    def has_ranks(self) -> bool:
        return self.rank is not None or self.tt_rank is not None

    @property
    def most_numbers(self) -> int:
        """How many double-precision numbers the factors may hold."""
        return self.max_factor_bytes // 8
