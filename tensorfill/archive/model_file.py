"""The model file, and the factors file, which is the part of it that NumPy alone can use.

The names of the arrays are the format's own. They stay as they are when the solver's classes change.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from tensorfill.archive import container
from tensorfill.archive.axes import axes_of_version_1
from tensorfill.archive.cells import CELLS_PARTS, Cells, decode_cells, encode_cells
from tensorfill.archive.container import Arrays, File, Format, Stored, as_json, from_json
from tensorfill.archive.memory import MEMORY_PART, decode_memory, encode_memory
from tensorfill.archive.metadata import recall
from tensorfill.core.arrays import Floats
from tensorfill.core.parameters import Parameters
from tensorfill.core.report import Report
from tensorfill.solver.algebra.train import BlockTT
from tensorfill.solver.memory import Memory
from tensorfill.solver.predict.categories import Categories
from tensorfill.solver.predict.correction import Correction
from tensorfill.solver.predict.estimator import Estimator
from tensorfill.solver.predict.intervals import Intervals, Widths
from tensorfill.solver.predict.listing import Listing, Recipe
from tensorfill.solver.prepare.folding import Fold
from tensorfill.solver.prepare.kinds import Kind
from tensorfill.solver.prepare.levels import Levels
from tensorfill.solver.prepare.quantities import Quantities
from tensorfill.solver.prepare.screening import NO_FAULTS, Faults, Shifts

FACTORS_VERSION = 1

# {array: the attribute that it holds}
_INTERVALS = {
    "spread_starts": "starts",
    "spread_noise": "noise",
    "spread_sparsity": "sparsity",
    "spread_unknown": "unknown",
    "spread_weights": "weights",
    "spread_ratios": "ratios",
}
_CORRECTION = {"correction_weights": "weights", "correction_residuals": "residuals"}
_LISTING = {"listing_centres": "centres", "listing_errors": "errors"}
_WIDTHS = {f"listing_{name}": name for name in ("weights", "levels", "limits", "ratios")}
_RECIPE = {"listing_mixture": "mixture", "listing_reached": "reached"}
_CATEGORIES = {"category_weights": "weights", "category_chances": "chances"}
_LEVELS = {f"category_{name}": name for name in ("starts", "numbers", "shares")}
_PARTS = {
    "train": r"U|S|axis_order|core_\d+",
    "fold": "fold",
    "components": r"factor_\d+|weights|tucker_core",
    "units": "units_axis|offsets|scales",
    "bounds": "bounds",
    "intervals": "|".join(_INTERVALS),
    "correction": "|".join(_CORRECTION),
    "kinds": "kinds",
    "train units": "train_units",
    "limits": "spread_limits",
    "mixture": "mixture_weights",
    "readout": "readout",
    "faults": "faults_spikes|faults_stuck",
    "shifts": "shifts_axis|shifts_cells|shifts_sizes",
    "listing": "|".join([*_LISTING, *_WIDTHS, *_RECIPE]),
    "categories": "|".join([*_CATEGORIES, *_LEVELS]),
    "report": "report",
    "parameters": "parameters",
    **CELLS_PARTS,
    **MEMORY_PART,
}


@dataclass(frozen=True)
class StoredModel:
    estimator: Estimator
    report: Report
    parameters: Parameters
    components: Mapping[str, Floats]
    memory: Memory | None


def write_factors(file: File, estimator: Estimator, components: Mapping[str, Floats]) -> None:
    """Write the factors file. Links change what the factors mean, so a file with any gets the next version."""
    quantities, links = estimator.quantities, {}
    if quantities.has_links:
        names = np.select(
            [quantities.kinds == Kind.positive, quantities.kinds == Kind.angle], ["log", "angle"], "none"
        )
        links = {"links": names} | (
            {} if quantities.axis is None else {"link_axis": np.array(quantities.axis)}
        )
    version = np.array(FACTORS_VERSION + quantities.has_links)
    container.write_arrays(
        file, {"format_version": version, **_factors(estimator.factors, estimator.fold, components), **links}
    )


def write_model(file: File, model: StoredModel) -> None:
    estimator = model.estimator
    arrays = {
        **_factors(estimator.train, estimator.fold, model.components),
        **encode_cells(Cells.of(estimator.observations)),
        "units_axis": as_json(estimator.quantities.axis),
        "offsets": estimator.quantities.offsets,
        "scales": estimator.quantities.scales,
        "bounds": estimator.quantities.bounds,
        **_encode(estimator.intervals, _INTERVALS),
        **_encode(estimator.correction, _CORRECTION),
        **_additions(estimator),
        **encode_memory(model.memory),
        "report": as_json(model.report.model_dump(mode="json")),
        "parameters": as_json(model.parameters.model_dump(mode="json")),
    }
    container.write(file, MODEL, arrays)


def read_model(file: File) -> StoredModel:
    with container.read(file, MODEL) as arrays:
        estimator = _estimator(arrays)
        return StoredModel(
            estimator,
            recall(Report, from_json(arrays["report"])),
            recall(Parameters, from_json(arrays["parameters"])),
            {name: arrays[name] for name in arrays if MODEL.part_of(name) == "components"},
            decode_memory(arrays, estimator.fold.shape),
        )


def _factors(train: BlockTT, fold: Fold, components: Mapping[str, Floats]) -> Arrays:
    return {
        "U": train.U,
        "S": train.S,
        "axis_order": np.array(train.axis_order),
        **{f"core_{number}": core for number, core in enumerate(train.cores)},
        **components,
        **({"fold": fold.table} if fold.splits else {}),
    }


def _additions(estimator: Estimator) -> Arrays:
    """The parts that a model has only if it needs them."""
    faults, kinds = estimator.faults, estimator.quantities.kinds
    arrays = {
        "kinds": kinds if kinds.any() else None,
        "spread_limits": None if estimator.intervals is None else estimator.intervals.limits,
        "mixture_weights": estimator.mixture,
        "readout": estimator.readout,
        "train_units": estimator.train_units,
        **({"faults_spikes": faults.spikes, "faults_stuck": faults.stuck} if faults else {}),
    }
    if (shifts := faults.shifts) is not None:
        arrays |= {
            "shifts_axis": np.array(shifts.axis),
            "shifts_cells": shifts.cells,
            "shifts_sizes": shifts.sizes,
        }
    if (listing := estimator.listing) is not None:
        arrays |= _encode(listing, _LISTING) | _encode(listing.recipe.widths, _WIDTHS)
        arrays |= _encode(listing.recipe, _RECIPE)
    if (categories := estimator.categories) is not None:
        arrays |= _encode(categories, _CATEGORIES) | _encode(categories.levels, _LEVELS)
    return {name: np.asarray(array) for name, array in arrays.items() if array is not None}


def _listing(arrays: Stored, shape: tuple[int, ...]) -> Listing | None:
    own, widths, recipe = (_decode(arrays, names) for names in (_LISTING, _WIDTHS, _RECIPE))
    if own is None or widths is None or recipe is None:
        return None
    if any(array.shape != shape for array in own.values()):
        raise ValueError("the listing does not fit the shape")
    return Listing(Recipe(widths=Widths(**widths), **recipe), **own)


def _categories(arrays: Stored) -> Categories | None:
    own, levels = _decode(arrays, _CATEGORIES), _decode(arrays, _LEVELS)
    return None if own is None or levels is None else Categories(Levels(**levels), **own)


def _faults(arrays: Stored) -> Faults:
    if "faults_spikes" not in arrays:
        return NO_FAULTS
    shifts = None
    if "shifts_axis" in arrays:
        shifts = Shifts(int(arrays["shifts_axis"]), arrays["shifts_cells"], arrays["shifts_sizes"])
    return Faults(arrays["faults_spikes"], arrays["faults_stuck"], shifts)


def _encode(part: object | None, attributes: Mapping[str, str]) -> Arrays:
    return {} if part is None else {name: getattr(part, attribute) for name, attribute in attributes.items()}


def _decode(arrays: Stored, attributes: Mapping[str, str]) -> dict[str, Any] | None:
    if not any(name in arrays for name in attributes):
        return None
    return {attribute: arrays[name] for name, attribute in attributes.items()}


def _estimator(arrays: Stored) -> Estimator:
    """Kernels do not check their indices, so the arrays must fit one another."""
    cells = decode_cells(arrays).observations()
    table = arrays.get("fold", np.array(list(enumerate(cells.shape))))
    fold = Fold(tuple(tuple(table[table[:, 0] == axis, 1].tolist()) for axis in range(cells.order)))
    cores = tuple(arrays[f"core_{number}"] for number in range(len(table) - 1))
    train = BlockTT(arrays["U"], arrays["S"], cores, tuple(arrays["axis_order"].tolist()))
    sizes = [fold.shape[axis] for axis in train.axis_order]
    expected = list(zip([1, *train.ranks], sizes, [*train.ranks, 1], strict=True))
    is_covered = all(prod(parts) >= size for parts, size in zip(fold.parts, cells.shape, strict=True))
    if [(1, *train.U.shape), *(core.shape for core in cores)] != expected or not is_covered:
        raise ValueError("the cores do not fit the shape")
    intervals, correction = _decode(arrays, _INTERVALS), _decode(arrays, _CORRECTION)
    if intervals and "spread_limits" in arrays:
        intervals |= {"limits": arrays["spread_limits"], "quantity_axis": cells.quantity_axis}
    faults, kinds = _faults(arrays), arrays.get("kinds", np.zeros(len(arrays["scales"]), np.int8))
    quantities = Quantities(
        from_json(arrays["units_axis"]), arrays["offsets"], arrays["scales"], arrays["bounds"], kinds
    )
    if correction and len(arrays["correction_residuals"]) != len(
        quantities.numbers(faults.removed_from(cells))
    ):
        raise ValueError("each observed cell needs a residual")
    return Estimator(
        observations=cells,
        train=train,
        fold=fold,
        quantities=quantities,
        intervals=None if intervals is None else Intervals(**intervals),
        correction=None if correction is None else Correction(**correction),
        mixture=arrays.get("mixture_weights"),
        readout=arrays.get("readout"),
        faults=faults,
        train_units=arrays.get("train_units"),
        listing=_listing(arrays, cells.shape),
        categories=_categories(arrays),
    )


def _from_version_1(old: Stored) -> Stored:
    if "report" not in old and "observed_values" not in old and "U" in old:
        raise MODEL.error("this is a factors file, which numpy.load opens; queries need the model file")
    if "U" not in old and "report" not in old:
        raise MODEL.error("this is not a model file: it has no factors")
    container.require(old, MODEL, {"report": ["report"], "parameters": ["parameters"]})
    needs = _needs_of_version_1(old, from_json(old["report"]), from_json(old["parameters"]))
    container.require(old, MODEL, needs)
    container.refuse_strangers(old, MODEL, "|".join([*needs["cells"], *_PARTS.values()]))
    shape, facts = tuple(old["shape"].tolist()), from_json(old["axis_facts"])
    indices = list(old["observed_indices"].reshape(-1, len(shape)).T)
    cells = Cells(indices, old["observed_values"], shape, axes_of_version_1(old, shape, facts))
    return container.with_arrays(old, encode_cells(cells) | {"units_axis": as_json(facts["units_axis"])})


def _needs_of_version_1(old: Stored, report: Any, parameters: Any) -> dict[str, list[str]]:
    """The arrays that a version 1 file must have. It has no list, so they follow from its report and parameters."""
    edges = len(old.get("axis_order", ())) - 1
    needs = {
        "train": ["U", "S", "axis_order", *(f"core_{number}" for number in range(edges))],
        "cells": ["shape", "observed_indices", "observed_values", "axis_facts"],
        "units": ["offsets", "scales"],
        "bounds": ["bounds"],
    }
    if report.get("fold"):
        needs["fold"] = ["fold"]
    if parameters.get("holdout"):
        needs["intervals"] = list(_INTERVALS)
    if report.get("corrected_axes"):
        needs["correction"] = list(_CORRECTION)
    if any(re.fullmatch(_PARTS["components"], name) for name in old):
        joint = "weights" if "weights" in old or report.get("method") == "cp" else "tucker_core"
        needs["components"] = [joint, *(f"factor_{axis}" for axis in range(edges + 1))]
    if any(re.fullmatch(_PARTS["axes"], name) for name in old):
        needs["axes"] = ["axis_labels"]
    return needs


MODEL = Format("model file", "path", _PARTS, (_from_version_1,))
