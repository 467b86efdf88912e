"""A quick, rough fit, by which one way of folding the axes is judged against another."""

import numpy as np

from tensorfill.core.arrays import Floats
from tensorfill.core.observations import Observations
from tensorfill.solver.kernels.layout import pack
from tensorfill.solver.kernels.rows import CP
from tensorfill.solver.methods.auto import STYLES
from tensorfill.solver.monitor import Monitor
from tensorfill.solver.sampler import starts
from tensorfill.solver.sampler.chain import Chain, Data
from tensorfill.solver.sampler.effort import Effort
from tensorfill.solver.sampler.ensemble import Ensemble
from tensorfill.solver.sampler.gauge import Gauge

_STRIDE, _BURN_IN, _DRAWS = 3, 12, 10
_MOST_RANK = 32


def trial(
    train: Observations, held: Observations, monitor: Monitor, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Estimates of the training cells and of the held ones."""
    rank = min(_MOST_RANK, Effort(train.shape, len(train), 2**25).cp_rank(2))
    chain, data = Chain(CP, starts.hot_cp(train.shape, rank, rng), STYLES[0], [rank], True, rng), Data(train)
    ensemble = Ensemble([chain], data, Gauge(train, held, monitor, None), _STRIDE)
    keys, draws = np.concatenate([data.layout.keys, pack(held.indices, held.shape)]), 0
    total = np.zeros(len(keys))
    ensemble.run("folding", _BURN_IN, until=0.2)
    while draws < _DRAWS and ensemble.members and not ensemble.run("folding", 1, until=0.2):
        total, draws = total + np.nan_to_num(chain.factors.at(keys)), draws + 1
    return total[: len(train)] / max(draws, 1), total[len(train) :] / max(draws, 1)
