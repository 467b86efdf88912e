import io

import numpy as np
import pandas as pd
import pytest

import tensorfill
from tests.support.tables import meters
from tests.support.tensors import random_train, relative_error, sample

TENSOR = random_train((42, 25, 12), (3, 3))


def reloaded(model):
    model.save(file := io.BytesIO())
    return tensorfill.load(io.BytesIO(file.getvalue()))


def was_carried_on(model):
    return model.report.tested < model.report.observed


@pytest.mark.parametrize("method", ["auto", "block-tt", "cp", "tucker"])
def test_new_slices_are_fitted_as_well_as_by_a_refit(method):
    indices, values, shape = sample(TENSOR, 0.15, noise=0.1)
    is_old = indices[:, 0] < 40
    old = reloaded(tensorfill.fit(indices[is_old], values[is_old], (40, 25, 12), method))
    before = old.predict([[0, 0, 0]])
    new, refit = old.update(indices[~is_old], values[~is_old]), tensorfill.fit(indices, values, shape, method)
    assert was_carried_on(new)
    assert (new.shape, old.shape, old.predict([[0, 0, 0]])) == (shape, (40, 25, 12), before)
    assert relative_error(new, TENSOR) < 1.15 * relative_error(refit, TENSOR)
    assert new.report.iterations < refit.report.iterations / 3
    assert new.components.keys() == refit.components.keys()


def test_an_exact_fit_stays_exact_and_a_corrected_cell_is_replaced():
    indices, values, shape = sample(TENSOR, 0.15)
    is_new = np.arange(len(values)) % 20 == 0
    old = tensorfill.fit(indices[~is_new], values[~is_new], shape, "block-tt")
    new = old.update(indices[is_new], values[is_new])
    assert was_carried_on(new)
    assert relative_error(new, TENSOR) < 1e-3
    corrected = new.update(indices[:1], [5.0])
    assert (corrected.predict(indices[:1]), len(corrected.observations)) == (5, len(indices))


def test_scores_are_renewed_once_the_cells_have_grown_or_follow_another_law():
    indices, values, shape = sample(TENSOR, 0.3, noise=0.05)
    order = np.random.default_rng(0).permutation(len(values))
    old = tensorfill.fit(indices[order[:1500]], values[order[:1500]], shape, "block-tt")
    assert not was_carried_on(old.update(indices[order[1500:]], values[order[1500:]]))
    assert not was_carried_on(old.update(indices[order[-100:]], 3 - values[order[-100:]]))


def test_a_method_with_no_chains_is_fitted_afresh():
    indices, values, shape = sample(TENSOR, 0.2, noise=0.05)
    new = tensorfill.fit(indices[9:], values[9:], shape, "soft-impute", max_iterations=9).update(
        indices[:9], values[:9]
    )
    assert (new.report.method, new.report.tested) == ("soft-impute", len(values))


def test_days_are_added_by_their_labels_even_after_a_pause():
    truth, given = meters(30)
    model = tensorfill.impute(given[:-72], return_model=True)[1]
    for day in (given[-72:-48], given[-24:]):
        filled, model = tensorfill.impute(day, update=reloaded(model), return_model=True)
        assert filled.index.equals(day.index)
        assert np.abs(filled - truth.loc[day.index]).max().max() < 4
    assert model.shape == truth.shape
    assert model.query(model.locate([[truth.index[-30], "m0"]]), 0.9).observed.tolist() == [False]


def test_records_and_levels_may_be_new():
    rng = np.random.default_rng(0)
    kind = np.array([*"ab" * 60, *"c" * 30])
    table = pd.DataFrame(
        {"size": (kind == "b") + 3.0 * (kind == "c") + rng.normal(0, 0.1, 150), "kind": kind}
    )
    given = table.assign(other=rng.normal(size=150), kind=table.kind.mask(np.arange(150) % 7 == 0))
    model = tensorfill.impute(given[:120], return_model=True)[1]
    for later in (given[120:], given):  # The new rows alone, or all of them again.
        filled, new = tensorfill.impute(later, update=model, return_model=True)
        assert (new.shape[0], filled.kind.tolist()) == (150, table.kind[later.index].tolist())


def test_rows_with_no_labels_are_never_taken_for_other_rows():
    rng = np.random.default_rng(0)
    table = np.where(rng.random((400, 4)) < 0.04, rng.random((400, 4)), 0)  # Most cells agree by chance.
    table[rng.random(table.shape) < 0.1] = np.nan
    model = tensorfill.impute(table[:300], return_model=True, max_iterations=9)[1]
    assert tensorfill.impute(table[300:], update=model, return_model=True)[1].shape == (400, 4)
    with pytest.raises(tensorfill.InputError, match="was not fitted to these rows"):
        tensorfill.impute(table[300:], model=model, draws=2)


def test_a_new_user_gets_a_row_for_every_item_and_new_labels_on_two_axes_need_an_update():
    rng = np.random.default_rng(0)
    rows = [
        (f"u{user}", f"i{item}", (1 + user % 3) * (1.0 + item)) for user in range(40) for item in range(8)
    ]
    table = pd.DataFrame(rows, columns=["user", "item", "rating"])[rng.random(320) < 0.7]
    model = tensorfill.impute(table, return_model=True)[1]
    new = pd.DataFrame({"user": "new", "item": ["i1", "i5"], "rating": [4.0, 12.0]})
    filled = tensorfill.impute(new, model=model, rows="all").set_index("item").rating
    np.testing.assert_allclose(filled[[f"i{item}" for item in range(8)]], 2 * np.arange(1, 9), rtol=0.1)
    both = new.assign(item=["i1", "i99"])
    with pytest.raises(tensorfill.InputError, match="pass it as update"):
        tensorfill.impute(both, model=model)
    assert tensorfill.impute(both, update=model, return_model=True)[1].shape == (41, 9)
