"""Dynamics and the experts for records, as `auto` weighs them."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import tensorfill
from benchmarks import families
from tensorfill.solver.experts import dynamics
from tensorfill.solver.experts.dynamics.autoregression import Autoregression
from tensorfill.solver.predict.mixture import Opinions
from tests.solver.test_quantities import drift, fill, gaps, hourly, rmse

pytestmark = pytest.mark.filterwarnings("ignore::tensorfill.FillWarning")


def smooth(rows, width, seed=0):
    return lfilter(
        [1], np.poly([0.9, 0.9, 0.7]), np.random.default_rng(seed).standard_normal((rows, width)), axis=0
    )


def share(model, word):
    return sum(weight for name, weight in model.report.experts.items() if word in name)


def curved(rows=500, seed=0):
    a, b, noise = np.random.default_rng(seed).uniform(-2, 2, (3, rows))
    return pd.DataFrame(
        {"a": a, "b": b, "product": a * b + 0.1 * noise, "kind": np.where(a * a > 1.3, "far", "near")}
    )


@pytest.mark.parametrize("width", [1, 6, 150])
def test_dynamics_see_across_gaps_in_which_every_sensor_is_down(width):
    truth, hidden = hourly(smooth(600, width)), gaps((600, 1), 4, 0.15).repeat(width, 1)
    hidden[:4] = hidden[-4:] = False
    filled, model = fill(given := truth.mask(hidden), level=0.9)
    assert rmse(filled[truth.columns], truth) < 0.6 * rmse(given.interpolate(), truth)
    assert (model.report.verdict, share(model, "dynamics") > 0.8) == ("good", True)
    lower, upper = model.interval(np.argwhere(hidden))
    assert np.mean((lower < truth.to_numpy()[hidden]) & (truth.to_numpy()[hidden] < upper)) > 0.8
    assert np.mean(upper - lower) < 5.5 * model.report.holdout.rmse


def test_an_interval_widens_towards_the_middle_of_a_gap():
    hidden = gaps((900, 2), 9, 0.1)
    hidden[[*range(400, 410), *range(431, 440)]], hidden[410:431] = False, True
    lower, upper = fill(hourly(smooth(900, 2)).mask(hidden))[1].interval([[410, 0], [420, 0], [430, 0]])
    assert (upper - lower)[1] > 3 * (upper - lower)[[0, 2]].max()


def with_one_long_gap(truth, rows):
    """The first column's truth, estimates, and lower and upper ends, in a gap longer than its readings."""
    hidden = gaps(truth.shape, share=0.1)
    hidden[rows, 0] = True
    filled = fill(hourly(truth).add_prefix("s").mask(hidden), level=0.9)[0]
    return truth[rows, 0], *filled[["s0", "s0_lower", "s0_upper"]].to_numpy()[rows].T


@pytest.mark.parametrize("rows", [slice(100, 280), slice(110, None)])
def test_intervals_go_on_widening_in_a_gap_longer_than_any_that_could_be_held_out(rows):
    found = [with_one_long_gap(drift(seed, 300, 3).cumsum(0), rows) for seed in range(8)]
    assert np.mean([(lower < truth) & (truth < upper) for truth, _, lower, upper in found]) > 0.7


def test_a_long_gap_in_a_series_that_does_not_wander_keeps_a_modest_interval():
    truth, _, lower, upper = with_one_long_gap(drift(0, 600, 3, memory=0.5), slice(200, None))
    assert np.max(upper - lower) < 6 * truth.std()


def test_dynamics_are_not_learnt_from_their_own_guesses_across_a_long_gap():
    truth = 100 * np.exp(np.cumsum(0.01 + 0.002 * drift(0, 300, 1), 0))[None]
    table = np.where(np.arange(300)[:, None] < 110, truth, np.nan)
    means = dynamics.filling(lambda each: dynamics.recent(each, seed=0), bool, table).means
    assert means[0, 200, 0] - truth[0, 109, 0] > 0.5 * (truth[0, 200, 0] - truth[0, 109, 0])


