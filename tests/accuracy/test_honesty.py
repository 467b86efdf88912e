"""The first tables of the benchmark `honesty`, held to looser limits because they are few."""

import pytest

from benchmarks import mixed_tables

pytestmark = pytest.mark.accuracy


@pytest.fixture(scope="module")
def found():
    return [each for seed in range(16) for each in mixed_tables.outcomes(seed)]


def test_the_reported_error_is_near_the_true_one(found):
    assert mixed_tables.honest_share(found) > 0.85


def test_no_quantity_is_filled_worse_than_by_a_simple_rule(found):
    assert mixed_tables.beaten(found) == []


@pytest.mark.parametrize("kind", sorted(set(mixed_tables.KINDS)))
def test_the_intervals_of_each_kind_cover(found, kind):
    assert mixed_tables.coverage(found, kind) > 0.82
