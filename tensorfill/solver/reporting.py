"""The report that ends the pipeline."""

import numpy as np

from tensorfill.core.arrays import Floats
from tensorfill.core.observations import Observations
from tensorfill.core.report import EmptySlices, Holdout, Report
from tensorfill.solver.holdout import verdict
from tensorfill.solver.measures import rms
from tensorfill.solver.predict.estimator import Estimator
from tensorfill.solver.starts import Start
from tensorfill.solver.task import Solution

_MOST_LISTED = 100


def describe(
    estimator: Estimator,
    errors: Floats,
    solution: Solution,
    holdout: Holdout | None,
    gain: float,
    start: Start,
) -> Report:
    """`errors` are the train's, on the observed cells."""
    train, correction, cells, monitor = (
        estimator.train,
        estimator.correction,
        estimator.observations,
        start.monitor,
    )
    empty = _empty_slices(cells)
    return Report(
        summary=start.untested if holdout is None else verdict.summary(holdout),
        method=start.parameters.method,
        stop_reason=solution.stop_reason,
        converged=solution.stop_reason in ("converged", "exact_fit"),
        iterations=monitor.iterations,
        seconds=monitor.elapsed,
        observed=len(cells),
        ranks=train.ranks,
        singular_values=train.S.tolist(),
        axis_order=list(train.axis_order),
        fold=estimator.fold.splits,
        quantity_axis=estimator.quantities.axis,
        shrinkage=None if solution.shrinkage is None else solution.shrinkage * monitor.unit,
        members=dict(solution.members),
        corrected_axes=[] if correction is None else correction.axes,
        train_rmse=rms(errors),
        rounding_error=solution.rounding_error * monitor.unit,
        holdout=holdout,
        empty_slices=empty,
        warnings=[
            *verdict.warnings(holdout, solution.stop_reason, gain, empty, cells.axes),
            *solution.warnings,
        ],
    )


def _empty_slices(cells: Observations) -> list[EmptySlices]:
    found = []
    for axis, size in enumerate(cells.shape):
        empty = np.ones(size, bool)
        empty[cells.indices[:, axis]] = False
        if count := int(np.count_nonzero(empty)):
            first = np.flatnonzero(empty[: size - count + _MOST_LISTED])[:_MOST_LISTED]
            found.append(EmptySlices(axis=axis, count=count, indices=first.tolist()))
    return found
