"""The search for plain low-rank structure: short chains that learn their ranks, from several starts and axis orders."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tensorfill.core.observations import Observations
from tensorfill.core.parameters import Parameters
from tensorfill.solver.algebra.ranks import feasible_ranks, rank_limits
from tensorfill.solver.kernels.rows import CP, TRAIN
from tensorfill.solver.monitor import Monitor
from tensorfill.solver.sampler import starts
from tensorfill.solver.sampler.chain import Chain, Data, Style
from tensorfill.solver.sampler.effort import CELLS_PER_UNKNOWN, Effort
from tensorfill.solver.sampler.ensemble import Ensemble
from tensorfill.solver.sampler.gauge import Gauge

LEAN = Style("lean", spread=0)
_ORDERS_TO_ARRANGE = range(4, 11)
_LOW_RANK, _HIGH_RANK = 4, 10  # to start from; a flat spectrum gives a low start nothing to hold
_FOUND = 0.7  # the error, in deviations, below which a chain has found structure
_PATIENCE, _MOST_SWEEPS = 12, 600
_SHARE_OF_LIMITS = 0.3
_UNLIMITED = 10**6
LARGE = 2_000_000  # cells


@dataclass(frozen=True)
class Setting:
    """The cells with their axes in one order, ready to be swept."""

    order: tuple[int, ...]
    data: Data
    gauge: Gauge
    effort: Effort


@dataclass(frozen=True)
class Attempt:
    setting: Setting
    chain: Chain
    error: float
    exact: bool
    pinned_down: bool = False  # noisy, but so well observed at the user's rank that a blend would add little


def reordered(cells: Observations, order: Sequence[int]) -> Observations:
    if list(order) == sorted(order):
        return cells
    periods = {order.index(axis): cycles for axis, cycles in cells.periods.items()}
    shape = tuple(cells.shape[axis] for axis in order)
    return replace(
        cells, indices=cells.indices.take(order, 1), shape=shape, quantity_axis=None, periods=periods
    )


def long_axes_outside(shape: Sequence[int]) -> tuple[int, ...]:
    """An end core has one rank and an inner core two, so the longest axes go to the ends. The rest stay in order."""
    first = max(range(len(shape)), key=lambda axis: (shape[axis], -axis))
    last = max((axis for axis in range(len(shape)) if axis != first), key=lambda axis: (shape[axis], axis))
    first, last = sorted((first, last))
    return (first, *(axis for axis in range(len(shape)) if axis not in (first, last)), last)


class Search:
    def __init__(
        self,
        train: Observations,
        held: Observations,
        parameters: Parameters,
        monitor: Monitor,
        rng: np.random.Generator,
    ) -> None:
        self._train, self._held = train, held
        self._parameters, self._monitor, self._rng = parameters, monitor, rng
        self._hot, self._found = starts.has_mean(train.values), _FOUND * float(train.values.std())
        self._ranks_given = parameters.rank is not None or parameters.tt_rank is not None

    def orders(self) -> list[tuple[int, ...]]:
        own = tuple(range(self._train.order))
        if self._parameters.axis_order is not None or self._ranks_given:
            return [tuple(self._parameters.axis_order or own)]
        return list(dict.fromkeys([long_axes_outside(self._train.shape), own]))

    def setting(self, order: tuple[int, ...]) -> Setting:
        train = reordered(self._train, order)
        gauge = Gauge(train, reordered(self._held, order), self._monitor, self._parameters.tolerance)
        return Setting(
            order, Data(train), gauge, Effort(train.shape, len(train), self._parameters.max_factor_bytes // 8)
        )

    def best_train(self) -> Attempt:
        """A later attempt must win by a tenth, since the first order makes the smallest train."""
        best = None
        for order, rank, backwards, last_resort in self._plans():
            # With very many cells, the blend will do as well as another attempt, which would double the memory.
            if best is not None and (last_resort or len(self._train) > LARGE) and best.error < self._found:
                break
            setting = (
                best.setting if best is not None and best.setting.order == order else self.setting(order)
            )
            attempt = self._run(setting, self._train_chain(setting, rank, backwards))
            best = attempt if best is None or attempt.exact or attempt.error < 0.9 * best.error else best
            del attempt, setting
            if best.exact or self._monitor.limit_reached(_SHARE_OF_LIMITS):
                break
        assert best is not None
        return best

    def best_cp(self, setting: Setting) -> Attempt:
        return self._run(setting, self.cp_chain(setting, LEAN))

    def cp_chain(self, setting: Setting, style: Style) -> Chain:
        given = self._parameters.rank if self._parameters.method == "cp" else None
        limit, cells = given if isinstance(given, int) else setting.effort.cp_rank(4), setting.data.cells
        rank = min(limit, _HIGH_RANK if given or self._hot else _LOW_RANK)
        start = (
            starts.hot_cp(cells.shape, rank, self._rng)
            if self._hot
            else starts.spectral_cp(cells, rank, self._rng)
        )
        return Chain(CP, start, style, [limit], self._hot, self._rng.spawn(1)[0])

    def train_limits(self, setting: Setting) -> list[int]:
        given = rank_limits(len(setting.order), self._parameters, _UNLIMITED)
        affordable = setting.effort.train_ranks(2, given)
        limits = [own if own < _UNLIMITED else most for own, most in zip(given, affordable, strict=True)]
        return feasible_ranks(setting.effort.shape, limits)

    def _plans(self) -> Iterator[tuple[tuple[int, ...], int, bool, bool]]:
        """Each attempt's order and first rank, whether it starts from the far end, and if it is a last resort."""
        orders = self.orders()
        usual, other = (_HIGH_RANK, _LOW_RANK) if self._ranks_given else (_LOW_RANK, _HIGH_RANK)
        yield from ((order, usual, False, False) for order in orders)
        if (
            self._train.order in _ORDERS_TO_ARRANGE
            and not self._ranks_given
            and self._parameters.axis_order is None
        ):
            arranged = starts.least_entangled_order(self._train, self._rng)
            if arranged not in orders and arranged[::-1] not in orders:
                yield arranged, usual, False, False
        if not self._hot:
            yield orders[0], other, False, True
            yield orders[0], _LOW_RANK, True, True

    def _train_chain(self, setting: Setting, rank: int, backwards: bool) -> Chain:
        cells, limits = setting.data.cells, self.train_limits(setting)
        ranks = feasible_ranks(cells.shape, [min(rank, limit) for limit in limits])
        if self._hot:
            start = starts.hot_train(cells.shape, ranks, self._rng)
        elif backwards:
            mirrored = starts.spectral_train(
                reordered(cells, range(cells.order)[::-1]), ranks[::-1], self._rng
            )
            start = [array.swapaxes(1, 2) for array in reversed(mirrored)]
        else:
            start = starts.spectral_train(cells, ranks, self._rng)
        return Chain(TRAIN, start, LEAN, limits, self._hot, self._rng.spawn(1)[0])

    def _run(self, setting: Setting, chain: Chain) -> Attempt:
        """Sweep until the fit is exact, or has stopped improving."""
        gauge, stride = setting.gauge, 3 if len(self._train) < 10_000 else 1
        ensemble, lowest, improved = Ensemble([chain], setting.data, gauge, stride), np.inf, 0
        pinned = self._parameters.rank is not None and self._is_pinned_down(setting, chain)
        share = 0.7 if pinned else _SHARE_OF_LIMITS
        while True:
            ensemble.round("search")
            values = ensemble.values
            error = gauge.error(values) if ensemble.members else np.inf
            if exact := bool(ensemble.members) and gauge.is_exact(values, chain.numbers):
                break
            if error < 0.97 * lowest:
                lowest, improved = error, chain.sweeps
            patience = _PATIENCE * (1 if lowest < self._found else 2)
            spent = chain.sweeps >= min(improved + patience, _MOST_SWEEPS) or not ensemble.members
            # A chain that is closing in on an exact fit may use all that the limits allow.
            if spent or self._monitor.limit_reached(share if error > 0.01 else 0.9):
                break
        # A chain that stops short of the user's rank, or finds nothing, may be stuck where others would not.
        found = error < self._found and chain.factors.ranks == list(chain.limits)
        return Attempt(
            setting,
            chain,
            error,
            exact,
            pinned and found and not exact and self._is_pinned_down(setting, chain),
        )

    def _is_pinned_down(self, setting: Setting, chain: Chain) -> bool:
        layout = setting.data.layout
        return (
            self._parameters.method in ("cp", "tucker")
            and len(layout) >= CELLS_PER_UNKNOWN * chain.numbers
            and all(layout.counts(axis).min() > max(chain.limits) for axis in range(len(layout.shape)))
        )
