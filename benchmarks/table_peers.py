"""The tools that people use on series, panels and records. Each takes a frame of numbers and gives it back filled."""

import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor
from sklearn.impute import IterativeImputer, KNNImputer
from statsmodels.tsa.statespace.sarimax import SARIMAX

Peer = Callable[[pd.DataFrame], pd.DataFrame]


def _standardised(imputer: IterativeImputer | KNNImputer) -> Peer:
    def fill(table: pd.DataFrame) -> pd.DataFrame:
        with warnings.catch_warnings(action="ignore"):
            filled = imputer.fit_transform((table - table.mean()) / table.std())
        return pd.DataFrame(filled, table.index, table.columns) * table.std() + table.mean()

    return fill


def _linear(table: pd.DataFrame) -> pd.DataFrame:
    return table.interpolate(limit_direction="both")


def _akima(table: pd.DataFrame) -> pd.DataFrame:
    return _linear(table.reset_index(drop=True).interpolate("akima")).set_axis(table.index)


def _kalman(table: pd.DataFrame) -> pd.DataFrame:
    def smoothed(series: pd.Series) -> np.ndarray:
        with warnings.catch_warnings(action="ignore"):
            fitted = SARIMAX((series.to_numpy() - series.mean()) / series.std(), order=(2, 1, 1)).fit(
                disp=False
            )
        return fitted.smoother_results.smoothed_forecasts[0] * series.std() + series.mean()

    return table.fillna(table.apply(smoothed))


def _within_units(table: pd.DataFrame) -> pd.DataFrame:
    return table.groupby(level=0, group_keys=False).apply(_linear).reindex(table.index).fillna(table.mean())


def _common_growth(table: pd.DataFrame) -> pd.DataFrame:
    logs = np.log(table)
    shared = logs.groupby(level=0).diff().groupby(level=1).mean().fillna(0).cumsum()
    shared = shared.loc[table.index.get_level_values(1)].set_axis(table.index)
    return np.exp(_within_units(logs - shared) + shared)


_CHAINED = _standardised(IterativeImputer(random_state=0))
_FOREST = RandomForestRegressor(100, max_features="sqrt", n_jobs=-1, random_state=0)
PEERS: dict[str, dict[str, Peer]] = {
    "series": {
        "interpolation": _linear,
        "Akima": _akima,
        "a Kalman smoother": _kalman,
        "IterativeImputer": _CHAINED,
    },
    "panel": {"interpolation": _within_units, "log interpolation with common growth": _common_growth},
    "records": {
        "KNNImputer": _standardised(KNNImputer()),
        "IterativeImputer": _CHAINED,
        "missForest": _standardised(IterativeImputer(_FOREST, max_iter=4, random_state=0)),
    },
}
