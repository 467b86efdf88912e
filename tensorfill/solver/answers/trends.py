"""The rules by which a series goes on: it stays, returns to its mean, drifts, repeats a cycle, or follows its past."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tensorfill.core.arrays import Floats, Integers
from tensorfill.solver.experts.dynamics.profiles import likely_cycle
from tensorfill.solver.measures import FEW, PLENTY, PRECISION

_MOST_LAGS = 100
_FADING = 0.9  # in each step, of how far a series lies from its usual cycle
_TURNS = (1, 4, 30)  # how many cycles are averaged


class Rules:
    """`shortest` is the least history that they will be given. They learn from series x steps, up to `end`."""

    def __init__(self, history: Floats, cycles: tuple[int, ...], shortest: int, end: int | None) -> None:
        centred = history - history.mean(1, keepdims=True)
        cycles = cycles or likely_cycle((centred / (centred.std(1, keepdims=True) + PRECISION)).T[None])
        self._cycles = [cycle for cycle in cycles if 1 < cycle <= shortest]
        self._slopes = _autoregression(history[:, :end], int(np.clip(shortest // 4, 1, _MOST_LAGS)))

    def forecasts(self, history: Floats, origins: Integers, reach: int) -> Floats:
        """Rules x series x origins x leads. An origin is the number of steps that are known."""
        shape = (len(history), len(origins), reach)
        return np.array(
            [np.broadcast_to(each, shape) for each in self._each(history, origins, np.arange(reach))]
        )

    def _each(self, history: Floats, origins: Integers, leads: Integers) -> Iterator[Floats]:
        sums, last = np.pad(history.cumsum(1), ((0, 0), (1, 0))), history[:, origins - 1, None]

        def mean(length: int, back: int = 0) -> Floats:
            ends = np.maximum(origins - back, 1)
            starts = np.maximum(ends - length, 0)
            return np.asarray((sums[:, ends] - sums[:, starts]) / (ends - starts))[..., None]

        def drift(length: int) -> Floats:
            starts = np.maximum(origins - 1 - length, 0)
            return np.asarray(
                (last - history[:, starts, None]) / np.maximum(origins - 1 - starts, 1)[:, None]
            )

        yield from (last, mean(FEW), mean(FEW * FEW), overall := mean(history.shape[1]))
        yield last + drift(history.shape[1]) * (leads + 1)
        yield last + drift(FEW // 2) * np.cumsum(_FADING ** (leads + 1))
        yield overall + self._followed(
            sliding_window_view(history, len(self._slopes), 1)[:, origins - len(self._slopes)] - overall,
            len(leads),
        )
        for cycle in self._cycles:
            for turns in _TURNS:
                # The usual course at the last known step and at each lead.
                places = (
                    origins[:, None]
                    + np.append(-1, leads % cycle)
                    - cycle * np.arange(1, turns + 1)[:, None, None]
                )
                known = np.maximum((places >= 0).sum(0), 1)
                usual = sum(history[:, each.clip(0)] * (each >= 0) for each in places) / known
                yield usual[..., 1:]
                yield usual[..., 1:] + (last - usual[..., :1]) * _FADING ** (leads + 1)
                yield usual[..., 1:] + mean(cycle) - mean(cycle * turns, back=cycle * (turns == 1))

    def _followed(self, windows: Floats, reach: int) -> Floats:
        lags = len(self._slopes)
        weights = np.vstack([np.eye(lags), np.empty((reach, lags))])
        for lead in range(reach):
            weights[lags + lead] = self._slopes @ weights[lead : lags + lead]
        return windows @ weights[lags:].T


def _autoregression(history: Floats, lags: int) -> Floats:
    """Slopes on the last `lags` steps, earliest first, which all the series share. They never run away."""
    centred = history - history.mean(1, keepdims=True)
    centred /= np.diff(centred).std(1, keepdims=True) + 1e-2 * centred.std(1, keepdims=True) + PRECISION
    windows = sliding_window_view(centred, lags + 1, 1)
    rows = windows[:, :: windows[..., 0].size // PLENTY + 1].reshape(-1, lags + 1)
    moments, ridge = rows.T @ rows, np.diag(np.append(np.full(lags - 1, 2.0 * lags), PRECISION))
    slopes: Floats = np.linalg.solve(moments[:-1, :-1] + ridge, moments[:-1, -1])
    radius = np.abs(np.roots([1, *-slopes[::-1]])).max(initial=1)
    return np.asarray(slopes / radius ** np.arange(lags, 0, -1))
