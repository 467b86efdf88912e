"""What every fit does, whatever its method: the holdout, intervals, units, bounds, folds, limits and the report."""

import tracemalloc
from typing import get_args

import numpy as np
import pytest

import tensorfill
from tensorfill.core.axes import Axis
from tensorfill.core.checks import check_observations
from tensorfill.core.observations import Observations
from tensorfill.core.parameters import Method, Parameters
from tensorfill.fitting import fit_observations
from tensorfill.solver.holdout.split import like_the_gaps
from tests.support.tensors import denoised, random_train, relative_error, sample

METHODS = get_args(Method)
TENSOR = random_train((24, 18, 16), [2, 3])
EVERY_CELL = np.argwhere(np.ones(TENSOR.shape))
NOISY = sample(TENSOR, 0.3, noise=0.2)


@pytest.fixture(scope="module", params=METHODS)
def fitted(request):
    events = []
    return tensorfill.fit(*NOISY, method=request.param, on_progress=events.append, max_iterations=150), events


def test_the_factors_are_in_orthogonal_form(fitted):
    model, _ = fitted
    np.testing.assert_allclose(model.U.T @ model.U, np.eye(len(model.S)), atol=1e-10)
    for core in model.cores:
        np.testing.assert_allclose(np.tensordot(core, core, ((1, 2), (1, 2))), np.eye(len(core)), atol=1e-10)
    unfolding = denoised(model).transpose(model.axis_order).reshape(len(model.U), -1)
    np.testing.assert_allclose(np.linalg.svd(unfolding)[1][: len(model.S)], model.S, atol=1e-8)


def test_the_reported_errors_are_the_real_ones(fitted):
    model, _ = fitted
    errors = model.predict(NOISY[0], denoise=True) - NOISY[1]
    assert model.report.train_rmse == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert model.report.holdout.rmse == pytest.approx(np.hypot(relative_error(model, TENSOR), 0.2), rel=0.25)
    assert model.report.holdout.mean_rmse == pytest.approx(1, rel=0.25)


@pytest.mark.parametrize("level", [0.5, 0.9])
def test_intervals_cover_new_measurements(fitted, level):
    model, _ = fitted
    gaps = EVERY_CELL[~model.query(EVERY_CELL).observed]
    measured = TENSOR[tuple(gaps.T)] + 0.2 * np.random.default_rng(5).standard_normal(len(gaps))
    lower, upper = model.interval(gaps, level)
    assert np.mean((lower <= measured) & (measured <= upper)) == pytest.approx(level, abs=0.08)


@pytest.mark.parametrize("level", [5e-324, 1 - 2**-53])
def test_intervals_are_finite_at_the_most_extreme_levels(fitted, level):
    assert np.isfinite(fitted[0].interval(EVERY_CELL[:50], level)).all()


def test_progress_counts_every_iteration_in_the_user_s_units(fitted):
    model, events = fitted
    assert [event.iteration for event in events] == list(range(1, model.report.iterations + 1))
    assert len(events) <= 150
    assert events[0].holdout_rmse is not None
    assert events[-1].ratio < 0.1
    assert events[-1].train_rmse == pytest.approx(model.report.train_rmse, rel=0.3)


def test_observed_cells_come_back_as_given(fitted):
    answer = fitted[0].query(NOISY[0], level=0.9)
    np.testing.assert_array_equal(answer.values, NOISY[1])
    assert answer.observed.all()
    assert ((answer.lower <= answer.values) & (answer.values <= answer.upper)).all()


@pytest.mark.parametrize("scale", [1e-12, 1e12, 1e-200, 1e90])
def test_any_scale_gives_the_same_fit(scale):
    assert relative_error_at(scale, offset=0) < 1e-3


def test_a_large_offset_costs_no_accuracy():
    assert relative_error_at(1, offset=1e8) < 1e-3


def relative_error_at(scale, offset):
    model = tensorfill.fit(*sample(TENSOR * scale + offset, 0.3))
    return np.std((denoised(model) - offset) / scale - TENSOR)


