"""The one function that fits, whoever calls it."""

from collections.abc import Sequence
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike

from tensorfill.core import machine
from tensorfill.core.checks import (
    Duplicates,
    check_observations,
    check_parameters,
)
from tensorfill.core.growth import with_features
from tensorfill.core.observations import Observations
from tensorfill.core.parameters import Method, Parameters
from tensorfill.core.report import OnProgress
from tensorfill.model import Model, warm_up_queries
from tensorfill.solver import fit as solver
from tensorfill.solver.experts.forests import Forest
from tensorfill.solver.prepare.planning import check_job


def fit(
    indices: ArrayLike,
    values: ArrayLike,
    shape: Sequence[int],
    method: Method = "auto",
    on_progress: OnProgress | None = None,
    *,
    duplicates: Duplicates = "error",
    **parameters: object,
) -> Model:
    """Fit a model to the observed cells of a tensor.

    `indices` has a row for each cell, counted from 0, and `values` a number for each. `on_progress` is
    called with a `Progress` after every iteration, and may raise to end the fit. The other parameters are
    the fields of `Parameters`; whatever is left out is learnt.
    """
    checked = check_parameters({"method": method, **parameters})
    return fit_observations(check_observations(indices, values, shape, duplicates), checked, on_progress)


def fit_observations(
    observations: Observations,
    parameters: Parameters,
    on_progress: OnProgress | None = None,
) -> Model:
    """As `fit`, for cells and parameters that have been checked."""
    check_job(observations.shape, len(observations), parameters, machine.memory())
    if parameters.features is not None:  # From here on they belong to the axes.
        observations = with_features(observations, parameters.features)
        parameters = parameters.model_copy(update={"features": None})
    return Model.of(solver.fit(observations, parameters, on_progress), parameters)


def warm_up() -> None:
    """Compile every kernel, or load it from the cache, by fitting a small tensor with each method."""
    shape = (2, 40, 70)  # its first axis has slices heavy enough to be summed in pieces
    indices = np.argwhere(np.ones(shape))
    values = np.sin(indices @ [1, 0.1, 0.2]) + 0.1 * np.random.default_rng(0).standard_normal(len(indices))
    for method in get_args(Method):
        fit(indices, values, shape, method, max_iterations=4)
    kept = (indices[:, 0] == 0) & (indices.sum(1) % 5 > 0)  # a table of series, for the specialists
    fit(indices[kept, 1:], values[kept], shape[1:], max_iterations=4, ordered=[0])
    Forest.averaged(np.eye(2), np.eye(2), 1, 1, 2, np.random.default_rng(0)).predict(np.eye(2))
    warm_up_queries()
