"""What a release stored opens today, and answers as it did."""

import io

import numpy as np
import pytest

import tensorfill
from tests.support.released import (
    ROUNDING,
    VERSIONS,
    assert_holds,
    assert_same_cells,
    assert_same_download,
    released_answers,
    released_files,
    unpack_data_folder,
)
from tests.support.servers import Server

JOBS = [(version, name) for version in VERSIONS for name in released_answers(version)["succeeded"]]
each_job = pytest.mark.parametrize(("version", "name"), JOBS)
# New slices are fitted when they are asked for, so a better fit may move them a little.
REFITTING = 0.02


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    """Today's server on each release's data folder."""
    started = {}
    try:
        for version in VERSIONS:
            unpack_data_folder(version, folder := tmp_path_factory.mktemp("released"))
            started[version] = Server(folder)
            started[version].start()
        yield started
    finally:
        for server in started.values():
            server.__exit__()


def download(version, name, file):
    return released_files(version)[f"downloads/{name}/{file}"]


@each_job
def test_a_finished_job_answers_as_it_did(servers, version, name):
    server, job = servers[version], released_answers(version)["succeeded"][name]
    for question in job["questions"]:
        path, body = question["path"], question["body"]
        response = server.http.post(path, json=body) if body else server.http.get(path)
        tolerance = REFITTING if path.endswith("/transform") else ROUNDING
        assert_holds(response.raise_for_status().json(), question["answer"], tolerance)
    assert [event.kind for event in server.events(job["id"])] == job["events"]


@each_job
def test_a_finished_job_downloads_as_it_did(servers, version, name):
    http, job = servers[version].http, released_answers(version)["succeeded"][name]
    for file, filled in job["filled"].items():
        response = http.get(f"/v1/jobs/{job['id']}/filled", params=filled["options"]).raise_for_status()
        content, old = response.content, download(version, name, file)
        if file.endswith(".csv") and servers[version].job(job["id"])["dataset"] is None:
            assert_same_cells(content, old)
        else:
            assert_same_download(content, old, response.charset_encoding)
        assert_holds(response.headers, filled["headers"])
    assert http.get(f"/v1/jobs/{job['id']}/model").content == download(version, name, "model.npz")
    factors = np.load(io.BytesIO(http.get(f"/v1/jobs/{job['id']}/factors").content))
    for key, array in np.load(io.BytesIO(download(version, name, "factors.npz"))).items():
        np.testing.assert_array_equal(factors[key], array, strict=True)


@each_job
def test_a_model_file_answers_as_it_did_and_again_once_saved(version, name):
    model = tensorfill.load(io.BytesIO(download(version, name, "model.npz")))
    model.save(file := io.BytesIO())
    saved = tensorfill.load(io.BytesIO(file.getvalue()))
    job, *questions = released_answers(version)["succeeded"][name]["questions"]
    assert_holds(saved.report.model_dump(mode="json"), job["answer"]["report"])
    assert (saved.axes, saved.parameters) == (model.axes, model.parameters)
    np.testing.assert_equal(dict(saved.components), dict(model.components))
    for question in questions[:2]:
        for each in (model, saved):
            answer = each.query(**question["body"])._asdict()
            assert_holds(answer, question["answer"])


@pytest.mark.parametrize("version", VERSIONS)
def test_queued_jobs_run_and_a_cancelled_one_can_run_again(servers, version):
    server, answers = servers[version], released_answers(version)
    assert server.job(answers["cancelled"])["status"] == "cancelled"
    for job_id in [*answers["queued"], server.submit({"job": answers["cancelled"]})]:
        job = server.wait(job_id)
        assert (job["status"], job["report"]["observed"]) == ("succeeded", job["observed"])
        assert server.http.get(job["links"]["filled"]).status_code == 200
