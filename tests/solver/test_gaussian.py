"""The banded solver against dense linear algebra, and the regressions that feed it."""

import numpy as np
import pytest

from tensorfill.solver.algebra.gaussian import Gaps, Posterior, Term
from tensorfill.solver.algebra.ridge import ridge_fit, shrunk_covariance

SEQUENCES, LENGTH, WIDTH = 2, 9, 3


def problem(lags):
    """The banded posterior, and the mean and covariance of the same gaps from the whole precision matrix."""
    rng, size = np.random.default_rng(lags), (lags + 1) * WIDTH
    table, missing = (
        rng.standard_normal((SEQUENCES * LENGTH, WIDTH)),
        rng.random((SEQUENCES * LENGTH, WIDTH)) < 0.4,
    )
    missing[3:6] = missing[-1] = missing[LENGTH] = True
    every = np.arange(len(table))
    ends = every[every % LENGTH >= lags]
    terms = [
        Term(
            rng.standard_normal((size, WIDTH)),
            rng.standard_normal(size),
            ends,
            rng.uniform(0.5, 2, len(ends)),
        ),
        Term(np.eye(WIDTH) / 2, np.zeros(WIDTH), every, np.ones(len(every))),
    ]
    precision, pull = np.zeros((table.size, table.size)), np.zeros(table.size)
    for term in terms:
        for end, weight in zip(term.ends, term.weights, strict=True):
            window = slice((end + 1) * WIDTH - len(term.whiten), (end + 1) * WIDTH)
            precision[window, window] += weight * term.whiten @ term.whiten.T
            pull[window] += weight * term.whiten @ term.whiten.T @ term.centre
    gaps = missing.ravel()
    covariance = np.linalg.inv(precision[np.ix_(gaps, gaps)])
    mean = covariance @ (pull[gaps] - precision[np.ix_(gaps, ~gaps)] @ table[~missing])
    return Posterior(Gaps(missing, lags, LENGTH), table, terms), table, missing, mean, covariance


@pytest.mark.parametrize("lags", [0, 1, 3])
def test_the_mean_and_the_variances_are_exact(lags):
    posterior, table, missing, mean, covariance = problem(lags)
    np.testing.assert_allclose(posterior.mean[missing], mean, atol=1e-8)
    np.testing.assert_allclose(posterior.variances()[missing], covariance.diagonal(), rtol=1e-8)
    np.testing.assert_array_equal(posterior.mean[~missing], table[~missing])


def test_the_variances_of_one_column_are_those_of_the_whole_table():
    posterior = problem(0)[0]
    np.testing.assert_allclose(posterior.variances_in(1), posterior.variances()[:, 1], rtol=1e-8)


def test_draws_are_joint():
    (posterior, _, missing, mean, covariance), rng = problem(2), np.random.default_rng(0)
    draws = np.array([posterior.draw(rng)[missing] for _ in range(20_000)])
    white = np.linalg.solve(np.linalg.cholesky(covariance), (draws - mean).T)
    np.testing.assert_allclose(white @ white.T / len(draws), np.eye(len(mean)), atol=0.04)


def blocks(rows):
    return np.array([each.T @ each for each in np.array_split(rows, 5)])


def test_a_ridge_keeps_a_true_slope_and_drops_chance_ones():
    rows = np.random.default_rng(0).standard_normal((200, 22))
    rows[:, 20] = 2 * rows[:, 0] + 0.01 * rows[:, 20]
    slopes = ridge_fit(blocks(rows), np.eye(22, 20), np.eye(22, 2, -20), price=2 / 200)
    assert slopes[0, 0] == pytest.approx(2, abs=0.01)
    assert np.abs(slopes[:, 1]).max() < 0.03


def test_a_covariance_is_shrunk_only_where_its_correlations_are_chance():
    noise = np.random.default_rng(0).standard_normal((60, 20))
    independent, alike = (shrunk_covariance(blocks(rows), 60) for rows in (noise, noise[:, :1] + 0.1 * noise))
    assert np.abs(independent - np.diag(independent.diagonal())).max() < 0.1
    assert alike[1, 2] / np.sqrt(alike[1, 1] * alike[2, 2]) > 0.8
