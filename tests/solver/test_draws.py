import io

import numpy as np
import pandas as pd
import pytest

import tensorfill
from tests.support.tables import meters
from tests.support.tensors import random_train, sample

TENSOR = random_train((30, 25, 12), (3, 3))
TRUTH, GIVEN = meters()


@pytest.fixture(scope="module")
def tensor_model():
    return tensorfill.fit(*sample(TENSOR, 0.12, noise=0.1), method="block-tt")


@pytest.fixture(scope="module")
def series_model():
    return tensorfill.impute(GIVEN, return_model=True)[1]


@pytest.fixture(params=["tensor_model", "series_model"])
def model(request):
    return request.getfixturevalue(request.param)


def cells_of(model):
    return np.argwhere(np.ones(model.shape))


def test_a_draw_follows_from_its_cell_seed_and_number_alone(model):
    cells, file = cells_of(model), io.BytesIO()
    model.save(file)
    draws = model.sample(cells, 4, seed=3)
    again = tensorfill.load(io.BytesIO(file.getvalue())).sample(cells[::-7], 2, seed=3, first=2)
    np.testing.assert_allclose(again, draws[2:, ::-7], atol=1e-5)
    answer = model.query(cells)
    assert (draws[:, answer.observed] == answer.values[answer.observed]).all()
    assert (draws != model.sample(cells, 4, seed=4))[:, ~answer.observed].all()


def test_draws_spread_as_the_intervals_do(model):
    cells = cells_of(model)[~model.query(cells_of(model)).observed]
    draws, (lower, upper) = model.sample(cells, 50), model.interval(cells, 0.8)
    assert np.mean((lower < draws) & (draws < upper)) == pytest.approx(0.8, abs=0.03)


def test_totals_over_long_gaps_cover_where_independent_errors_would_not(series_model):
    gaps = np.argwhere(GIVEN.isna())
    groups = np.unique(gaps[:, 0] // 24 * 10 + gaps[:, 1], return_inverse=True)[1]
    totals, truth = series_model.total(gaps, groups), np.bincount(groups, TRUTH.to_numpy()[GIVEN.isna()])
    np.testing.assert_allclose(totals.values, np.bincount(groups, series_model.predict(gaps)))
    assert 0.82 < np.mean((totals.lower <= truth) & (truth <= totals.upper)) < 0.99
    independent = np.sqrt(np.bincount(groups, np.subtract(*series_model.interval(gaps)) ** 2))
    assert np.median((totals.upper - totals.lower) / independent) > 1.8


def test_the_total_of_observed_cells_is_certain(tensor_model):
    cells = tensor_model.observations
    np.testing.assert_allclose(tensor_model.total(cells.indices), [[cells.values.sum()]] * 3)


def test_a_slice_with_few_cells_is_unsure_as_a_whole():
    indices, values, shape = sample(TENSOR, 0.2, noise=0.1)
    kept = indices[:, 0] > 0
    model = tensorfill.fit(indices[kept], values[kept], shape, method="block-tt")
    spectrum = np.linalg.svd(np.cov(model.sample(cells_of(model)[:300], 400).T), compute_uv=False)
    assert spectrum[:3].sum() > 0.3 * spectrum.sum()


def test_draws_keep_each_columns_kind_and_the_relations_between_columns():
    rng = np.random.default_rng(0)
    x = rng.standard_normal(600)
    truth = pd.DataFrame(
        {
            "x": x,
            "y": x + rng.standard_normal(600),
            "income": np.exp(x + rng.standard_normal(600)),
            "humid": np.minimum(90 + 10 * x + 5 * rng.standard_normal(600), 100),
            "sick": 1.0 * (x + rng.standard_normal(600) > 0),
            "group": np.array(list("abc"))[np.digitize(x + 0.5 * rng.standard_normal(600), [-0.5, 0.5])],
        }
    )
    tables = tensorfill.impute(truth.mask(rng.random(truth.shape) < 0.3), draws=6)
    drawn = pd.concat(tables)
    assert (set(drawn.sick), set(drawn.group)) == ({0, 1}, set("abc"))
    assert drawn.income.min() > 0
    assert drawn.humid.max() == 100
    assert drawn.y.std() == pytest.approx(truth.y.std(), rel=0.06)
    assert drawn.x.corr(drawn.y) == pytest.approx(truth.x.corr(truth.y), abs=0.06)
    assert not tables[0].group.equals(tables[1].group)


def test_draws_are_lazy_on_a_huge_shape():
    rng = np.random.default_rng(0)
    indices = rng.integers(20, size=(3000, 10))
    model = tensorfill.fit(
        indices, 20 + indices[:, 0] + rng.normal(size=3000), [20] * 10, "cp", max_iterations=30
    )
    assert model.sample([[19] * 10], 200).mean() == pytest.approx(39, abs=1.5)


@pytest.mark.parametrize(
    ("parameters", "remedy"),
    [({"method": "soft-impute"}, "fit it again with auto"), ({"holdout": 0}, "refit it")],
)
def test_a_model_that_cannot_draw_names_the_remedy(parameters, remedy):
    model = tensorfill.fit(*sample(TENSOR, 0.1), max_iterations=5, **parameters)
    with pytest.raises(tensorfill.InputError, match=remedy):
        model.sample([[0, 0, 0]])


@pytest.mark.parametrize(
    ("call", "field"),
    [
        (lambda model: model.sample([[0, 0, 0]], draws=0), "draws"),
        (lambda model: model.sample([[0, 0, 0]], draws=10**12), "draws"),
        (lambda model: model.total([[0, 0, 0]], groups=[0, 1]), "groups"),
        (lambda model: model.total([[0, 0, 0]], groups=[-1]), "groups"),
        (lambda model: model.total([[0, 0, 0]], level=1), "level"),
        (lambda model: model.top(by="best"), "by"),
        (lambda model: model.top(fixed={0: 30}), "fixed"),
        (lambda model: model.update([[0, 0, 0]], [1], (2, 2, 2)), "shape"),
        (lambda model: model.forecast(3), "horizon"),
    ],
)
def test_a_wrong_call_names_its_field(tensor_model, call, field):
    with pytest.raises(tensorfill.InputError) as refusal:
        call(tensor_model)
    assert refusal.value.field == field
