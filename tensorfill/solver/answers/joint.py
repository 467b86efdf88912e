"""The one source of joint draws. It gives each gap a standard normal *score*, correlated as the gaps' errors are.

A draw follows from the cell, the seed and its number alone, so cells may be asked for in any batches.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from scipy.special import ndtri

from tensorfill.core.arrays import Floats, Indices, Integers, Singles
from tensorfill.core.observations import hash_cells
from tensorfill.solver.algebra.gaussian import Round
from tensorfill.solver.experts.columns import Scaling
from tensorfill.solver.experts.specialists import gaussian_models
from tensorfill.solver.holdout.persistence import LENGTHS
from tensorfill.solver.kernels.layout import pack
from tensorfill.solver.measures import PRECISION
from tensorfill.solver.memory import Memory
from tensorfill.solver.predict.estimator import Estimator
from tensorfill.solver.predict.spread import Spread
from tensorfill.solver.prepare.kinds import Kind
from tensorfill.solver.prepare.panel import Panel
from tensorfill.solver.sampler.factorisations.base import Factorisation

Key = tuple[int, int]  # a seed, and a draw's number
# Gives the cells' scores, and their values on the link's scale.
Drawer = Callable[[Key], tuple[Floats, Floats]]

# The parameters' uncertainty is spanned by this many posterior draws of them, or by fewer where they are large.
_MOST_SAMPLES, _FEWEST_SAMPLES, _MOST_BYTES = 32, 8, 256_000_000
_SWEEPS_APART = 4


def uniforms(indices: Indices, key: tuple[int, ...]) -> Floats:
    """An independent number between 0 and 1 for each cell."""
    bits = hash_cells(indices) + np.random.SeedSequence(key).generate_state(1, np.uint64)
    for shift, multiplier in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 0x2545F4914F6CDD1D)):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(multiplier)
    return ((bits >> np.uint64(12)) + 0.5) / 2.0**52


def _noise(indices: Indices, key: Key, persistence: Floats) -> Floats:
    """Scores that go together as the holdout's did."""
    total: Floats = np.sqrt(1 - persistence.sum()) * ndtri(uniforms(indices, (*key, 1)))
    for axis, level in np.argwhere(persistence).tolist():
        blocks, own = indices.copy(), (*key, 2, axis, level)
        blocks[:, axis] = 0
        offsets = uniforms(blocks, own) * LENGTHS[level]  # so that each fibre's blocks begin elsewhere
        blocks[:, axis] = (indices[:, axis] + offsets) // LENGTHS[level]
        total += np.sqrt(persistence[axis, level]) * ndtri(uniforms(blocks, (*own, 1)))
    return total


def _spanning(samples: Singles) -> Singles:
    """Rows whose sum, with standard normal weights, varies as the samples do."""
    return np.asarray((samples - samples.mean(0)) / np.sqrt(len(samples) - 1), np.float32)


