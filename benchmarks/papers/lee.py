"""Lee's Figure 1 and Tables I to IV."""

from concurrent.futures import Executor
from contextlib import suppress
from functools import partial

import numpy as np
from matplotlib.figure import Figure

import tensorfill
from benchmarks import planted
from benchmarks.papers.page import error_text, write_figure, write_table
from benchmarks.planted import Planted, dense
from tensorfill.core.report import Progress

PUBLISHED_ITERATION = {"accelerate": False, "shrinkage": 0, "holdout": 0}
TRIALS, MOST_ITERATIONS = 5, 300
STATISTICS = ["min.", "1st qu.", "median", "mean", "3rd qu.", "max."]
# For each (N, share observed) and J, the paper's statistics of RRMSE(block TT) - RRMSE(matrix).
TABLES = {
    (2, 0.2): {
        4: (-0.365, -0.329, -0.006, 0.014, 0.148, 0.622),
        8: (-0.466, -0.042, 0.705, 0.626, 0.943, 1.991),
        12: (-1.179, -0.049, -0.009, -0.247, -0.005, 0.008),
        16: (-0.393, -0.032, -0.009, -0.088, -0.009, 0.000),
        20: (-0.926, -0.021, -0.015, 0.031, -0.002, 1.118),
    },
    (2, 0.4): {
        4: (-1.415, -0.175, -0.110, -0.326, -0.007, 0.079),
        8: (-0.00020, -0.00001, 0.00002, 0.00094, 0.00006, 0.00484),
        12: (-0.00102, 0.00006, 0.00043, 0.00023, 0.00066, 0.00105),
        16: (-0.0018, -0.0014, -0.0014, -0.0012, -0.0008, -0.0007),
        20: (-0.0023, -0.0022, -0.0016, -0.0013, -0.0004, -0.0001),
    },
    (3, 0.2): {
        4: (-1.580, -0.020, 0.018, 0.177, 0.339, 2.130),
        8: (-0.0314, -0.0208, -0.0173, -0.0184, -0.0166, -0.0057),
        12: (-0.0268, -0.0136, -0.0110, -0.0133, -0.0088, -0.0064),
        16: (-0.030, -0.020, -0.020, -0.020, -0.017, -0.013),
        20: (-0.023, -0.023, -0.022, -0.020, -0.020, -0.012),
    },
    (3, 0.4): {
        4: (-0.0113, -0.0017, -0.0005, -0.0015, 0.0026, 0.0035),
        8: (-0.0021, -0.0009, -0.0004, -0.0005, 0.0001, 0.0006),
        12: (-0.0139, -0.0069, -0.0043, -0.0057, -0.0029, -0.0004),
    },
}


def figure_1(pool: Executor) -> None:
    figure, ranks = Figure((9, 3.4), layout="constrained"), range(1, 6)
    for axes, N in zip(figure.subplots(1, 2, sharey=True), (2, 3), strict=True):
        for rank, costs in zip(ranks, pool.map(partial(_diagonal_costs, N), ranks), strict=True):
            axes.loglog(range(1, len(costs) + 1), costs, label=f"rank {rank}")
        costs = pool.submit(_diagonal_costs, N, 1, accelerate=True).result()
        axes.loglog(range(1, len(costs) + 1), costs, "k--", label="rank 1, accelerated")
        axes.set(title=f"20 x 20^{N}, super-diagonal observed", xlabel="iteration")
    figure.axes[0].set_ylabel("half the squared error")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right upper", frameon=False)
    write_figure("lee-convergence", figure)


def tables(pool: Executor) -> None:
    for number, ((N, share), published) in enumerate(TABLES.items(), 1):
        rows = []
        for J, theirs in published.items():
            errors = np.array(list(pool.map(partial(_errors, N, share, J), range(TRIALS))))
            differences = errors[:, 0] - errors[:, 1]
            ours = np.insert(np.quantile(differences, [0, 0.25, 0.5, 0.75, 1]), 3, differences.mean())
            rows.append(
                [J, "paper", *(np.format_float_positional(figure, trim="-") for figure in theirs), "", "", ""]
            )
            rows.append(
                ["", "here", *(f"{figure:.4f}" for figure in ours), *map(error_text, np.median(errors, 0))]
            )
        write_table(f"table {number}", ["J", "", *STATISTICS, "block TT", "matrix", "default"], rows)


def _diagonal_costs(N: int, rank: int, accelerate: bool = False) -> list[float]:
    indices, values = np.repeat(np.arange(20)[:, None], N + 1, 1), np.random.default_rng(0).uniform(size=20)
    events: list[Progress] = []
    given = PUBLISHED_ITERATION | {
        "rank": rank,
        "tolerance": 1e-6,
        "max_iterations": 20_000 if N == 2 else 5000,
        "accelerate": accelerate,
    }
    tensorfill.fit(indices, values, (20,) * (N + 1), "soft-impute", events.append, **given)
    return [len(values) * event.train_rmse**2 / 2 for event in events]


def _errors(N: int, share: float, J: int, trial: int) -> list[float]:
    """The RRMSE, over all cells, of the block TT, the matrix method and the default method."""
    rng = np.random.default_rng([N, J, trial])
    tensor = Planted.of(planted.block_tt((100, *[J] * N), rng), share, rng)
    columns = np.ravel_multi_index(tensor.indices[:, 1:].T, [J] * N)
    matrix = Planted(
        tensor.truth.reshape(100, -1), np.column_stack([tensor.indices[:, 0], columns]), tensor.values
    )
    models = _stopped_by_ratio(tensor), _stopped_by_ratio(matrix), tensor.fit("auto")
    truth = tensor.truth.ravel()
    return [np.linalg.norm(dense(model).ravel() - truth) / np.linalg.norm(truth) for model in models]


class _Settled(Exception):
    pass


def _stopped_by_ratio(problem: Planted) -> tensorfill.Model:
    """The paper stops on the ratio alone, which Tensorfill never does. A first run finds where that would be."""
    fit, iterations = partial(problem.fit, "soft-impute", rank=4, **PUBLISHED_ITERATION), 0

    def watch(progress: Progress) -> None:
        nonlocal iterations
        iterations = progress.iteration
        if progress.ratio <= 5e-4:
            raise _Settled

    with suppress(_Settled):
        return fit(on_progress=watch, max_iterations=MOST_ITERATIONS)
    return fit(max_iterations=iterations)
