"""The cross-fit, the correction and the intervals, each on errors whose structure is known."""

from dataclasses import replace

import numpy as np
import pytest

from tensorfill.core.axes import Axis
from tensorfill.core.checks import check_observations
from tensorfill.solver.holdout.cross_fit import cross_fit, errors_of_the_best, parts_of
from tensorfill.solver.holdout.scores import conformal_quantile
from tensorfill.solver.holdout.split import like_the_gaps, single_cells
from tensorfill.solver.predict.correction import Correction, Neighbourhood
from tensorfill.solver.predict.judging import judge
from tensorfill.solver.prepare.folding import Fold
from tensorfill.solver.prepare.quantities import Quantities
from tests.support.tensors import sample

SHAPE = (200, 60)
PLAIN = Quantities(None, np.zeros(1), np.ones(1), np.array([[-np.inf], [np.inf]]), np.zeros(1, np.int8))


def normal(seed, shape=SHAPE):
    return np.random.default_rng(seed).standard_normal(shape)


def judged(errors, share=0.8):
    """The judgement of a model that estimates 0 everywhere. Also the observed cells, and the gaps."""
    cells = check_observations(*sample(errors, share))
    split, is_gap = single_cells(cells, 0.2, np.random.default_rng(0)), np.ones(errors.shape, bool)
    is_gap[tuple(cells.indices.T)] = False
    gaps = np.argwhere(is_gap).astype(np.int32, order="C")
    return judge(cells, split, np.zeros(len(cells)), 1, PLAIN, improves=True), cells, gaps


def test_each_part_is_answered_from_the_others_and_in_order():
    parts, values = np.repeat([0, 1, 3], [2, 1, 2]), np.array([1.0, 2, 4, 8, 16])
    answers = cross_fit(parts, lambda others, own: values[others].sum() + values[own] / 100)
    np.testing.assert_allclose(answers, [28.01, 28.02, 27.04, 7.08, 7.16])


def test_no_gap_is_shared_between_parts_unless_it_is_the_whole_holdout():
    assert parts_of(np.repeat([7, 3, 9, 4], [3, 4, 1, 2])).tolist() == [0, 0, 0, 1, 1, 1, 1, 3, 4, 4]
    assert parts_of(np.zeros(10, int)).tolist() == [0, 0, 1, 1, 2, 2, 3, 3, 4, 4]


def test_choosing_among_equal_models_does_not_flatter_errors_that_a_gap_shares():
    indices = np.argwhere((np.random.default_rng(0).random((40, 20, 1)) < 0.7) & np.ones(30, bool))
    cells = check_observations(indices, np.ones(len(indices)), (40, 20, 30))
    split = like_the_gaps(cells, 0.1, np.random.default_rng(0))
    fibres = tuple(cells.indices[split.held, :2].T)
    chosen = [
        errors_of_the_best(split.parts, [each[fibres] for each in normal(seed, (200, 40, 20))])
        for seed in range(10)
    ]
    assert np.std(chosen) == pytest.approx(1, abs=0.08)


def test_an_axis_keeps_its_facts_through_folding_and_reordering():
    hours, columns = Axis("time", cycles=(24, 168)), Axis("column", ("a", "b"), quantities=True)
    cells = replace(check_observations([[30, 1]], [1], (480, 2)), axes=(hours, columns))
    moved = Fold.of(cells.shape, {0: [20, 24]}).observations(cells).transposed([2, 0, 1])
    assert moved.axes == (columns, Axis("time", cycles=(7,)), Axis("time"))
    assert (moved.quantity_axis, moved.shape, moved.indices.tolist()) == (0, (2, 20, 24), [[1, 1, 6]])


def test_errors_that_wander_along_one_axis_are_corrected_along_it_alone():
    errors = normal(0).cumsum(0) / 10
    judgement, cells, gaps = judged(errors)
    correction = Correction(judgement.calibration.correction_weights, cells.values.astype(np.float32))
    assert correction.axes == [0]
    shifts, _ = Neighbourhood(cells, correction).apply(gaps, np.zeros(len(gaps)))
    assert np.std(shifts - errors[tuple(gaps.T)]) < 0.12  # a step is 0.1, and the errors are about 1


@pytest.mark.parametrize("shape", [SHAPE, (40, 12)])
def test_correcting_independent_errors_does_no_harm(shape):
    for seed in range(10):
        judgement, cells, gaps = judged(normal(seed, shape))
        if (weights := judgement.calibration.correction_weights) is not None:
            neighbourhood = Neighbourhood(cells, Correction(weights, cells.values.astype(np.float32)))
            shifts, _ = neighbourhood.apply(gaps, np.zeros(len(gaps)))
            assert shifts.std() < 0.2  # which adds 2% to the error
        assert judgement.estimates.std() < 0.2


@pytest.mark.parametrize("level", [0.5, 0.9, 0.99])
def test_intervals_cover_quiet_and_noisy_slices_alike(level):
    errors = normal(0) * np.resize([0.1, 1], SHAPE[1])
    judgement, _, gaps = judged(errors, share=0.5)
    intervals = judgement.calibration.intervals
    half = intervals.expected_error(gaps, np.zeros(len(gaps))) * conformal_quantile(intervals.ratios, level)
    inside = np.abs(errors[tuple(gaps.T)]) <= half
    for is_noisy in (0, 1):
        assert inside[gaps[:, 1] % 2 == is_noisy].mean() == pytest.approx(
            level, abs=0.1 * (1 - level) + 0.025
        )


@pytest.mark.parametrize("count", [5, 20, 500])
def test_a_quantile_from_few_errors_covers_at_least_its_level(count):
    samples = np.sort(np.random.default_rng(0).exponential(size=(2000, count)))
    covered = np.mean([1 - np.exp(-conformal_quantile(each, 0.9)) for each in samples])
    assert 0.9 <= covered < 0.96
