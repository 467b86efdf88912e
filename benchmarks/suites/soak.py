"""500 jobs of two owners on two API processes and two workers, with something killed every few seconds.

It needs PostgreSQL, Redis and SeaweedFS, as the tests do. Each row counts faults, and none is allowed.
"""

import random
import re
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from itertools import cycle
from pathlib import Path

import httpx
import numpy as np
import psutil

import tensorfill
from benchmarks.harness import Row
from tests.support.backends import S3, Postgres, Redis
from tests.support.servers import Server, Worker, planted

JOBS = 500
BACKLOG = 20  # submissions stay this far ahead, so that they meet faults too
SECONDS_BETWEEN_KILLS = 3
LONGEST_SECONDS = 1200
SHAPE = (20, 15, 10)
OWNERS = ("ann", "bob")
# One job may be hit many times, and must not fail for that.
SETTINGS = {"lease_seconds": 5, "max_attempts": 100, "tokens": {owner: owner for owner in OWNERS}}


def job(number: int) -> dict:
    body = planted(SHAPE, 1500, seed=number)
    return body | {
        "name": str(number),
        "parameters": {"method": "block-tt", "max_iterations": 20, "seed": number},
    }


class Deployment:
    def __init__(self, folder: Path, stack: ExitStack) -> None:
        (folder / "s3").mkdir()
        self.s3 = stack.enter_context(S3(folder / "s3"))
        self.postgres, self.redis = stack.enter_context(Postgres(folder)), stack.enter_context(Redis(folder))
        shared = {"database_url": self.postgres.new_database(), "broker_url": self.redis.url}
        shared |= self.s3.new_storage() | SETTINGS
        self.workers = [stack.enter_context(Worker(folder / f"worker-{n}", **shared)) for n in range(2)]
        self.apis = [stack.enter_context(Server(folder / f"api-{n}", **shared)) for n in range(2)]
        self.deadline = time.monotonic() + LONGEST_SECONDS
        self.kills: Counter[str] = Counter()

    def request(
        self, number: int, method: str, path: str, key: str | None = None, **options
    ) -> httpx.Response:
        """As a careful client would: on to another API process, until one answers. `number` picks the owner."""
        headers = {"Authorization": f"Bearer {OWNERS[number % 2]}"} | (
            {"Idempotency-Key": key} if key else {}
        )
        while time.monotonic() < self.deadline:
            with suppress(httpx.TransportError):
                response = random.choice(self.apis).http.request(method, path, headers=headers, **options)
                if response.status_code != 503:
                    return response.raise_for_status()
            time.sleep(0.1)
        raise TimeoutError("the soak ran out of time")

    def unfinished(self) -> int:
        path = "/v1/jobs?status=queued&status=running&limit=1"
        return sum(self.request(number, "GET", path).json()["total"] for number in range(2))

    def kill_until(self, done: threading.Event) -> None:
        choices, kinds = random.Random(0), cycle(["fit", "storage", "API", "Redis", "worker", "PostgreSQL"])
        while not done.wait(SECONDS_BETWEEN_KILLS):
            kind = next(kinds)
            self.kills[kind] += 1
            if kind == "fit":
                self._kill_a_fit(choices.choice(self.workers))
            elif kind == "PostgreSQL":
                self.postgres.crash()
                self.postgres.start()
            else:
                program = choices.choice(
                    {"worker": self.workers, "API": self.apis, "Redis": [self.redis], "storage": [self.s3]}[
                        kind
                    ]
                )
                program.kill()
                program.start()

    def _kill_a_fit(self, worker: Worker) -> None:
        for process in worker.descendants():
            with suppress(psutil.NoSuchProcess):
                if "spawn_main" in " ".join(process.cmdline()):
                    process.kill()


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        site, done = Deployment(Path(name), stack), threading.Event()
        (killer := threading.Thread(target=site.kill_until, args=[done])).start()
        try:
            ids = submit_all(site)
        finally:
            done.set()
            killer.join()
        yield from verdicts(site, ids)


def submit_all(site: Deployment) -> list[str]:
    ids = []
    while (unfinished := site.unfinished()) or len(ids) < JOBS:
        for number in range(len(ids), min(len(ids) + BACKLOG - unfinished, JOBS)):
            ids.append(site.request(number, "POST", "/v1/jobs", str(number), json=job(number)).json()["id"])
        time.sleep(0.2)
    return ids


def verdicts(site: Deployment, ids: list[str]) -> Iterator[Row]:
    listed = [job for n in range(2) for job in site.request(n, "GET", "/v1/jobs?limit=1000").json()["jobs"]]
    succeeded = {found["id"] for found in listed if found["status"] == "succeeded"}
    endings = re.findall(
        r"^tensorfill_jobs_finished_total\S+ (\S+)", site.request(0, "GET", "/metrics").text, re.M
    )
    faults = {
        "jobs lost or failed": len(set(ids) - succeeded),
        "jobs made or finished twice": len(listed) - JOBS + max(sum(map(float, endings)) - len(listed), 0),
        "results unlike an undisturbed run's": sum(
            not is_undisturbed(site, job_id, number)
            for number, job_id in enumerate(ids)
            if job_id in succeeded
        ),
    }
    kills = ", ".join(f"{kind} {count}" for kind, count in site.kills.most_common())
    restarts = sum(found["attempt"] - 1 for found in listed)
    for what, count in faults.items():
        yield Row(
            "soak", "HTTP", what, count, f"all jobs ({restarts} restarts; killed: {kills})", JOBS, 0, ""
        )


def is_undisturbed(site: Deployment, job_id: str, number: int) -> bool:
    body, cells = job(number), np.argwhere(np.ones(SHAPE))
    expected = tensorfill.fit(body["indices"], body["values"], SHAPE, **body["parameters"]).predict(cells)
    answer = site.request(number, "POST", f"/v1/jobs/{job_id}/query", json={"indices": cells.tolist()}).json()
    return answer["values"] == expected.tolist()
