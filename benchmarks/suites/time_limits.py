"""The error that each tool reaches in a given time. It redraws the figure at the top of docs/benchmarks.md."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from benchmarks import peers
from benchmarks.harness import Row, timed
from benchmarks.papers.page import write_figure
from benchmarks.sparse import Problem
from benchmarks.suites.accuracy import problems
from tensorfill.core.arrays import Floats
from tensorfill.fitting import warm_up

LIMITS = (0.1, 0.2, 0.4, 0.8, 1.6, 3.2, None)
PEERS: dict[str, list[Callable[[Problem], Floats]]] = {
    "SMURFF": [
        partial(peers.smurff_estimates, rank=rank, sweeps=sweeps)
        for rank, sweeps in ((10, 20), (10, 100), (30, 100), (60, 400))
    ],
    "teneva": [
        partial(peers.teneva_estimates, ranks=rank, sweeps=20, ridge=1.0, seed=None) for rank in (3, 6)
    ],
    "TensorLy": [partial(peers.tensorly_estimates, rank=rank) for rank in (3, 12)],
}


def run() -> Iterator[Row]:
    warm_up()
    figure = Figure(figsize=(9, 6), layout="constrained")
    for axes, (name, problem) in zip(figure.subplots(2, 2).flat, problems(), strict=True):
        runs = {"Tensorfill": [problem.timed(time_limit=limit) for limit in LIMITS]}
        runs |= {tool: [_timed(problem, each) for each in settings] for tool, settings in PEERS.items()}
        error, seconds, best = min((*each, tool) for tool in PEERS for each in runs[tool])
        for tool, found in runs.items():
            errors, times = np.transpose(sorted(found, key=lambda each: each[1]))
            axes.plot(times, errors / error, "o-", label=tool)
        axes.set(
            title=name, xscale="log", xlabel="seconds", ylabel="error, over the best peer's", ylim=(0.7, 2)
        )
        axes.xaxis.set_major_formatter("{x:g}")
        ours = min((spent for own, spent in runs["Tensorfill"] if own <= error), default=np.inf)
        yield Row(
            "auto with a time limit, to the best peer's error", "Python", name, ours, best, seconds, 1 / 2
        )
    figure.legend(
        *axes.get_legend_handles_labels(), loc="outside upper center", ncols=len(runs), frameon=False
    )
    write_figure("error-against-time", figure)


def _timed(problem: Problem, estimate: Callable[[Problem], Floats]) -> tuple[float, float]:
    estimates, seconds = timed(partial(estimate, problem))
    return float(np.nan_to_num(problem.rmse(estimates), nan=np.inf)), seconds
