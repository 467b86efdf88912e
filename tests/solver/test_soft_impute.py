"""Soft-impute against dense NumPy versions of the same mathematics."""

from itertools import pairwise

import numpy as np
import pytest

import tensorfill
from tensorfill.core.observations import Observations
from tensorfill.core.parameters import Parameters
from tensorfill.solver.kernels.threads import limited_threads
from tensorfill.solver.methods.soft_impute import accelerated, published
from tensorfill.solver.methods.soft_impute.problem import Problem
from tensorfill.solver.methods.soft_impute.resizing import widened
from tensorfill.solver.monitor import Monitor
from tensorfill.solver.task import Task
from tests.support.manual import examples
from tests.support.tensors import denoised, dense_train, random_train, relative_error, sample


def fit(cells, **parameters):
    events = []
    return tensorfill.fit(*cells, method="soft-impute", on_progress=events.append, **parameters), events


def problem_of(indices, values, shape):
    cells = Observations(np.ascontiguousarray(indices, np.int32), values, shape)
    return Problem(Task.without_holdout(cells, Parameters(), Monitor(Parameters(), None)))


def objective(X, cells, shrinkage):
    indices, values, _ = cells
    singular_values = np.linalg.svd(X.reshape(len(X), -1), compute_uv=False)
    return np.sum((X[tuple(indices.T)] - values) ** 2) / 2 + shrinkage * singular_values.sum()


def convex_optimum(cells, shrinkage):
    """Mazumder, Hastie and Tibshirani's iteration on the dense first unfolding."""
    indices, values, shape = cells
    X = np.zeros(shape)
    for _ in range(1500):
        X[tuple(indices.T)] = values
        U, S, Vt = np.linalg.svd(X.reshape(len(X), -1), full_matrices=False)
        X = (U * np.maximum(S - shrinkage, 0) @ Vt).reshape(shape)
    return X


def dense_algorithm_1(filled, cores, tt_rank, shrinkage):
    """Lee's Algorithm 1 with the frame matrix written out, and then the threshold."""
    sizes, Y = filled.shape[1:], filled.reshape(len(filled), -1)
    rank, last, cores = len(cores[0]), len(cores) - 1, list(cores)
    U = np.linalg.svd(Y @ dense_train([np.eye(rank)[None], *cores]).reshape(rank, -1).T)[0][:, :rank]
    for turn, n in enumerate([*range(last), *range(last, -1, -1)]):
        left = right = np.ones((1, 1))
        for core in cores[:n]:
            left = np.tensordot(left, core, 1).reshape(-1, core.shape[2])
        for core in cores[:n:-1]:
            right = np.tensordot(core, right, 1).reshape(len(core), -1)
        frame = np.kron(np.kron(left, np.eye(sizes[n])), right.T)
        V, S, rotation = np.linalg.svd(frame.T @ Y.T @ U, full_matrices=False)
        U, block = U @ rotation.T, V.reshape(left.shape[1], sizes[n], len(right), rank)
        if turn < last:
            basis = np.linalg.svd(block.reshape(-1, len(right) * rank), full_matrices=False)[0][:, :tt_rank]
            cores[n] = basis.reshape(*block.shape[:2], -1)
        elif n > 0:
            unfolding = np.moveaxis(block, 3, 0).reshape(-1, sizes[n] * len(right))
            cores[n] = np.linalg.svd(unfolding, full_matrices=False)[2][:tt_rank].reshape(
                -1, *block.shape[1:3]
            )
    return (U * np.maximum(S - shrinkage, 0) @ (frame @ V).T).reshape(filled.shape)


@pytest.mark.parametrize("shape", [(9, 7), (8, 5, 6), (7, 4, 5, 6), (6, 2, 3, 4, 3)])
def test_published_sweeps_match_the_dense_algorithm(shape):
    indices, values, _ = cells = sample(random_train(shape, [3] * (len(shape) - 1)), 0.5, noise=0.3)
    problem, shrinkage = problem_of(*cells), 0.2
    train = published.start(problem, 3, np.random.default_rng(0))
    for _ in range(3):
        filled = dense_train(problem.estimate(train).all_cores)
        filled[tuple(indices.T)] = values
        expected = dense_algorithm_1(filled, train.cores, 4, shrinkage)
        residuals = problem.layout.arrange(problem.residuals(train))
        train = published.sweep(problem, train, residuals, problem.level_of(shrinkage), [4] * 3, 1e-6)
        np.testing.assert_allclose(dense_train(problem.estimate(train).all_cores), expected, atol=1e-4)


