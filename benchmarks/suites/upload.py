"""From a file to a data set, beside Polars's parse of the same file, which keeps no label and checks nothing."""

import http.client
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from functools import partial
from json import loads
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import Row, best_time
from benchmarks.tables import long_table, wide_table
from benchmarks.wire import Call, latencies
from tensorfill.tables.options import Limits, ReadOptions
from tensorfill.tables.read.reader import read_dataset
from tests.support.servers import Server, planted

ROWS = 10_000_000
# Each input, and the highest acceptable ratio.
INPUTS = {
    "10M rows: a time, two names, a value": (partial(long_table, (2000, 500, 20), ROWS, as_text=True), 2),
    "10M rows: three integers, a value": (partial(long_table, (2000, 500, 20), ROWS), 2),
    "10M rows: a million users, 100,000 items": (partial(long_table, (10**6, 10**5), ROWS), None),
    "2M rows of order 8": (partial(long_table, (12,) * 8, ROWS // 5), None),
    "2M rows, 80% in one slice": (partial(long_table, (100, 2000, 1000), ROWS // 5, skew=0.8), None),
    "tall: a million hours x 8": (partial(wide_table, 10**6, 8), None),
    "wide: 2,000 hours x 5,000": (partial(wide_table, 2000, 5000), None),
    "small: 500 hours x 10": (partial(wide_table, 500, 10), None),
}


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server:
        entry = server.run(planted())["links"]["entry"] + "?index=0,0,0"
        path = Path(folder, "table.csv")
        for name, (make, target) in INPUTS.items():
            make().write_csv(path)
            parse, upload = partial(pl.read_csv, path), partial(send_and_delete, server, path)
            read = partial(read_dataset, path, path.name, ReadOptions(), Limits())
            rounds = [(best_time(parse, 1), best_time(read, 1), *upload()) for _ in range(5)]
            theirs, local, whole, after = np.min(rounds, axis=0)
            yield Row("read", "Python", name, local, "polars.read_csv", theirs, target)
            yield Row(
                "upload", "HTTP", f"{name}; from its last byte", after, "polars.read_csv", theirs, target
            )
            yield Row("upload", "HTTP", f"{name}; with the transfer", whole, "polars.read_csv", theirs)
            if target is not None:
                yield promptness(Call(server.http.base_url.port, server.token, entry), upload, name)


def send_and_delete(server: Server, path: Path) -> tuple[float, float]:
    """The seconds until the data set is durably stored: from the first byte, and from the last."""
    connection = http.client.HTTPConnection("127.0.0.1", server.http.base_url.port)
    headers = {"Authorization": f"Bearer {server.token}", "Content-Length": str(path.stat().st_size)}
    began = time.perf_counter()
    connection.request("POST", "/v1/datasets", headers=headers)
    with path.open("rb") as file:
        connection.sock.sendfile(file)
    sent = time.perf_counter()
    dataset = loads(connection.getresponse().read())
    ended = time.perf_counter()
    connection.close()
    server.http.delete(f"/v1/datasets/{dataset['id']}").raise_for_status()
    return ended - began, ended - sent


def promptness(entry: Call, upload: Callable[[], object], name: str) -> Row:
    uploading, seconds = threading.Thread(target=upload), []
    uploading.start()
    while uploading.is_alive():
        seconds += latencies(entry, 1, pause=0.005)
    return Row(
        "entry", "HTTP", f"the slowest, while uploading {name}", 1e3 * max(seconds), "a blink", 100, 1, "ms"
    )