def _sample_count(bytes_each: int) -> int:
    return int(np.clip(_MOST_BYTES // max(bytes_each, 1), _FEWEST_SAMPLES, _MOST_SAMPLES))


class FromChains:
    """Posterior draws of the low-rank model, from its resumed chains, and noise for the rest of the expected error."""

    def __init__(self, estimator: Estimator, memory: Memory) -> None:
        ensemble, self._memory = memory.ensemble(estimator), memory
        self._frame, self._workspace = (
            memory.frame(estimator),
            (ensemble.workspace.order, ensemble.workspace.effort.shape),
        )
        members, self._samples = ensemble.members, list[Factorisation]()
        count = _sample_count(sum(array.nbytes for array in members[0].chain.factors.arrays()))
        for place in np.searchsorted(
            np.cumsum([each.weight for each in members]), (np.arange(count) + 0.5) / count
        ):
            for _ in range(_SWEEPS_APART):
                (chain := members[place].chain).sweep()
            self._samples.append(type(chain.factors)(chain.factors.arrays()))

    def drawer(self, indices: Indices, spread: Spread) -> Drawer:
        (order, shape), (tidy, is_known) = self._workspace, self._frame.located(indices)
        keys = pack(tidy[:, order], shape)
        span = _spanning(np.nan_to_num(np.array([each.at(keys) for each in self._samples])))
        span *= self._memory.gain * is_known
        explained = np.linalg.norm(span.astype(float), axis=0)
        whole = np.maximum(spread.deviations, explained) + 1e-300
        rest = np.sqrt(1 - (explained / whole) ** 2)

        def draw(key: Key) -> tuple[Floats, Floats]:
            weights = np.random.default_rng(key).standard_normal(len(span))
            scores = weights @ span / whole + rest * _noise(indices, key, self._memory.persistence)
            return scores, spread.values(scores)

        return draw


@dataclass(frozen=True)
class _Group:
    """Some columns of a table, whose gaps are jointly Gaussian."""

    latest: Round
    span: Singles  # how their means move with the parameters
    means: Floats
    deviations: Floats
    scaling: Scaling

    @staticmethod
    def of(rounds: Iterator[Round], scaling: Scaling) -> _Group:
        places = (latest := next(rounds)).posterior.gaps.places
        means = [each.means.ravel()[places] for each in islice(rounds, _sample_count(32 * len(places)) // 2)]
        span = _spanning(np.array(means, np.float32))
        variances = latest.posterior.variances().ravel()[places] + np.sum(span**2, 0)
        return _Group(latest, span, np.mean(means, 0), np.sqrt(variances) + PRECISION, scaling)

    def draw(self, rng: np.random.Generator) -> Floats:
        moved = rng.standard_normal(len(self.span), np.float32) @ self.span
        return np.asarray((moved + self.latest.posterior.deviates(rng)) / self.deviations)

    def values(self, gaps: Integers, scores: Floats) -> Floats:
        """The Gaussian's own values for these gaps at these scores, in standard units."""
        columns = self.latest.posterior.gaps.places[gaps] % len(self.scaling.means)
        scaled = self.means[gaps] + scores * self.deviations[gaps]
        return self.scaling.of_columns(columns).back(scaled, np.zeros(len(gaps))).means


class FromTheTable:
    """Exact joint draws of a table's gaps under its dynamics, or under the Gaussian over a record's columns."""

    def __init__(self, estimator: Estimator, memory: Memory, panel: Panel, seed: int) -> None:
        table = panel.table(estimator.standard, estimator.observations)
        self._estimator, self._panel, self._memory = estimator, panel, memory
        self._groups = [
            (columns, _Group.of(rounds, scaling))
            for columns, scaling, rounds in gaussian_models(panel, table, seed)
        ]

    def drawer(self, indices: Indices, spread: Spread) -> Drawer:
        quantities = self._estimator.quantities
        shares = np.broadcast_to(self._memory.gaussian_shares[quantities.of_cells(indices)], len(indices))
        (rows, columns), found = self._panel.places(indices), []
        if (
            categories := self._estimator.categories
        ) is not None:  # The score is that of the likeliest level.
            for is_own, _, chances in categories.chances_of(self._estimator.observations, indices):
                columns[is_own] += chances.argmax(1)
        is_lone = np.ones(len(indices), bool)
        for number, (members, group) in enumerate(self._groups):
            order = np.argsort(members)
            own = np.flatnonzero(np.isin(columns, members))
            if len(own) and len(places := group.latest.posterior.gaps.places):
                wanted = (
                    rows[own] * len(members) + order[np.searchsorted(members, columns[own], sorter=order)]
                )
                found.append((number, group, own, np.searchsorted(places, wanted).clip(max=len(places) - 1)))
                is_lone[own] = False
        is_lone |= quantities.are(Kind.angle, indices)  # Its columns are its cosine and sine.

        def draw(key: Key) -> tuple[Floats, Floats]:
            scores = np.empty(len(indices))
            for number, group, own, at in found:
                scores[own] = group.draw(np.random.default_rng([*key, 0, number]))[at]
            if is_lone.any():
                scores[is_lone] = _noise(indices[is_lone], key, self._memory.persistence)
            values = spread.values(scores)
            for _, group, own, at in found if shares.any() else ():
                plain = quantities.unscaled(indices[own], group.values(at, scores[own]))
                values[own] += shares[own] * (plain - values[own])
            return scores, values

        return draw
