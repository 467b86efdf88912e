"""Multiple imputation: how often a 95% interval for a slope misses it, beside R's mice. It needs Rscript with mice."""

import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from scipy import stats
from scipy.special import expit

import tensorfill
from benchmarks.harness import Row
from tensorfill.core.arrays import Floats

TABLES, ROWS, DRAWS, SLOPE = 150, 300, 10, 0.8
LOSSES = ("x, by y", "y, by x", "x and y, by z")


def table(seed: int, loss: str) -> pl.DataFrame:
    """The chance of a gap depends on a column that is observed."""
    rng = np.random.default_rng(seed)
    z, other = rng.standard_normal((2, ROWS))
    x = 0.5 * z + rng.standard_normal(ROWS)
    columns = {"x": x, "y": SLOPE * x + 0.5 * z + rng.standard_normal(ROWS), "z": z, "w": 0.4 * x + other}
    lost, cause = loss.split(", by ")
    chances = expit(columns[cause] / columns[cause].std() - 0.6)
    for name in lost.split(" and "):
        columns[name] = np.where(rng.random(ROWS) < chances, np.nan, columns[name])
    return pl.DataFrame(columns).fill_nan(None)


def slope(completed: pl.DataFrame) -> tuple[float, float]:
    design = np.column_stack([completed["x"], completed["z"], np.ones(ROWS)])
    estimates, squares, *_ = np.linalg.lstsq(design, completed["y"])
    return estimates[0], squares[0] / (ROWS - 3) * np.linalg.inv(design.T @ design)[0, 0]


def misses(estimates: Floats, variances: Floats) -> bool:
    """By Rubin's rules."""
    within, between = variances.mean(), (1 + 1 / DRAWS) * estimates.var(ddof=1)
    freedom = (DRAWS - 1) * (1 + within / between) ** 2
    return abs(estimates.mean() - SLOPE) > stats.t.ppf(0.975, freedom) * np.sqrt(within + between)


def run() -> Iterator[Row]:
    for loss in LOSSES:
        tables = [table(seed, loss) for seed in range(TABLES)]
        ours = [
            misses(*np.array([slope(each) for each in tensorfill.impute(own, draws=DRAWS)]).T)
            for own in tables
        ]
        with tempfile.TemporaryDirectory() as folder:
            for number, own in enumerate(tables):
                own.write_csv(Path(folder, f"{number:03}.csv"))
            command = ["Rscript", Path(__file__).with_suffix(".R"), folder, str(DRAWS)]
            lines = subprocess.check_output(command, text=True).splitlines()
        theirs = np.mean([misses(*np.array(line.split(), float).reshape(2, -1)) for line in lines])
        against = f"the most allowed (mice: {theirs:.0%})"
        yield Row(
            "draws",
            "Python",
            f"intervals that miss; gaps in {loss}",
            100 * np.mean(ours),
            against,
            10,
            1,
            "%",
        )
