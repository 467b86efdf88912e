import numpy as np
import pandas as pd
import polars as pl
import pytest

import tensorfill
from tests.support.tables import meters, write

TRUTH, GIVEN = meters(30)


@pytest.fixture(scope="module")
def model():
    return tensorfill.impute(GIVEN[:-48], return_model=True, max_iterations=10)[1]


def test_forecasts_beat_the_last_cycle_and_their_intervals_widen_and_cover():
    losses, covered = [], []
    for end in range(400, 700, 50):
        filled = tensorfill.impute(GIVEN[:end], horizon=24, level=0.9, max_iterations=4)
        assert filled.index.equals(TRUTH.index[: end + 24])
        values, truth = filled[TRUTH.columns].to_numpy(), TRUTH[end : end + 24].to_numpy()
        losses.append([np.square(each - truth).mean() for each in (values[-24:], values[-48:-24])])
        lower, upper = (filled[-24:].filter(like=side).to_numpy() for side in ("_lower", "_upper"))
        assert (np.diff(upper - lower, axis=0) > 0).all()
        covered.append((lower < truth) & (truth < upper))
    assert np.divide(*np.mean(losses, 0)) < 0.8
    assert 0.82 < np.mean(covered) < 0.99


def test_empty_rows_after_a_models_last_time_are_forecast(model):
    later = GIVEN[-60:].copy()
    later[12:] = np.nan
    expected = tensorfill.impute(GIVEN[:-48], model=model, horizon=48)[-48:]
    pd.testing.assert_frame_equal(tensorfill.impute(later, model=model)[-48:], expected, check_freq=False)


@pytest.mark.parametrize(
    ("frequency", "pattern"),
    [
        ("h", "%d.%m.%Y %H:%M"),
        ("B", "%m/%d/%Y"),
        ("ME", "%Y-%m-%d"),
        ("MS", "%Y-%m"),
        ("YS", "%Y"),
        ("D", "%Y,%m,%d"),
    ],
)
def test_later_times_are_spelled_as_the_files_are(tmp_path, frequency, pattern):
    times = pd.date_range("1980-01-01", periods=46, freq=frequency).strftime(pattern)
    header = {"%Y": "year", "%Y,%m,%d": "year,month,day"}.get(pattern, "time")
    rows = [f"{time},{number + 0.5},{number % 7 + 0.25}" for number, time in enumerate(times[:40])]
    source = write(tmp_path, "\n".join([f"{header},a,b", *rows]))
    tensorfill.impute_file(
        source,
        tmp_path / "out.csv",
        horizon=6,
        max_iterations=4,
        date_order="day-first" if "." in pattern else "month-first",
    )
    added = [line.rsplit(",", 2) for line in (tmp_path / "out.csv").read_text().splitlines()[41:]]
    assert [row[0] for row in added] == list(times[40:])
    assert [float(row[1]) for row in added] == pytest.approx(np.arange(40, 46) + 0.5, abs=1)


def test_a_long_table_and_an_array_get_longer_too():
    long = pl.from_dict(GIVEN[:120].reset_index().to_dict("list")).unpivot(index="time").drop_nans()
    filled = tensorfill.impute(long, horizon=2, rows="given", max_iterations=4)
    assert (filled.height - long.height, filled["time"].max()) == (10, TRUTH.index[121])
    array = tensorfill.impute(GIVEN.to_numpy()[:120], horizon=3, max_iterations=4)
    assert array.shape == (123, 5)
    assert np.abs(array[120:] - TRUTH[120:123]).max(axis=None) < 4


def test_a_table_with_no_times_is_told_what_a_horizon_needs():
    with pytest.raises(tensorfill.InputError, match="name it in ordered"):
        tensorfill.impute(np.random.default_rng(0).normal(size=(40, 3)), horizon=2, max_iterations=4)


def test_a_column_of_integers_that_only_some_added_rows_can_have_becomes_nullable():
    rat, day = np.divmod(np.arange(120), 20)
    weights = 200 + 30 * rat + 2.0 * day + np.random.default_rng(0).normal(size=120)
    given = pd.DataFrame({"rat": rat, "day": day, "weight": weights, "phase": day // 10})[1:]
    filled = tensorfill.impute(
        given, axes=["rat", "day"], value=["weight"], horizon=2, ordered=["day"], max_iterations=4
    )
    assert len(filled) == 6 * 22
    assert filled.phase[filled.day < 20].tolist() == (day // 10).tolist()
    assert filled.phase[filled.day >= 20].isna().all()
