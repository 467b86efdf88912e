import numpy as np
import pytest

import tensorfill
from tests.support.tensors import random_train, sample


def cp_tensor(shape, rank, seed=0):
    rng = np.random.default_rng(seed)
    return np.einsum("ir,jr,kr->ijk", *(rng.random((size, rank)) + 0.2 for size in shape))


def filled(model):
    return model.predict(np.argwhere(np.ones(model.shape))).reshape(model.shape)


@pytest.mark.parametrize("method", ["auto", "soft-impute"])
@pytest.mark.parametrize("axis", [0, 1, 2])
def test_new_slices_of_a_low_rank_tensor_are_recovered(axis, method):
    tensor = cp_tensor((22, 14, 18), 2)
    old, new = np.split(tensor, [-3], axis)
    model = tensorfill.fit(*sample(old, 0.5), method=method)
    before = filled(model)
    added = model.transform(*sample(new, 0.15)[:2], axis=axis)
    assert added.shape == new.shape
    np.testing.assert_allclose(filled(added), new, atol=0.02)
    np.testing.assert_array_equal(filled(model), before)


def test_a_new_slice_with_less_to_go_on_gets_wider_intervals():
    tensor = random_train((63, 40), [4])
    model = tensorfill.fit(*sample(tensor[:60], 0.6, noise=0.05), max_iterations=40)
    indices = np.array([(0, column) for column in range(30)] + [(2, 0), (2, 1)])
    added = model.transform(indices, tensor[60:][tuple(indices.T)])
    cells = np.array([(row, column) for row in range(3) for column in range(30, 40)])
    lower, upper = added.interval(cells)
    many, none, few = (upper - lower).reshape(3, -1).mean(1)
    assert 3 * many < few < none
    assert np.mean((lower <= tensor[60:, 30:].ravel()) & (tensor[60:, 30:].ravel() <= upper)) >= 0.7
    assert added.report.empty_slices[0].indices == [1]


def test_new_slices_of_a_folded_axis_and_of_one_beside_it():
    tensor = cp_tensor((9, 6, 30), 2).reshape(54, 30)
    model = tensorfill.fit(*sample(tensor[:50, :27], 0.7), fold={0: [9, 6]}, axis_order=[1, 2, 0])
    np.testing.assert_allclose(
        filled(model.transform(*sample(tensor[50:, :27], 0.5)[:2])), tensor[50:, :27], atol=0.01
    )
    columns = model.transform(*sample(tensor[:50, 27:], 0.5)[:2], axis=1)
    np.testing.assert_allclose(filled(columns), tensor[:50, 27:], atol=0.01)


def test_new_rows_and_columns_keep_their_own_units():
    scales, offsets = np.resize([1e-3, 1, 1e4], 13), np.resize([0, 1000, 0], 13)
    table = random_train((150, 13), [2]) * scales + offsets
    model = tensorfill.fit(*sample(table[:140, :12], 0.8), max_iterations=60)
    assert model.report.quantity_axis == 1
    rows = model.transform(*sample(table[140:, :12], 0.7)[:2])
    assert np.abs((filled(rows) - table[140:, :12]) / scales[:12]).max() < 0.1
    column = model.transform(*sample(table[:140, 12:], 0.3)[:2], axis=1)
    assert np.median(np.abs(filled(column) - table[:140, 12:])) / scales[12] < 0.05


def test_a_wrong_axis_or_a_huge_index_is_refused():
    model = tensorfill.fit(*sample(random_train((12, 9), [1]), 0.8))
    with pytest.raises(tensorfill.InputError, match="axis: must be a whole number from 0 to 1"):
        model.transform([[0, 0]], [1], axis=2)
    with pytest.raises(tensorfill.InputError, match="new slices fit in one call"):
        model.transform([[2_000_000_000, 0]], [1])


def test_new_slices_with_cells_to_spare_are_scored_on_their_own_holdout():
    tensor = random_train((70, 40), [3])
    tensor /= tensor.std(0)
    model = tensorfill.fit(*sample(tensor[:50], 0.6, noise=0.05), max_iterations=40)
    added = model.transform(*sample(tensor[50:], 0.6, noise=0.5)[:2])
    assert added.report.holdout.rmse == pytest.approx(0.55, rel=0.25)
    lower, upper = added.interval(np.argwhere(np.ones(added.shape)))
    assert np.median(upper - lower) == pytest.approx(2 * 1.645 * 0.55, rel=0.3)
