"""Tucker's kernels against dense NumPy versions, and the method on planted tensors."""

from functools import reduce

import numpy as np
import pytest

import tensorfill
from tensorfill.core.observations import Observations
from tensorfill.solver.kernels.layout import Layout, SortedObservations
from tensorfill.solver.kernels.regression import ridge
from tensorfill.solver.kernels.threads import limited_threads
from tensorfill.solver.sampler.factorisations.tucker import Tucker
from tensorfill.solver.sampler.factorisations.tucker_train import TuckerTrain
from tests.support.tensors import denoised, dense_tucker, random_tucker, relative_error, sample, unfoldings

MODELS = {
    "matrix": ((9, 7), (3, 4)),
    "order 3": ((5, 20, 6), (3, 18, 2)),
    "order 4": ((6, 9, 4, 7), (2, 3, 1, 4)),
    "order 6": ((3, 4, 2, 5, 3, 4), (2, 3, 2, 2, 1, 3)),
}


def random_model(name, cells=900):
    """The model, the cells' layout, and each cell's Kronecker product of factor rows."""
    (shape, ranks), rng = MODELS[name], np.random.default_rng(0)
    factors = [rng.standard_normal(sides) for sides in zip(shape, ranks, strict=True)]
    indices = rng.integers(shape, size=(cells, len(shape))).astype(np.int32)
    model = Tucker.of(factors, rng.standard_normal(ranks) / np.prod(ranks) ** 0.5)
    return model, indices, Layout(indices, shape), rng


def kronecker_rows(factors, indices):
    return np.array(
        [reduce(np.kron, [factor[i] for factor, i in zip(factors, cell, strict=True)]) for cell in indices]
    )


@pytest.mark.parametrize("name", MODELS)
def test_values_and_refits_match_the_dense_products(name):
    model, indices, layout, rng = random_model(name)
    expected = kronecker_rows(model.matrices(), indices) @ model.core.ravel()
    np.testing.assert_allclose(model.at(layout.keys), expected, atol=1e-4)
    values = rng.standard_normal(len(indices))
    for axis, rank in enumerate(model.ranks):
        others = model.matrices()
        others[axis] = np.ones((model.shape[axis], 1))
        rows = kronecker_rows(others, indices) @ np.moveaxis(model.core, axis, -1).reshape(-1, rank)
        model.refit(axis, layout, layout.arrange(values), ridge(model.slices(axis), 1.0))
        for index, fitted in enumerate(model.matrices()[axis]):
            mine = indices[:, axis] == index
            solved = np.linalg.solve(rows[mine].T @ rows[mine] + np.eye(rank), rows[mine].T @ values[mine])
            np.testing.assert_allclose(fitted, solved, atol=2e-3)


@pytest.mark.parametrize("name", MODELS)
def test_core_draws_follow_the_dense_posterior(name):
    model, indices, layout, rng = random_model(name)
    values, roots, noise = rng.standard_normal(len(indices)), rng.uniform(0.5, 2, len(indices)), 0.7
    rows = kronecker_rows(model.matrices(), indices) * roots[:, None]
    precision = rows.T @ rows / noise + model.core.size * np.eye(model.core.size)
    mean, draws = np.linalg.solve(precision, rows.T @ (roots * values) / noise), []
    cells = SortedObservations(Observations(indices, values, model.shape))
    for _ in range(40):
        model.core = TuckerTrain(model, model.core).drawn_core(
            cells, layout.arrange(roots), noise, rng, steps=15
        )
        draws.append((model.core.ravel() - mean) @ np.linalg.cholesky(precision))
    assert np.var(draws) == pytest.approx(1, abs=0.2)
    assert np.mean(np.mean(draws, 0) ** 2) < 2.5 / 40


def fit(cells, **parameters):
    return tensorfill.fit(*cells, method="tucker", **parameters)


def assert_in_normal_form(model):
    """Orthonormal factors and an all-orthogonal core, which multiply out to the model's X."""
    np.testing.assert_allclose(dense_tucker(model.components), denoised(model), atol=1e-9)
    for axis, unfolding in enumerate(unfoldings(model.components["tucker_core"])):
        factor, gram = model.components[f"factor_{axis}"], unfolding @ unfolding.T
        np.testing.assert_allclose(factor.T @ factor, np.eye(len(gram)), atol=1e-9)
        np.testing.assert_allclose(gram, np.diag(np.sort(np.diag(gram))[::-1]), atol=1e-9 * gram[0, 0])


