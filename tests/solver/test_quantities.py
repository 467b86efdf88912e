"""Every quantity in its own terms: its units, its kind, its bounds, its order and its faults."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter
from scipy.special import expit

import tensorfill
from tensorfill.core.axes import Axis
from tensorfill.core.checks import check_observations
from tensorfill.core.parameters import Parameters
from tensorfill.solver.prepare.facts import settled

pytestmark = pytest.mark.filterwarnings("ignore::tensorfill.FillWarning")
QUICK = {"max_iterations": 60}
seeded = settings(max_examples=4, deadline=None, derandomize=True, database=None)


def drift(seed, rows, width, memory=0.9):
    path = lfilter([1], [1, -memory], np.random.default_rng(seed).standard_normal((rows, width)), axis=0)
    return (path - path.mean(0)) / path.std(0)


def hourly(columns):
    frame = pd.DataFrame(columns)
    return frame.set_axis(pd.date_range("2024-01-01", periods=len(frame), freq="h", name="time"))


def sensors(rows=300, width=5):
    readings = 50 + 5 * drift(0, rows, 1) * np.linspace(1, 2, width) + drift(1, rows, width, 0.5)
    return hourly(readings).add_prefix("s")


def gaps(shape, length=1, share=0.2):
    runs = np.random.default_rng(2).random((shape[0] // length + 1, shape[1])) < share
    return runs.repeat(length, 0)[: shape[0]]


def fill(table, **options):
    return tensorfill.impute(table, rows="given", return_model=True, **QUICK | options)


def rmse(found, truth):
    return float(np.sqrt(np.mean(np.square(np.asarray(found - truth)))))


def kinds_of(model):
    return [each.kind for each in model.report.quantities]


TRUTH = sensors()
GIVEN = TRUTH.mask(gaps(TRUTH.shape, 3))
FIXED = {"kinds": "number", "bounds": (None, None)}


@pytest.fixture(scope="module")
def plain():
    return fill(GIVEN, **FIXED)[0]


@seeded
@given(st.sampled_from(list(TRUTH)), st.floats(-6, 6), st.floats(-1000, 1000), st.booleans())
def test_one_column_s_units_and_zero_change_nothing_else(plain, column, power, zero, as_array):
    changed = GIVEN.assign(**{column: (GIVEN[column] + zero) * 10**power})
    filled = changed.copy()
    filled[:] = fill(changed.to_numpy() if as_array else changed, **FIXED)[0]
    filled[column] = filled[column] / 10**power - zero
    assert rmse(filled, plain) < 0.35 * rmse(plain, TRUTH)
    assert rmse(filled, TRUTH) == pytest.approx(rmse(plain, TRUTH), rel=0.05)


@seeded
@given(st.integers(0, TRUTH.shape[1]))
def test_an_empty_column_changes_nothing_else_and_is_called_untested(plain, place):
    beside = GIVEN.copy()
    beside.insert(place, "new", np.nan)
    filled, model = fill(beside, **FIXED)
    assert rmse(filled[plain.columns], plain) < 0.1 * rmse(plain, TRUTH)
    assert (model.report.verdict, model.report.quantities[place].verdict) == ("untested", "untested")
    assert "'new'" in model.report.summary


def test_columns_that_are_forty_magnitudes_apart_keep_their_digits(plain):
    units = np.array([1e-20, 1e20, 1, 1, 1])
    filled, model = fill(GIVEN * units, **FIXED)
    assert rmse(filled / units, plain) < 0.1 * rmse(plain, TRUTH)
    model.save(file := io.BytesIO())
    loaded, cells = tensorfill.load(io.BytesIO(file.getvalue())), np.argwhere(np.ones(model.shape))
    denoised = loaded.predict(cells, denoise=True).reshape(model.shape)
    assert rmse(denoised / units, TRUTH) < 2
    product = (loaded.U * loaded.S) @ loaded.cores[0][..., 0]
    np.testing.assert_allclose(product.transpose(loaded.axis_order)[:, 1], denoised[:, 1])


def test_an_empty_column_s_interval_spans_the_others_levels():
    levels = TRUTH + np.array([100, 900, 400, 1500, 700])
    filled, _ = fill(levels.mask(GIVEN.isna()).assign(s5=np.nan), level=0.9)
    assert (filled.s5_upper - filled.s5_lower).min() > 1000


def test_values_that_span_magnitudes_get_a_log_scale_and_lopsided_intervals():
    truth = np.exp((TRUTH - 50) / 4)
    filled, model = fill(truth.mask(GIVEN.isna()), level=0.9)
    assert set(kinds_of(model)) == {"positive"}
    own = filled[GIVEN.s0.isna()]
    inner = own[(own.s0_lower > truth.s0.min()) & (own.s0_upper < truth.s0.quantile(0.99))]
    assert len(inner) > len(own) / 2
    np.testing.assert_allclose(inner.s0_upper / inner.s0, inner.s0 / inner.s0_lower)
    assert rmse(np.log(own.s0), np.log(truth.s0[own.index])) < 0.35
    model.save_factors(file := io.BytesIO())
    factors = np.load(io.BytesIO(file.getvalue()))
    assert (factors["format_version"], set(factors["links"])) == (2, {"log"})


def test_a_clean_positive_tensor_keeps_its_own_scale():
    rng = np.random.default_rng(0)
    tensor = np.einsum("ir,jr,kr->ijk", *(rng.exponential(size=(20, 2)) for _ in range(3)))
    seen = rng.random(tensor.shape) < 0.3
    model = tensorfill.fit(np.argwhere(seen), tensor[seen], tensor.shape)
    assert (set(kinds_of(model)), model.report.stop_reason) == ({"number"}, "exact_fit")


def test_an_amount_is_exactly_zero_where_that_is_likelier():
    truth = (sensors(600) - 53).clip(lower=0)
    filled, model = fill(truth.mask(hidden := gaps(truth.shape)))
    assert set(kinds_of(model)) == {"amount"}
    found, wanted = filled.to_numpy()[hidden], truth.to_numpy()[hidden]
    assert np.mean((found == 0) == (wanted == 0)) > 0.93
    assert found.sum() == pytest.approx(wanted.sum(), rel=0.1)


@pytest.mark.parametrize("lowest", [0, -180])
def test_an_angle_wraps(lowest):
    truth = TRUTH.assign(vane=(40 * drift(3, len(TRUTH), 1, 0.97)[:, 0]) % 360 + lowest)
    filled, model = fill(truth.assign(vane=truth.vane.mask(hidden := GIVEN.s0.isna())))
    assert kinds_of(model)[-1] == "angle"
    assert filled.vane.between(lowest, lowest + 360).all()
    assert np.abs((filled.vane - truth.vane + 180) % 360 - 180)[hidden].mean() < 15
    assert model.report.holdout.rmse < 25


def test_a_binary_column_is_predicted_as_a_chance_and_filled_with_the_likelier_value():
    rng = np.random.default_rng(0)
    cause = rng.standard_normal(800)
    table = pd.DataFrame(cause[:, None] + 0.2 * rng.standard_normal((800, 3)), columns=list("abc"))
    hidden, chances = rng.random(800) < 0.3, expit(2.5 * cause)
    filled, model = fill(table.assign(ill=np.where(hidden, np.nan, rng.random(800) < chances)), level=0.9)
    found = model.predict(np.column_stack([np.flatnonzero(hidden), np.full(hidden.sum(), 3)]))
    assert rmse(found, chances[hidden]) < 0.13
    np.testing.assert_array_equal(filled.ill[hidden], found > 0.5)
    np.testing.assert_array_equal(filled.ill_lower[hidden], found > 0.9)


def test_a_binary_matrix_is_fitted_by_its_own_likelihood():
    rng = np.random.default_rng(0)
    truth = expit(40 * np.outer(*rng.standard_normal((2, 300))))
    outcomes, seen = 1.0 * (rng.random(truth.shape) < truth), rng.random(truth.shape) < 0.2
    chances = tensorfill.fit(np.argwhere(seen), outcomes[seen], truth.shape).predict(np.argwhere(~seen))
    # Least squares, with the same logistic readout, is 19% above the true chances' error.
    assert rmse(chances, outcomes[~seen]) < 1.12 * rmse(truth[~seen], outcomes[~seen])


def test_each_column_keeps_within_the_limits_that_its_values_pile_up_against():
    truth = TRUTH.assign(humidity=(2 * TRUTH.s4 - 8).clip(upper=100), celsius=TRUTH.s0 - 50)
    filled, model = fill(truth.mask(gaps(truth.shape, 3)), level=0.99)
    assert [each.bounds for each in model.report.quantities[-2:]] == [(0, 100), (None, None)]
    assert filled.humidity_upper.max() == 100


def test_a_thermometer_that_was_down_through_the_only_frost_is_filled_below_zero():
    weather = 12 + 2 * drift(0, 600, 1)
    weather[300:360, 0] -= 22 * np.hanning(60)
    truth = hourly(weather + 0.3 * drift(1, 600, 4, 0)).add_prefix("s")
    truth["dust"] = np.exp(0.4 * drift(2, 600, 1)[:, 0])
    table = truth.mask(gaps(truth.shape, 3, 0.05))
    table.iloc[295:365, 0] = np.nan
    filled, model = fill(table)
    assert filled.s0[325:335].max() < -4
    assert [each.bounds[0] for each in model.report.quantities[::4]] == [None, 0]
    assert fill(table, bounds={"s0": (0, None)})[0].s0.min() == 0


def test_a_loss_is_deduced_although_every_observed_profit_is_positive():
    rng = np.random.default_rng(0)
    revenue = rng.integers(100, 200, 80)
    profit = np.append(-30.0, rng.integers(10, 60, 79))
    table = pd.DataFrame({"revenue": 1.0 * revenue, "cost": revenue - profit, "profit": profit})
    table.loc[::8, "profit"] = np.nan
    assert fill(table)[0].profit[0] == pytest.approx(-30, abs=0.01)


def test_a_trend_that_is_carried_back_to_before_a_series_began_stops_at_zero():
    rng, steps = np.random.default_rng(0), np.arange(200)
    sales = np.where(steps >= 150, steps - 130 + 0.02 * rng.standard_normal(200), np.nan)
    assert fill(hourly({"sales": sales, "staff": 50 + drift(0, 200, 1)[:, 0]}))[0].sales.min() >= 0


def test_a_floor_that_a_column_has_touched_holds_whatever_its_neighbours_do():
    level = 9 + 2 * drift(0, 600, 1)[:, 0]
    level[300:360] -= 22 * np.hanning(60)
    level[[50, 150, 450]] = -0.1
    table = hourly({"level": level, "twin": level + 0.1 * drift(1, 600, 1)[:, 0], "depth": level.clip(0)})
    table.iloc[295:365, 2] = np.nan
    assert fill(table)[0].depth.min() == 0


def test_a_matrix_whose_columns_are_too_short_to_test_reports_its_error_over_all_of_them():
    rng = np.random.default_rng(0)
    truth = rng.standard_normal((60, 2)) @ rng.standard_normal((2, 40))
    noisy = truth + 0.1 * rng.standard_normal(truth.shape)
    matrix = np.where(gaps(truth.shape, share=0.5), np.nan, noisy)
    report = tensorfill.impute(matrix, return_model=True)[1].report
    assert report.verdict == "untested"
    assert f"its error was {report.holdout.over_rival:.2g} times the best simple rule's" in report.summary
    assert report.holdout.over_rival < 0.5


def test_a_constant_column_is_filled_with_exactly_its_value():
    assert set(fill(GIVEN.assign(snow=GIVEN.s0 * 0))[0].snow) == {0}


def test_kinds_bounds_and_order_are_open_to_the_user():
    _, model = fill(GIVEN, kinds={"s1": "positive"}, bounds={"s0": (45, 55), 4: (None, 60)}, ordered=[])
    assert kinds_of(model)[:3] == ["number", "positive", "number"]
    assert [each.bounds for each in model.report.quantities[::2]] == [(45, 55), (0, None), (None, 60)]
    assert model.report.ordered_axes == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kinds": {"s9": "angle"}}, "kinds: there is no quantity 's9'"),
        ({"kinds": {"s1": "binary"}}, "'s1' holds .* but binary values are 0 or 1"),
        ({"bounds": {"s1": (2, 1)}}, "lowest estimate must come first"),
        ({"ordered": ["when"]}, "ordered: there is no axis 'when'; give 0 to 1, or one of 'time'"),
    ],
)
def test_a_wrong_kind_bound_or_axis_is_refused_by_name(options, message):
    with pytest.raises(tensorfill.InputError, match=message):
        fill(GIVEN, **options)


@pytest.mark.parametrize("rows", ["logged", "sorted by class", "sorted by one column"])
def test_unlabelled_rows_are_ordered_only_if_neighbours_are_more_alike_than_rows_a_few_apart(rows):
    noise = np.random.default_rng(0).standard_normal((300, 4))
    table = {
        "logged": drift(0, 300, 4, 0.7),
        "sorted by class": noise + 3 * noise[:3].repeat(100, 0),
        "sorted by one column": noise[np.argsort(noise[:, 0])],
    }[rows]
    seen = ~gaps(table.shape)
    cells = settled(check_observations(np.argwhere(seen), table[seen], table.shape), Parameters())
    assert (cells.axes[0].ordered, cells.quantity_axis) == (rows == "logged", 1)


def test_the_identifiers_of_many_sparse_ratings_are_never_taken_for_an_order():
    shape = (6000, 400)
    axes = tuple(Axis(labels=tuple(map(str, range(size)))) for size in shape)
    for rng in map(np.random.default_rng, range(12)):
        indices = np.argwhere(rng.random(shape) < 0.012)
        cells = check_observations(indices, rng.integers(1, 6, len(indices)), shape)
        assert not any(axis.ordered for axis in settled(replace(cells, axes=axes), Parameters()).axes)


STEPS = np.arange(len(TRUTH))
METERS = TRUTH.cumsum() + 1e5
FAULTS = {
    "spike": (TRUTH, TRUTH.s0.mask(STEPS % 60 == 31, 2000 + STEPS)),
    "stuck": (TRUTH, TRUTH.s0.mask((STEPS >= 100) & (STEPS < 140), 70)),
    "shift": (METERS, METERS.s0 - (STEPS >= 156) * METERS.s0.iloc[155]),
}


@pytest.mark.parametrize("kind", FAULTS)
def test_faulty_readings_spoil_nothing_come_back_untouched_and_are_named(kind):
    (truth, column), hidden = FAULTS[kind], GIVEN.isna()
    given_faulty = truth.assign(s0=column).mask(hidden)
    (before, sound), (after, model) = fill(truth.mask(hidden)), fill(given_faulty)
    assert sound.report.faults == []
    assert [(each.kind, {cell[1] for cell in each.indices}) for each in model.report.faults] == [(kind, {0})]
    assert any("'s0' at '2024-01" in warning for warning in model.report.warnings)
    assert after.mask(hidden).equals(given_faulty)
    wanted = truth.assign(s0=column) if kind == "shift" else truth
    assert rmse((after - wanted).where(hidden, 0), 0) < 1.25 * rmse(before, truth)


def test_a_heavy_tail_and_an_event_in_every_column_are_no_faults():
    storm = TRUTH.mask((STEPS == 100)[:, None].repeat(5, 1), 500)
    tails = TRUTH + np.random.default_rng(0).standard_t(2, TRUTH.shape)
    assert [fill(table, max_iterations=3)[1].report.faults for table in (storm, tails)] == [[], []]


def test_a_far_group_of_records_is_no_fault_if_another_column_shows_it_too():
    rng = np.random.default_rng(0)
    size = np.where(np.arange(600) % 25, 10, 1000) * rng.uniform(0.8, 1.2, 600)
    truth = pd.DataFrame({"size": size, "cost": size * np.exp(rng.normal(0, 0.1, 600)) + rng.pareto(1, 600)})
    filled, model = fill(truth.mask(hidden := gaps(truth.shape)), kinds="number")
    large = hidden[:, 0] & ~hidden[:, 1] & (size > 100)
    assert model.report.faults == []
    assert large.any()
    assert np.allclose(filled["size"][large], size[large], rtol=0.6)


def test_a_saved_model_answers_alike_with_every_kind_and_fault():
    table = TRUTH.assign(
        s0=FAULTS["spike"][1],
        s1=FAULTS["shift"][1],
        s2=np.exp((TRUTH.s2 - 50) / 4),
        s3=(TRUTH.s3 - 52).clip(lower=0),
        s4=1.0 * (TRUTH.s4 > 50),
        direction=10 * (TRUTH.s0 - 50) % 360,
    )
    _, model = fill(table.mask(gaps(table.shape, 3)))
    assert len(set(kinds_of(model))) == 5
    assert len(model.report.faults) == 2
    model.save(file := io.BytesIO())
    cells, loaded = np.argwhere(np.ones(model.shape)), tensorfill.load(io.BytesIO(file.getvalue()))
    np.testing.assert_array_equal(loaded.query(cells, 0.9), model.query(cells, 0.9))
    assert loaded.report == model.report
