"""A hundred million ratings, from a Parquet file to a finished job. It needs 16 GB of memory."""

import multiprocessing
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import polars as pl
import psutil

import tensorfill
from benchmarks.harness import Row
from benchmarks.ratings import ratings
from benchmarks.sparse import HIDDEN, Problem
from tests.support.servers import Server

CELLS, SHAPE = 100_000_000, (480_000, 17_800)


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        with multiprocessing.get_context("spawn").Pool(1) as fresh:
            problem = fresh.apply(write, (path := Path(folder, "ratings.parquet"),))
        yield from measure(path, problem)


def write(path: Path) -> Problem:
    """Returns the hidden cells alone."""
    problem = ratings(CELLS, SHAPE, HIDDEN)
    users, items = problem.indices.T
    pl.DataFrame({"user": users, "item": items, "rating": problem.values}).write_parquet(path)
    return replace(problem, indices=problem.indices[:0], values=problem.values[:0])


def measure(path: Path, problem: Problem) -> Iterator[Row]:
    with (
        Server(path.parent / "server") as server,
        tensorfill.Client(server.url, server.token) as client,
        ThreadPoolExecutor(1) as thread,
    ):
        began, peak = time.perf_counter(), 0
        waiting = thread.submit(lambda: client.wait(client.submit(client.upload(path))))
        while not waiting.done():
            peak = max(peak, memory_of(psutil.Process(server.process.pid)))
            time.sleep(0.2)
        seconds, job = time.perf_counter() - began, waiting.result()
        estimates = client.query(job, labels=problem.hidden_indices.tolist()).values
    given = f"{SHAPE[0]:,} x {SHAPE[1]:,}, {CELLS:,} ratings"
    yield Row("upload and fit", "HTTP", given, seconds, "the target", 900, 1)
    yield Row("peak memory of all the processes", "HTTP", given, peak / 1e9, "the target", 10, 1, "GB")
    yield Row(
        "RMSE", "HTTP", given, problem.rmse(estimates), "the mean", problem.hidden_values.std(), None, ""
    )


def memory_of(process: psutil.Process) -> int:
    total = 0
    for each in (process, *process.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += each.memory_info().rss
    return total
