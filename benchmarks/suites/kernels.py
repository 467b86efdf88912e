"""The kernels that every method stands on: a sweep, its flop rate, its threads, and queries."""

from collections.abc import Iterator

import numpy as np
import teneva

from benchmarks import peers, sparse
from benchmarks.harness import Row, best_time
from tensorfill.core.checks import check_observations
from tensorfill.core.parameters import Parameters
from tensorfill.solver.kernels.regression import ridge
from tensorfill.solver.kernels.threads import limited_threads, single_threaded_blas, thread_count
from tensorfill.solver.monitor import Monitor
from tensorfill.solver.sampler import policy
from tensorfill.solver.sampler.factorisations.cp import CP
from tensorfill.solver.sampler.factorisations.train import Train
from tensorfill.solver.sampler.workspace import Workspace
from tensorfill.solver.task import Task


def run() -> Iterator[Row]:
    yield from _sweeps()
    yield from _flop_rates()
    yield from _threads()
    yield from _queries()


def _workspace(problem: sparse.Problem) -> Workspace:
    cells = check_observations(problem.indices, problem.values / problem.values.std(), problem.shape)
    return Workspace.of(Task.without_holdout(cells, Parameters(), Monitor(Parameters(), None)))


def _sweeps() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    for shape, cells in [((60, 40, 30), 10_000), ((300, 200, 100), 200_000), ((5000, 2000), 200_000)]:
        problem = sparse.sampled(sparse.cp(shape, 5, rng), shape, cells, rng, noise=0.1)
        for rank in (10, 60):
            chain = _workspace(problem).rich_chain(CP, [rank], policy.RICH[0], rng)
            with single_threaded_blas():  # 24 sweeps hold a whole cycle of prior and noise updates
                ours = best_time(lambda chain=chain: [chain.sweep() for _ in range(24)]) / 24
            session = peers.smurff_session(problem, rank, 10, 0)
            session.init()
            given = f"{' x '.join(map(str, shape))}, {cells:,} cells, rank {rank}"
            yield Row("cp: a sweep", "Python", given, ours, "SMURFF", best_time(session.step), 1 / 5)


def _flop_rates() -> Iterator[Row]:
    rng, shape = np.random.default_rng(0), (200, 100, 100, 200)
    data = _workspace(sparse.sampled(sparse.cp(shape, 2, rng), shape, 500_000, rng)).cells
    square = rng.standard_normal((2048, 2048), np.float32)
    with single_threaded_blas(), limited_threads(1):
        theirs = best_time(lambda: square @ square, 5) / (2 * 2048**3 / 1e12)
        for rank in (8, 12, 16):
            factors = Train.near_the_mean(shape, [rank] * 3, rng)
            prior = ridge(factors.slices(1), 1.0)
            seconds = best_time(lambda f=factors, p=prior: f.refit(1, data.layout, data.arranged, p), 5)
            # A Gram matrix is symmetric, so only its triangle's multiplications and additions count.
            flops = len(data.values) * rank**2 * (rank**2 + 1) / 1e12
            yield Row(
                "regression: 10^12 flops", "Python", f"TT rank {rank}", seconds / flops, "sgemm", theirs, 2
            )


def _threads() -> Iterator[Row]:
    rng, shape = np.random.default_rng(0), (300, 400, 200, 100)
    for name, skew in [("even", 0.0), ("80% in one slice", 0.8)]:
        problem = sparse.sampled(sparse.cp(shape, 4, rng), shape, 1_000_000, rng, noise=0.3, skew=skew)
        seconds = []
        for threads in (thread_count(), 1):
            with limited_threads(threads):
                seconds.append(problem.timed(max_iterations=40)[1])
        given = f"a million cells, {name}"
        yield Row(
            f"auto on {thread_count()} threads",
            "Python",
            given,
            seconds[0],
            "one thread",
            seconds[1],
            1 / 1.7,
        )


def _queries() -> Iterator[Row]:
    rng, shape = np.random.default_rng(0), (100, 50, 50, 100)
    wanted = rng.integers(shape, size=(1_000_000, 4))
    for ranks in ([4, 2, 2], [8, 8, 8], [16, 16, 16]):
        problem = sparse.sampled(sparse.block_tt(shape, ranks, rng), shape, 200_000, rng)
        model = problem.fit("block-tt", rank=ranks[0], tt_rank=ranks[1:])
        cores = [(model.U * model.S)[None], *model.cores]
        theirs = best_time(lambda cores=cores: teneva.get_many(cores, wanted), 2)
        given = f"order 4, ranks {model.report.ranks}"
        for feature, work, target in [
            ("a million queries", model.predict, 1 / 20),
            ("a million denoised queries", lambda cells, model=model: model.predict(cells, True), 1 / 20),
            ("a million intervals", model.interval, None),
        ]:
            ours = best_time(lambda work=work: work(wanted), 5)
            yield Row(feature, "Python", given, ours, "teneva.get_many", theirs, target)
