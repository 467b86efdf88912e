"""Random trees, averaged and boosted."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.ensemble import ExtraTreesRegressor

from tensorfill.solver.experts.forests import Forest
from tensorfill.solver.kernels.trees import descend
from tensorfill.solver.measures import rms


def problem(rows, width, seed=0):
    features = np.random.default_rng(seed).standard_normal((rows, width))
    features[:, 2] = 7  # a constant, which no split may use
    return features, np.column_stack([np.sin(2 * features[:, 0]) * features[:, -1], features[:, 1] > 0])


def forest(features, targets, least_rows=1, most_rows=10**6):
    return Forest.averaged(features, targets, 6, least_rows, most_rows, np.random.default_rng(0))


@pytest.mark.parametrize("width", [4, 16, 35])
def test_a_forest_is_as_good_as_scikit_learns(width):
    (features, targets), (new, truth) = problem(1500, width), problem(1500, width, seed=1)
    theirs = ExtraTreesRegressor(40, max_features=min(6, width), random_state=0).fit(features, targets)
    assert rms(forest(features, targets).predict(new) - truth) < 1.1 * rms(theirs.predict(new) - truth)


def test_full_trees_give_back_their_targets():
    features, targets = problem(300, 5)
    assert forest(features, targets).predict(features) == pytest.approx(targets, abs=1e-5)


def test_a_leaf_has_its_least_rows_and_a_tree_its_most():
    features, targets = problem(300, 16)
    for tree in forest(features, targets, least_rows=4).trees:
        assert np.unique(descend(tree, features.astype(np.float32)), return_counts=True)[1].min() >= 4
    assert max(len(tree.means) for tree in forest(features, targets, most_rows=50).trees) == 99


def test_rows_that_cannot_be_told_apart_get_their_mean():
    assert forest(np.ones((9, 3)), np.arange(9.0)[:, None]).predict(np.zeros((1, 3))) == pytest.approx(4)


def test_boosting_finds_the_chances_of_levels():
    (features, _), (new, _) = problem(3000, 6), problem(1000, 6, seed=1)
    random = np.random.default_rng(2)

    def chances(rows):
        return softmax(np.column_stack([2 * rows[:, 0], np.abs(rows[:, 5]), 0 * rows[:, 0]]), 1)

    levels = random.multinomial(1, chances(features)).astype(float)
    found = softmax(Forest.boosted(features, levels, random).predict(new), 1)
    assert rms(found - chances(new)) < 0.45 * rms(levels.mean(0) - chances(new))