def test_columns_in_different_units_are_filled_as_well_as_standardised_ones():
    table = random_train((200, 8), [2])
    scales, offsets = np.array([8, 0.01, 300, 1, 5e4, 0.2, 1e-4, 20]), np.array([1000, 0, 0, 15, 0, -3, 0, 0])
    indices, values, shape = sample(table, 0.7, noise=0.1)
    means, deviations = table.mean(0), table.std(0)
    standardised = tensorfill.fit(indices, (values - means[indices[:, 1]]) / deviations[indices[:, 1]], shape)
    plain = denoised(standardised) * deviations + means
    model = tensorfill.fit(indices, values * scales[indices[:, 1]] + offsets[indices[:, 1]], shape)
    errors = ((denoised(model) - offsets) / scales - table).std(0)
    # On a new measurement, which has the noise too.
    assert (np.hypot(errors, 0.1) < 1.25 * np.hypot((plain - table).std(0), 0.1)).all()
    assert [scores.index for scores in model.report.holdout.quantities] == list(range(8))


@pytest.mark.parametrize("method", ["auto", "soft-impute"])
def test_an_empty_slice_is_estimated_from_the_others_with_a_wide_interval(method):
    indices, values, shape = sample(TENSOR + 3, 0.4, noise=0.05)
    seen = indices[:, 0] != 5
    model = tensorfill.fit(indices[seen], values[seen], shape, method=method, max_iterations=100)
    empty, other = (EVERY_CELL[EVERY_CELL[:, 0] == row] for row in (5, 6))
    assert model.predict(empty).mean() == pytest.approx(3, abs=0.3)
    assert np.ptp(model.interval(empty), 0).mean() > 5 * np.ptp(model.interval(other), 0).mean()
    assert [(slices.axis, slices.indices) for slices in model.report.empty_slices] == [(0, [5])]
    assert "Axis 0 has no observed cell in 1 of its slices (5)" in model.report.warnings[-1]


def test_memory_follows_the_cells_when_most_slices_are_empty():
    indices, values, _ = sample(random_train((30, 30), [1]) + 2, 0.6)
    model = tensorfill.fit(indices * 10_000, values, (300_000, 300_000))
    assert model.report.empty_slices[0].count == 300_000 - 30
    assert model.predict([[1, 1]])[0] == pytest.approx(2, abs=0.3)
    np.testing.assert_allclose(model.predict(indices * 10_000, denoise=True), values, atol=1e-3)


def test_rainfall_is_never_estimated_below_zero_unless_the_bounds_say_so():
    cells = sample(np.maximum(TENSOR - 0.2, 0), 0.3)
    default, free = (
        tensorfill.fit(*cells, **given) for given in ({}, {"bounds": [None, None], "kinds": "number"})
    )
    assert default.predict(EVERY_CELL).min() == default.interval(EVERY_CELL)[0].min() == 0
    assert free.predict(EVERY_CELL).min() < 0


def test_given_bounds_clip_estimates_but_not_observed_cells():
    answer = tensorfill.fit(*sample(TENSOR, 0.3), bounds=(-0.5, 1)).query(EVERY_CELL)
    assert (answer.values[~answer.observed].min(), answer.values[~answer.observed].max()) == (-0.5, 1)
    assert answer.values[answer.observed].max() > 1


@pytest.mark.parametrize("method", METHODS)
def test_pure_noise_gives_the_mean_and_says_so(method):
    indices, values, shape = sample(np.full((30, 30, 30), 2.0), 0.04, noise=1)
    model = tensorfill.fit(indices, values, shape, method=method, max_iterations=150)
    assert np.abs(denoised(model) - 2).mean() < 0.15
    assert "no better than the mean" in model.report.summary


