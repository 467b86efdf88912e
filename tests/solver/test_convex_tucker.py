"""Convex Tucker against an independent solver, and at its phase transition."""

import numpy as np
import pytest
from scipy.optimize import minimize
from threadpoolctl import threadpool_limits

import tensorfill
from tensorfill.core.errors import TooLargeError
from tensorfill.solver.kernels.threads import limited_threads
from tests.support.tensors import denoised, dense_tucker, random_tucker, relative_error, sample, unfoldings


def fit(cells, **parameters):
    events = []
    return tensorfill.fit(*cells, method="convex-tucker", on_progress=events.append, **parameters), events


def overlapped_norm(tensor):
    return np.mean([np.linalg.norm(matrix, "nuc") for matrix in unfoldings(tensor)])


def objective(tensor, cells, shrinkage):
    """Divided by the shrinkage, so that it is the norm alone at 0."""
    errors = tensor[tuple(cells[0].T)] - cells[1]
    return overlapped_norm(tensor) + (errors @ errors / (2 * shrinkage) if shrinkage else 0)


@threadpool_limits.wrap(1)
def quasi_newton_optimum(cells, shrinkage):
    """SciPy's L-BFGS, with each singular value s smoothed to hypot(s, smoothing), less and less."""
    indices, values, shape = cells
    seen = tuple(indices.T)

    def smoothed(flat, smoothing):
        tensor, total, gradient = flat.reshape(shape), 0, np.zeros(shape)
        for axis, matrix in enumerate(unfoldings(tensor)):
            U, S, Vt = np.linalg.svd(matrix, full_matrices=False)
            total += np.hypot(S, smoothing).sum() / len(shape)
            view = np.moveaxis(gradient, axis, 0)
            view += (U * (S / np.hypot(S, smoothing)) @ Vt).reshape(view.shape) / len(shape)
        if shrinkage:
            errors = tensor[seen] - values
            total += errors @ errors / (2 * shrinkage)
            gradient[seen] += errors / shrinkage
        else:
            gradient[seen] = 0
        return total, gradient.ravel()

    start = np.zeros(shape)
    start[seen] = values
    flat = start.ravel()
    for smoothing in (1e-1, 1e-2, 1e-3, 1e-4):
        flat = minimize(smoothed, flat, (smoothing,), "L-BFGS-B", True, tol=1e-11).x
    return flat.reshape(shape)


@pytest.mark.parametrize("shrinkage", [0, 0.5, 6])
@pytest.mark.parametrize("shape", [(12, 5), (7, 6, 5), (4, 3, 5, 3)])
def test_the_objective_agrees_with_an_independent_solver(shape, shrinkage):
    cells = sample(3 * random_tucker(shape, [2] * len(shape)), 0.6, noise=0.5)
    model, events = fit(cells, shrinkage=shrinkage)
    best = objective(quasi_newton_optimum(cells, shrinkage), cells, shrinkage)
    assert objective(denoised(model), cells, shrinkage) == pytest.approx(best, 2e-4)
    assert model.report.converged
    assert events[-1].gap <= 1e-4
    if shrinkage:
        for event in (event for event in events if event.phase == "final fit"):
            assert event.objective * (1 - event.gap) <= best * shrinkage * (1 + 1e-9)
    else:
        np.testing.assert_allclose(model.predict(cells[0], denoise=True), cells[1], atol=1e-2)


def test_it_fails_at_30_percent_and_recovers_at_40():
    truth = random_tucker((50, 50, 20), (7, 8, 9))
    assert relative_error(fit(sample(truth, 0.3), shrinkage=0, holdout=0)[0], truth) > 1e-2
    model, _ = fit(sample(truth, 0.4), shrinkage=0, holdout=0)
    assert relative_error(model, truth) < 1e-3
    assert model.components["tucker_core"].shape == (7, 8, 9)
    np.testing.assert_allclose(dense_tucker(model.components), denoised(model), atol=1e-9)


def test_the_holdout_chooses_the_shrinkage():
    truth = random_tucker((20, 20, 20), (2, 3, 2))
    assert relative_error(fit(sample(truth, 0.5))[0], truth) < 1e-3
    noisy, _ = fit(sample(truth, 0.5, noise=1))
    assert noisy.report.shrinkage > 0
    assert relative_error(noisy, truth) < relative_error(
        fit(sample(truth, 0.5, noise=1), shrinkage=0)[0], truth
    )


def test_limits_are_kept():
    cells = sample(random_tucker((12, 30, 8), (4, 4, 4)), 0.5, noise=0.1)
    capped, _ = fit(cells, rank=3, axis_order=[2, 0, 1])
    assert capped.components["tucker_core"].shape == (3, 3, 3)
    assert list(capped.axis_order) == [2, 0, 1]
    assert capped.report.rounding_error > 0.1
    np.testing.assert_allclose(dense_tucker(capped.components), denoised(capped), atol=1e-9)
    small, _ = fit(cells, max_factor_bytes=4000)
    assert small.U.nbytes + sum(core.nbytes for core in small.cores) <= 4000
    for most in (1, 2, 5):
        model, events = fit(cells, max_iterations=most)
        assert (len(events), model.report.stop_reason) == (most, "max_iterations")


def test_the_thread_count_changes_nothing():
    cells = sample(random_tucker((50, 50, 20), (3, 3, 3)), 0.3)
    with limited_threads(1):
        alone, _ = fit(cells, max_iterations=3)
    np.testing.assert_array_equal(fit(cells, max_iterations=3)[0].U, alone.U)


def test_a_tensor_too_large_to_hold_is_refused_with_the_method_to_use():
    with pytest.raises(TooLargeError, match=r"10,000,000 cells.*use tucker"):
        fit(([[0, 0, 0]], [1.0], (300, 300, 300)))


def test_a_solution_of_full_rank_on_many_axes_is_cut_to_a_train_that_is_quick_to_query():
    cells = sample(np.random.default_rng(0).standard_normal((8,) * 6), 0.1)
    model, _ = fit(cells, max_iterations=1, holdout=0)
    assert max(core[:, 0].size for core in model.cores) <= 2**14
    assert model.report.rounding_error > 0
    exact, _ = fit(cells, max_iterations=1, holdout=0, shrinkage=0)
    assert (exact.report.component_ranks, exact.report.rounding_error) == ([8] * 6, 0)
