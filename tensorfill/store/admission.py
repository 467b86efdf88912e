"""Refuses, at submission, a job that is past this server's limits or could never run."""

from collections.abc import Sequence

from tensorfill.core import machine
from tensorfill.core.errors import TooLargeError
from tensorfill.core.parameters import Parameters
from tensorfill.solver.prepare.planning import check_job
from tensorfill.store.settings import PREFIX, Settings

_SLICES_PER_CELL = 100


def admit(settings: Settings, shape: tuple[int, ...], cells: int, parameters: Parameters) -> None:
    admit_size(settings, shape, cells)
    _check(
        settings,
        ("rank", "the rank", _largest(parameters.rank), "max_rank"),
        ("tt_rank", "the rank", _largest(parameters.tt_rank), "max_rank"),
        ("time_limit", "the time", parameters.time_limit or 0, "max_fit_seconds"),
    )
    # Every slice takes memory, observed or not, so a tiny request could otherwise ask for gigabytes.
    spare = sum(shape) - _SLICES_PER_CELL * cells
    _check(settings, ("shape", "the number of slices with no cell in them", spare, "max_spare_slices"))
    check_job(shape, cells, parameters, settings.max_fit_bytes or machine.memory(), f"{PREFIX}MAX_FIT_BYTES")


def admit_size(settings: Settings, shape: Sequence[int], cells: int) -> None:
    _check(
        settings,
        ("shape", "the number of axes", len(shape), "max_order"),
        ("shape", "the longest axis", max(shape), "max_axis_length"),
        ("values", "the number of cells", cells, "max_cells"),
    )


def _check(settings: Settings, *asked: tuple[str, str, float, str]) -> None:
    for field, what, amount, limit in asked:
        if amount > getattr(settings, limit):
            raise TooLargeError(field, f"{what} is over this server's limit of {settings.stated(limit)}")


def _largest(ranks: int | list[int] | None) -> int:
    return max(ranks) if isinstance(ranks, list) else ranks or 0
