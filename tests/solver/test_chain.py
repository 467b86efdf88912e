"""A chain's state is plain data, and what it keeps of its draws are true draws."""

import copy
import gc
import pickle
import weakref

import msgspec
import numpy as np
import pytest

from tensorfill.solver.algebra.rounding import Term
from tensorfill.solver.methods import method_named
from tensorfill.solver.sampler import policy
from tensorfill.solver.sampler.chain import Chain
from tensorfill.solver.sampler.draws import Draws
from tensorfill.solver.sampler.factorisations import BY_NAME
from tensorfill.solver.sampler.state import ChainState
from tensorfill.solver.sampler.workspace import Workspace
from tests.support.tensors import random_train, sample, task_of

CELLS = sample(random_train((12, 10, 9), [2, 2]) + 1, 0.6, noise=0.1)
LIMITS = {"block-tt": [5, 5], "cp": [5], "tucker": [4, 4, 4]}


def swept(chain, sweeps):
    for _ in range(sweeps):
        chain.sweep()
    return chain


def saved_and_loaded(state):
    """Through MessagePack, which holds nothing but numbers, text and bytes."""
    packed = msgspec.msgpack.encode(
        state, enc_hook=lambda array: [array.dtype.str, array.shape, array.tobytes()]
    )
    return msgspec.msgpack.decode(
        packed, type=ChainState, dec_hook=lambda _, parts: np.frombuffer(parts[2], parts[0]).reshape(parts[1])
    )


@pytest.mark.parametrize("name", BY_NAME)
@pytest.mark.parametrize("is_lean", [True, False])
def test_a_saved_chain_goes_on_exactly_as_it_would_have(name, is_lean):
    workspace, rng = Workspace.of(task_of(CELLS)), np.random.default_rng(0)
    if is_lean:
        chain = swept(workspace.lean_chain(BY_NAME[name], 3, LIMITS[name], policy.LEAN, rng), 10)
        chain.enter("burn-in")
    else:
        chain = workspace.rich_chain(BY_NAME[name], LIMITS[name], policy.RICH[2], rng)
    # The cells' weights are no part of the state, so it is saved just before they are learnt anew.
    swept(chain, 4 * policy.NOISE_PERIOD - chain.sweeps)
    resumed = Chain(saved_and_loaded(chain.state()), workspace.cells)
    for ours, theirs in zip(
        swept(chain, 10).factors.arrays(), swept(resumed, 10).factors.arrays(), strict=True
    ):
        np.testing.assert_array_equal(ours, theirs)


def test_a_state_does_not_change_with_the_chains_that_use_it():
    workspace = Workspace.of(task_of(CELLS))
    chain = swept(workspace.rich_chain(BY_NAME["cp"], [4], policy.RICH[0], np.random.default_rng(0)), 25)
    state = chain.state()
    before = pickle.dumps(state)
    swept(chain, 10), swept(Chain(state, workspace.cells), 10)
    assert pickle.dumps(state) == before


@pytest.mark.parametrize("name", BY_NAME)
def test_a_copy_of_the_factors_answers_with_its_own_numbers(name):
    keys = Workspace.of(task_of(CELLS)).cells.layout.keys
    factors = BY_NAME[name].near_the_mean(CELLS[2], LIMITS[name], np.random.default_rng(0))
    values, doubled = factors.at(keys), copy.deepcopy(factors)
    doubled[1] = 2 * doubled[1]
    np.testing.assert_allclose(doubled.at(keys), 2 * values, rtol=1e-5)
    np.testing.assert_array_equal(factors.at(keys), values)


@pytest.mark.parametrize("method", ["auto", "block-tt", "cp", "tucker", "soft-impute"])
def test_a_paused_method_lets_go_of_the_first_task_s_cells(method):
    task = task_of(CELLS, method=method, max_iterations=30)
    kept, (_, resume) = weakref.ref(task.kept), method_named(method).solve(task)
    gc.disable()  # memory must not wait for a collection
    try:
        del task
        assert kept() is None
    finally:
        gc.enable()
    assert resume(task_of(CELLS, share=0, method=method, max_iterations=30)).train.ranks


@pytest.mark.parametrize("numbers", [10, 2_000_000], ids=["small factors", "large factors"])
def test_kept_draws_are_as_drawn_and_the_mean_is_kept_apart(numbers):
    def draw(number):
        return Term([np.full((numbers, 1), number, np.float32), np.ones((1, 1), np.float32)])

    draws = Draws(draw(0), cells=1)
    for number in range(128):
        draws.add(draw(number), np.array([number]))
    kept = [term.arrays[0][0, 0] for term in draws.kept]
    assert kept == list(range(0, 128, 128 // len(kept)))
    assert len(kept) >= 2
    assert draws.mean == [63.5]
    assert sum(term.weight * term.arrays[0][0].sum() for term in draws.terms(1)) == pytest.approx(
        63.5, abs=0.5
    )
