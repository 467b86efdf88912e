"""Draws, totals, rankings, suspects, horizons and updates, through each interface, on a small and a large table."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

import tensorfill
from benchmarks.harness import Row, best_time
from benchmarks.tables import wide_table
from tensorfill.fitting import warm_up
from tests.support.servers import Server

SIZES = ((500, 10), (20_000, 10))  # hours x series
NEW_HOURS = 24


def run() -> Iterator[Row]:
    warm_up()
    with (
        tempfile.TemporaryDirectory() as name,
        Server(Path(name)) as server,
        tensorfill.Client(server.url, server.token) as client,
    ):
        for hours, series in SIZES:
            table = wide_table(hours + NEW_HOURS, series)
            table[:hours].write_csv(Path(name, "old.csv"))
            table[hours:].write_csv(Path(name, "new.csv"))
            yield from _rows(client, Path(name), f"{hours:,} hours x {series}")


def _rows(client: tensorfill.Client, folder: Path, given: str) -> Iterator[Row]:
    """Each is a first call on a stored model, which is the slowest. The yardstick is the time of the fit."""
    old, new, saved, out = (folder / name for name in ("old.csv", "new.csv", "model.npz", "out.csv"))
    job = client.wait(client.submit(old))
    client.download(job, saved, "model")
    model, load = tensorfill.load(saved), partial(tensorfill.load, saved)
    every = np.argwhere(np.ones(model.shape))
    week, (time, column) = every[: 168 * model.shape[1]], model.axes
    ways: dict[str, tuple[Callable[[], object], Callable[[], object], list[object]]] = {
        "20 draws of a week": (
            lambda: load().sample(week),
            partial(client.sample, job, week),
            ["sample", saved, "--where", f"{time.name}=..{time.label(167)}"],
        ),
        "each series' total": (
            lambda: load().total(every, every[:, 1]),
            partial(client.ask, job, "total", {"by": [column.name]}),
            ["total", saved, "--by", column.name],
        ),
        "the highest gaps": (lambda: load().top(), partial(client.top, job), ["top", saved]),
        "suspects": (lambda: load().suspects(), partial(client.suspects, job), ["suspects", saved]),
        "a copy with a horizon of a day": (
            lambda: tensorfill.impute_file(old, out, model=load(), horizon=NEW_HOURS),
            partial(client.download, job, out, horizon=NEW_HOURS),
            ["impute", old, "-o", out, "--model", saved, "--horizon", NEW_HOURS],
        ),
        "an update with a day": (
            lambda: tensorfill.impute_file(new, out, update=load()),
            lambda: client.wait(client.update(job, new)),
            ["impute", new, "-o", out, "--update", saved],
        ),
    }
    for feature, (in_python, over_http, words) in ways.items():
        command = [Path(sys.executable).with_name("tensorfill"), *map(str, words)]
        in_a_shell = partial(subprocess.run, command, check=True, capture_output=True)
        for interface, work in (("Python", in_python), ("HTTP", over_http), ("command line", in_a_shell)):
            yield Row(feature, interface, given, best_time(work, 1), "the fit", model.report.seconds)
