"""Whatever dies, a job that was accepted ends once, with a result or a reason. Real processes throughout."""

import os
import re
import signal
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

from tests.support import faults
from tests.support.backends import Postgres, Redis
from tests.support.programs import PATIENCE, is_alive, wait_for
from tests.support.servers import Server, Worker, faulty, planted, slow, small_job

pytestmark = pytest.mark.faults

LEASE_SECONDS = 3
ENDLESS_SEEDS = iter(faults.ENDLESS_ONCE)

celery_only = pytest.mark.parametrize("site", ["celery"], indirect=True)


@dataclass
class Site:
    """A deployment with two worker processes. Its files are in a folder, where tests can count them."""

    folder: Path
    api: Server
    workers: Server | Worker
    redis: Redis | None = None
    postgres: Postgres | None = None

    def files(self, job_id):
        folder = self.folder / "files" / "jobs" / job_id
        return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())

    def worker_of(self, job_id, attempt=1):
        started = rf"job={job_id} attempt={attempt} started on \S+\[(\d+)\]"
        return psutil.Process(int(wait_for(lambda: re.search(started, self.workers.log))[1]))

    def start_endless_job(self):
        job_id = self.api.submit(small_job(next(ENDLESS_SEEDS)))
        self.api.wait_until_fitting(job_id)
        return job_id

    def reasons(self, job_id):
        """Why each attempt after the first was needed, by the event stream."""
        events = list(self.api.events(job_id))
        assert [event.id for event in events] == list(range(1, len(events) + 1))
        return [event.data["reason"] for event in events if event.kind == "started"][1:]

    def assert_serves(self, job_id):
        job = self.api.wait(job_id)
        assert job["status"] == "succeeded", self.workers.log
        assert self.api.http.get(job["links"]["entry"], params={"index": "0,0,0"}).json()["value"] > 0
        wait_for(lambda: self.files(job_id) == [f"attempt-{job['attempt']}/model.npz", "cells.npz"])


