import numpy as np
import pandas as pd
import pytest

import tensorfill
from tests.support.tables import meters
from tests.support.tensors import random_train, sample


def found(model):
    return set(map(tuple, model.suspects(None).indices.tolist()))


@pytest.mark.parametrize("has_gaps", [True, False])
def test_spikes_slips_and_stuck_runs_in_series_are_found_and_replaced(has_gaps):
    truth, given = meters(25)
    given = (given if has_gaps else truth).copy()
    given.iloc[100, 0], given.iloc[250, 1] = truth.iloc[100, 0] + 3, truth.iloc[250, 1] / 10
    given.iloc[400:420, 2] = truth.iloc[400, 2]
    planted = {(100, 0), (250, 1), *((row, 2) for row in range(401, 420))}
    filled, model = tensorfill.impute(given, refill_suspects=True, mark=True, return_model=True)
    assert planted <= found(model)
    assert len(found(model) - planted) <= 2
    assert np.abs(filled[truth.columns] - truth).to_numpy()[[100, 250], [0, 1]].max() < 1
    assert filled.m0_filled.sum() - given.m0.isna().sum() == sum(column == 0 for _, column in found(model))


def test_a_record_that_is_ordinary_but_for_its_own_row_is_found():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(400, 2)) @ rng.normal(size=(2, 6)) + rng.normal(0, 0.05, (400, 6)))
    table.iloc[7, 3] = table.iloc[:, 3].mean() - np.sign(table.iloc[7, 3]) * table.iloc[:, 3].std()
    model = tensorfill.impute(table.mask(np.eye(400, 6, -20, bool)), return_model=True)[1]
    assert found(model) == {(7, 3)}


@pytest.mark.parametrize("method", ["cp", "soft-impute"])
def test_a_tensors_suspects_come_worst_first_with_what_was_expected(method):
    indices, values, shape = sample(tensor := random_train((30, 25, 12), (2, 2)), 0.3, noise=0.05)
    values[[5, 50]] += [3, -6]
    suspects = tensorfill.fit(indices, values, shape, method).suspects(2)
    np.testing.assert_array_equal(suspects[0], indices[[50, 5]])
    np.testing.assert_array_equal(suspects.values, values[[50, 5]])
    np.testing.assert_allclose(suspects.expected, tensor[tuple(indices[[50, 5]].T)], atol=1)


def test_a_coarse_sensor_that_often_repeats_itself_is_not_stuck():
    coarse = pd.DataFrame(np.random.default_rng(0).normal(0, 0.15, (1500, 2)).cumsum(0).round() / 2 + 20)
    coarse.index = pd.date_range("2024-01-01", periods=1500, freq="min")
    model = tensorfill.impute(coarse.mask(np.eye(1500, 2, -9, bool)), return_model=True, max_iterations=5)[1]
    assert "stuck" not in [fault.kind for fault in model.report.faults]
