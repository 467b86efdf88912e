"""Small files for the tests of reading and filling."""

import io
from datetime import datetime, timedelta
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
from scipy.signal import lfilter

from tensorfill.archive import dataset_file
from tensorfill.tables.fill.filler import Filler
from tensorfill.tables.fill.writers import filled_file
from tensorfill.tables.options import FillOptions, Limits, ReadOptions
from tensorfill.tables.read.placing import Placed
from tensorfill.tables.read.reader import read_dataset, read_file
from tensorfill.tables.read.rereading import read_again

QUICK = {"method": "block-tt", "max_iterations": 12}

WIDE = """time,001001,001002
2024-05-01 00:00,1.5,20
2024-05-01 01:00,,21.25
2024-05-01 02:00,-3.5,1022
2024-05-01 03:00,4.5,
"""

LONG = """date,station,level
2024-05-13,North,1.5
2024-05-13,South,2.5
2024-05-14,North,0
2024-05-15,North,4.5
2024-05-15,South,5.5
"""


def write(folder, content, name="data.csv"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def read(path, limits=None, **options):
    """Also holds that the stored plan reads the file in the same way, so every test of reading tests that."""
    arguments = path, path.name, ReadOptions(**options), limits or Limits()
    dataset = read_dataset(*arguments)
    assert_placed_alike(read_again(path, stored(dataset), {}, Limits()), read_file(*arguments).placed)
    return dataset


def filled_copy(path, format="csv", estimate=625.0, **options):
    """Its every estimate is the one given."""

    def fill(cells, level):
        return SimpleNamespace(values=np.full(len(cells), float(estimate)), lower=None, upper=None)

    parsed = read_file(path, path.name, ReadOptions(**options), Limits())
    return filled_file(
        Filler(parsed.dataset.observations, fill), parsed.placed, format, FillOptions(), Limits()
    )


def copy_of(*arguments, **options):
    return b"".join(filled_copy(*arguments, **options).pieces)


def stored(dataset):
    dataset.save(file := io.BytesIO())
    return dataset_file.read_dataset(io.BytesIO(file.getvalue()))


def assert_placed_alike(placed, other):
    def facts(placed):
        axes = [(a.axis, a.size, a.codes, a.cells is not None and a.cells.rows()) for a in placed.axes]
        if not isinstance(placed, Placed):
            return axes, placed.values
        return axes, placed.values, placed.roles, placed.rows, placed.table.headers, placed.table.style

    np.testing.assert_equal(facts(placed), facts(other))


def cells(dataset):
    """{(label, label, ...): value}"""
    observed = dataset.observations
    return {
        tuple(axis.label(index) for axis, index in zip(dataset.axes, row, strict=True)): value
        for row, value in zip(observed.indices.tolist(), observed.values.tolist(), strict=True)
    }


def stations(hours=96, count=6, hidden=0.15):
    """A wide table of hourly readings with gaps, and the whole matrix."""
    rng = np.random.default_rng(0)
    cycle = np.sin(np.arange(hours) * 2 * np.pi / 24)
    truth = (20 + np.outer(cycle, rng.uniform(3, 8, count)) + rng.normal(0, 0.05, (hours, count))).round(3)
    seen = np.where(rng.random(truth.shape) < hidden, np.nan, truth)
    times = [datetime(2024, 5, 1) + timedelta(hours=hour) for hour in range(hours)]
    columns = {f"{1001 + n:06}": pl.Series(seen[:, n], nan_to_null=True) for n in range(count)}
    return pl.DataFrame({"time": times, **columns}), truth


def meters(days=40, count=5, seed=0):
    """Hourly readings as a pandas frame, with a daily cycle and slow drifts: whole, and with outages of half a day."""
    rng, hours = np.random.default_rng(seed), 24 * days
    drifts = lfilter([0.25], [1, -0.97], rng.standard_normal((hours, count + 1)), axis=0)
    cycle = np.outer(np.sin(np.arange(hours) * np.pi / 12), rng.uniform(2, 4, count))
    values = 20 + cycle + drifts[:, :1] + drifts[:, 1:] + rng.normal(0, 0.05, (hours, count))
    times = pd.date_range("2024-03-01", periods=hours, freq="h", name="time")
    truth = pd.DataFrame(values, times, [f"m{number}" for number in range(count)])
    return truth, truth.mask(np.repeat(rng.random((hours // 12, count)) < 0.15, 12, 0))
