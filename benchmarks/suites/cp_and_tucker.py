"""cp and tucker against TensorLy's masked parafac and tucker: the time to its error, at the same ranks."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import tensorly
from tensorly.decomposition import parafac, tucker

from benchmarks import planted
from benchmarks.harness import Row, best_time
from benchmarks.planted import Planted, dense
from tensorfill.core.arrays import Floats

SHAPE, SHARE, NOISE = (80, 70, 60), 0.1, 0.1
CP_RANK, TUCKER_RANKS = 6, [5, 6, 7]
ITERATIONS = sorted({round(2 ** (step / 2)) for step in range(2, 21)})  # to 1,024


def run() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    yield _compare("cp", CP_RANK, Planted.of(planted.cp(SHAPE, CP_RANK, rng), SHARE, rng, NOISE))
    yield _compare(
        "tucker", TUCKER_RANKS, Planted.of(planted.tucker(SHAPE, TUCKER_RANKS, rng), SHARE, rng, NOISE)
    )


def _compare(method: str, rank: int | Sequence[int], problem: Planted) -> Row:
    """Each gets the fewest iterations that come within 5% of the error at which TensorLy ends."""
    filled, mask = np.zeros((2, *SHAPE))
    filled[tuple(problem.indices.T)], mask[tuple(problem.indices.T)] = problem.values, 1
    decompose, multiply = (
        (parafac, tensorly.cp_to_tensor) if method == "cp" else (tucker, tensorly.tucker_to_tensor)
    )

    def theirs(iterations: int) -> Callable[[], Floats]:
        return partial(
            multiply, decompose(filled, rank, n_iter_max=iterations, mask=mask, tol=1e-12, random_state=0)
        )

    def ours(iterations: int) -> Callable[[], Floats]:
        return partial(dense, problem.fit(method, rank=rank, holdout=0, max_iterations=iterations))

    goal = 1.05 * problem.error(theirs(ITERATIONS[-1])())

    def soonest(fit: Callable[[int], Callable[[], Floats]]) -> float:
        enough = next((count for count in ITERATIONS if problem.error(fit(count)()) <= goal), None)
        return np.inf if enough is None else best_time(partial(fit, enough))

    given = f"{' x '.join(map(str, SHAPE))}, rank {rank}, {1 - SHARE:.0%} missing, {NOISE:.0%} noise"
    against = f"TensorLy {decompose.__name__}"
    return Row(f"{method} to error {goal:.3f}", "Python", given, soonest(ours), against, soonest(theirs), 0.2)