def test_a_cycle_that_no_timestamp_states_is_found():
    course = lfilter([1], [1, -0.8], np.random.default_rng(0).standard_normal(70))
    truth = np.tile(course, 15) + 0.2 * drift(1, 1050, 1)[:, 0]
    hidden = gaps((1050, 1), 30, 0.15)[:, 0]
    assert (
        rmse(tensorfill.impute(np.where(hidden, np.nan, truth))[hidden], truth[hidden]) < 0.35 * course.std()
    )


def test_uneven_steps_count_by_their_length():
    rng = np.random.default_rng(0)
    seconds = np.cumsum(rng.choice([61, 67, 590, 611], 800))
    walk = np.cumsum(np.sqrt(np.diff(seconds, prepend=0))[:, None] * rng.standard_normal((800, 2)), 0)
    truth = pd.DataFrame(walk, pd.to_datetime(seconds + 1_700_000_000, unit="s").rename("time"), ["a", "b"])
    filled, _ = fill(given := truth.mask(gaps(truth.shape, 1, 0.15)))
    by_time, by_row = (
        rmse(given.interpolate(how, limit_direction="both"), truth) for how in ("time", "linear")
    )
    assert rmse(filled, truth) < 1.05 * by_time < 0.95 * by_row


def test_a_panel_s_late_starts_follow_the_growth_that_its_units_share():
    rng = np.random.default_rng(0)
    logs = rng.normal(8, 2, (60, 2)) + (
        rng.normal(0.03, 0.1, (20, 1, 1)) + rng.normal(0, 0.02, (20, 60, 2))
    ).cumsum(0)
    index = pd.MultiIndex.from_product(
        [range(2000, 2020), [f"u{n}" for n in range(60)]], names=["year", "unit"]
    )
    truth = pd.DataFrame(np.exp(logs).reshape(-1, 2), index, ["people", "output"])
    hidden = (np.arange(20)[:, None, None] < rng.integers(-4, 5, (60, 2))).reshape(-1, 2)
    filled, model = fill(truth.mask(hidden))
    assert rmse(np.log(filled / truth).to_numpy()[hidden], 0) < 0.05
    assert share(model, "dynamics") > 0.2


@pytest.mark.parametrize("seed", [0, 1])
def test_a_column_that_one_rule_fills_exactly_does_not_force_that_rule_on_the_others(seed):
    rng = np.random.default_rng(seed)
    sales = rng.normal(100, 20, 40) + rng.normal(0, 2, (30, 40)).cumsum(0)
    prices = np.repeat(30 * np.exp(rng.uniform(0, 0.1, 30).cumsum()), 40).round(1)
    index = pd.MultiIndex.from_product(
        [range(1990, 2020), [f"u{n}" for n in range(40)]], names=["year", "unit"]
    )
    truth = pd.DataFrame({"sales": sales.ravel(), "prices": prices}, index)
    hidden = rng.random(truth.shape) < 0.15
    filled, _ = fill(truth.mask(hidden))
    errors = (filled - truth).to_numpy()
    assert rmse(errors[hidden[:, 0], 0], 0) < 2.2  # interpolation gives 1.6, and each year's mean 20
    assert rmse(errors[hidden[:, 1], 1], 0) < 1e-9


def test_no_series_is_regressed_on_the_rounding_errors_of_a_straight_line():
    for seed in range(10):
        rng = np.random.default_rng(seed)
        line = np.linspace(0, 1, 800) + rng.normal(0, 1e-9, 800)
        table = np.column_stack([rng.normal(size=(800, 4)).cumsum(0), line])
        table = (table - table.mean(0)) / table.std(0)
        model = Autoregression.of(table, np.arange(3, 800), np.ones(797), lags=3, caution=0)
        assert np.abs(model.filter).max() < 100