@pytest.mark.parametrize("relaxation", [1.0, 1.8])
def test_accelerated_sweeps_never_raise_the_objective(relaxation):
    cells = sample(random_train((9, 5, 6, 4), [3, 4, 2]), 0.4, noise=0.2)
    problem, rng = problem_of(*cells), np.random.default_rng(0)
    level = problem.level_of(1.0)
    train = widened(published.start(problem, 1, rng), [4, 4, 3], rng)
    train, objectives = accelerated.sweep(problem, train, level, level), []
    for _ in range(15):
        train = accelerated.sweep(problem, train, level, 0, relaxation)
        objectives.append(objective(dense_train(problem.estimate(train).all_cores), cells, 1.0))
        train = accelerated.thresholded(problem, train, level)[0]
        objectives.append(objective(dense_train(problem.estimate(train).all_cores), cells, 1.0))
    assert all(later <= earlier * (1 + 1e-6) for earlier, later in pairwise(objectives))
    assert objectives[-1] < 0.7 * objectives[0]


@pytest.mark.parametrize(("accelerate", "holdout"), [(True, 0), (True, 0.1), (False, 0)])
@pytest.mark.parametrize("shrinkage", [30, 150, 400])
def test_a_matrix_reaches_the_convex_optimum(shrinkage, accelerate, holdout):
    cells = sample(50 * random_train((40, 30), [4]) + 20, 0.5, noise=15)
    model, events = fit(cells, shrinkage=shrinkage, accelerate=accelerate, holdout=holdout)
    best = convex_optimum(cells, shrinkage)
    assert objective(denoised(model), cells, shrinkage) == pytest.approx(
        objective(best, cells, shrinkage), 1e-4
    )
    assert events[-1].objective == pytest.approx(objective(best, cells, shrinkage), 1e-4)
    assert abs(len(model.S) - np.linalg.matrix_rank(best, 1e-6)) <= 1
    assert model.report.converged
    assert model.report.shrinkage == pytest.approx(shrinkage)


def test_unlimited_tt_ranks_give_the_optimum_of_the_unfolding():
    cells = sample(random_train((12, 5, 6), [3, 2]), 0.6, noise=0.3)
    model, _ = fit(cells, shrinkage=2, tt_rank=6, tolerance=1e-5)
    np.testing.assert_allclose(denoised(model), convex_optimum(cells, 2), atol=2e-3)


@pytest.mark.parametrize("accelerate", [True, False])
def test_a_shrinkage_above_the_largest_singular_value_gives_zero(accelerate):
    model, _ = fit(sample(random_train((9, 8, 7), [2, 2]), 0.5), shrinkage=1000, accelerate=accelerate)
    assert model.S.tolist() == [0]


@pytest.mark.parametrize("holdout", [0, 0.1])
def test_ranks_and_shrinkage_are_learnt(holdout):
    truth = random_train((30, 10, 9, 8), [4, 3, 2])
    exact, _ = fit(sample(truth, 0.3), holdout=holdout)
    assert exact.report.ranks == [4, 3, 2]
    assert relative_error(exact, truth) < 1e-4
    noisy, _ = fit(sample(truth, 0.3, noise=0.3), holdout=holdout)
    assert relative_error(noisy, truth) < 0.15
    assert noisy.report.shrinkage > 0


def test_the_published_iteration_adapts_its_tt_ranks():
    truth = random_train((20, 8, 8, 8), [3, 2, 2])
    model, events = fit(sample(truth, 0.5), accelerate=False, rank=3, shrinkage=0, tolerance=1e-4, holdout=0)
    assert min(events[0].ranks[1:]) >= 8
    assert max(model.report.ranks[1:]) < 8
    assert relative_error(model, truth) < 1e-2
    assert max(events[-1].ratio, events[-1].change) <= 1e-4


