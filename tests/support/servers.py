"""Tensorfill's own processes, and the calls that tests make on them."""

import json
import os
import sys
from contextlib import suppress
from typing import NamedTuple

import httpx
import numpy as np
from httpx_sse import EventSource

from tensorfill.core.local import sign_in_link
from tests.support.manual import ROOT
from tests.support.programs import PATIENCE, Program, free_ports, wait_for

TENSORFILL = [sys.executable, "-m", "tensorfill"]
FAULTY = [sys.executable, "-m", "tests.support.faulty_main"]


def environment(**settings):
    """This process's variables with `settings`, less any that could lead to a real deployment or bucket."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("TENSORFILL_", "AWS_", "RCLONE_"))
    }
    return inherited | {
        f"TENSORFILL_{name.upper()}": json.dumps(value) if isinstance(value, dict) else str(value)
        for name, value in settings.items()
    }


def planted(shape=(12, 10, 8), cells=500, seed=0, **parameters):
    """A job's body: some cells of a rank-2 tensor, with a little noise."""
    random = np.random.default_rng(seed)
    indices = np.unravel_index(random.choice(np.prod(shape), cells, replace=False), shape)
    terms = np.prod([random.uniform(1, 2, (size, 2))[at] for size, at in zip(shape, indices, strict=True)], 0)
    values = terms.sum(1) + random.normal(0, 0.01, cells)
    body = {"shape": list(shape), "indices": np.column_stack(indices).tolist(), "values": values.tolist()}
    return body | {"parameters": parameters}


def small_job(fault=0):
    """A job's body that needs few kernels. `faults` has the seeds that make `FAULTY` misbehave."""
    return planted() | {"parameters": {"method": "block-tt", "rank": 2, "seed": fault}}


def slow(seconds=PATIENCE):
    """A job's body that keeps iterating for so long."""
    forever = {"method": "block-tt", "tolerance": 0, "max_iterations": 1_000_000, "time_limit": seconds}
    return planted((30, 30, 30), 10_000, **forever)


class Event(NamedTuple):
    id: int
    kind: str
    data: dict


class Server(Program):
    """`tensorfill serve` on a free port. Keywords are settings. `http` is a client that holds the token."""

    def __init__(self, folder, program=TENSORFILL, **settings):
        folder.mkdir(parents=True, exist_ok=True)
        (port,) = free_ports(1)
        self.settings = {"data_dir": folder / "data", "workers": 1} | settings
        self.data_dir, self.url = self.settings["data_dir"], f"http://127.0.0.1:{port}"
        self.env = environment(**self.settings)
        super().__init__([*program, "serve", "--port", port], folder / "serve.log", env=self.env, cwd=folder)
        self.http = self.client(None)

    def __exit__(self, *_):
        self.http.close()
        self.kill()

    def client(self, token):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return httpx.Client(base_url=self.url, headers=headers, timeout=PATIENCE, trust_env=False)

    def is_ready(self):
        with suppress(httpx.TransportError):
            self.http.get("/healthz").raise_for_status()
            self.http.headers["Authorization"] = f"Bearer {self.token}"
            return True

    @property
    def token(self):
        given = self.settings.get("token") or next(iter(self.settings.get("tokens", {}).values()), None)
        return given or (self.data_dir / "token").read_text()

    @property
    def dashboard_link(self):
        return sign_in_link(self.url, self.token)

    def submit(self, body):
        response = self.http.post("/v1/jobs", json=body)
        assert response.status_code == 202, response.text
        return response.json()["id"]

    def job(self, job_id):
        return self.http.get(f"/v1/jobs/{job_id}").raise_for_status().json()

    def wait(self, job_id):
        """The job, once it has finished."""
        response = self.http.get(f"/v1/jobs/{job_id}", headers={"Prefer": f"wait={PATIENCE - 5}"})
        return response.raise_for_status().json()

    def run(self, body):
        """The job, once it has succeeded."""
        job = self.wait(self.submit(body))
        assert job["status"] == "succeeded", (job["status"], job["error"], self.log)
        return job

    def wait_until_fitting(self, job_id, attempt=1):
        wait_for(lambda: (self.job(job_id)["progress"] or {}).get("attempt") == attempt)

    def events(self, job_id, after=None):
        headers = {} if after is None else {"Last-Event-ID": str(after)}
        with self.http.stream("GET", f"/v1/jobs/{job_id}/events", headers=headers) as response:
            for event in EventSource(response.raise_for_status()).iter_sse():
                if event.data:  # a keep-alive has none
                    yield Event(int(event.id), event.event, event.json())


class Worker(Program):
    """`tensorfill worker`, with a data folder of its own."""

    def __init__(self, folder, program=TENSORFILL, **settings):
        folder.mkdir(parents=True, exist_ok=True)
        env = environment(**{"data_dir": folder / "data", "workers": 1} | settings)
        super().__init__([*program, "worker"], folder / "worker.log", env=env, cwd=folder)


def faulty(kind, folder, **settings):
    """A `Server` or `Worker` that starts quickly and obeys `faults`. Siblings share what has happened once."""
    program = kind(folder, FAULTY, **settings)
    program.options["env"] |= {"FAULT_MARKERS": str(folder.parent), "PYTHONPATH": str(ROOT)}
    return program
