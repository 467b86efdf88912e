"""The experts for records, on new rows. A model stores no tree: they are grown again from its cells and seed."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from tensorfill.core.arrays import Floats
from tensorfill.core.observations import Observations
from tensorfill.solver.experts.specialists import RowModel, Specialists, advice
from tensorfill.solver.kernels.threads import single_threaded_blas
from tensorfill.solver.predict.advice import Consultation
from tensorfill.solver.predict.categories import of_specialists_alone
from tensorfill.solver.predict.estimator import Estimator
from tensorfill.solver.predict.identities import Identities
from tensorfill.solver.predict.listing import Recipe
from tensorfill.solver.predict.rivals import rival_names
from tensorfill.solver.prepare.panel import Panel
from tensorfill.solver.prepare.series import series_axis


@dataclass(frozen=True)
class Inheritance:
    """How an earlier model weighed its specialists."""

    recipe: Recipe | None = None
    category_weights: Floats | None = None


def count_specialists(old: Estimator, axis: int) -> int:
    """How many of them can fill new slices of `axis`. Only those of records can."""
    cells = old.observations
    if (cells.order, cells.quantity_axis, axis) != (2, 1, 0) or series_axis(cells) is not None:
        return 0
    if old.listing is not None:
        weights = old.listing.recipe.mixture[:, 0, 1 + len(rival_names(cells)) :]
        # A bare matrix on which low rank did better is no table of records.
        return len(weights.T) if cells.axes[1].labels or weights.sum(1).mean() > 0.5 else 0
    return 0 if old.categories is None else old.categories.specialists


def inheritance(old: Estimator, count: int) -> Inheritance:
    if not count:
        return Inheritance()
    return Inheritance(
        None if old.listing is None else old.listing.recipe.with_only_the_last(count),
        None if old.categories is None else of_specialists_alone(old.categories.weights),
    )


def consult(
    old: Estimator, count: int, seed: int, numbers: Observations, categories: Observations
) -> Consultation:
    model, identities = _row_model(old, count > 1, seed)
    panel = identities.panel.with_rows(numbers.shape[0])
    table = panel.table(numbers, categories)
    return Consultation(
        found := advice(panel, table, model.fill(model.gaussian.view(table)), identities), found
    )


@lru_cache(maxsize=2)  # the trees of one table may take 200 MB
def _row_model(old: Estimator, has_trees: bool, seed: int) -> tuple[RowModel, Identities]:
    panel = Panel.of_records(old.observations.shape, old.quantities, old.levels)
    table = panel.table(old.standard, old.observations)
    with single_threaded_blas():
        specialists = Specialists(panel, seed)
        view = specialists.view(table)
        model = specialists.row_model(view, np.ones(table.shape[2], bool) if has_trees else None)
        return model, Identities.of(panel, table, view.filling.means)