@pytest.mark.parametrize(
    ("shape", "ranks", "share"),
    [((50, 50, 20), (7, 8, 9), 0.05), ((40, 30), (3, 3), 0.4), ((9, 14, 8, 10), (2, 4, 1, 3), 0.2)],
)
def test_it_learns_the_ranks_and_recovers_the_tensor(shape, ranks, share):
    truth = random_tucker(shape, ranks)
    model = fit(sample(truth, share))
    assert relative_error(model, truth) < 1e-3
    assert model.components["tucker_core"].shape == ranks
    assert_in_normal_form(model)


def test_noise_is_averaged_away():
    truth = random_tucker((20, 15, 12), (2, 3, 2))
    model = fit(sample(truth, 0.3, noise=0.3))
    assert relative_error(model, truth) < 0.15
    assert model.report.holdout.rmse == pytest.approx(0.3, 0.25)
    assert_in_normal_form(model)


@pytest.mark.parametrize("holdout", [0, 0.1])
def test_a_whole_tensor_at_full_rank_gives_the_hosvd(holdout):
    tensor = np.random.default_rng(0).standard_normal((6, 5, 4))
    model = fit(sample(tensor, 1), rank=[6, 5, 4], holdout=holdout)
    np.testing.assert_allclose(denoised(model), tensor, atol=1e-9)
    assert_in_normal_form(model)
    for axis, unfolding in enumerate(unfoldings(tensor)):
        cosines = model.components[f"factor_{axis}"].T @ np.linalg.svd(unfolding)[0]
        np.testing.assert_allclose(np.abs(cosines), np.eye(len(cosines)), atol=1e-8)


def test_limits_are_kept():
    cells = sample(random_tucker((12, 30, 8), (4, 4, 4)), 0.4, noise=0.1)
    model = fit(cells, rank=[2, 3, 4], axis_order=[2, 0, 1], max_iterations=20)
    assert model.components["tucker_core"].shape == (2, 3, 4)
    assert list(model.axis_order) == [2, 0, 1]
    assert model.report.iterations <= 20
    assert_in_normal_form(model)
    small = fit(cells, max_factor_bytes=2000, max_iterations=10)
    assert small.U.nbytes + sum(core.nbytes for core in small.cores) <= 2000
    assert fit(cells, time_limit=1e-9).report.stop_reason == "time_limit"


@pytest.mark.parametrize("shape", [(50, *[20] * 15), (3,) * 32], ids=["order 16", "order 32"])
def test_high_orders_keep_the_core_small(shape):
    rng = np.random.default_rng(0)
    indices = rng.integers(shape, size=(5500, len(shape)))
    values = np.prod([rng.uniform(0.7, 1.3, size)[i] for size, i in zip(shape, indices.T, strict=True)], 0)
    model = fit((indices[:5000], values[:5000], shape), max_iterations=25)
    assert np.std(model.predict(indices[5000:]) - values[5000:]) < 0.2 * values.std()


def test_the_thread_count_changes_nothing():
    cells = sample(random_tucker((50, 50, 40), (6, 6, 6)), 0.5, noise=0.1)
    with limited_threads(1):
        alone = fit(cells, max_iterations=8)
    np.testing.assert_array_equal(fit(cells, max_iterations=8).U, alone.U)


@pytest.mark.parametrize("method", ["cp", "tucker"])
@pytest.mark.parametrize("holdout", [0, 0.1])
def test_a_rank_that_the_cells_pin_down_gives_the_least_squares_fit(method, holdout):
    rng = np.random.default_rng(0)
    truth = np.einsum("ir,jr,kr->ijk", *(rng.standard_normal((size, 3)) for size in (30, 25, 20)))
    indices, values, _ = cells = sample(truth, 0.4, noise=0.2)
    model = tensorfill.fit(*cells, method=method, rank=3, holdout=holdout)
    assert (list(model.report.members), model.report.stop_reason) == ([f"{method}, lean"], "converged")
    fitted = model.predict(indices, denoise=True)
    assert np.sum((fitted - values) ** 2) < np.sum((truth[tuple(indices.T)] - values) ** 2) - 150 * 0.2**2
    assert np.std(denoised(model) - truth) < 0.05


def test_a_large_mean_does_not_blow_up_a_core_on_many_axes():
    indices = np.random.default_rng(0).integers(0, 4, (300, 32))
    model = tensorfill.fit(indices, indices.sum(1), [4] * 32, method="tucker", rank=4, max_iterations=2)
    assert model.components["tucker_core"].size <= 2**20
