"""Effort follows what the holdout gains from it."""

import numpy as np

import tensorfill
from tensorfill.solver.measures import rms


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
