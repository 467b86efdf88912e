import numpy as np
import pytest

from tensorfill.core.errors import InputError
from tests.support.tables import read


def saved(folder, array):
    np.save(folder / "data.npy", array)
    return folder / "data.npy"


def weather():
    return np.random.default_rng(0).normal([10, 1000, 50], [8, 9, 12], (300, 3))


@pytest.mark.parametrize(
    ("code", "count"), [("-200", 9), ("-9999", 1), ("-999.9", 2), ("9999", 1), ("1e20", 1), ("-32768", 5)]
)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_likely_code_is_refused_until_the_user_says_what_it_is(tmp_path, code, count, dtype):
    array = weather().astype(dtype)
    array[:count, 0] = float(code)
    path = saved(tmp_path, array)
    with pytest.raises(InputError, match=f"missing={code} to fill those cells, or missing=none"):
        read(path)
    assert read(path, missing=code).reading.missing == count
    assert read(path, missing="none").reading.missing == 0


def test_a_code_may_lie_inside_the_range_of_another_column(tmp_path):
    array = weather()
    array[:4, 0] = 999.9
    with pytest.raises(InputError, match=r"999\.9 is likely a code"):
        read(saved(tmp_path, array))


def test_a_customary_code_with_neighbours_near_it_is_data(tmp_path):
    array = weather()
    array[:, 1] = np.linspace(999.9, 1035, len(array)).round(1)
    assert read(saved(tmp_path, array)).reading.missing == 0


def test_minus_one_among_amounts_is_a_code(tmp_path):
    array = np.random.default_rng(0).gamma(0.5, 3, (10, 10, 10))
    array[0, 0] = -1
    with pytest.raises(InputError, match="-1 is likely a code"):
        read(saved(tmp_path, array))


def test_naming_one_code_does_not_hide_another(tmp_path):
    array = weather()
    array[:5, 0], array[:5, 1] = -9999, -200
    with pytest.raises(InputError, match="missing=-9999,-200"):
        read(saved(tmp_path, array), missing=-9999)


DATA = {
    "ratings": lambda rng: rng.integers(1, 6, (200, 300)),
    "signs": lambda rng: rng.choice([-1, 1], (50, 50)),
    "votes": lambda rng: rng.integers(-1, 2, (50, 50)),
    "differences": lambda rng: rng.poisson(3, (100, 20)) - 1,
    "rain": lambda rng: np.where(rng.random((500, 9)) < 0.8, 0, rng.lognormal(0, 2, (500, 9)).round()),
    "saturated": lambda rng: rng.normal(95, 9, (500, 4)).clip(max=99).round(),
    "an outage": lambda rng: np.where(rng.random((500, 4)) < 0.1, 0, rng.normal(1000, 5, (500, 4))),
    "huge": lambda rng: rng.lognormal(50, 1, (100, 5)),
    "constant": lambda rng: np.full((9, 9), 9999),
    "sparse scores": lambda rng: np.where(
        rng.random((60, 900)) < 0.9, np.nan, rng.integers(0, 100, (60, 900))
    ),
}


@pytest.mark.parametrize("kind", DATA)
def test_ordinary_data_is_not_taken_for_a_code(tmp_path, kind):
    array = DATA[kind](np.random.default_rng(0))
    assert read(saved(tmp_path, array)).reading.observed == np.isfinite(array).sum()
