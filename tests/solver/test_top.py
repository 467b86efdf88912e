import numpy as np
import pytest

import tensorfill
from tensorfill.solver.answers import top
from tests.support.tensors import random_train, sample


@pytest.fixture(scope="module")
def model():
    return tensorfill.fit(
        *sample(random_train((14, 12, 10, 9), (3, 3, 3)), 0.1, noise=0.1), method="block-tt"
    )


def by_a_scan(model, cells, by, count):
    values, observed, lower, upper = model.query(cells, 0.9)
    merits = {"highest": values, "lowest": -values, "uncertain": upper - lower}[by]
    return cells[~observed][np.argsort(-merits[~observed], kind="stable")[:count]]


@pytest.mark.parametrize("by", ["highest", "lowest", "uncertain"])
@pytest.mark.parametrize("most_scanned", [top.MOST_SCANNED, 0], ids=["scan", "search"])
def test_it_equals_a_full_scan(model, by, most_scanned, monkeypatch):
    monkeypatch.setattr(top, "MOST_SCANNED", most_scanned)
    cells = np.argwhere(np.ones(model.shape))
    found = model.top(8, by)
    np.testing.assert_array_equal(found.indices, by_a_scan(model, cells, by, 8))
    np.testing.assert_allclose(found[1:], [model.predict(found.indices), *model.interval(found.indices)])
    np.testing.assert_array_equal(
        model.top(8, by, {1: 3}).indices, by_a_scan(model, cells[cells[:, 1] == 3], by, 8)
    )
    np.testing.assert_array_equal(
        model.top(8, by, among=cells[::5]).indices, by_a_scan(model, cells[::5], by, 8)
    )


def test_there_may_be_fewer_gaps_than_were_asked_for(model):
    assert len(model.top(5, among=model.observations.indices).indices) == 0


def test_a_planted_maximum_is_found_among_ten_trillion_cells():
    rng = np.random.default_rng(0)
    factors, indices = rng.uniform(0.8, 1.2, (10, 20)), rng.integers(20, size=(4000, 10))
    model = tensorfill.fit(indices, factors[range(10), indices].prod(1), [20] * 10, "cp")
    assert model.top(1).indices.tolist() == [factors.argmax(1).tolist()]
    assert model.top(1, "lowest", fixed={4: 7}).indices[0].tolist() == [
        *factors[:4].argmin(1),
        7,
        *factors[5:].argmin(1),
    ]