def test_a_fold_keeps_the_user_s_coordinates():
    series = np.outer(np.linspace(1, 3, 20), np.sin(np.arange(24))).reshape(-1, 1)[:470]
    model = tensorfill.fit(*sample(series, 0.4), fold={0: [20, 24]})
    assert relative_error(model, series) < 1e-3
    assert sorted([len(model.U), *(core.shape[1] for core in model.cores)]) == [1, 20, 24]


@pytest.mark.parametrize(("cyclic", "fold"), [(True, {0: [40, 24]}), (False, {})])
def test_a_known_cycle_is_folded_only_when_that_helps(cyclic, fold):
    rng = np.random.default_rng(0)
    days = np.outer(1 + rng.random(40), rng.standard_normal(24)).reshape(-1, 1)
    indices, values, shape = sample(days if cyclic else random_train((960, 6), [1]), 0.6, noise=0.02)
    cells = Observations(indices.astype(np.int32, order="C"), values, shape, (Axis(cycles=(24,)), Axis()))
    assert fit_observations(cells, Parameters()).report.fold == fold


@pytest.mark.parametrize("method", METHODS)
def test_limits_stop_a_fit_and_keep_its_best_model(method):
    forever = {"method": method, "tolerance": 0}
    counted = tensorfill.fit(*NOISY, **forever, max_iterations=3).report
    assert (counted.stop_reason, counted.converged) == ("max_iterations", False)
    assert counted.iterations <= 3
    timed = tensorfill.fit(*NOISY, **forever, max_iterations=10**6, time_limit=0.2).report
    assert timed.stop_reason == "time_limit"
    assert any("time_limit" in warning for warning in timed.warnings)


def test_an_exception_from_the_callback_ends_the_fit():
    def interrupt(progress):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tensorfill.fit(*NOISY, on_progress=interrupt)


def test_without_a_holdout_there_are_no_scores_or_intervals():
    model = tensorfill.fit(*NOISY, holdout=0)
    assert relative_error(model, TENSOR) < 0.2
    assert model.report.holdout is None
    with pytest.raises(tensorfill.InputError, match="holdout=0"):
        model.interval([[0, 0, 0]])


def gaps_of(kind):
    rng, seen = np.random.default_rng(0), np.ones((20, 15, 200), bool)
    if kind == "single cells":
        return rng.random(seen.shape) < 0.7
    if kind == "fibres along axis 1":
        return seen & (rng.random((20, 1, 200)) < 0.7)
    if kind == "blocks across axes 0, 2":
        return np.repeat(np.repeat(rng.random((4, 15, 20)) < 0.8, 10, 2), 5, 0)
    return np.repeat(rng.random((20, 15, 20)) < 0.8, 10, 2)


@pytest.mark.parametrize(
    "kind", ["single cells", "fibres along axis 1", "runs along axis 2", "blocks across axes 0, 2"]
)
def test_the_holdout_looks_like_the_gaps(kind):
    indices = np.argwhere(gaps_of(kind))
    cells = check_observations(indices, np.ones(len(indices)), (20, 15, 200))
    parts = like_the_gaps(cells, 0.1, np.random.default_rng(0))
    assert parts.pattern == kind
    assert len(parts.held) == pytest.approx(len(cells) / 10, rel=0.1)
    held = np.zeros(cells.shape, bool)
    held[tuple(indices[parts.held].T)] = True
    together = np.mean(np.roll(held, 1, 1 if "fibres" in kind else 2)[held])
    assert together < 0.45 if kind == "single cells" else together > 0.8
    assert (np.mean(np.roll(held, 1, 0)[held]) > 0.6) == ("blocks" in kind)


def test_three_long_axes_take_memory_for_their_cells_and_not_their_product():
    rng, shape = np.random.default_rng(0), (15_000, 15_000, 10_000)
    indices = rng.integers(shape, size=(30_000, 3))
    tracemalloc.start()
    try:
        tensorfill.fit(indices, rng.random(30_000), shape, max_iterations=6)
        assert tracemalloc.get_traced_memory()[1] < 600e6
    finally:
        tracemalloc.stop()
