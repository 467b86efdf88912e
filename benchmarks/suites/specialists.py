"""The defaults against the best peer on series, panels and records, on data that ship in packages."""

import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
import plotly.data
import statsmodels.datasets as statsmodels
from sklearn import datasets as sklearn

import tensorfill
from benchmarks import families
from benchmarks.harness import Row, best_time
from benchmarks.table_peers import PEERS
from tensorfill.core.arrays import Mask

_MASKS = 4  # these tables are small, so one mask would be mostly luck


def run() -> Iterator[Row]:
    for family, name, truth in _tables():
        masks = [_hidden(family, truth.shape, seed) & truth.notna().to_numpy() for seed in range(_MASKS)]
        theirs = {
            tool: float(np.mean([_error(fill(truth.mask(hidden)), truth, hidden) for hidden in masks]))
            for tool, fill in ({"ours": _ours} | PEERS[family]).items()
        }
        ours = theirs.pop("ours")
        best = min(theirs, key=theirs.__getitem__)
        yield Row(family, "Python", name, ours, best, theirs[best], 1.02, "" if family == "panel" else "sd")
    for family, name, truth in _tables():
        if family == "records":
            yield _race(name, truth.mask(_hidden(family, truth.shape, 0)))
    for cells in (10_000, 100_000):
        yield _race(f"generated records, {cells:,} cells", families.records(cells).select_dtypes("number"))


def _race(name: str, table: pd.DataFrame) -> Row:
    ours, theirs = (best_time(partial(fill, table), 1) for fill in (_ours, PEERS["records"]["missForest"]))
    return Row("impute", "Python", name, ours, "missForest", theirs, 1 / 5)


def _ours(table: pd.DataFrame) -> pd.DataFrame:
    with warnings.catch_warnings(action="ignore", category=tensorfill.FillWarning):
        return tensorfill.impute(table, rows="given")


def _tables() -> Iterator[tuple[str, str, pd.DataFrame]]:
    """The packages' loaders cite their sources."""
    economy = statsmodels.macrodata.load().data.drop(columns=["year", "quarter"])
    stocks = plotly.data.stocks(datetimes=True).set_index("date")
    yield "series", "CO2 at Mauna Loa", statsmodels.co2.load().data
    yield (
        "series",
        "the US economy",
        economy.set_axis(pd.date_range("1959-01", periods=len(economy), freq="QS")),
    )
    yield "series", "six shares", stocks
    firms = statsmodels.grunfeld.load().data.astype({"year": int}).set_index(["firm", "year"])
    yield "panel", "Grunfeld's firms", firms
    yield (
        "panel",
        "Gapminder",
        plotly.data.gapminder().set_index(["country", "year"])[["lifeExp", "pop", "gdpPercap"]],
    )
    yield "records", "wines", sklearn.load_wine(as_frame=True).data
    yield "records", "diabetes", sklearn.load_diabetes(as_frame=True, scaled=False).data
    yield "records", "the 1996 US election study", statsmodels.anes96.load().data.drop(columns="logpopul")


def _hidden(family: str, shape: tuple[int, int], seed: int) -> Mask:
    """A seventh of the cells: in runs of six for series, and one by one for the others."""
    length = 6 if family == "series" else 1
    return (np.random.default_rng(seed).random((shape[0] // length + 1, shape[1])) < 1 / 7).repeat(length, 0)[
        : shape[0]
    ]


def _error(filled: pd.DataFrame, truth: pd.DataFrame, hidden: Mask) -> float:
    """The RMSE in each column's deviations. For a panel, the mean absolute error over each series' mean."""
    if truth.index.nlevels == 2:
        return float(
            np.abs((filled - truth) / truth.groupby(level=0).transform("mean")).to_numpy()[hidden].mean()
        )
    return float(np.sqrt(np.mean(((filled - truth) / truth.std()).to_numpy()[hidden] ** 2)))
