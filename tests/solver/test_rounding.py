"""The algebra of trains, against dense tensors."""

import numpy as np
import pytest

from tensorfill.solver.algebra.ranks import feasible_ranks
from tensorfill.solver.algebra.rounding import Term, round_sum
from tensorfill.solver.algebra.train import BlockTT, joined, truncated
from tests.support.tensors import dense_train

SHAPE = (7, 5, 6, 8)


def random_cores(ranks, rng):
    return [rng.standard_normal(side) for side in zip([1, *ranks], SHAPE, [*ranks, 1], strict=True)]


def mixed_sum(rng):
    cores, factors = random_cores([2, 3, 2], rng), [rng.standard_normal((size, 30)) for size in SHAPE]
    factors[0] *= 0.6 ** np.arange(30)
    terms = [Term([core.swapaxes(0, 1) for core in cores], 0.3), Term(factors, 2.0)]
    return terms, 0.3 * dense_train(cores) + 2 * np.einsum("ir,jr,kr,lr->ijkl", *factors)


def test_a_sum_of_trains_and_cp_models_rounds_exactly_at_full_rank():
    terms, dense = mixed_sum(rng := np.random.default_rng(0))
    np.testing.assert_allclose(
        dense_train(round_sum(terms, feasible_ranks(SHAPE, [99] * 3), rng)), dense, atol=1e-9
    )


def test_at_a_low_rank_it_is_nearly_as_good_as_the_svd():
    terms, dense = mixed_sum(rng := np.random.default_rng(0))
    best = np.linalg.norm(np.linalg.svd(dense.reshape(35, 48))[1][10:])
    assert best <= np.linalg.norm(dense_train(round_sum(terms, [7, 10, 8], rng)) - dense) < 1.4 * best


@pytest.mark.parametrize("error", [0.5, 3.0])
def test_truncation_keeps_within_its_error(error):
    cores = random_cores([6, 12, 7], np.random.default_rng(0))
    cores[1] *= 0.5 ** np.arange(12)
    smaller = truncated(cores, error)
    assert smaller[2].shape[0] < 12
    assert np.sqrt(np.mean((dense_train(smaller) - dense_train(cores)) ** 2)) <= error


@pytest.mark.parametrize("ranks", [[1, 1, 1], [3, 17, 8], [7, 35, 8]])
def test_the_query_kernel_gives_the_dense_tensor_in_the_user_s_axis_order(ranks):
    cores, order = random_cores(ranks, np.random.default_rng(0)), (2, 0, 3, 1)
    dense = dense_train(cores).transpose(np.argsort(order))
    cells = np.argwhere(np.ones(dense.shape)).astype(np.int32, order="C")
    np.testing.assert_allclose(BlockTT.from_cores(cores, order).at(cells), dense.ravel(), atol=1e-9)


def test_axes_that_lie_apart_can_be_joined():
    cores = random_cores([3, 4, 2], np.random.default_rng(0))
    merged, order = joined(cores, [1, 3, 0, 2], [0, 1])
    assert order == [3, 0, 2]
    np.testing.assert_allclose(
        dense_train(merged), dense_train(cores).transpose(1, 2, 0, 3).reshape(5, 42, 8), atol=1e-9
    )
