"""What can be known about a fit before it starts: whether its parameters suit the shape, and its size."""

from collections.abc import Sequence
from math import inf, prod

from tensorfill.core.errors import InputError, TooLargeError
from tensorfill.core.parameters import MAX_ORDER, Parameters
from tensorfill.solver.algebra.ranks import feasible_ranks, rank_limits, train_size, train_unknowns
from tensorfill.solver.prepare.folding import Fold

# The regression kernel holds a square matrix of this side for every thread.
MOST_UNKNOWNS = 4096
MOST_DENSE_CELLS = 10_000_000  # for convex-tucker
_ASSUMED_RANK = 8


def check_job(
    shape: Sequence[int],
    cells: int,
    parameters: Parameters,
    memory_limit: int | None = None,
    variable: str = "",
) -> None:
    """Refuse parameters that do not suit the shape, and a fit that would need over `memory_limit` bytes.

    `variable` is what sets that limit.
    """
    _check_fold(shape, parameters)
    folded = Fold.of(shape, parameters.fold).shape
    _check_axes(len(folded), parameters)
    _check_meaning(parameters)
    if parameters.method == "convex-tucker" and prod(folded) > MOST_DENSE_CELLS:
        problem = (
            f"convex-tucker holds the whole tensor, so it takes at most {MOST_DENSE_CELLS:,} cells, observed or "
            f"not, and this shape has {prod(folded):.3g}; use tucker, which works on the observed cells alone"
        )
        raise TooLargeError("method", problem)
    if parameters.method == "convex-tucker" and (step := dense_step_seconds(folded)) > max(
        parameters.time_limit or inf, 1
    ):
        problem = (
            f"one step of convex-tucker takes about {step:.0f} seconds on this shape, and cannot be cut short"
        )
        raise InputError("time_limit", f"{problem}; allow more, or use tucker")
    if sum(folded) > parameters.most_numbers:
        problem = (
            f"even at rank 1 the factors would take {8 * sum(folded) / 1e6:,.1f} MB; "
            "leave unused slices out of the shape, or raise max_factor_bytes"
        )
        raise TooLargeError("shape", problem)
    needed = memory_needed(folded, cells, parameters)
    if memory_limit is not None and needed > memory_limit:
        field, remedy = ("rank", "lower it") if parameters.rank else ("shape", "send fewer cells or slices")
        problem = f"the fit would need about {needed / 1e9:,.1f} GB, of {memory_limit / 1e9:,.1f} GB"
        raise TooLargeError(field, f"{problem}{f' ({variable})' * bool(variable)}; {remedy}")


def dense_step_seconds(shape: Sequence[int]) -> float:
    """Roughly, on one recent core, for the eigenvectors of every unfolding."""
    sides = [min(size, prod(shape) // size) for size in shape]
    return sum(3 * side * prod(shape) + 6 * side**3 for side in sides) / 5e10


def memory_needed(shape: Sequence[int], cells: int, parameters: Parameters) -> int:
    """A rough peak, in bytes. Ranks that are learnt keep within `max_factor_bytes` by themselves."""
    sizes = [shape[axis] for axis in parameters.axis_order or range(len(shape))]
    if parameters.method == "convex-tucker":  # two copies of the tensor per axis, and working space
        unknowns, numbers = 0, prod(shape) * (len(shape) + 8) // 4
    elif parameters.method == "cp" and isinstance(parameters.rank, int):
        unknowns, numbers = parameters.rank, parameters.rank * sum(sizes)
    elif parameters.method != "tucker" and (parameters.rank or parameters.tt_rank):
        ranks = feasible_ranks(sizes, rank_limits(len(sizes), parameters, _ASSUMED_RANK))
        unknowns = max(train_unknowns(ranks))
        numbers = train_size(sizes, ranks)
    else:
        unknowns, numbers = 0, min(_ASSUMED_RANK * sum(sizes), parameters.most_numbers)
    if unknowns > MOST_UNKNOWNS:
        problem = f"a slice would have {unknowns:,} unknowns, and at most {MOST_UNKNOWNS:,} can be solved for"
        raise TooLargeError("rank" if parameters.rank else "tt_rank", f"{problem}; lower it, or leave it out")
    return cells * (40 + 35 * len(shape)) + 64 * numbers + 100 * sum(shape) + 64 * unknowns**2


def _check_fold(shape: Sequence[int], parameters: Parameters) -> None:
    for axis, parts in (parameters.fold or {}).items():
        if axis >= len(shape):
            raise InputError("fold", f"there is no axis {axis}; axes count from 0")
        if not prod(parts) - prod(parts[1:]) < shape[axis] <= prod(parts):
            first = -(-shape[axis] // prod(parts[1:]))
            raise InputError(
                "fold", f"the parts do not make axis {axis}'s {shape[axis]}; try {[first, *parts[1:]]}"
            )
    if len(shape) + sum(len(parts) - 1 for parts in (parameters.fold or {}).values()) > MAX_ORDER:
        raise TooLargeError("fold", f"it would make more than {MAX_ORDER} axes")


def _check_axes(order: int, parameters: Parameters) -> None:
    if parameters.axis_order is not None and sorted(parameters.axis_order) != list(range(order)):
        folded = ", counted after folding" if parameters.fold else ""
        raise InputError("axis_order", f"must hold each of 0 to {order - 1} once{folded}")
    if isinstance(parameters.rank, list):
        if parameters.method != "tucker":
            raise InputError("rank", "only tucker takes a list; give one number, and the rest as tt_rank")
        if len(parameters.rank) != order:
            raise InputError("rank", f"must be one number, or one for each of the {order} axes")
    if isinstance(parameters.tt_rank, list) and len(parameters.tt_rank) != order - 2:
        raise InputError("tt_rank", f"must be one number, or one for each of the {order - 2} inner edges")


def _check_meaning(parameters: Parameters) -> None:
    method = parameters.method
    if parameters.shrinkage is not None and method not in ("soft-impute", "convex-tucker"):
        raise InputError("shrinkage", f"{method} learns its own; set method to soft-impute or convex-tucker")
    if not parameters.accelerate and method != "soft-impute":
        raise InputError("accelerate", "only soft-impute has a slower form; set method to soft-impute")
    if parameters.tt_rank is not None and method in ("cp", "tucker", "convex-tucker"):
        raise InputError("tt_rank", f"{method} has no TT ranks; leave it out")
    if parameters.shrinkage is not None and parameters.kinds not in (None, "number"):
        raise InputError(
            "kinds", "with a shrinkage, the values are fitted as they are; leave one of the two out"
        )
    if parameters.shrinkage is not None and isinstance(parameters.bounds, dict):
        raise InputError("bounds", "with a shrinkage, all the values are one quantity; give one pair for all")
    given = parameters.bounds or (None, None)
    for lowest, highest in given.values() if isinstance(given, dict) else [given]:
        if lowest is not None and highest is not None and lowest > highest:
            raise InputError("bounds", "the lowest estimate must come first")
