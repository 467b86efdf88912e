"""Every method on awkward shapes, small and large, beside Bayesian CP in C++: rank 4 under 20% noise."""

from collections.abc import Iterator
from contextlib import suppress
from typing import get_args

import numpy as np

import tensorfill
from benchmarks import peers, sparse
from benchmarks.harness import Row, timed
from tensorfill.core.parameters import Method
from tensorfill.fitting import warm_up

PEER = "SMURFF, rank 10, 200 sweeps"
# A small shape, a large one, and the share of the cells that lie in one slice.
SHAPES = {
    "tall": ((600, 30), (20_000, 100), 0.0),
    "wide": ((30, 600), (100, 20_000), 0.0),
    "order 6": ((6,) * 6, (14,) * 6, 0.0),
    "one long axis": ((8, 300, 8), (20, 10_000, 20), 0.0),
    "skewed": ((20, 120, 120), (100, 600, 600), 0.8),
}


def run() -> Iterator[Row]:
    warm_up()
    for name, (*shapes, skew) in SHAPES.items():
        for shape, cells in zip(shapes, (8000, 200_000), strict=True):
            rng = np.random.default_rng(0)
            problem = sparse.sampled(sparse.cp(shape, 4, rng), shape, cells, rng, noise=0.2, skew=skew)
            yield from _compare(
                f"{name}: {' x '.join(map(str, shape))}, {len(problem.values):,} cells", problem
            )


def _compare(given: str, problem: sparse.Problem) -> Iterator[Row]:
    estimates, their_seconds = timed(lambda: peers.smurff_estimates(problem, 10, 200))
    their_error = problem.rmse(estimates)
    for method in get_args(Method):
        with suppress(tensorfill.InputError):  # past the method's stated size
            error, seconds = problem.timed(method, time_limit=20)
            feature = f"{method} (error {error / their_error:.2f} of theirs)"
            yield Row(feature, "Python", given, seconds, PEER, their_seconds, 1 if method == "auto" else None)
