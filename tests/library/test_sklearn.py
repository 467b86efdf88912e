import pickle

import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.impute import IterativeImputer, KNNImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from tensorfill.sklearn import Imputer

RNG = np.random.default_rng(0)
WINE = load_wine(as_frame=True).data.sample(frac=1, random_state=0)
WINE = (WINE - WINE.mean()) / WINE.std()
GIVEN = WINE.mask(RNG.random(WINE.shape) < 0.2)


@parametrize_with_checks([Imputer(max_iterations=6)])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_it_beats_scikit_learns_imputers_on_unseen_rows_and_survives_pickling():
    pipeline = make_pipeline(Imputer(), StandardScaler(with_mean=False, with_std=False)).set_output(
        transform="pandas"
    )
    filled = pickle.loads(pickle.dumps(pipeline.fit(GIVEN[:120]))).transform(GIVEN[120:])
    assert filled.index.equals(WINE.index[120:])
    for peer in (KNNImputer(), IterativeImputer(max_iter=50, tol=0.05)):
        theirs = peer.fit(GIVEN[:120]).transform(GIVEN[120:])
        assert np.linalg.norm(filled - WINE[120:]) < np.linalg.norm(theirs - WINE[120:])


@pytest.mark.parametrize("method", ["auto", "cp"])
def test_a_row_is_filled_alike_in_any_company(method):
    imputer, rows = (
        Imputer(method=method, max_iterations=20).fit(WINE[:120].to_numpy()),
        GIVEN[120:].to_numpy(copy=True),
    )
    rows[-1] = np.nan
    filled = imputer.transform(rows)
    assert np.isfinite(filled).all()
    np.testing.assert_allclose(
        imputer.transform(np.vstack([rows[:3], 100 * rows]))[:3], filled[:3], atol=1e-9
    )


def test_a_value_in_a_column_that_was_constant_spoils_no_other():
    imputer = Imputer(max_iterations=10).fit(WINE[:120].assign(rare=np.eye(120)[0] * 1e-6))
    assert np.abs(imputer.transform(GIVEN[120:].assign(rare=5.0))[:, :-1]).max() < 10
