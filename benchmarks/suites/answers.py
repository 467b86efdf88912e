"""Totals, rankings, suspects, updates, forecasts, features and the scikit-learn imputer, each beside its target."""

import time
from collections.abc import Iterator

import numpy as np
import pandas as pd
import scipy.sparse
from sklearn import datasets
from sklearn.impute import IterativeImputer, KNNImputer

import tensorfill
from benchmarks.harness import Row, best_time
from benchmarks.tables import weather
from tensorfill.core.arrays import Floats
from tensorfill.sklearn import Imputer


def rms(errors: Floats) -> float:
    return float(np.sqrt(np.mean(errors**2)))


def run() -> Iterator[Row]:
    for part in (series, ranking, updates, features, imputer):
        yield from part()


def station(days: int, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Whole, and with outages of a day."""
    truth = pd.DataFrame(weather(days, seed).to_dict(as_series=False)).set_index("time").iloc[:, :5]
    return truth, truth.mask(np.repeat(np.random.default_rng(seed).random((days, 5)) < 0.1, 24, 0))


def series() -> Iterator[Row]:
    missed, losses, found, false = [], [], [], []
    for seed in range(6):
        (truth, given), rng = station(120, seed), np.random.default_rng(seed)
        spoiled, planted = given[:-48].copy(), np.zeros(given[:-48].shape, bool)
        for number, (row, column) in enumerate(rng.permutation(np.argwhere(spoiled[:-20].notna()))[:12]):
            value, rows = spoiled.iloc[row, column], slice(row + 1, row + 20) if number % 3 == 2 else row
            spoiled.iloc[rows, column] = [value + 5 * truth.iloc[:, column].std(), 10 * value, value][
                number % 3
            ]
            planted[rows, column] = True
        filled, model = tensorfill.impute(spoiled, horizon=48, return_model=True, missing="none")
        is_planted = planted[tuple(model.suspects(None).indices.T)]
        found.append(is_planted.sum() / planted.sum())
        false.append((~is_planted).sum() / len(model.observations))
        gaps = np.argwhere(spoiled.isna())
        groups = np.unique(gaps[:, 0] // 168 * 5 + gaps[:, 1], return_inverse=True)[1]
        totals, sums = model.total(gaps, groups), np.bincount(groups, truth.to_numpy()[tuple(gaps.T)])
        missed += list((sums < totals.lower) | (sums > totals.upper))
        last_cycle = np.tile(filled[-72:-48], (2, 1))
        losses.append(
            [
                rms((each - truth[-48:].to_numpy()) / truth.std().to_numpy())
                for each in (filled[-48:].to_numpy(), last_cycle)
            ]
        )
    name = "six generated weather stations"
    yield Row(
        "weekly totals outside their 90% interval",
        "Python",
        name,
        100 * np.mean(missed),
        "the most allowed",
        15,
        1,
        "%",
    )
    yield Row(
        "planted faults not found", "Python", name, 100 - 100 * np.mean(found), "the most allowed", 10, 1, "%"
    )
    yield Row(
        "sound cells called suspect", "Python", name, 100 * np.mean(false), "the most allowed", 0.1, 1, "%"
    )
    ours, theirs = np.mean(losses, 0)
    yield Row("forecast of 48 hours, error", "Python", name, ours, "the last day again", theirs, 1, "")


def ranking() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    factors, indices = rng.uniform(0.8, 1.2, (2, 10, 20)), rng.integers(20, size=(30_000, 10))
    factors[0, range(10), best := rng.integers(20, size=10)] = 1.4
    model = tensorfill.fit(indices, factors[:, range(10), indices].prod(2).sum(0), [20] * 10)
    seconds = best_time(lambda: model.top(10)) if (model.top(1).indices == best).all() else np.inf
    yield Row("top", "Python", "a planted maximum among 20^10 cells", seconds, "the target", 1, 1)


def updates() -> Iterator[Row]:
    rng, shape = np.random.default_rng(0), (120, 60, 30)
    truth = np.einsum("ir,jr,kr,r->ijk", *(rng.normal(size=(n, 20)) for n in shape), 0.7 ** np.arange(20))
    cells, noisy = rng.permutation(np.argwhere(np.ones(shape))), truth + rng.normal(0, 0.3, shape)
    tested, count = cells[-20_000:], 20_000

    def error(model: tensorfill.Model) -> float:
        return rms(model.predict(tested) - noisy[tuple(tested.T)])

    def fitted(count: int) -> tensorfill.Model:
        return tensorfill.fit(cells[:count], noisy[tuple(cells[:count].T)], shape)

    model = fitted(count)
    for step in range(1, 31):
        new, count = cells[count : round(1.05 * count)], round(1.05 * count)
        began, model = time.perf_counter(), model.update(new, noisy[tuple(new.T)])
        if step in (1, 30):
            seconds, refit = time.perf_counter() - began, fitted(count)
            name = f"update {step} with 5% more cells of a tensor, to {count:,}"
            yield Row("update, error", "Python", name, error(model), "a refit", error(refit), 1.05, "")
            yield Row("update", "Python", name, seconds, "a refit", refit.report.seconds, 0.2)
    truth, given = station(200, 0)
    old = tensorfill.impute(given[:-240], return_model=True)[1]
    (ours, new), (theirs, refit) = (
        tensorfill.impute(given, return_model=True, **each) for each in ({"update": old}, {})
    )
    errors = [rms(((each - truth) / truth.std()).to_numpy()[given.isna()]) for each in (ours, theirs)]
    name = "10 more days of a weather station's 190"
    yield Row("update, error", "Python", name, errors[0], "a refit", errors[1], 1.05, "")
    yield Row("update", "Python", name, new.report.seconds, "a refit", refit.report.seconds, 0.2)


def macau(cells: Floats, values: Floats, shape: tuple[int, int], known: Floats, asked: Floats) -> Floats:
    import smurff

    session = smurff.TrainSession(
        priors=["macau", "normal"], num_latent=16, burnin=200, nsamples=200, verbose=0, seed=0
    )
    train = scipy.sparse.coo_matrix((values - values.mean(), tuple(cells.T)), shape)
    session.setTrain(train, noise=smurff.AdaptiveNoise())
    session.setTest(scipy.sparse.coo_matrix((np.ones(len(asked)), tuple(asked.T)), shape))
    session.addSideInfo(0, known, direct=True)
    estimates = np.zeros(shape)
    for each in session.run():
        estimates[tuple(each.coords)] = each.pred_avg + values.mean()
    return estimates[tuple(asked.T)]


def features() -> Iterator[Row]:
    for kind, shape, count, density in (
        ("descriptors", (500, 60), 10, 0.15),
        ("descriptors", (300, 40), 8, 0.6),
        ("fingerprint bits", (600, 80), 300, 0.1),
        ("coordinates", (200, 100), 2, 0.2),
    ):
        rng = np.random.default_rng(1)
        known = rng.normal(size=(shape[0], count))
        known = 1.0 * (known > 1.3) if kind == "fingerprint bits" else known
        rows = (known - known.mean(0)) @ rng.normal(size=(count, 5))
        rows = np.sin(rows + rng.normal(size=5)) if kind == "coordinates" else rows
        rows = rows / rows.std() + 0.3 * rng.normal(size=rows.shape)
        truth = 3 + rows @ rng.normal(size=(5, shape[1])) + 0.5 * rng.normal(size=shape)
        is_cold = np.broadcast_to((rng.random(shape[0]) < 0.15)[:, None], shape)
        is_seen = (rng.random(shape) < density) & ~is_cold
        cells, cold, gaps = (np.argwhere(each) for each in (is_seen, is_cold, ~is_seen))
        ours, useless, without = (
            tensorfill.fit(cells, truth[is_seen], shape, features=each)
            for each in ({0: known}, {0: rng.normal(size=known.shape)}, None)
        )
        name, theirs = (
            f"{count} {kind}, {density:.0%} observed",
            macau(cells, truth[is_seen], shape, known, cold),
        )
        errors = rms(ours.predict(cold) - truth[is_cold]), rms(theirs - truth[is_cold])
        yield Row("rows with no cell, error", "Python", name, errors[0], "SMURFF's Macau", errors[1], 1, "")
        errors = tuple(rms(each.predict(gaps) - truth[~is_seen]) for each in (useless, without))
        yield Row("useless features, error", "Python", name, errors[0], "none", errors[1], 1.01, "")


def imputer() -> Iterator[Row]:
    for name in ("iris", "wine", "diabetes", "breast_cancer"):
        rng = np.random.default_rng(0)
        truth = rng.permutation(getattr(datasets, f"load_{name}")().data)
        truth = truth / truth.std(0)
        given, cut = np.where(rng.random(truth.shape) < 0.2, np.nan, truth), len(truth) * 7 // 10
        ours, *theirs = (
            rms((each.fit(given[:cut]).transform(given[cut:]) - truth[cut:])[np.isnan(given[cut:])])
            for each in (Imputer(), KNNImputer(), IterativeImputer())
        )
        yield Row(
            "Imputer on unseen rows, error",
            "Python",
            name,
            ours,
            "the better of KNN and iterative",
            min(theirs),
            1,
            "",
        )
