"""One Gibbs chain: draws each axis's slices, then their prior, then the noise, over and over."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tensorfill.core.arrays import Floats, Singles
from tensorfill.core.observations import Observations
from tensorfill.solver.algebra.rounding import Term
from tensorfill.solver.kernels.factors import Factors
from tensorfill.solver.kernels.layout import Layout
from tensorfill.solver.kernels.regression import SlicePrior
from tensorfill.solver.kernels.rows import CP, TRAIN
from tensorfill.solver.sampler.effort import sweep_seconds
from tensorfill.solver.sampler.noise import NoiseWeights
from tensorfill.solver.sampler.priors import AxisPrior
from tensorfill.solver.sampler.ranks import Sizing, resized_cp, resized_train

_COOLING = 1.3  # a hot chain's noise variance falls by at most this factor in a sweep
_COLD = 1e-3  # below this variance, a chain that learns its ranks has found its components
_WARM_SWEEPS = 20  # until which priors are learnt at every sweep, and the noise is equal
_OVERSHOOT = 0.8
_FLOOR = 0.2  # on a component's prior variance, in the others' and in noise deviations
_QUIETEST = 1e-13


@dataclass(frozen=True)
class Style:
    """What a chain assumes. Chains that assume different things make different errors, and average well."""

    name: str
    # How freely a component may vary before the data ask for it. With 0, surplus components fade and the
    # ranks are learnt; above 0, all of them stay, and averaging their draws acts like a Gaussian process.
    spread: float
    lags: tuple[int, ...] = (1,)
    seasonal: bool = False  # adds the lags of an axis's known cycles
    heavy_tails: bool = False  # allows for unusual slices
    outliers: bool = False  # allows for wrong cells
    noise_trust: float = 1.0
    noise_by_value: bool = False

    @property
    def learns_ranks(self) -> bool:
        return self.spread == 0


class Data:
    """The cells that chains share."""

    def __init__(self, cells: Observations) -> None:
        self.cells, self.layout = cells, Layout(cells.indices, cells.shape)
        self.values = cells.values.astype(np.float32)
        self.arranged = self.layout.arrange(self.values)

    def release(self) -> None:
        """Free the sorted copies now, whoever still refers to this."""
        vars(self).clear()


class Chain:
    def __init__(
        self,
        kind: int,
        start: Sequence[Floats],
        style: Style,
        limits: Sequence[int],
        hot: bool,
        rng: np.random.Generator,
    ) -> None:
        self.factors, self.style = Factors(kind, start), style
        self.name = f"{'cp' if kind == CP else 'block-tt'}, {style.name}"
        self.noise, self.sweeps, self._heat = 1.0, 0, 1.0
        self._plain = style.learns_ranks
        self.clear_cut = False  # whether each of its components is either strong or noise
        self.limits, self._hot, self._rng, self._first_rank = limits, hot, rng, max(self.factors.ranks)
        self._resizes, self._noise_when_resized, self._overshoot = style.learns_ranks, 1.0, 0.0
        self._weights = NoiseWeights(
            self.factors.shape, style.noise_by_value, style.noise_trust, style.outliers
        )
        self._roots: Singles | None = None
        self._learners: dict[int, AxisPrior] = {}
        self._priors: dict[int, SlicePrior] = {}

    @property
    def numbers(self) -> int:
        """How many unknowns the model has."""
        return sum(self.factors[axis].size for axis in range(len(self.factors)))

    def sweep_seconds(self, cells: int) -> float:
        return sweep_seconds(self.factors.shape, cells, [left * right for left, right in self.factors.sides])

    def draw(self) -> Term:
        arrays = self.factors.arrays()
        return Term([array[:, 0] for array in arrays] if self.factors.kind == CP else arrays)

    def elaborate(self) -> None:
        """A chain that learns its ranks starts with equal noise and unlinked slices. From now it learns those too."""
        self._plain = False
        self._learners.clear()

    def fix_ranks(self, data: Data) -> None:
        """Drop the spare components, and keep the ranks that remain."""
        if self._resizes:
            self._resize(data, spare=0, may_grow=False)
        self._resizes = False

    def quench(self) -> None:
        """From now on, move to the mode where a sweep would draw."""
        self._heat = self._overshoot = 0.0

    def forget_cells(self) -> None:
        """Call before sweeping other cells."""
        self._roots = None

    def sweep(self, data: Data) -> None:
        warm, due = self.sweeps >= _WARM_SWEEPS, self.sweeps % 3 == 0
        if self._resizes and due and self.sweeps:
            # While the error falls fast, what is left of it looks like structure.
            self._resize(data, spare=1, may_grow=self.noise > 0.6 * self._noise_when_resized)
        weighs = self.style.noise_trust and not self._plain and (warm or self.style.learns_ranks)
        if weighs and (self._roots is None or self.sweeps % 8 == 0):
            self._learn_weights(data)
        squares = self._draw_factors(data, relearn=(due or not warm) and self._heat > 0)
        drawn = squares / self._rng.chisquare(len(data.values) + 1) + _QUIETEST
        # Overshooting by a share leaves that share of the error, so it suits only a chain that is slow.
        self._overshoot = (
            min(_OVERSHOOT, (self._overshoot + drawn / self.noise) / 2)
            if self.sweeps > 2 and self._heat
            else 0.0
        )
        self._set_noise(drawn)
        self.sweeps += 1

    def _draw_factors(self, data: Data, relearn: bool) -> float:
        """Returns the weighted sum of squared errors from before the last axis was drawn."""
        for axis, (left, right) in enumerate(self.factors.sides):
            if relearn or axis not in self._learners:
                self._learn_prior(axis, data)
            normals = self._rng.standard_normal((self.factors.shape[axis], left * right), np.float32)
            normals *= self._heat
            prior, roots = self._priors[axis], self._roots
            squares = self.factors.refit(
                axis, data.layout, data.arranged, prior, roots, self.noise, normals, self._overshoot
            )
        return squares

    def _set_noise(self, noise: float) -> None:
        cooling = self._hot and not (self.style.learns_ranks and self.noise < _COLD)
        self.noise = max(noise, self.noise / _COOLING) if cooling else noise

    def _learn_prior(self, axis: int, data: Data) -> None:
        style, factors = self.style, self.factors
        if axis not in self._learners:
            lags = sorted({*style.lags, *(data.cells.periods.get(axis, ())[:2] if style.seasonal else ())})
            self._learners[axis] = AxisPrior(
                factors.shape[axis], factors.sides[axis], [] if self._plain else lags, style.heavy_tails
            )
        floor = _FLOOR * min(self.noise, 1) ** 0.5 if style.learns_ranks else 0.0
        self._priors[axis] = self._learners[axis].learn(factors.slices(axis), style.spread, floor, self._rng)

    def _learn_weights(self, data: Data) -> None:
        self._roots = None  # two sets at once would be the fit's peak of memory
        fitted = self.factors.at(data.layout.keys)
        squares = (data.values - fitted) ** 2 + np.float32(_QUIETEST)
        weights = self._weights.learn(data.layout, data.cells.indices, fitted, squares, self._rng)
        self._roots = data.layout.arrange(np.sqrt(weights))
        self._set_noise(float(np.mean(weights * squares)))

    def _resize(self, data: Data, spare: int, may_grow: bool) -> None:
        cells = len(data.values)
        # The closer the unknowns come to the cells in number, the more energy noise can give a component.
        freedom = max(1 - self.numbers / cells, 0.3)
        least = self._first_rank if spare and self.noise > 0.1 else 1
        sizing = Sizing(self.noise / cells / freedom, least, spare, may_grow)
        self.factors, self._noise_when_resized = self._resized(sizing), self.noise
        self.clear_cut = all(sizing.gaps)
        self._learners.clear()

    def _resized(self, sizing: Sizing) -> Factors:
        if self.factors.kind == CP:
            return Factors(CP, resized_cp(self.factors.arrays(), sizing, self.limits[0], self._rng))
        return Factors(TRAIN, resized_train(self.factors.arrays(), sizing, self.limits, self._rng))
