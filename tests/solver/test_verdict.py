"""The holdout looks like the real gaps, and the verdict on it cannot flatter."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import tensorfill
from tensorfill.core.axes import Axis
from tensorfill.core.checks import check_observations
from tensorfill.solver.holdout.split import like_the_gaps
from tests.solver.test_quantities import GIVEN, TRUTH, drift, fill, gaps, hourly, rmse, sensors
from tests.support.manual import examples

pytestmark = pytest.mark.filterwarnings("ignore::tensorfill.FillWarning")


def held_out(missing):
    """Of a table of series with these gaps."""
    indices = np.argwhere(~missing)
    cells = check_observations(indices, np.ones(len(indices)), missing.shape)
    split = like_the_gaps(
        replace(cells, axes=(Axis(ordered=True), Axis(quantities=True))), 0.1, np.random.default_rng(0)
    )
    held = np.zeros(missing.shape, bool)
    held[tuple(indices[split.held].T)] = True
    return held


def test_cells_are_held_out_of_the_columns_that_have_gaps_in_runs_as_long():
    missing = gaps((3000, 4), 24, 0.1) & [False, False, True, False]
    held = held_out(missing)
    assert held.any(0).tolist() == [False, False, True, False]
    assert held.sum() / np.sum(held[1:] & ~held[:-1]) > 18


def test_whole_rows_are_held_out_where_whole_rows_are_lost():
    held = held_out(gaps((600, 1), 3).repeat(5, 1))
    assert held.sum() > 200
    assert np.array_equal(held.any(1), held.all(1))


def test_the_end_of_a_series_is_held_out_where_its_end_is_lost():
    held = held_out((np.arange(500) >= 460)[:, None] & [True, False, False])
    assert np.argwhere(held).tolist() == [[row, 0] for row in range(420, 460)]


@pytest.mark.parametrize("kept", [48, 84, 250])
def test_a_lost_end_that_is_too_long_to_imitate_is_still_imitated_at_the_end(kept):
    hidden = (np.arange(500) >= kept)[:, None] & [True, False, False]
    for held in (held_out(hidden), held_out(hidden[::-1])[::-1]):
        rows = np.flatnonzero(held[:, 0]).tolist()
        assert rows == list(range(kept - max(len(rows), kept // 4), kept))


def test_a_gap_too_long_to_imitate_whole_is_imitated_in_part():
    hidden = (np.abs(np.arange(500) - 300) < 170)[:, None] & [True, False, False]
    rows = np.flatnonzero(held_out(hidden)[:, 0])
    assert np.sum(np.diff(rows) == 1) > 40


def test_every_method_is_scored_on_the_same_cells_and_one_that_cannot_fill_lost_rows_shows_it():
    truth = sensors(600)
    hidden, reports = gaps((600, 1), 3).repeat(5, 1), []
    for method in ("auto", "soft-impute", "convex-tucker"):
        filled, model = fill(truth.mask(hidden), method=method)
        assert rmse(filled[hidden[:, 0]], truth[hidden[:, 0]]) == pytest.approx(
            model.report.holdout.rmse, rel=0.3
        )
        reports.append(model.report)
    assert [report.verdict for report in reports] == ["fair", "poor", "poor"]
    for report in reports:
        assert report.holdout.sample.actual == pytest.approx(reports[0].holdout.sample.actual)


def test_the_verdict_is_the_worst_quantity_s_and_names_it():
    noise = np.random.default_rng(9).normal(1000, 5, len(TRUTH))
    report = fill(GIVEN.assign(dice=np.where(GIVEN.s0.isna(), np.nan, noise)))[1].report
    assert (report.verdict, report.quantities[-1].verdict, report.quantities[2].verdict) == (
        "poor",
        "poor",
        "good",
    )
    assert report.summary.startswith("The fit is poor for 'dice'")
    assert fill(GIVEN.assign(dice=noise))[1].report.verdict != "poor"  # it has no gap to fill


def test_a_series_that_nothing_else_explains_is_filled_as_well_as_by_interpolation():
    truth = sensors(900).assign(pressure=1013 + 8 * drift(5, 900, 1, 0.99)[:, 0])
    hidden = gaps((900, 1), 12)[:, 0]
    filled, model = fill(given := truth.assign(pressure=truth.pressure.mask(hidden)))
    assert rmse(filled, truth) < 1.1 * rmse(given.interpolate(limit_direction="both"), truth)
    assert (model.report.verdict, model.report.holdout.rival) == ("fair", "interpolation")


def test_no_quantity_is_called_good_that_did_worse_than_its_rival():
    truth = sensors(120, 30)
    report = fill(truth.mask(gaps(truth.shape)))[1].report
    good = [each for each in report.holdout.quantities if report.quantities[each.index].verdict == "good"]
    assert len(good) > 2
    assert max(each.over_rival for each in good) < 1


def test_the_last_cycle_is_a_rival():
    rng = np.random.default_rng(0)
    table = hourly(np.tile(rng.standard_normal((24, 2)), (20, 1)) + 0.1 * rng.standard_normal((480, 2)))
    assert fill(table.mask(gaps(table.shape, 6)))[1].report.holdout.rival == "the last cycle"


@pytest.mark.parametrize("method", ["auto", "soft-impute", "cp"])
def test_a_fit_that_time_cuts_short_is_no_worse_than_the_rival(method):
    filled, model = fill(GIVEN, method=method, time_limit=1e-9)
    assert model.report.stop_reason == "time_limit"
    assert rmse(filled, TRUTH) < 1.05 * rmse(GIVEN.interpolate(limit_direction="both"), TRUTH)


def test_impute_warns_of_a_fit_not_to_be_trusted_and_of_gaps_that_remain():
    noise = pd.DataFrame(
        np.random.default_rng(0).normal([45, 170, 37], [12, 9, 0.4], (300, 3)), columns=list("abc")
    )
    with pytest.warns(tensorfill.FillWarning, match="no better than the mean"):
        fill(noise.mask(gaps(noise.shape)))
    with pytest.warns(tensorfill.FillWarning, match="Gaps remain in 'remark'"):
        fill(GIVEN.assign(remark=np.resize(["checked", None, "cleaned"], len(GIVEN))))
    with warnings.catch_warnings(action="error", category=tensorfill.FillWarning):
        fill(GIVEN)


def test_the_manual_s_example_runs():
    exec(examples("docs/tables.md", "python")[0], {})