@pytest.fixture(scope="module", params=["local", "celery"])
def site(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    settings = {
        "storage_url": folder / "files",
        "lease_seconds": LEASE_SECONDS,
        "workers": 2,
        "max_attempts": 2,
    }
    with ExitStack() as stack:
        if request.param == "local":
            api = stack.enter_context(faulty(Server, folder / "api", **settings))
            yield Site(folder, api, api)
            return
        redis, postgres = stack.enter_context(Redis(folder)), stack.enter_context(Postgres(folder))
        settings |= {"broker_url": redis.url, "database_url": postgres.new_database()}
        workers = stack.enter_context(faulty(Worker, folder / "worker", **settings))
        yield Site(
            folder, stack.enter_context(faulty(Server, folder / "api", **settings)), workers, redis, postgres
        )


def test_a_worker_killed_mid_fit(site):
    job_id = site.start_endless_job()
    site.worker_of(job_id).kill()
    (reason,) = site.reasons(job_id)
    assert "SIGKILL" in reason
    site.assert_serves(job_id)


def test_a_worker_killed_mid_write(site):
    job_id = site.api.submit(small_job(faults.DIES_MID_WRITE_ONCE))
    while (status := site.api.http.get(f"/v1/jobs/{job_id}/entry?index=0,0,0").status_code) == 409:
        pass
    assert status == 200
    assert len(site.reasons(job_id)) == 1
    site.assert_serves(job_id)


def test_a_frozen_worker_cannot_overwrite_its_successor(site):
    job_id = site.api.submit(small_job(faults.FREEZES_MID_WRITE_ONCE))
    frozen = site.worker_of(job_id)
    assert site.reasons(job_id) == ["its worker stopped answering"]
    job, model = site.api.job(job_id), site.api.http.get(f"/v1/jobs/{job_id}/model").content
    frozen.resume()
    wait_for(lambda: f"job={job_id} attempt=1 stopped" in site.workers.log)
    assert site.api.job(job_id) == job
    assert site.api.http.get(job["links"]["model"]).content == model
    site.assert_serves(job_id)


@pytest.mark.parametrize(
    ("fault", "attempts", "cause"),
    [
        (faults.ALWAYS_DIES, 2, "SIGKILL"),
        (faults.RUNS_OUT_OF_MEMORY, 2, "ran out of memory"),
        (faults.HAS_A_BUG, 1, "unexpected KeyError"),
    ],
)
def test_a_hopeless_job_fails_with_its_cause_and_others_go_on(site, fault, attempts, cause):
    hopeless, other = site.api.submit(small_job(fault)), site.api.submit(small_job())
    job = site.api.wait(hopeless)
    assert (job["status"], job["attempt"]) == ("failed", attempts)
    assert cause in job["error"]
    site.assert_serves(other)
    wait_for(lambda: site.files(hopeless) == ["cells.npz"])


def test_a_result_waits_for_storage_that_is_away(site):
    job_id = site.start_endless_job()
    obstacle = site.folder / "files" / "jobs" / job_id / "attempt-2"
    obstacle.touch()
    site.worker_of(job_id).kill()
    wait_for(lambda: re.search(rf"storage: .*{job_id}", site.workers.log))
    obstacle.unlink()
    site.assert_serves(job_id)
    assert site.api.job(job_id)["attempt"] == 2


def test_deleting_during_a_fit_stops_it_and_leaves_no_file(site):
    job_id = site.start_endless_job()
    site.api.http.delete(f"/v1/jobs/{job_id}").raise_for_status()
    wait_for(lambda: f"job={job_id} attempt=1 stopped" in site.workers.log, seconds=30)
    assert site.files(job_id) == []


def test_cancelling_frees_a_worker_even_from_an_endless_iteration(site):
    job_id = site.api.submit(small_job(faults.HANGS))
    site.worker_of(job_id)
    site.api.http.post(f"/v1/jobs/{job_id}/cancel").raise_for_status()
    wait_for(lambda: f"job={job_id} attempt=1 stopped" in site.workers.log, seconds=30)
    site.assert_serves(site.api.submit(small_job()))
    assert site.api.job(job_id)["status"] == "cancelled"


def test_everything_killed_at_once(site):
    running = site.start_endless_job()
    waiting = site.api.submit(small_job())
    programs = dict.fromkeys(filter(None, [site.redis, site.workers, site.api]))
    for program in programs:
        program.kill()
    if site.postgres:
        site.postgres.crash()
        site.postgres.start()
    for program in programs:
        program.start()
    assert len(site.reasons(running)) == 1
    site.assert_serves(running)
    site.assert_serves(waiting)


def test_sigterm_hands_running_jobs_back_and_leaves_no_process(site):
    job_id = site.start_endless_job()
    children = site.workers.descendants()
    stream = site.api.events(job_id)
    next(stream)
    site.workers.stop()
    assert f"job={job_id} attempt=1 requeued: its worker was shut down" in site.workers.log
    wait_for(lambda: not any(map(is_alive, children)), seconds=30)
    assert not list(site.workers.log_path.parent.glob("data/url"))
    stream.close()
    site.workers.start()
    site.assert_serves(job_id)


def test_ctrl_c_leaves_no_process_and_no_complaint(tmp_path):
    with faulty(Server, tmp_path / "api") as server:
        server.run(planted((30, 30, 30), 10_000, **small_job()["parameters"]))
        server.http.post("/v1/datasets", content="1,2\n3,4\n").raise_for_status()
        children = server.descendants()
        os.killpg(server.process.pid, signal.SIGINT)
        server.process.wait(PATIENCE)
        wait_for(lambda: not any(map(is_alive, children)), seconds=30)
        assert not re.search("Traceback|Warning", server.log)


def test_a_supervisor_killed_outright_leaves_no_process(site):
    job_id = site.start_endless_job()
    children = site.workers.descendants()
    site.workers.process.send_signal(signal.SIGKILL)
    wait_for(lambda: not any(map(is_alive, children)), seconds=30)
    site.workers.kill()
    site.workers.start()
    site.assert_serves(job_id)


def test_a_worker_frozen_inside_a_transaction_blocks_no_one_for_long(site):
    job_id = site.api.submit(small_job(faults.FREEZES_IN_A_TRANSACTION_ONCE))
    site.assert_serves(job_id)
    assert len(site.reasons(job_id)) == 1
    with suppress(psutil.NoSuchProcess):
        site.worker_of(job_id).resume()


@celery_only
def test_a_job_is_accepted_while_redis_is_down_and_runs_once_it_is_back_empty(site):
    site.redis.kill()
    job_id = site.api.submit(small_job())
    assert site.api.http.get("/healthz").status_code == 200
    assert "broker" in site.api.http.get("/readyz").json()["detail"]
    site.redis.start()
    site.assert_serves(job_id)


@celery_only
def test_everything_recovers_from_a_restart_of_the_database(site):
    job_id = site.api.submit(slow(seconds=4))
    stream = site.api.events(job_id)
    next(stream)
    site.postgres.stop()
    for path in ["/readyz", f"/v1/jobs/{job_id}"]:
        response = site.api.http.get(path)
        assert response.status_code == 503
        assert "database" in response.json()["detail"]
    site.postgres.start()
    assert list(stream)[-1].data["status"] == "succeeded"
    site.assert_serves(job_id)
    site.assert_serves(site.api.submit(small_job()))
