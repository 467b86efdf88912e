"""The sampler's rules for which chains count, on chains whose errors are made to order."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.optimize import minimize

from tensorfill.solver.sampler import policy
from tensorfill.solver.sampler.effort import Effort
from tensorfill.solver.sampler.ensemble import Ensemble
from tensorfill.solver.sampler.factorisations.base import Sizing
from tensorfill.solver.sampler.weighing import drop_needless, weigh
from tensorfill.solver.sampler.workspace import Workspace
from tests.support.tensors import random_train, sample, task_of

SMOOTH, BROAD = policy.RICH[:2]
HELD = 2000


def ensemble_of(errors, faults=0, clean_edge=False, unknowns=100):
    """`errors` are for each chain's assumptions. `faults` are added to the held cells."""
    task = task_of(sample(random_train((100, 100), [2]), 1), share=0.2)
    truth = task.held.values.copy()
    task.held.values[:] += faults
    workspace = Workspace.of(task)

    def chain(assumptions, own):
        values = np.pad(truth - own, (0, len(workspace.gauge.keys) - HELD))
        factors = SimpleNamespace(at=lambda _: values, unknowns=unknowns)
        return SimpleNamespace(
            name=assumptions.name,
            assumptions=assumptions,
            factors=factors,
            has_clean_edge=clean_edge and assumptions.lean,
        )

    return Ensemble([chain(*each) for each in errors.items()], workspace, 1)


def noise(size, seed):
    return size * np.random.default_rng(seed).standard_normal(HELD)


def weights(ensemble):
    return {member.chain.assumptions: member.weight for member in ensemble.members}


def weighed(errors, prefers_lean=False, **given):
    weigh(ensemble := ensemble_of(errors, **given), prefers_lean)
    return weights(ensemble)


def test_the_weights_are_the_best_that_sum_to_one_with_none_negative():
    shared = noise(0.1, 0)
    errors = [shared + noise(0.1, 1), shared + noise(0.2, 2), 2.5 * shared + noise(0.02, 3)]
    best = minimize(
        lambda each: np.sum((each @ errors) ** 2),
        np.ones(3) / 3,
        bounds=[(0, 1)] * 3,
        constraints={"type": "eq", "fun": lambda each: each.sum() - 1},
    ).x
    assert best[2] < 1e-6
    found = weighed(dict(zip(policy.RICH, errors, strict=False)))
    assert found == pytest.approx({SMOOTH: best[0], BROAD: best[1]}, abs=0.02)


def test_a_held_cell_has_no_say_in_its_own_weights():
    errors = {SMOOTH: noise(0.1, 0), BROAD: noise(0.1, 1)}
    errors[SMOOTH][: HELD // 5] *= 10  # in the first part alone
    ensemble = ensemble_of(errors)
    missed = ensemble.gauge.held.values - weigh(ensemble, prefers_lean=False)
    assert weights(ensemble)[SMOOTH] < 0.25
    assert missed[: HELD // 5].std() == pytest.approx(0.5, rel=0.15)


def test_a_lean_chain_stands_alone_where_it_is_preferred_unless_it_is_clearly_beaten():
    shared = noise(0.1, 0)
    close = {policy.LEAN: shared + noise(0.05, 1), SMOOTH: shared + noise(0.05, 2)}
    assert set(weighed(close)) == {policy.LEAN, SMOOTH}
    assert weighed(close, prefers_lean=True) == {policy.LEAN: 1}
    assert weighed(close | {SMOOTH: shared}, prefers_lean=True)[SMOOTH] > 0.8


def test_the_robust_chain_stands_alone_among_faults():
    faults = np.where(np.arange(HELD) % 100, 0, noise(30, 0))
    errors = {policy.ROBUST: noise(0.05, 1), SMOOTH: noise(0.06, 2)}
    assert weighed(errors, faults=faults) == {policy.ROBUST: 1}


def test_only_a_lean_chain_is_dropped_for_lagging():
    drop_needless(
        ensemble := ensemble_of({policy.LEAN: noise(0.2, 0), SMOOTH: noise(0.1, 1), BROAD: noise(0.5, 2)})
    )
    assert set(weights(ensemble)) == {SMOOTH, BROAD}


def test_a_chain_that_strays_where_no_held_cell_lies_is_marked_down():
    ensemble = ensemble_of({each: noise(0.1, seed) for seed, each in enumerate(policy.RICH)})
    ensemble.members[0].latest[ensemble.gauge.anywhere][::50] += 10
    weigh(ensemble, prefers_lean=False)
    assert weights(ensemble) == pytest.approx(dict.fromkeys(policy.RICH[1:], 1 / 3), abs=0.05)


@pytest.mark.parametrize(
    ("lean_error", "clean_edge", "unknowns", "is_plain"),
    [(0.09, True, 100, True), (0.11, True, 100, False), (0.09, False, 100, False), (0.09, True, 1000, False)],
)
def test_rich_chains_are_dropped_only_if_the_structure_is_plain(lean_error, clean_edge, unknowns, is_plain):
    errors = {policy.LEAN: noise(lean_error, 0), SMOOTH: noise(0.1, 1)}
    drop_needless(ensemble := ensemble_of(errors, clean_edge=clean_edge, unknowns=unknowns))
    assert (SMOOTH not in weights(ensemble)) == is_plain


@pytest.mark.parametrize(
    ("energies", "rank", "clean"), [([900, 300, 1, 1], 2, True), ([900, 10, 3, 1], 3, False)]
)
def test_a_component_is_kept_if_it_stands_above_the_noise(energies, rank, clean):
    sizing = Sizing(noise=0.01, least=1, grows=False, may_grow=False)
    assert (sizing.rank(np.array(energies), unknowns=100), sizing.clean_edges) == (rank, clean)


def test_ranks_fall_until_the_budget_covers_enough_sweeps():
    short, long = (Effort((size,) * 3, 100_000, 10**9).cp_rank(4) for size in (100, 10_000))
    assert long < short == policy.MOST_RANK
    assert Effort((100, 4, 3), 1000, 10**9).cp_rank(1) <= 12  # no tensor of that shape has a higher rank