def test_a_runaway_estimate_is_drawn_back_and_a_sure_trend_is_not():
    table, steps = np.full((1, 100, 2), np.nan), np.arange(100.0)
    table[0, :20] = drift(0, 20, 2)
    means = np.stack([(-1.2) ** steps, steps / 5], 1)[None]
    deviations = np.stack([1.2**steps / 2, steps / 100], 1)[None]
    grounded = dynamics._grounded(table, means, deviations)
    assert np.abs(grounded[..., 0]).max() < 10
    np.testing.assert_allclose(grounded[..., 1], means[..., 1], atol=0.05)


def test_a_wild_expert_pulls_only_a_little_unless_it_has_most_of_the_weight():
    shifts = np.array([[0, 0, 0], [1, 1, 1], [2, 800, 800.0]])
    opinions = Opinions(["a", "b", "c"], np.ones(3), shifts, np.array([0, 0, 1]), 2, np.zeros((0, 0)))
    weights = np.array([[[0.6, 0.3, 0.1], [0.1, 0.1, 0.8]]])
    np.testing.assert_allclose(opinions.shift(weights, 0), [0.5, 0.8, 799])


def test_trees_find_what_no_straight_line_shows():
    truth = curved().drop(columns="kind")
    filled, model = fill(truth.assign(product=truth["product"].mask(hidden := gaps((500, 1))[:, 0])))
    assert rmse(filled[hidden]["product"], truth[hidden]["product"]) < 0.3 * truth["product"].std()
    assert share(model, "trees") > 0.8


def test_no_specialist_runs_on_a_sparse_tensor_or_for_another_method():
    table = families.series(2000, 5)
    assert fill(table, method="block-tt")[1].report.experts == {"low rank": 1}
    seen = np.random.default_rng(0).random((200, 60, 5)) < 0.03
    model = tensorfill.fit(
        np.argwhere(seen), smooth(200, 300).reshape(seen.shape)[seen], seen.shape, ordered=[0]
    )
    assert share(model, "dynamics") == 0


@pytest.mark.parametrize("is_complete", [False, True])
def test_a_new_record_s_estimate_depends_on_its_own_row_alone(is_complete):
    old, truth = curved(), curved(300, seed=1)
    _, model = fill(old if is_complete else old.mask(gaps(old.shape, 1, 0.1)))
    model.save(file := io.BytesIO())
    hidden = gaps(truth.shape, 1, 0.2) & [False, False, True, True]
    new, loaded = truth.mask(hidden), tensorfill.load(io.BytesIO(file.getvalue()))
    together = tensorfill.impute(new, model=model, level=0.9)
    assert rmse(together["product"], truth["product"]) < 0.2 * truth["product"].std()
    assert (together.kind == truth.kind)[hidden[:, 3]].mean() > 0.9
    for row in np.flatnonzero(hidden.any(1))[:4]:
        alone = tensorfill.impute(new.iloc[[row]], model=loaded, level=0.9)
        pd.testing.assert_frame_equal(alone, together.iloc[[row]], rtol=1e-9)


def test_soft_impute_averages_in_the_penalty_on_every_edge_where_axes_are_smooth():
    steps = np.linspace(0, 3, 50)
    tensor = np.exp(-((steps[:, None, None] - steps[:40, None] * steps[::8]) ** 2))
    seen = np.random.default_rng(0).random(tensor.shape) < 0.08
    cells, every = (np.argwhere(seen), tensor[seen], tensor.shape), np.argwhere(~seen)
    free, held_to_ranks = (tensorfill.fit(*cells, "soft-impute", **given) for given in ({}, {"tt_rank": 16}))
    assert rmse(free.predict(every), tensor[~seen]) < 0.7 * rmse(held_to_ranks.predict(every), tensor[~seen])
    assert (free.axis_order, held_to_ranks.report.members) == ((0, 1, 2), {})
    assert any("smooth" in name for name in free.report.members)
