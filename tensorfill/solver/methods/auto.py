"""block-tt, cp and auto: search for plain structure, then sample a blend of chains and round it to one train."""

from collections.abc import Sequence

import numpy as np

from tensorfill.core.observations import Observations
from tensorfill.core.parameters import Parameters
from tensorfill.solver.kernels.rows import CP, TRAIN
from tensorfill.solver.monitor import Monitor
from tensorfill.solver.sampler import starts
from tensorfill.solver.sampler.blend import Blend
from tensorfill.solver.sampler.chain import Chain, Style
from tensorfill.solver.sampler.mode import Mode
from tensorfill.solver.sampler.search import LARGE, Search, Setting
from tensorfill.solver.solution import Resume, Solution

# In order of use: a large fit takes the first two only.
STYLES = (
    Style("smooth", spread=0.2, lags=(1, 2), seasonal=True),
    Style("broad", spread=1.0, noise_by_value=True),
    Style("heavy-tailed", spread=0.3, lags=(1, 2), heavy_tails=True, outliers=True, noise_by_value=True),
    Style("even", spread=0.5, seasonal=True, noise_trust=0.5),
)
# The others fit spikes before they learn to doubt them. For spiky data, this one doubts them from the start.
_WARY = Style("wary", spread=0, outliers=True)
_SPIKY = 15  # kurtosis


def solve_block_tt(
    train: Observations, held: Observations, parameters: Parameters, monitor: Monitor
) -> tuple[Solution, Resume]:
    rng = np.random.default_rng(parameters.seed)
    search = Search(train, held, parameters, monitor, rng)
    lean = search.best_train()
    effort = lean.setting.effort
    shape, ranks = effort.shape, effort.train_ranks(2, search.train_limits(lean.setting))
    rich = [
        Chain(TRAIN, starts.hot_train(shape, ranks, rng), style, ranks, True, rng.spawn(1)[0])
        for style in ([] if lean.exact else STYLES[:2])
    ]
    return Blend([lean], rich, parameters, rng).solve()


def solve_cp(
    train: Observations, held: Observations, parameters: Parameters, monitor: Monitor
) -> tuple[Solution, Resume]:
    rng = np.random.default_rng(parameters.seed)
    search = Search(train, held, parameters, monitor, rng)
    lean = search.best_cp(search.setting(search.orders()[0]))
    if lean.pinned_down:
        return Mode([lean], [], parameters, rng).solve()
    rank = lean.setting.effort.cp_rank(2)
    rank = min(rank, parameters.rank) if isinstance(parameters.rank, int) else rank
    rich = [] if lean.exact else _cp_chains(lean.setting, STYLES[:2], rank, rng)
    return Blend([lean], rich, parameters, rng).solve()


def solve_auto(
    train: Observations, held: Observations, parameters: Parameters, monitor: Monitor
) -> tuple[Solution, Resume]:
    rng = np.random.default_rng(parameters.seed)
    search = Search(train, held, parameters, monitor, rng)
    lean = [search.best_train()]
    setting, styles = lean[0].setting, STYLES[: 2 if len(train) > LARGE else None]
    # For a matrix, CP is the same model.
    if not lean[0].exact and train.order > 2 and not monitor.limit_reached(0.3):
        lean.append(search.best_cp(setting))
    if lean[-1].exact:
        return Blend(lean[-1:], [], parameters, rng).solve()
    chains = _cp_chains(setting, styles, setting.effort.cp_rank(len(styles)), rng)
    if np.mean((train.values - train.values.mean()) ** 4) > _SPIKY * train.values.var() ** 2:
        chains.append(search.cp_chain(setting, _WARY))
    return Blend(lean, chains, parameters, rng).solve()


def _cp_chains(setting: Setting, styles: Sequence[Style], rank: int, rng: np.random.Generator) -> list[Chain]:
    shape = setting.effort.shape
    return [
        Chain(CP, starts.hot_cp(shape, rank, rng), style, [rank], True, rng.spawn(1)[0]) for style in styles
    ]
