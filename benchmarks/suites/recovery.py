"""Exact recovery of planted trains: how few cells it takes, and how long beside teneva."""

import time
from collections.abc import Iterator

import numpy as np

from benchmarks import peers, planted, sparse
from benchmarks.harness import Row, best_time

RECOVERED = 1e-3
FEW_CELLS = ((3, 2000), (4, 8000), (4, 12_000), (5, 100_000), (6, 400_000))


def run() -> Iterator[Row]:
    for short_axes, cells in FEW_CELLS:
        shape, ranks = (100, *[20] * short_axes), [4, *[2] * (short_axes - 1)]
        problems = (sparse.sampled(sparse.block_tt(shape, ranks, rng), shape, cells, rng) for rng in _seeds())
        errors = [problem.timed()[0] for problem in problems]
        yield _failures(f"a train of 100 x 20^{short_axes}, {cells:,} cells", errors)
    tensors = (
        planted.Planted.of(planted.tucker((50, 50, 20), (7, 8, 9), rng), 0.05, rng) for rng in _seeds()
    )
    yield _failures(
        "Tomioka's tensor, 5% of its cells", [each.error(planted.dense(each.fit("auto"))) for each in tensors]
    )
    for shape, ranks in [((100, 20, 20, 20), [4, 2, 2]), ((50, 50, 50, 50), [4, 4, 4])]:
        yield _against_teneva(shape, ranks)


def _seeds() -> list[np.random.Generator]:
    return [np.random.default_rng(seed) for seed in range(100, 105)]


def _failures(given: str, errors: list[float]) -> Row:
    failed = sum(error > RECOVERED for error in errors)
    return Row("auto: seeds not recovered", "Python", given, failed, "all the seeds", len(errors), 1 / 5, "")


def _against_teneva(shape: tuple[int, ...], ranks: list[int]) -> Row:
    rng = np.random.default_rng(0)
    repeats = round(170_000**2 / (2 * np.prod(shape)))  # about as many cells as will be drawn twice
    problem = sparse.sampled(sparse.block_tt(shape, ranks, rng), shape, 150_000 + repeats, rng)

    def ours() -> None:
        model = problem.fit("block-tt", rank=ranks[0], tt_rank=ranks[1:], tolerance=RECOVERED)
        if problem.rmse(model.predict(problem.hidden_indices)) > RECOVERED:
            raise RuntimeError("the tensor was not recovered")

    theirs = min(_teneva_seconds(problem, ranks, seed) for seed in (None, 0, 1))
    given = f"{' x '.join(map(str, shape))}, ranks {ranks}, {len(problem.values):,} cells"
    return Row("block-tt to error 1e-3", "Python", given, best_time(ours, 5), "teneva.als", theirs, 1 / 10)


def _teneva_seconds(problem: sparse.Problem, ranks: list[int], seed: int | None) -> float:
    """Its fewest sweeps that recover the tensor, which a user could not know."""
    for sweeps in (2, 3, 4, 5, 6, 8, 10, 13, 16, 20, 30):
        began = time.perf_counter()
        estimates = peers.teneva_estimates(problem, ranks, sweeps, 1e-6, seed)
        if problem.rmse(estimates) <= RECOVERED:
            return time.perf_counter() - began
    return np.inf
