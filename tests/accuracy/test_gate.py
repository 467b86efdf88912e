"""Fails when the error or the intervals get worse. The margins allow for another seed, or another CPU's rounding."""

import json
from functools import cache

import numpy as np
import pytest

import tensorfill
from tests.accuracy.cases import CASES
from tests.accuracy.record import RECORDED
from tests.support.tensors import random_train, random_tucker, relative_error, sample

pytestmark = pytest.mark.accuracy
ERRORS = json.loads(RECORDED.read_text())


@cache
def scores(name):
    case = CASES[name]()
    return np.mean([case.score(seed) for seed in range(case.seeds)], 0)


@pytest.mark.parametrize("name", CASES)
def test_the_error_is_no_worse_than_recorded(name):
    assert scores(name)[0] < 1.1 * ERRORS[name]


def test_the_errors_together_are_no_worse_than_recorded():
    assert np.exp(np.mean([np.log(scores(name)[0] / ERRORS[name]) for name in CASES])) < 1.02


@pytest.mark.parametrize("name", CASES)
def test_the_90_percent_intervals_cover(name):
    assert 0.83 < scores(name)[1] < 0.98


def test_the_intervals_together_are_neither_narrow_nor_wide():
    assert 0.89 < np.mean([scores(name)[1] for name in CASES]) < 0.94


@pytest.mark.parametrize(
    ("make", "share"),
    [
        (lambda seed: random_train((100, 20, 20, 20), [4, 2, 2], seed), 0.0025),
        (lambda seed: random_tucker((50, 50, 20), (7, 8, 9), seed), 0.05),
    ],
    ids=["train", "tucker"],
)
def test_four_planted_tensors_in_five_are_recovered_from_few_cells(make, share):
    errors = [
        relative_error(tensorfill.fit(*sample(tensor, share)), tensor) for tensor in map(make, range(5))
    ]
    assert sorted(errors)[3] < 1e-3
