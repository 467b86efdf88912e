"""Soft-impute against R's softImpute (conda-forge's r-softimpute), and against the published iteration."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

import tensorfill
from benchmarks import planted
from benchmarks.harness import Row, best_time
from benchmarks.planted import Planted, dense

Fit = Callable[..., tensorfill.Model]
# Shape, rank, share observed, and the shrinkage as a share of the largest useful one.
MATRICES = [((2000, 1000), 10, 0.05, 0.45), ((2000, 1000), 10, 0.05, 0.3), ((500, 400), 10, 0.3, 0.08)]


def run() -> Iterator[Row]:
    yield from _against_the_published_iteration()
    if shutil.which("Rscript") is None:
        print("Rscript is not on PATH, so R's softImpute is left out.", file=sys.stderr)
        return
    for matrix in MATRICES:
        yield _against_r(*matrix)


def _against_the_published_iteration() -> Iterator[Row]:
    """The median over three problems, because the published iteration sometimes ends at a local minimum."""
    rngs = map(np.random.default_rng, range(3))
    problems = [Planted.of(planted.block_tt((100, 20, 20, 20), rng), 0.2, rng) for rng in rngs]
    for tt_rank in (10, 2):
        ours, theirs = (
            np.median([_time_to_recover(problem, tt_rank, accelerate) for problem in problems])
            for accelerate in (True, False)
        )
        given = f"100 x 20^3, 20% observed, rank 4, tt_rank {tt_rank}"
        yield Row("soft-impute to error 1e-3", "Python", given, ours, "accelerate=false", theirs, 0.2)


def _time_to_recover(problem: Planted, tt_rank: int, accelerate: bool) -> float:
    settings = {"rank": 4, "tt_rank": tt_rank, "shrinkage": 0, "holdout": 0, "max_iterations": 200}
    fit = partial(problem.fit, "soft-impute", accelerate=accelerate, **settings)
    return _soonest(fit, lambda model: problem.error(dense(model)) <= 1e-3)


def _against_r(shape: tuple[int, int], rank: int, share: float, strength: float) -> Row:
    rng = np.random.default_rng(0)
    problem = Planted.of(planted.cp(shape, rank, rng), share, rng, noise=0.5)
    filled, seen = np.zeros(shape), tuple(problem.indices.T)
    filled[seen] = problem.values
    shrinkage = strength * np.linalg.norm(filled, 2)
    fit = partial(problem.fit, "soft-impute", shrinkage=shrinkage, holdout=0)

    def objective(model: tensorfill.Model) -> float:
        return np.sum((dense(model)[seen] - problem.values) ** 2) / 2 + shrinkage * model.S.sum()

    best = fit(tolerance=1e-5)  # the tests hold this optimum to a dense solver's
    goal = (1 + 1e-4) * objective(best)
    ours = _soonest(fit, lambda model: objective(model) <= goal)
    with tempfile.TemporaryDirectory() as folder:
        cells = Path(folder, "cells.csv")
        np.savetxt(cells, np.column_stack([problem.indices, problem.values]), "%.17g", ",")
        command = [
            "Rscript",
            Path(__file__).with_suffix(".R"),
            cells,
            *map(str, (shrinkage, goal, len(best.S))),
        ]
        seconds, setting = subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL).splitlines()
    given = f"{shape[0]} x {shape[1]}, {share:.0%} observed, optimum of rank {len(best.S)}"
    against = f"R softImpute ({setting})"
    return Row("soft-impute to 1e-4 of the optimum", "Python", given, ours, against, float(seconds), 0.2)


def _soonest(fit: Fit, good_enough: Callable[[tensorfill.Model], bool]) -> float:
    """The time of a whole fit, at the loosest tolerance that is good enough."""
    for tolerance in 10 ** -np.arange(1, 7, 0.5):
        if good_enough(fit(tolerance=tolerance)):
            return best_time(partial(fit, tolerance=tolerance))
    return np.inf
