"""Other tools, each as a function from a problem to its estimates of the hidden cells."""

import numpy as np
import pandas as pd
import smurff
import teneva
from tensorly import cp_to_tensor
from tensorly.decomposition import parafac

from benchmarks.sparse import Problem
from tensorfill.core.arrays import Floats
from tensorfill.solver.kernels.threads import thread_count


def smurff_session(problem: Problem, rank: int, burn_in: int, draws: int) -> smurff.TrainSession:
    """Bayesian CP in C++, with adaptive noise, on as many threads as we use."""

    def tensor(indices: np.ndarray, values: Floats) -> smurff.SparseTensor:
        columns = {f"axis {axis}": column for axis, column in enumerate(indices.T)}
        return smurff.SparseTensor(
            pd.DataFrame(columns | {"value": values / problem.values.std()}), list(problem.shape)
        )

    priors = ["normal"] * len(problem.shape)
    session = smurff.TrainSession(
        priors=priors,
        num_latent=rank,
        burnin=burn_in,
        nsamples=draws,
        num_threads=thread_count(),
        verbose=0,
        seed=0,
    )
    hidden = tensor(problem.hidden_indices, problem.hidden_values) if draws else None
    session.addTrainAndTest(tensor(problem.indices, problem.values), hidden, smurff.AdaptiveNoise(1, 1e4))
    return session


def smurff_estimates(problem: Problem, rank: int, sweeps: int) -> Floats:
    found = {
        tuple(each.coords): each.pred_avg
        for each in smurff_session(problem, rank, sweeps // 2, sweeps // 2).run()
    }
    return (
        np.array([found[cell] for cell in map(tuple, problem.hidden_indices.tolist())]) * problem.values.std()
    )


def teneva_estimates(
    problem: Problem, ranks: list[int] | int, sweeps: int, ridge: float, seed: int | None
) -> Floats:
    """TT-ALS, from a random start or, with no seed, from its ANOVA start."""
    ranks = [ranks] * (len(problem.shape) - 1) if isinstance(ranks, int) else ranks
    if seed is None:
        start = teneva.anova(problem.indices, problem.values, r=max(*ranks, 2), seed=0)
    else:
        start = teneva.rand(problem.shape, [1, *ranks, 1], seed=seed)
    cores = teneva.als(problem.indices, problem.values, start, nswp=sweeps, lamb=ridge, e=None)
    return teneva.get_many(cores, problem.hidden_indices)


def _dense(problem: Problem) -> Floats:
    tensor = np.full(problem.shape, np.nan)
    tensor[tuple(problem.indices.T)] = problem.values
    return tensor


def tensorly_estimates(problem: Problem, rank: int) -> Floats:
    """Masked CP."""
    tensor = _dense(problem)
    seen = ~np.isnan(tensor)
    start = np.where(seen, tensor, problem.values.mean())
    model = parafac(start, rank, n_iter_max=300, init="random", mask=seen, random_state=0, l2_reg=1e-9)
    return cp_to_tensor(model)[tuple(problem.hidden_indices.T)]


def interpolated(problem: Problem, axis: int) -> Floats:
    """pandas' linear interpolation along one axis, and the mean where a whole fibre is missing."""
    tensor = np.moveaxis(_dense(problem), axis, 0)
    table = pd.DataFrame(tensor.reshape(len(tensor), -1)).interpolate(limit_direction="both")
    filled = table.fillna(problem.values.mean()).to_numpy().reshape(tensor.shape)
    return np.moveaxis(filled, 0, axis)[tuple(problem.hidden_indices.T)]
