"""Effort follows what the holdout gains from it."""

import numpy as np
import pytest

import tensorfill
from benchmarks import planted
from tensorfill.solver.measures import rms
from tests.support.tensors import random_train, relative_error, sample


def test_a_matrix_that_is_mostly_noise_gets_a_short_run_at_a_low_rank():
    random = np.random.default_rng(0)
    truth = 3.5 + 0.4 * random.standard_normal((300, 2)) @ random.standard_normal((2, 200))
    is_seen, events = random.random(truth.shape) < 0.3, []
    values = truth[is_seen] + random.standard_normal(is_seen.sum())
    model = tensorfill.fit(np.argwhere(is_seen), values, truth.shape, on_progress=events.append)
    assert max(event.ranks[0] for event in events) <= 16
    assert "every edge" not in {event.phase for event in events}
    # Least squares at the true rank, which is 3 with the mean, would leave sqrt(unknowns / cells) of the noise.
    assert rms(model.predict(np.argwhere(~is_seen)) - truth[~is_seen]) < 1.1 * np.sqrt(3 * 500 / len(values))


def test_a_noisy_tensor_of_a_few_components_gets_one_rich_chain():
    tensor, events = random_train((30, 30, 30), (2, 2)), []
    indices, values, shape = sample(tensor, 0.2, noise=0.3)
    model = tensorfill.fit(indices, values, shape, on_progress=events.append)
    assert len([name for name in model.report.members if "lean" not in name]) <= 1
    assert max(max(event.ranks) for event in events) <= 32  # A long run would have 64.
    assert relative_error(model, tensor) < 0.1


def test_tucker_recovers_a_tensor_whose_train_has_too_many_unknowns():
    tensor = planted.tucker((50, 50, 20), (7, 8, 9), random := np.random.default_rng(0))
    model = (problem := planted.Planted.of(tensor, 0.045, random)).fit("auto")
    assert list(model.report.members) == ["tucker, lean"]
    assert problem.error(planted.dense(model)) < 1e-3
    assert model.update([[0, 0, 0]], [tensor[0, 0, 0]]).sample([[1, 1, 1]], 2) == pytest.approx(
        tensor[1, 1, 1], abs=1e-3
    )
