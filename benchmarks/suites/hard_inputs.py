"""Inputs that once took the API process down. Each row is the longest wait for /healthz while one is answered."""

import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import httpx

from benchmarks.harness import Row
from tests.support import bombs
from tests.support.servers import Server, small_job

QUICKEST = {"method": "block-tt", "rank": 1, "max_iterations": 2, "holdout": 0}


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server:
        for name, work in inputs(server):
            outcome, longest = while_probing(server.url, work)
            yield Row("/healthz", "HTTP", f"{name}: {outcome}", longest, "the target", 0.1, 1)
        status = Path(f"/proc/{server.process.pid}/status").read_text().split()
        peak = int(status[status.index("VmHWM:") + 1]) * 1024
        yield Row("API process", "HTTP", "peak memory over all of these", peak / 1e9, "the cap", 2, 1, "GB")


def inputs(server: Server) -> Iterator[tuple[str, Callable[[], int]]]:
    def upload(content: bytes, name: str) -> httpx.Response:
        return server.http.post("/v1/datasets", content=content, params={"filename": name})

    def filled(content: bytes, name: str) -> str:
        dataset = upload(content, name).raise_for_status().json()["id"]
        return server.run({"dataset": dataset, "parameters": QUICKEST})["links"]["filled"]

    def ask(method: str, link: str, **options) -> int:
        with server.http.stream(method, link, **options) as response:
            sum(map(len, response.iter_raw()))
            return response.status_code

    def four_downloads() -> int:
        with ThreadPoolExecutor(4) as threads:
            return max(threads.map(ask, ["GET"] * 4, [notes] * 4))

    notes = filled(bombs.workbook(30_000, "word " * 2000), "notes.xlsx")
    yield "four downloads of 30,000 rows that share a note of 10 KB", four_downloads
    array = filled(bombs.nearly_empty_array(10_000), "empty.npz")
    yield "HEAD on an .npz of 100 million cells", lambda: ask("HEAD", array + "?format=npy")
    text, stray = bombs.repeated_text(2_000_000, 10_000), bombs.workbook(50, stray="Z1048576")
    yield "Parquet with 20 GB of text", lambda: upload(text, "text.parquet").status_code
    yield "a workbook with a cell at Z1048576", lambda: upload(stray, "stray.xlsx").status_code
    query = server.run(small_job())["links"]["query"]
    for rows in (1_000_000, 10_000_001):
        body = b'{"labels":[' + b",".join([b'["1","2","3"]'] * rows) + b"]}"
        yield f"a query of {rows:,} rows of labels", lambda body=body: ask("POST", query, content=body)


def while_probing(url: str, work: Callable[[], int]) -> tuple[str, float]:
    """The probe has a process of its own, so that this one's work does not delay it."""
    context = get_context("spawn")
    started, done, longest = context.Event(), context.Event(), context.Value("d")
    (probe := context.Process(target=_probe, args=(url, started, done, longest))).start()
    started.wait()
    began, status = time.perf_counter(), work()
    outcome = f"{status} after {time.perf_counter() - began:.1f} s"
    done.set()
    probe.join()
    return outcome, longest.value


def _probe(url: str, started, done, longest) -> None:
    with httpx.Client(base_url=url, trust_env=False) as http:
        http.get("/healthz")
        started.set()
        while True:
            longest.value = max(longest.value, http.get("/healthz").elapsed.total_seconds())
            if done.wait(0.005):
                return
