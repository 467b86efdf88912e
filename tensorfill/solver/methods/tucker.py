"""method="tucker": sample Tucker models, and return the truncated HOSVD of their mean."""

from collections.abc import Sequence
from dataclasses import replace
from math import hypot, prod

import numpy as np

from tensorfill.core.observations import Observations
from tensorfill.core.parameters import Parameters
from tensorfill.solver.algebra.components import Components
from tensorfill.solver.algebra.ranks import full_ranks, train_size, tucker_ranks
from tensorfill.solver.algebra.train import BlockTT
from tensorfill.solver.methods.auto import STYLES
from tensorfill.solver.methods.tucker_conversion import exact_train, hosvd, tucker_solution
from tensorfill.solver.monitor import Monitor
from tensorfill.solver.prepare.quantities import rms
from tensorfill.solver.sampler import starts
from tensorfill.solver.sampler.blend import Blend
from tensorfill.solver.sampler.chain import Style
from tensorfill.solver.sampler.mode import Mode
from tensorfill.solver.sampler.search import LEAN, Attempt, Search, Setting
from tensorfill.solver.sampler.tucker_chain import TuckerChain, tucker_seconds
from tensorfill.solver.sampler.tucker_factors import TuckerFactors
from tensorfill.solver.solution import Resume, Solution

_LOW_RANK, _HIGH_RANK = 4, 10  # to start from; a flat spectrum gives a low start nothing to hold
_MOST_RANK = 64
_SMALL_CORE, _LARGE_CORE = 512, 2**16
_SWEEPS = 200  # that the effort must cover, at learnt ranks


def solve(
    train: Observations, held: Observations, parameters: Parameters, monitor: Monitor
) -> tuple[Solution, Resume]:
    rng = np.random.default_rng(parameters.seed)
    search = _Search(train, held, parameters, monitor, rng)
    setting = search.setting(search.orders()[0])
    given = tucker_ranks(train.shape, parameters.rank)
    limits = affordable_ranks(setting, [given[axis] for axis in setting.order] if parameters.rank else None)
    lean = search.best_tucker(setting, limits)
    styles = () if lean.exact or lean.pinned_down else STYLES[:2]
    rich = [rich_chain(setting.effort.shape, limits, style, rng) for style in styles]
    driver = Mode if lean.pinned_down else Blend
    mean, resume = driver([lean], rich, parameters.model_copy(update={"rank": None}), rng).solve()
    sample = train.take(np.arange(0, len(train), len(train) // 5000 + 1))

    def as_tucker(mean: Solution) -> Solution:
        noise = rms(mean.train.at(sample.indices) - sample.values)
        learnt = [lean.chain.factors.ranks[place] for place in np.argsort(setting.order)]
        ranks = learnt if list(mean.members) == [lean.chain.name] else given
        model = hosvd(mean.train, noise * (3 if lean.exact else 0.05), ranks)
        result = tucker_solution(model, parameters, mean.stop_reason)
        moved = rms(result.train.at(sample.indices) - mean.train.at(sample.indices))
        return replace(result, members=mean.members, rounding_error=hypot(moved, mean.rounding_error))

    def finish(cells: Observations, mean: Solution | None = None) -> Solution:
        if len(cells) == prod(cells.shape) and parameters.rank and given == tucker_ranks(cells.shape, None):
            return tucker_solution(_whole(cells), parameters, "exact_fit")
        return as_tucker(mean or resume(cells))

    if not len(held):
        return finish(train, mean), finish
    first = as_tucker(mean)
    if mean.cross_fitted is not None:
        moved = first.train.at(held.indices) - mean.train.at(held.indices)
        first = replace(first, cross_fitted=mean.cross_fitted + moved)
    return first, finish


def affordable_ranks(setting: Setting, given: Sequence[int] | None = None) -> list[int]:
    """The highest ranks within the byte budget, the data's size and, unless they are `given`, the fit's effort."""
    effort = setting.effort

    def too_high(ranks: list[int]) -> bool:
        slow = given is None and _SWEEPS * tucker_seconds(effort.shape, effort.cells, ranks) > effort.seconds
        large = prod(ranks) > _SMALL_CORE and (slow or prod(ranks) > min(effort.cells, _LARGE_CORE))
        return large or train_size(effort.shape, full_ranks(ranks)) > effort.most_numbers

    ranks = tucker_ranks(effort.shape, given or _MOST_RANK)
    while max(ranks) > 1 and too_high(ranks):
        highest = max(range(len(ranks)), key=lambda axis: (ranks[axis], -effort.shape[axis]))
        ranks[highest] -= 1 + ranks[highest] // _MOST_RANK
    return tucker_ranks(ranks, None)


def rich_chain(
    shape: Sequence[int], ranks: Sequence[int], style: Style, rng: np.random.Generator
) -> TuckerChain:
    return TuckerChain(_hot_start(shape, ranks, rng), style, ranks, True, rng.spawn(1)[0])


class _Search(Search):
    def best_tucker(self, setting: Setting, limits: Sequence[int]) -> Attempt:
        attempts: list[Attempt] = []
        first_ranks = (
            [_HIGH_RANK] if self._ranks_given else [_LOW_RANK] if self._hot else [_LOW_RANK, _HIGH_RANK]
        )
        for rank in first_ranks:
            cells, ranks = setting.data.cells, tucker_ranks(limits, rank)
            start = (
                _hot_start(cells.shape, ranks, self._rng)
                if self._hot
                else _spectral_start(cells, ranks, self._rng)
            )
            chain = TuckerChain(start, LEAN, limits, self._hot, self._rng.spawn(1)[0])
            attempts.append(self._run(setting, chain))
            if attempts[-1].error < self._found or self._monitor.limit_reached(0.3):
                break
        return min(attempts, key=lambda attempt: attempt.error)


def _hot_start(shape: Sequence[int], ranks: Sequence[int], rng: np.random.Generator) -> TuckerFactors:
    """Near the constant, with a core from its prior."""
    core = rng.standard_normal(ranks) / prod(ranks) ** 0.5
    core.flat[0] = core.size**-0.5
    level = core.size ** (0.5 / len(shape))
    factors = [
        0.2 * rng.standard_normal((size, rank)) + 0.9 * level * np.eye(1, rank)
        for size, rank in zip(shape, ranks, strict=True)
    ]
    return TuckerFactors(factors, core)


def _spectral_start(cells: Observations, ranks: Sequence[int], rng: np.random.Generator) -> TuckerFactors:
    """Each axis's leading vectors. The first sweep finds the core that joins them."""
    leading, to_unit_size = starts.spectral_cp(cells, max(ranks), rng), max(ranks) ** (0.5 / cells.order)
    factors = [to_unit_size * vectors[:, 0, :rank] for vectors, rank in zip(leading, ranks, strict=True)]
    return TuckerFactors(factors, np.zeros(ranks))


def _whole(cells: Observations) -> Components:
    """With no gaps and no limit that binds, there is nothing to estimate."""
    tensor = np.zeros(cells.shape)
    tensor[tuple(cells.indices.T)] = cells.values
    return hosvd(BlockTT.from_cores(exact_train(tensor), range(cells.order)), 0, cells.shape, tensor.size)
