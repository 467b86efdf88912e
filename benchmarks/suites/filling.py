"""Giving a table back, filling new slices, and the whole command on a small file."""

import io
import json
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import xlsxwriter

import tensorfill
from benchmarks.harness import Row, best_time
from benchmarks.suites.startup import command_time
from benchmarks.tables import long_table, wide_table
from benchmarks.wire import Call
from tensorfill.tables.fill.writers import filled_file
from tensorfill.tables.filling import prepare
from tensorfill.tables.options import FillOptions, Limits, ReadOptions
from tensorfill.tables.read.reader import read_file
from tests.support.servers import Server

BRIEF_FIT = {"method": "block-tt", "rank": 3, "tt_rank": 3, "max_iterations": 10}
INPUTS = {
    "tall: 200,000 hours x 8": (partial(wide_table, 200_000, 8), ["csv", "parquet"]),
    "wide: 1,000 hours x 2,000": (partial(wide_table, 1000, 2000), ["csv"]),
    "a million rows of order 4, and as many added": (
        partial(long_table, (100, 50, 20, 20), 10**6, True),
        ["csv"],
    ),
    "small: 500 hours x 10": (partial(wide_table, 500, 10), ["csv", "xlsx"]),
}


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name, Server(Path(name)) as server:
        with tensorfill.Client(server.url, server.token) as client:
            for title, (make, formats) in INPUTS.items():
                make().write_csv(path := Path(name, "table.csv"))
                job = client.wait(client.submit(path, **BRIEF_FIT))
                client.download(job, Path(name, "model.npz"), "model")
                model = tensorfill.load(Path(name, "model.npz"))
                for format in formats:
                    yield from filled_rows(server, job.links["filled"], model, path, format, title)
        yield from transform_rows(server)
        yield from command_rows(server, Path(name))


def filled_rows(server: Server, link: str, model, path: Path, format: str, title: str) -> Iterator[Row]:
    def locally() -> bytes:
        placed = read_file(path, path.name, ReadOptions(), Limits()).placed
        filler, placed = prepare(model, placed, FillOptions())
        return b"".join(filled_file(filler, placed, format, FillOptions(), Limits()).pieces)

    def over_http() -> bytes:
        return server.http.get(link, params={"format": format}).raise_for_status().content

    result = pl.read_csv(server.http.get(link).content)
    is_gap = np.ones(model.shape, bool)
    is_gap[tuple(model.observations.indices.T)] = False
    gaps = np.argwhere(is_gap)

    def floor() -> None:
        pl.read_csv(path)
        model.predict(gaps)
        if format == "xlsx":
            with xlsxwriter.Workbook(io.BytesIO()) as book:
                result.write_excel(book)
        else:
            getattr(result, f"write_{format}")(io.BytesIO())

    theirs = best_time(floor)
    for interface, work in (("Python", locally), ("HTTP", over_http)):
        yield Row(
            "filled", interface, f"{title}, as {format}", best_time(work), "read, predict and write", theirs
        )


def transform_rows(server: Server) -> Iterator[Row]:
    """New slices of the first axis, from a tenth as many cells as the old ones have."""
    cells = long_table((300, 30, 20), 36_000).to_numpy()
    indices, values, old = cells[:, :3].astype(int), cells[:, 3], 200
    was_there = indices[:, 0] < old
    body = {
        "indices": indices[was_there].tolist(),
        "values": values[was_there].tolist(),
        "shape": [old, 30, 20],
    }
    job = server.run(body)
    model = tensorfill.load(io.BytesIO(server.http.get(job["links"]["model"]).content))
    for count in (1, 100):
        is_new = ~was_there & (indices[:, 0] < old + count) & (np.arange(len(cells)) % 10 == 0)
        new, query = indices[is_new] - [old, 0, 0], np.argwhere(np.ones((count, 30, 2)))
        request = {"indices": new.tolist(), "values": values[is_new].tolist(), "query": query.tolist()}
        path = job["links"]["self"] + "/transform"
        both = was_there | is_new
        refit = best_time(partial(tensorfill.fit, indices[both], values[both], (old + count, 30, 20)), 1)
        for interface, work in (
            ("Python", partial(transform_and_predict, model, new, values[is_new], query)),
            ("HTTP", Call(server.http.base_url.port, server.token, path, json.dumps(request).encode())),
        ):
            yield Row(
                "transform",
                interface,
                f"{count} new, {len(new)} cells",
                best_time(work),
                "a refit",
                refit,
                0.1,
            )


def transform_and_predict(model, indices, values, query) -> np.ndarray:
    return model.transform(indices, values).predict(query)


def command_rows(server: Server, folder: Path) -> Iterator[Row]:
    wide_table(100, 6).write_csv(folder / "small.csv")
    command = [
        Path(sys.executable).with_name("tensorfill"),
        "impute",
        folder / "small.csv",
        "-o",
        folder / "out.csv",
    ]
    remote = ["env", f"TENSORFILL_TOKEN={server.token}", *command, "--server", server.url]
    floor = command_time(sys.executable, "-c", "import numba, polars")
    for interface, words in (("command line", command), ("command line, --server", remote)):
        yield Row(
            "impute", interface, "100 hours x 6", command_time(*words), "import numba, polars", floor, 4
        )
