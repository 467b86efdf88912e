"""Ratings, beside cmfrec's alternating least squares. It needs `--with cmfrec`."""

from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np
from scipy.sparse import coo_matrix

from benchmarks.harness import Row, timed
from benchmarks.ratings import ratings
from benchmarks.sparse import Problem
from tensorfill.fitting import warm_up
from tensorfill.solver.kernels.threads import thread_count

SIZES = ((100_000, (1000, 1700)), (2_000_000, (30_000, 8000)))
PEER = "cmfrec, tuned"


def tuned_cmfrec(problem: Problem) -> tuple[float, float]:
    """The error and the seconds of the setting that does best on the hidden cells."""
    from cmfrec import CMF

    matrix, runs = coo_matrix((problem.values, problem.indices.T), problem.shape), []
    for rank, ridge in product((3, 10, 30), (6.0, 12.0, 24.0)):
        settings = {"verbose": False, "nthreads": thread_count(), "precompute_for_predictions": False}
        model, seconds = timed(partial(CMF(k=rank, lambda_=ridge, **settings).fit, matrix))
        runs.append((problem.rmse(model.predict(*problem.hidden_indices.T).clip(1, 5)), seconds))
    return min(runs)


def run() -> Iterator[Row]:
    warm_up()
    for cells, shape in SIZES:
        problem, given = ratings(cells, shape, cells // 10), f"{shape[0]:,} x {shape[1]:,}, {cells:,} ratings"
        their_error, their_seconds = tuned_cmfrec(problem)
        error, seconds = problem.timed()
        yield Row("auto: RMSE", "Python", given, error, PEER, their_error, 1, "")
        yield Row("auto", "Python", given, seconds, PEER, their_seconds, 10)
        runs = (problem.timed(time_limit=limit) for limit in their_seconds * np.geomspace(0.25, 16, 13))
        seconds = next((seconds for error, seconds in runs if error <= their_error), np.inf)
        yield Row(
            "auto with a time limit, to their error", "Python", given, seconds, PEER, their_seconds, 1 / 2
        )