def test_short_steps_are_not_taken_for_convergence():
    cells = sample(random_train((30, 20, 20), [2, 2]), 0.01)
    model, _ = fit(
        cells, accelerate=False, rank=2, shrinkage=0, tolerance=0.02, max_iterations=150, holdout=0
    )
    assert model.report.stop_reason == "max_iterations"


@pytest.mark.parametrize("given", [{}, {"shrinkage": 0.5}, {"shrinkage": 0.5, "accelerate": False}])
def test_limits_are_kept(given):
    cells = sample(random_train((9, 12, 8, 10), [4, 5, 3]).transpose(1, 3, 0, 2), 0.5)
    model, events = fit(cells, rank=3, tt_rank=[4, 2], axis_order=[2, 0, 3, 1], max_iterations=60, **given)
    assert list(model.axis_order) == [2, 0, 3, 1]
    assert (np.max([event.ranks for event in events], 0) <= [3, 4, 2]).all()
    assert model.report.holdout.relative_error < 0.7
    for most in (1, 2, 7):
        assert 1 <= len(fit(cells, max_iterations=most, **given)[1]) <= most
    assert fit(cells, time_limit=1e-9, **given)[0].report.stop_reason == "time_limit"
    small, _ = fit(cells, max_factor_bytes=2000, max_iterations=60, **given)
    assert small.U.nbytes + sum(core.nbytes for core in small.cores) <= 2000


@pytest.mark.parametrize("shape", [(50, *[20] * 15), (3,) * 32], ids=["order 16", "order 32"])
def test_high_orders_need_no_flat_index(shape):
    rng = np.random.default_rng(0)
    indices = rng.integers(shape, size=(21_000, len(shape)))
    values = np.prod(
        [rng.uniform(0.7, 1.3, size)[column] for size, column in zip(shape, indices.T, strict=True)], 0
    )
    cells = indices[:20_000], values[:20_000], shape
    np.testing.assert_allclose(fit(cells)[0].predict(indices[20_000:]), values[20_000:], rtol=1e-2)
    slow, _ = fit(cells, accelerate=False, rank=2, shrinkage=0, max_iterations=2)
    assert np.isfinite(slow.predict(indices[20_000:])).all()


def test_the_thread_count_changes_nothing():
    cells = sample(random_train((40, 30, 30, 5), [4, 4, 3]), 0.5, noise=0.1)
    for given in ({}, {"accelerate": False, "shrinkage": 1, "rank": 4}):
        with limited_threads(1):
            alone, _ = fit(cells, max_iterations=12, **given)
        np.testing.assert_array_equal(fit(cells, max_iterations=12, **given)[0].U, alone.U)


def test_a_limit_that_the_user_did_not_set_is_reported_when_it_binds():
    cells = sample(random_train((40, 30), [20]), 0.8)
    assert (
        "rank reached its limit of 3" in fit(cells, shrinkage=1, max_factor_bytes=2000)[0].report.warnings[-1]
    )
    assert not fit(cells, shrinkage=1, holdout=0)[0].report.warnings


def test_the_manual_s_example_runs():
    exec(examples("docs/convex-methods.md", "python")[0], {})


@pytest.mark.parametrize(("rank", "iterations", "left"), [(1, 3000, 1e-3), (3, 1500, 1e-8)])
def test_the_published_iteration_fits_lee_s_super_diagonal(rank, iterations, left):
    indices, values = np.repeat(np.arange(20)[:, None], 3, 1), np.random.default_rng(0).uniform(size=20)
    given = {
        "accelerate": False,
        "shrinkage": 0,
        "holdout": 0,
        "tolerance": 1e-6,
        "max_iterations": iterations,
    }
    model = tensorfill.fit(indices, values, (20, 20, 20), "soft-impute", rank=rank, **given)
    assert model.report.train_rmse**2 < left * np.mean(values**2)
