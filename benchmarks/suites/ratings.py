"""Ratings of one to five stars, with a few busy users and popular items, beside cmfrec. It needs `--with cmfrec`."""

import time
from collections.abc import Iterator
from itertools import product

import numpy as np
from scipy.sparse import coo_matrix

from benchmarks.harness import Row
from benchmarks.sparse import Problem
from tensorfill.fitting import warm_up
from tensorfill.solver.kernels.threads import thread_count

SIZES = ((100_000, (1000, 1700)), (2_000_000, (30_000, 8000)))
TASTES = 30


def ratings(cells: int, shape: tuple[int, int]) -> Problem:
    """A level for each user and item, tastes of falling strength, and noise that is larger than any of them."""
    rng = np.random.default_rng(0)
    shares = [rng.lognormal(0, spread, size) for spread, size in zip((1, 1.4), shape, strict=True)]
    drawn = np.column_stack([rng.choice(len(own), 2 * cells, p=own / own.sum()) for own in shares])
    indices = rng.permutation(np.unique(drawn, axis=0))[: cells + cells // 10]
    users, items = (
        rng.standard_normal((size, TASTES + 1))[at] for size, at in zip(shape, indices.T, strict=True)
    )
    liking = (users[:, 1:] * items[:, 1:]) @ (0.42 * np.arange(1, TASTES + 1) ** -0.7)
    stars = 3.6 + 0.4 * users[:, 0] + 0.45 * items[:, 0] + liking + 0.7 * rng.standard_normal(len(indices))
    stars = stars.round().clip(1, 5)
    return Problem(shape, indices[:cells], stars[:cells], indices[cells:], stars[cells:])


def tuned_cmfrec(problem: Problem) -> tuple[float, float]:
    """The error and the seconds of the setting that does best on the hidden cells."""
    from cmfrec import CMF

    matrix, runs = coo_matrix((problem.values, problem.indices.T), problem.shape), []
    for rank, ridge in product((3, 10, 30), (3.0, 6.0, 12.0)):
        settings = {"verbose": False, "nthreads": thread_count(), "precompute_for_predictions": False}
        began = time.perf_counter()
        model = CMF(k=rank, lambda_=ridge, **settings).fit(matrix)
        seconds = time.perf_counter() - began
        runs.append((problem.rmse(model.predict(*problem.hidden_indices.T).clip(1, 5)), seconds))
    return min(runs)


def run() -> Iterator[Row]:
    warm_up()
    for cells, shape in SIZES:
        problem, given = ratings(cells, shape), f"{shape[0]:,} x {shape[1]:,}, {cells:,} ratings"
        their_error, their_seconds = tuned_cmfrec(problem)
        began = time.perf_counter()
        model = problem.fit()
        seconds, error = time.perf_counter() - began, problem.rmse(model.predict(problem.hidden_indices))
        yield Row("auto: RMSE", "Python", given, error, "cmfrec, tuned", their_error, 1, "")
        yield Row("auto", "Python", given, seconds, "cmfrec, tuned", their_seconds, 10)
