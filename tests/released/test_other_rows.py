"""Rows as another version might have left them, with more fields or fewer."""

import sqlite3
from contextlib import closing

import pytest

from tensorfill import Client
from tests.support.released import released_answers, unpack_data_folder
from tests.support.servers import Server

ANSWERS = released_answers("0.1.0")
FINISHED, (UNKNOWN, USUAL) = ANSWERS["succeeded"]["margins.csv"]["id"], ANSWERS["queued"]
CHANGES = f"""
UPDATE jobs SET
    method = 'oracle',
    report = json_set(json_remove(report, '$.seconds', '$.holdout.coverage', '$.warnings'), '$.mood', 'calm'),
    progress = json_set(json_remove(progress, '$.objective'), '$.mood', 'calm')
    WHERE id = '{FINISHED}';
UPDATE events SET data = json_set(json_remove(data, '$.objective'), '$.mood', 'calm') WHERE job = '{FINISHED}';
UPDATE jobs SET parameters = json_set(parameters, '$.patience', 3) WHERE id = '{UNKNOWN}';
UPDATE datasets SET
    details = json_set(json_remove(details, '$.reading.missing'), '$.reading.mood', 'calm', '$.options.mood', 1);
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    unpack_data_folder("0.1.0", folder := tmp_path_factory.mktemp("other"))
    with closing(sqlite3.connect(folder / "data/tensorfill.db")) as database:
        database.executescript(CHANGES)
    with Server(folder) as server:
        yield server


def test_a_job_shows_what_was_stored_and_null_for_the_rest(server):
    job = server.job(FINISHED)
    report = job["report"]
    assert (job["method"], job["progress"]["objective"], report["seconds"]) == ("oracle", None, None)
    assert (report["holdout"]["coverage"], report["holdout"]["rmse"]) == (None, job["holdout_rmse"])
    assert FINISHED in [each["id"] for each in server.http.get("/v1/jobs").json()["jobs"]]
    assert server.http.get(f"/v1/datasets/{job['dataset']}").json()["missing"] is None
    assert server.http.get(job["links"]["filled"]).status_code == 200
    assert "Warning" not in server.log


def test_the_client_reads_such_a_job_and_its_events(server):
    steps = []
    with Client(server.url, server.token) as client:
        job = client.wait(FINISHED, steps.append)
    assert (job.report.seconds, steps[0].iteration, steps[0].objective) == (None, 1, None)


def test_a_job_with_an_unknown_parameter_never_runs_without_it(server):
    job = server.wait(UNKNOWN)
    assert (job["status"], job["attempt"], job["parameters"]["patience"]) == ("failed", 1, 3)
    assert "does not know its parameter patience" in job["error"]
    assert server.wait(USUAL)["status"] == "succeeded"
    again = server.http.post("/v1/jobs", json={"job": UNKNOWN})
    assert (again.status_code, again.json()["detail"]) == (422, job["error"])
