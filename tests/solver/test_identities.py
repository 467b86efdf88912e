"""Exact linear relations between columns, which the filled values must keep."""

import numpy as np
import pandas as pd
import pytest

import tensorfill
from tensorfill.solver.predict import identities
from tests.solver.test_quantities import fill, gaps, hourly

pytestmark = pytest.mark.filterwarnings("ignore::tensorfill.FillWarning")

PARTS = ["rent", "food", "travel"]


def budgets(rows=300, seed=0):
    """Skewed parts, which are fitted as logs; their total; that total in another currency; and two bystanders."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(np.exp(rng.normal(5, 1, (rows, 3))).round(2), columns=PARTS)
    total = table.sum(axis=1)
    return table.assign(
        total=total,
        euros=(0.9137 * total).round(2),
        age=rng.normal(40, 10, rows),
        home=rng.choice(["flat", "house"], rows),
    )


def assert_deduced(filled, given, truth):
    """A part is deduced from either total, even where the one that sums it is itself a gap."""
    is_alone = (given[PARTS].isna().sum(axis=1) == 1) & given[["total", "euros"]].notna().any(axis=1)
    assert is_alone.sum() > 10
    assert np.allclose(filled[PARTS][is_alone], truth[PARTS][is_alone], atol=0.03)
    return is_alone


@pytest.mark.parametrize("unit", [1, 1e-30, 1e40])
def test_a_gap_that_a_total_settles_is_deduced_and_has_a_narrow_interval(unit):
    truth = budgets()
    given = truth.mask(gaps(truth.shape, 1, 0.15))
    money = dict.fromkeys([*PARTS, "total", "euros"], unit)
    filled, _ = fill(given.assign(**{name: given[name] * unit for name in money}), level=0.9, missing="none")
    filled = filled.select_dtypes(float) / unit
    is_deduced = assert_deduced(filled, given, truth) & given.rent.isna()
    assert (filled.rent_upper - filled.rent_lower)[is_deduced].max() < 0.1
    assert truth.rent.between(filled.rent_lower, filled.rent_upper)[given.rent.isna()].mean() > 0.8


def test_several_gaps_in_a_row_add_up_to_its_total():
    truth = budgets()
    given = truth.mask(gaps(truth.shape, 1, 0.15))
    filled, _ = fill(given)
    several = (given[PARTS].isna().sum(axis=1) > 1) & given.total.notna()
    assert np.median(np.abs(filled[PARTS].sum(axis=1) - filled.total)[several]) < 0.02


def test_new_rows_and_updates_are_deduced_too():
    truth = budgets(400)
    given = truth.mask(gaps(truth.shape, 1, 0.15))
    model = fill(given[:320])[1]
    for way in ("model", "update"):
        assert_deduced(tensorfill.impute(given[320:], **{way: model}), given[320:], truth[320:])


def test_series_that_have_a_total_are_deduced_and_the_report_shows_it():
    parts = np.exp(np.random.default_rng(0).normal(3, 1, (400, 3)))
    truth = hourly(np.column_stack([parts, parts.sum(1)]))
    filled, model = fill(truth.mask(gaps(truth.shape) & (np.arange(4) == 0)))
    assert np.allclose(filled, truth)
    assert model.report.holdout.rmse < 1e-6


def test_a_close_relation_that_is_not_exact_is_left_to_the_experts():
    truth = budgets().drop(columns="euros")
    truth["total"] += np.random.default_rng(1).normal(0, 3, len(truth))
    given = truth.mask(gaps(truth.shape, 1, 0.15))
    filled, _ = fill(given)
    has_one_gap = given[[*PARTS, "total"]].isna().sum(axis=1) == 1
    assert np.median(np.abs(filled[PARTS].sum(axis=1) - filled.total)[has_one_gap]) > 1


def test_a_relation_that_smooth_series_keep_only_for_a_while_is_no_identity():
    rng, steps = np.random.default_rng(0), np.arange(1000)[:, None]
    truth = np.sin(steps * rng.uniform(0.02, 0.3, 20) + rng.uniform(0, 6, 20))
    given = np.where((rng.random(truth.shape) < 0.6) & (steps >= 40), np.nan, truth)
    assert identities._search(given, truth) == []


def test_a_trend_that_is_straight_for_a_while_is_no_identity_with_the_year():
    years = np.arange(1960.0, 2010)
    rows = np.column_stack([years, np.exp(years / 500)])
    assert identities._search(rows, rows) == []


def test_no_identity_is_solved_for_a_column_that_hardly_enters_it():
    rng = np.random.default_rng(0)
    first, second, slight = rng.normal(0, 100, (3, 200))
    total = (first + second + 0.02 * slight).round()
    truth = pd.DataFrame({"first": first, "second": second, "slight": slight, "total": total})
    given = truth.assign(slight=truth.slight.mask(truth.index >= 150))
    given.loc[150:, "total"] += 30  # a fee that came in later
    assert fill(given)[0].slight[150:].abs().max() < truth.slight.abs().max()


def test_an_identity_is_less_sure_far_from_the_rows_that_it_was_learnt_from():
    metres = np.random.default_rng(0).uniform(100, 101, 50)
    rows = np.column_stack([metres, metres / 0.3048]).round(2)
    (found,) = identities._search(rows, rows)
    near, far = found.errors(np.array([[100.5, 329.7], [1000, 3280.8]])[:, found.columns])[:, 0]
    assert near < 1.1 * found.error < far / 100
