"""One Gibbs chain: draws each axis's slices, then their prior, then the noise, over and over."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace

import numpy as np

from tensorfill.core.arrays import Singles
from tensorfill.solver.algebra.rounding import Term
from tensorfill.solver.kernels.layout import SortedObservations
from tensorfill.solver.measures import NEGLIGIBLE, PRECISION
from tensorfill.solver.sampler import policy
from tensorfill.solver.sampler.factorisations import BY_NAME
from tensorfill.solver.sampler.factorisations.base import Sizing
from tensorfill.solver.sampler.features import feature_bases
from tensorfill.solver.sampler.noise import NoiseLevels
from tensorfill.solver.sampler.priors import AxisPrior
from tensorfill.solver.sampler.probit import draw_hidden
from tensorfill.solver.sampler.state import ChainState, Stage


class Chain:
    """A state at work on some cells. To go on with other cells, make a new chain from `state()`."""

    def __init__(self, state: ChainState, cells: SortedObservations) -> None:
        self.factors, self._cells = BY_NAME[state.factorisation](state.arrays), cells
        self.name, self.assumptions, self.limits = state.name, state.assumptions, state.limits
        self._state = deepcopy(replace(state, arrays=[]))
        self._roots: Singles | None = None  # of each cell's weight, in each axis's order
        self._arranged = cells.arranged  # the numbers to fit, likewise
        self._features = feature_bases(cells)
        for (
            prior
        ) in self._state.priors:  # The slopes belong to the features' bases, which depend on the cells.
            prior.regression.slopes = []

    def state(self) -> ChainState:
        return replace(deepcopy(self._state), arrays=self.factors.arrays())

    @property
    def sweeps(self) -> int:
        return self._state.sweeps

    @property
    def noise(self) -> float:
        return self._state.noise

    @property
    def is_hot(self) -> bool:
        return self._state.hot

    @property
    def has_clean_edge(self) -> bool:
        return self._state.has_clean_edge

    def enter(self, stage: Stage) -> None:
        """A lean chain whose ranks are to be fixed drops its spare components."""
        state = self._state
        if stage == "burn-in":
            state.priors = []
        elif self._learns_ranks:
            self._resize(self._rng(), grows=False)
        state.stage, state.overshoot = stage, 0.0 if stage == "mode" else state.overshoot

    def term(self) -> Term:
        """The chain's current draw. A slice with only features is put at its mean, as drawing it adds only noise."""
        term, priors = self.factors.term(), self._state.priors
        for axis, bases in enumerate(self._features if priors and self.factors.name != "tucker" else ()):
            if bases and not self._cells.observations.axes[axis].ordered:
                array, is_empty = term.arrays[axis], ~bases[0].is_seen
                means = priors[axis].mean.reshape(len(array), -1)[is_empty, : array[0].size]
                array[is_empty] = means.reshape(-1, *array.shape[1:])
        return term

    def settle(self, axes: Sequence[int]) -> None:
        """Draw only these axes, whose new slices would otherwise be taken for noise by all the others."""
        for _ in range(2 * bool(axes)):
            self._draw_factors(self._rng(), relearn=True, heat=float(self._state.stage != "mode"), only=axes)
            self._state.sweeps += 1

    def sweep(self) -> None:
        state, rng = self._state, self._rng()
        due, warm = state.sweeps % policy.STRIDE == 0, state.sweeps >= policy.WARM_SWEEPS
        if self._learns_ranks and due and state.sweeps:
            self._resize(rng, grows=True)
        weighs = self._is_elaborate and (warm or self.assumptions.lean)
        if state.threshold is not None:
            self._draw_hidden(state.threshold, rng)
        elif weighs and (self._roots is None or state.sweeps % policy.NOISE_PERIOD == 0):
            self._learn_noise_levels(rng)
        draws = state.stage != "mode"
        squares = self._draw_factors(rng, relearn=(due or not warm) and draws, heat=float(draws))
        noise = squares / rng.chisquare(len(self._cells) + 1) + PRECISION**2
        if draws and state.sweeps >= policy.STRIDE:
            # Overshooting by a share leaves that share of the error, so it suits only a chain that is slow.
            state.overshoot = min(policy.OVERSHOOT, (state.overshoot + noise / state.noise) / 2)
        self._set_noise(noise)
        state.sweeps += 1

    @property
    def _learns_ranks(self) -> bool:
        return self.assumptions.lean and self._state.stage in ("search", "burn-in")

    @property
    def _is_elaborate(self) -> bool:
        return self._state.stage in ("burn-in", "sampling")

    def _rng(self) -> np.random.Generator:
        return np.random.default_rng([self._state.seed, self._state.sweeps])

    def _draw_factors(
        self, rng: np.random.Generator, relearn: bool, heat: float, only: Sequence[int] = ()
    ) -> float:
        """Returns the weighted sum of squared errors from before the last axis was drawn."""
        state, factors, cells, roots = self._state, self.factors, self._cells, self._roots
        if not state.priors:
            state.priors, relearn = [self._new_prior(axis) for axis in range(len(factors))], True
        floor = policy.FLOOR * min(state.noise, 1) ** 0.5 if self.assumptions.lean else 0.0
        if not only:
            factors.draw_core(cells, roots, state.noise, rng, heat)
        for axis, (prior, (left, right)) in enumerate(zip(state.priors, factors.sides, strict=True)):
            if relearn:
                prior.learn(factors.slices(axis), self.assumptions, floor, rng, self._features[axis])
            if only and axis not in only:
                continue
            normals = rng.standard_normal((factors.shape[axis], left * right), np.float32)
            normals *= heat
            squares = factors.refit(
                axis,
                cells.layout,
                self._arranged,
                prior.for_kernels,
                roots,
                state.noise,
                normals,
                0.0 if only else state.overshoot,
            )
        return squares

    def _new_prior(self, axis: int) -> AxisPrior:
        facts = self._cells.observations.axes[axis]
        cycles = facts.cycles[:2] if self.assumptions.seasonal else ()
        lags = (
            sorted({*self.assumptions.lags, *cycles})
            if self._is_elaborate and facts.ordered is not False
            else []
        )
        return AxisPrior.blank(self.factors.shape[axis], self.factors.sides[axis], lags)

    def _set_noise(self, noise: float) -> None:
        state = self._state
        # A lean chain with next to no error has found its components, and need wait no longer.
        cooling = state.hot and not (self.assumptions.lean and state.noise < NEGLIGIBLE)
        state.noise = max(noise, state.noise / policy.COOLING) if cooling else noise
        state.noise = max(state.noise, self.assumptions.least_noise)

    def _draw_hidden(self, threshold: float, rng: np.random.Generator) -> None:
        state, cells = self._state, self._cells
        fitted = self.factors.at(cells.layout.keys)
        hidden, state.threshold = draw_hidden(
            cells.values.astype(np.float32), fitted, state.noise, threshold, rng
        )
        self._arranged = cells.layout.arrange(hidden)

    def _learn_noise_levels(self, rng: np.random.Generator) -> None:
        state, cells = self._state, self._cells
        self._roots = None  # two sets at once would be the fit's peak of memory
        state.noise_levels = levels = state.noise_levels or NoiseLevels.equal(self.factors.shape)
        weights, noise = levels.learn(cells, self.factors.at(cells.layout.keys), self.assumptions, rng)
        self._roots = cells.layout.arrange(np.sqrt(weights, out=weights))
        self._set_noise(noise)

    def _resize(self, rng: np.random.Generator, grows: bool) -> None:
        state, cells = self._state, len(self._cells)
        freedom = max(1 - self.factors.unknowns / cells, policy.LEAST_FREEDOM)
        least = state.first_rank if grows and state.noise > policy.UNFITTED else 1
        may_grow = grows and state.noise > policy.FALLING * state.noise_when_resized
        sizing = Sizing(state.noise / cells / freedom, least, grows, may_grow)
        self.factors, state.noise_when_resized = self.factors.resized(sizing, self.limits, rng), state.noise
        state.priors, state.has_clean_edge = [], bool(sizing.clean_edges)
