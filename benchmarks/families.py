"""Generated tables of any length from the three families that have specialists, each with gaps of its usual kind."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from tensorfill.core.arrays import Floats


def _wander(rng: np.random.Generator, shape: tuple[int, ...], memory: float) -> Floats:
    return lfilter([1], [1, -memory], rng.standard_normal(shape), axis=0) * np.sqrt(1 - memory**2)


def series(cells: int, width: int = 25) -> pd.DataFrame:
    """Sensors with a daily cycle, which are down for half a day now and then."""
    rng, rows = np.random.default_rng(0), cells // width
    common = _wander(rng, (rows, 3), 0.97) + np.sin(np.arange(rows) * np.pi / 12)[:, None]
    readings = 50 + 5 * common @ rng.standard_normal((3, width)) + 3 * _wander(rng, (rows, width), 0.9)
    down = (rng.random((rows // 12 + 1, width)) < 0.1).repeat(12, 0)[:rows] | (
        rng.random(readings.shape) < 0.05
    )
    hours = pd.date_range("2020-01-01", periods=rows, freq="h", name="time")
    return pd.DataFrame(readings, hours).add_prefix("sensor ").mask(down)


def panel(cells: int, years: int = 40, width: int = 5) -> pd.DataFrame:
    """Units of very different sizes, which grow."""
    rng, units = np.random.default_rng(0), cells // (years * width)
    shocks = _wander(rng, (years, units, width), 0.6) + _wander(rng, (years, units, 1), 0.6)
    logs = (
        rng.normal(8, 2, (units, 1)) + rng.standard_normal((units, width)) + (0.02 + 0.03 * shocks).cumsum(0)
    )
    values = pd.DataFrame(np.exp(logs).reshape(-1, width)).add_prefix("measure ")
    keys = {
        "unit": np.tile([f"u{n}" for n in range(units)], years),
        "year": np.arange(1980, 1980 + years).repeat(units),
    }
    return pd.concat([pd.DataFrame(keys), values.mask(rng.random(values.shape) < 0.15)], axis=1)


def records(cells: int, width: int = 12) -> pd.DataFrame:
    """Curved relations between the columns, of which two are categories."""
    rng, rows = np.random.default_rng(0), cells // width
    causes = rng.standard_normal((rows, 3))
    mixed = np.hstack([causes, np.abs(causes), np.tanh(3 * causes)]) @ rng.standard_normal((9, width))
    table = pd.DataFrame(mixed + rng.standard_normal(mixed.shape)).add_prefix("x")
    for name in ("x0", "x1"):
        table[name] = pd.qcut(table[name], 3, ["low", "middle", "high"]).astype(str)
    return table.mask(rng.random(table.shape) < 0.15)
