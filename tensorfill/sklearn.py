"""Tensorfill as a scikit-learn transformer."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from tensorfill.core.axes import Axis
from tensorfill.core.checks import check_observations, check_parameters
from tensorfill.fitting import fit_observations

_TYPES = [np.float64, np.float32]


class Imputer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Fills each row from its own cells, by what `fit` learnt. The parameters are those of `tensorfill.fit`.

    After `fit`, `model_` is the `Model` of the training rows, with its report.
    """

    def __init__(
        self,
        *,
        method: Any = "auto",
        rank: Any = None,
        kinds: Any = None,
        bounds: Any = None,
        holdout: Any = 0.1,
        shrinkage: Any = None,
        tolerance: Any = None,
        max_iterations: Any = None,
        time_limit: Any = None,
        seed: Any = 0,
    ) -> None:
        self.method, self.rank, self.kinds, self.bounds, self.holdout = method, rank, kinds, bounds, holdout
        self.shrinkage, self.tolerance, self.seed = shrinkage, tolerance, seed
        self.max_iterations, self.time_limit = max_iterations, time_limit

    def fit(self, X: Any, y: object = None) -> Self:
        table = validate_data(self, X, dtype=_TYPES, ensure_all_finite="allow-nan")
        names = getattr(self, "feature_names_in_", None)
        labels = tuple(map(str, range(table.shape[1]) if names is None else names))
        axes = Axis("row", ordered=False), Axis("column", labels, quantities=True, ordered=False)
        cells = check_observations(np.argwhere(is_given := ~np.isnan(table)), table[is_given], table.shape)
        self.model_ = fit_observations(replace(cells, axes=axes), check_parameters(self.get_params()))
        return self

    def transform(self, X: Any) -> NDArray[Any]:
        check_is_fitted(self)
        table: NDArray[Any] = validate_data(
            self, X, dtype=_TYPES, ensure_all_finite="allow-nan", reset=False, copy=True
        )
        if len(rows := np.flatnonzero(np.isnan(table).any(1))):
            # A model counts new rows up to the last that has a cell, so one cell of the training rows comes last.
            given, old = np.argwhere(~np.isnan(own := table[rows])), self.model_.observations
            indices = np.vstack([given, [len(rows), old.indices[0, 1]]])
            new = self.model_.transform(indices, np.append(own[tuple(given.T)], old.values[0]), alone=True)
            own[np.isnan(own)] = new.fill(np.argwhere(np.isnan(own))).values
            table[rows] = own
        return table

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan, tags.transformer_tags.preserves_dtype = True, ["float64", "float32"]
        return tags
