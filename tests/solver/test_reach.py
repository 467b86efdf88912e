"""No interval, draw or estimate may be absurd, however sure or unsure the experts are."""

import io

import numpy as np
import pandas as pd
import pytest

import tensorfill
from tensorfill.core.checks import check_observations
from tensorfill.solver.experts.columns import Scaling
from tensorfill.solver.holdout.scores import conformal_quantile
from tensorfill.solver.holdout.split import Split
from tensorfill.solver.predict.intervals import learn_widths
from tensorfill.solver.predict.reach import Reach
from tensorfill.solver.predict.spread import Spread
from tensorfill.solver.prepare.kinds import Kind
from tensorfill.solver.prepare.quantities import Quantities
from tests.solver.test_quantities import fill, gaps

pytestmark = pytest.mark.filterwarnings("ignore::tensorfill.FillWarning")
ORIGIN = np.zeros((3, 2), np.int32)


def reach_of(values, kind):
    cells = check_observations(np.c_[np.arange(len(values)), np.zeros(len(values), int)], values, (9, 1))
    units = Quantities(None, np.zeros(1), np.ones(1), np.array([[0], [np.inf]]), np.array([kind], np.int8))
    return Reach.of(cells, units)


def test_cells_that_a_fit_is_wrongly_sure_of_widen_no_other_interval():
    count, rng = 500, np.random.default_rng(0)
    held = check_observations(
        np.c_[np.arange(count), np.zeros(count, int)], rng.normal(size=count), (count, 1)
    )
    split = Split.of(count, np.arange(count), np.arange(count), "single cells")
    features = np.array([np.ones(count), np.where(rng.random(count) < 0.15, -12.0, 0), np.zeros(count)])
    widths, _ = learn_widths(features, np.array([0, 1.0, 0]), held, np.zeros(count), split, firmness=1e6)
    halves = widths.expected_error(features, 0) * conformal_quantile(widths.ratios, 0.9)
    assert 0.5 < halves.min() <= halves.max() < 3  # the errors are all standard normal


@pytest.mark.parametrize("seed", range(3))
def test_draws_of_skewed_columns_stay_near_the_values_that_they_have(seed):
    rng = np.random.default_rng(seed)
    truth = pd.DataFrame(
        np.exp(np.exp(0.7 * (rng.normal(size=(300, 1)) + rng.normal(size=(300, 4)))).clip(max=9))
    )
    hidden = gaps(truth.shape, share=0.3)
    filled, model = fill(truth.add_prefix("c").mask(hidden), level=0.99)
    assert max(model.sample(np.argwhere(hidden), 20).max(), filled.max(axis=None)) < 30 * truth.max(axis=None)


def test_one_wild_ratio_is_not_drawn_beyond_the_ceiling():
    ones, ratios = np.ones(2), np.array([0.5, 1, 1, 2, 1e6])
    spread = Spread(0 * ones, ones, ones, 3 * ones, ones > 0, (ratios, ratios), 0 * ones)
    np.testing.assert_allclose(spread.values(np.array([2.0, -3])), [6, -9])
    np.testing.assert_allclose(spread.half_widths(0.9, 1.64), 3 * 1.64)


def test_beyond_the_observed_values_and_the_estimate_a_log_grows_in_proportion():
    centres, logs = np.log([5.0, 5, 100]), np.log([8.0, 10, 100]) + np.array([0, 4, 1])
    damped = reach_of([1.0, 10], Kind.positive).damped(ORIGIN, centres, logs)
    np.testing.assert_allclose(np.exp(damped), [8, 50, 200])
    np.testing.assert_allclose(reach_of([1.0, 10], Kind.number).damped(ORIGIN, centres, logs), logs)


def test_an_estimate_beyond_the_observed_values_stands_only_if_it_is_sure():
    estimates = np.log([5.0, 1000, 1000])
    reined = reach_of([1.0, 10], Kind.positive).reined(ORIGIN, estimates, np.array([2, 1e-4, 2]))
    np.testing.assert_allclose(np.exp(reined), [5, 1000, 10.7], rtol=0.01)


def test_a_skewed_columns_warp_goes_on_as_a_straight_line():
    column = np.random.default_rng(0).lognormal(size=(200, 1))
    scaling, far = Scaling.of(column, warps=True), column.max() * np.array([[-1], [0.5], [2], [3], [4]])
    warped = scaling.forward(far)
    assert scaling.is_warped.all()
    np.testing.assert_allclose(warped[4] - warped[3], warped[3] - warped[2])
    np.testing.assert_allclose(scaling.back(warped, 0 * warped).means, far)


def test_a_table_too_small_to_test_has_the_same_intervals_once_saved():
    model = fill(pd.DataFrame({"a": [1.0, 2, 3], "b": [20, None, 60], "c": [3, 6, None]}))[1]
    model.save(file := io.BytesIO())
    cells = [[1, 1], [2, 2]]
    np.testing.assert_allclose(
        tensorfill.load(io.BytesIO(file.getvalue())).interval(cells), model.interval(cells)
    )
