"""The gate's problems. Each hides some cells of a tensor whose truth is known, and the same ones on every run."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from tensorly import datasets

import tensorfill
from tests.support.tensors import random_train, random_tucker

MOST_SCORED = 20_000


@dataclass(frozen=True)
class Case:
    measured: np.ndarray  # with its noise, and NaN where the source has no value
    seen: np.ndarray
    parameters: dict = field(default_factory=dict)
    given: np.ndarray | None = None  # what the fit sees, if that has faults
    seeds: int = 1  # how many the gate averages

    def fit(self, seed):
        given = self.measured if self.given is None else self.given
        seen = self.seen & ~np.isnan(given)
        return tensorfill.fit(np.argwhere(seen), given[seen], given.shape, seed=seed, **self.parameters)

    def score(self, seed):
        """The RMSE on the hidden cells over their deviation, and the share inside their 90% intervals."""
        hidden = np.argwhere(~self.seen & ~np.isnan(self.measured))
        hidden = np.random.default_rng(0).permutation(hidden)[:MOST_SCORED]
        answer, truth = self.fit(seed).query(hidden, level=0.9), self.measured[tuple(hidden.T)]
        inside = (answer.lower <= truth) & (truth <= answer.upper)
        return np.sqrt(np.mean((answer.values - truth) ** 2)) / truth.std(), inside.mean()


class Table(Case):
    """Hourly series, which go in as a frame so that their cycles are known."""

    def fit(self, seed):
        hours = pd.date_range("2024-01-01", periods=len(self.measured), freq="h", name="time")
        frame = pd.DataFrame(np.where(self.seen, self.measured, np.nan), hours).add_prefix("sensor")
        return tensorfill.impute(frame, return_model=True, seed=seed, **self.parameters)[1]


def scattered(tensor, share, noise=0.0, **parameters):
    rng = np.random.default_rng(1)
    return Case(
        tensor + noise * rng.standard_normal(tensor.shape), rng.random(tensor.shape) < share, parameters
    )


def wander(rng, shape, memory):
    path = lfilter([1], [1, -memory], rng.standard_normal(shape), axis=0)
    return path / path.std()


def fading(shape, rank=30):
    """Positive components of slowly falling size, as in real measurements."""
    rng = np.random.default_rng(0)
    first, second, third = (rng.gamma(2, 0.5, (size, rank)) for size in shape)
    tensor = np.einsum("ir,jr,kr->ijk", first * 0.8 ** np.arange(rank), second, third)
    return tensor / tensor.std()


def counts():
    """The noise grows with the value."""
    return scattered(np.random.default_rng(0).poisson(5 * fading((30, 20, 25))).astype(float), 0.25)


def lost_fibres():
    case = scattered(fading((24, 20, 20)), 1, noise=0.1)
    return Case(case.measured, case.seen & (np.random.default_rng(2).random((24, 20, 1)) < 0.6))


def rough_series():
    """Each series wanders by itself, so only its own neighbours can fill it."""
    return scattered(wander(np.random.default_rng(0), (120, 80), 0.95), 0.6)


def sensors_with_outages():
    rng = np.random.default_rng(0)
    common = wander(rng, (720, 2), 0.95) + 1.5 * np.sin(np.arange(720) * np.pi / 12)[:, None]
    readings = 10 + common @ rng.uniform(0.3, 1.2, (2, 8)) + 0.3 * wander(rng, (720, 8), 0.7)
    return Table(readings, (rng.random((120, 8)) < 0.75).repeat(6, 0))


def spikes():
    case, rng = scattered(fading((25, 20, 20), rank=2), 0.3, noise=0.05), np.random.default_rng(2)
    faults = (rng.random(case.seen.shape) < 0.01) * 30 * rng.standard_normal(case.seen.shape)
    return Case(case.measured, case.seen, given=case.measured + faults)


def ratings():
    """A few rows and columns hold most of the cells."""
    rng = np.random.default_rng(0)
    tastes = rng.standard_normal((400, 4)) @ rng.standard_normal((4, 150)) / 3
    stars = (
        3.5
        + rng.normal(0, 0.4, (400, 1))
        + rng.normal(0, 0.5, 150)
        + tastes
        + rng.normal(0, 0.5, tastes.shape)
    )
    return Case(
        stars, rng.random(stars.shape) < 0.12 * np.outer(rng.exponential(size=400), rng.exponential(size=150))
    )


def kinetics():
    data = datasets.load_kinetic()
    return scattered(np.where(data.missing_values_position, np.nan, data.tensor)[:, :, :, ::3], 0.03)


def serology(**parameters):
    return scattered(datasets.load_covid19_serology().tensor[::2], 0.5, **parameters)


def cytokines(**parameters):
    """So few cells that one seed's luck would decide."""
    return replace(scattered(datasets.load_IL2data().tensor, 0.3, **parameters), seeds=3)


def spectra(**parameters):
    return scattered(datasets.load_indian_pines().tensor[:30, :30, ::4].astype(float), 0.1, **parameters)


CASES = {
    "fading spectrum": lambda: scattered(fading((30, 25, 20)), 0.2, noise=0.1),
    "noisy train": lambda: scattered(random_train((20, 12, 12, 20), [3, 4, 3]), 0.05, noise=0.2),
    "counts": counts,
    "lost fibres": lost_fibres,
    "rough series": rough_series,
    "sensors with outages": sensors_with_outages,
    "spikes": spikes,
    "ratings": ratings,
    # These four ship in TensorLy, whose loaders cite their sources.
    "kinetics": kinetics,
    "serology": serology,
    "cytokines": cytokines,
    "spectra": spectra,
    "cytokines, block-tt": partial(cytokines, method="block-tt"),
    "cytokines, cp": partial(cytokines, method="cp"),
    "serology, soft-impute": partial(serology, method="soft-impute"),
    "spectra, convex-tucker": partial(spectra, method="convex-tucker"),
    "noisy core, tucker": lambda: scattered(
        random_tucker((25, 20, 15), (3, 4, 3)), 0.2, noise=0.3, method="tucker"
    ),
}
