"""Generated tables that mix units, kinds, sizes and shapes of gap, and how true a fit's report of each one is."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.stats import ttest_1samp

import tensorfill
from tensorfill.core.arrays import Floats, Mask

KINDS = ("number", "number", "number", "positive", "amount", "angle", "binary")
GAPS = ("scattered", "outages", "lost rows", "ends")
_FEWEST_SCORED = 20


@dataclass(frozen=True)
class Outcome:
    """Of one quantity of one table. Errors are by the kind's own loss."""

    seed: int
    kind: str
    true: float  # the RMSE on the hidden cells
    reported: float
    over_rival: float  # the true error over that of the best simple rule
    chance: float  # of so bad a ratio, if the fit were in truth 10% worse than the rule
    cells: int
    covered: int
    verdict: str


def table(seed: int) -> tuple[pd.DataFrame, Mask, list[str]]:
    """The truth, the cells to hide, and each column's kind. Three in four are hourly series; the rest are records."""
    rng, is_series = np.random.default_rng(seed), seed % 4 != 3
    rows, width = int(rng.choice([200, 400, 900])), int(rng.integers(3, 9))

    def paths(count: int) -> Floats:
        steps = rng.standard_normal((rows + 100, count))
        path = lfilter([1], [1, -rng.choice([0.6, 0.9, 0.97]) * is_series], steps, axis=0)[100:]
        return path / path.std(0)

    common = paths(2)
    common[:, 0] += is_series * rng.uniform(0, 2) * np.sin(np.arange(rows) * np.pi / 12)
    latent = common @ rng.standard_normal((2, width)) + rng.uniform(0.1, 1, width) * paths(width)
    latent = (latent - latent.mean(0)) / latent.std(0)
    kinds = [str(kind) for kind in rng.choice(KINDS, width)]
    names = [f"{'direction' if kind == 'angle' else 'column'} {number}" for number, kind in enumerate(kinds)]
    columns = {
        name: _measured(kind, own, rng) for name, kind, own in zip(names, kinds, latent.T, strict=True)
    }
    index = pd.date_range("2024-01-01", periods=rows, freq="h", name="time") if is_series else None
    hidden = _gaps(str(rng.choice(GAPS)) if is_series else "scattered", rows, width, rng)
    return pd.DataFrame(columns, index), hidden, kinds


def _measured(kind: str, latent: Floats, rng: np.random.Generator) -> Floats:
    unit = 10 ** rng.uniform(-2, 4)
    return {
        "number": unit * (latent + rng.choice([0, 3, 100])),
        "positive": unit * np.exp(rng.uniform(0.8, 1.6) * latent),
        "amount": unit * np.maximum(latent - rng.uniform(0, 1), 0),
        "angle": (rng.uniform(0, 360) + 50 * latent) % 360,
        "binary": (latent > rng.uniform(-0.8, 0.8)).astype(float),
    }[kind]


def _gaps(shape: str, rows: int, width: int, rng: np.random.Generator) -> Mask:
    length, has_gaps = int(rng.choice([3, 8, 16])), (rng.random(width) < 0.7) | (np.arange(width) == 0)
    runs = (rng.random((rows // length + 1, width)) < 0.2).repeat(length, 0)[:rows]
    if shape == "lost rows":
        return runs[:, :1].repeat(width, 1)
    ends = np.arange(rows)[:, None] >= rows * rng.uniform(0.8, 0.9, width)
    scattered = rng.random((rows, width)) < 0.2
    return {"scattered": scattered, "outages": runs, "ends": ends & (np.arange(width) < width - 1)}[
        shape
    ] & has_gaps


def outcomes(seed: int) -> list[Outcome]:
    truth, hidden, kinds = table(seed)
    given = truth.mask(hidden)
    with warnings.catch_warnings(action="ignore", category=tensorfill.FillWarning):
        model = tensorfill.impute(given, return_model=True, rows="given")[1]
    found, scores = [], {each.index: each for each in model.report.holdout.quantities}
    for column, kind in enumerate(kinds):
        if len(rows := np.flatnonzero(hidden[:, column])) < _FEWEST_SCORED or column not in scores:
            continue
        answer = model.query(np.column_stack([rows, np.full(len(rows), column)]), level=0.9)
        actual = truth.iloc[rows, column].to_numpy()
        misses = _turned(actual - answer.values, kind)
        ours = _losses(actual, answer.values, kind)
        rules = _simple_rules(given.iloc[:, column].to_numpy(), kind, is_series=truth.index.name == "time")
        theirs = min((_losses(actual, rule[rows], kind) for rule in rules), key=np.sum)
        gaps = np.cumsum(np.diff(rows, prepend=-2) > 1) - 1
        excess = np.bincount(gaps, ours - 1.1**2 * theirs)
        nearest = answer.values + misses if kind == "angle" else actual
        found.append(
            Outcome(
                seed,
                kind,
                float(np.sqrt(_losses(actual, answer.values, model.report.quantities[column].kind).mean())),
                scores[column].loss,
                float(np.sqrt(ours.sum() / max(theirs.sum(), 1e-300))),
                float(ttest_1samp(excess, 0, alternative="greater").pvalue) if len(excess) > 1 else 1.0,
                len(rows),
                int(np.sum((answer.lower <= nearest) & (nearest <= answer.upper))),
                model.report.quantities[column].verdict,
            )
        )
    return found


def _turned(differences: Floats, kind: str) -> Floats:
    return (differences + 180) % 360 - 180 if kind == "angle" else differences


def _losses(actual: Floats, estimates: Floats, kind: str) -> Floats:
    if kind == "positive":
        return np.log(actual / np.maximum(estimates, actual.min() / 100)) ** 2
    return _turned(actual - estimates, kind) ** 2


def _simple_rules(values: Floats, kind: str, is_series: bool) -> list[Floats]:
    """The mean, and for a series interpolation and the day before, each on the kind's own scale."""
    points = (
        np.exp(1j * np.radians(values))
        if kind == "angle"
        else np.log(values)
        if kind == "positive"
        else values
    )
    seen, steps = ~np.isnan(values), np.arange(len(values))
    rules = [np.full(len(values), points[seen].mean())]
    if is_series:
        line = np.interp(steps, steps[seen], points[seen])
        rules += [line, np.where(np.roll(seen, 24) & (steps >= 24), np.roll(points, 24), line)]
    return [
        np.degrees(np.angle(rule)) if kind == "angle" else np.exp(rule) if kind == "positive" else rule
        for rule in rules
    ]


def honest_share(found: list[Outcome]) -> float:
    """The share of tables whose true error, over all its quantities, is within 1.5 times the reported one."""
    logs = pd.Series([np.log(max(each.true, 1e-9) / max(each.reported, 1e-9)) for each in found])
    return float((logs.groupby([each.seed for each in found]).mean() < np.log(1.5)).mean())


def beaten(found: list[Outcome]) -> list[Outcome]:
    """The quantities that are over 10% worse than their rival, by a t-test on their gaps, at 1 in 1,000."""
    return [each for each in found if each.chance < 1e-3]


def coverage(found: list[Outcome], kind: str) -> float:
    own = [each for each in found if each.kind == kind]
    return sum(each.covered for each in own) / sum(each.cells for each in own)
