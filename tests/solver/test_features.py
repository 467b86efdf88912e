import numpy as np
import pandas as pd
import pytest

import tensorfill

RNG = np.random.default_rng(0)
FEATURES = RNG.normal(size=(150, 3))
TRUTH = FEATURES @ RNG.normal(size=(3, 20))
SEEN = np.argwhere((RNG.random(TRUTH.shape) < 0.25) & (np.arange(150) >= 15)[:, None])
COLD = np.argwhere(np.ones((15, 20)))


def fit(**parameters):
    values = TRUTH[tuple(SEEN.T)] + np.random.default_rng(1).normal(0, 0.2, len(SEEN))
    return tensorfill.fit(SEEN, values, TRUTH.shape, **parameters)


def test_slices_with_no_cells_are_filled_from_features_that_may_have_gaps():
    model = fit(features={0: np.where(np.eye(150, 3, -40), np.nan, FEATURES)})
    lower, upper = model.interval(COLD)
    assert np.std(model.predict(COLD) - TRUTH[:15].ravel()) < 0.15 * TRUTH.std()
    assert np.mean(upper - lower) < 2 * TRUTH.std()
    assert model.report.featured_axes == [0]


def test_chains_go_on_when_the_holdout_gives_back_slices_that_add_to_the_features_rank():
    features = np.hstack([FEATURES, np.eye(150)])
    cells = SEEN[
        np.unique(SEEN[:, 0], return_index=True)[1][::2].tolist() + list(range(len(SEEN) - 200, len(SEEN)))
    ]
    cells = np.unique(cells, axis=0)
    model = tensorfill.fit(
        cells, (TRUTH + 9 * FEATURES[:, :1])[tuple(cells.T)], TRUTH.shape, features={0: features}
    )
    assert model.report.featured_axes == [0]
    assert np.isfinite(model.predict(COLD)).all()


def test_useless_features_change_nothing():
    useless = fit(features={0: np.random.default_rng(2).normal(size=(150, 3))}, method="cp")
    np.testing.assert_array_equal(useless.predict(COLD), fit(method="cp").predict(COLD))
    assert useless.report.featured_axes == []


@pytest.mark.parametrize(
    "features", [{0: FEATURES[:9]}, {5: FEATURES}, {0: [["high"]]}, {0: [[np.inf]] * 150}]
)
def test_wrong_features_are_refused(features):
    with pytest.raises(tensorfill.InputError, match=r"^features"):
        fit(features=features)


def test_a_tables_columns_that_follow_from_an_axis_are_used_unasked():
    rng = np.random.default_rng(0)
    heights, coastal = rng.uniform(0, 2, 60).round(2), np.arange(60) % 2
    table = pd.DataFrame(
        [(f"s{n}", f"crop{crop}") for n in range(60) for crop in range(8)], columns=["site", "crop"]
    )
    site, crop = np.divmod(np.arange(480), 8)
    truth = 30 + heights[site] * (crop - 6) * 2 + 5 * coastal[site] * (crop % 2) + rng.normal(0, 0.1, 480)
    table = table.assign(
        harvest=np.where((site < 4) | (rng.random(480) < 0.2), np.nan, truth),
        height=heights[site],
        region=np.where(coastal[site], "coast", "inland"),
    )
    filled, model = tensorfill.impute(table, return_model=True)
    assert model.axes[0].feature_names == ("height", "region=coast", "region=inland")
    assert np.abs(filled.harvest - truth)[site < 4].mean() < 0.5
