"""Which variables of a NetCDF file hold measurements, and which of their points do not exist."""

import posixpath
import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

import numpy as np

from tensorfill.core.errors import InputError
from tensorfill.tables.account import listed
from tensorfill.tables.formats.conventions import valid_values
from tensorfill.tables.formats.xarray_objects import Groups, laid_along, numeric_variables
from tensorfill.tables.plan import GridPlan
from tensorfill.tables.read.guess import names

if TYPE_CHECKING:
    import xarray

_MASK = re.compile(r"mask|^(lsm|land|sftlf|sftof|ocean|sea)$", re.I)
_PASSING = re.compile(r"cloud|qual|miss|gap|valid|obs|data", re.I)  # Such a mask marks the gaps themselves.
_MOST_CLASSES, _STRAY = 32, 0.02  # An excluded class may have this share of the cells that the others have.


def guess_grid(groups: Groups, wanted: list[str]) -> tuple[list[str], GridPlan]:
    """The variables asked for, or else the measurements with the most axes. Outside the root, a name is a path."""
    arrays = {
        posixpath.join(path, name).lstrip("/"): array
        for path, group in groups.items()
        for name, array in numeric_variables(group).items()
    }
    if not arrays:
        raise InputError("file", "holds no array of numbers")
    chosen = [_find(name, list(arrays)) for name in wanted] or _measurements(arrays)
    if None in chosen or len(set(chosen)) < len(chosen):
        raise InputError("variable", f"should be among {listed(list(arrays))}, each once")
    paths = [PurePosixPath("/", name) for name in chosen if name]
    if len({path.parent for path in paths}) > 1:
        raise InputError(
            "variable", f"{listed(chosen)} are in different groups; choose, such as variable={chosen[0]}"
        )
    plan, data = (
        GridPlan(group=str(paths[0].parent), checks_range=True),
        [arrays[name] for name in chosen if name],
    )
    for name, mask in arrays.items():
        if name not in chosen and _is_mask(name, mask) and (excluded := list(_excluded_classes(mask, data))):
            plan = plan.model_copy(update={"mask": f"/{name}", "excluded": excluded})
            break
    return [path.name for path in paths], plan


def _find(wanted: str, known: list[str]) -> str | None:
    found = [name for name in known if name == wanted.lstrip("/")] or [
        n for n in known if n.endswith(f"/{wanted}")
    ]
    return found[0] if len(found) == 1 else None


def _measurements(arrays: dict[str, xarray.DataArray]) -> list[str | None]:
    """The measurements of the uppermost group that has any. Flags, masks and ancillary variables are left out."""
    owners = [each for array in arrays.values() for each in (array, *array.coords.values())]
    attributes = ("ancillary_variables", "bounds", "climatology", "cell_measures")
    described = " ".join(
        str({**each.encoding, **each.attrs}.get(name, "")) for each in owners for name in attributes
    )

    def is_measured(name: str, array: xarray.DataArray) -> bool:
        is_flag = {"flag_values", "flag_masks", "flag_meanings"} & array.attrs.keys() or names.is_flag(name)
        return not (is_flag or _is_mask(name, array) or posixpath.basename(name) in described.split())

    measured = {name: array for name, array in arrays.items() if is_measured(name, array)} or arrays
    ranks = {name: (array.ndim, -name.count("/")) for name, array in measured.items()}
    return [name for name, rank in ranks.items() if rank == max(ranks.values())]


def _is_mask(name: str, array: xarray.DataArray) -> bool:
    said = [
        posixpath.basename(name),
        *(str(array.attrs.get(each, "")) for each in ("standard_name", "long_name")),
    ]
    return any(_MASK.search(text) and "masked" not in text for text in said)


def _excluded_classes(mask: xarray.DataArray, data: list[xarray.DataArray]) -> Iterator[float | None]:
    """The values of a mask under which next to nothing is observed, and which lie where they do at all times."""
    dims = data[0].dims
    fits = all(set(each.dims) == set(dims) for each in data) and mask.sizes.items() <= data[0].sizes.items()
    if not fits or _PASSING.search(str(mask.name)):
        return
    classes = laid_along(mask, dims).astype(np.float64)
    if len(found := np.unique(classes)) > _MOST_CLASSES:
        return
    is_observed = np.any([~np.isnan(valid_values(each.transpose(*dims))) for each in data], axis=0)
    for each in found:
        where = np.isnan(classes) if np.isnan(each) else classes == each
        is_fixed = where.ndim < 3 or mask.ndim < len(dims) or (where == where[:1]).all()
        if is_fixed and np.mean(is_observed, where=where) < _STRAY * is_observed.mean():
            yield None if np.isnan(each) else float(each)
