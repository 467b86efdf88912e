"""A server with several tokens and tight limits."""

import socket
from contextlib import ExitStack

import httpx
import pytest

from tensorfill.app.protocol import MAX_HEAD_BYTES
from tests.support.faults import ENDLESS_ONCE
from tests.support.programs import wait_for
from tests.support.servers import Server, faulty, planted, small_job

TOKENS = {"ann": "token-of-ann", "bob": "token-of-bob", "cy": "token-of-cy"}
LIMITS = {
    "max_body_bytes": "100KB",
    "max_query_cells": 10,
    "max_slice_cells": 20,
    "max_streams": 2,
    "max_queued_jobs": 1,
    "max_stored_bytes": "1MB",
    "max_fit_seconds": 1,
}


@pytest.fixture(scope="module")
def tight(tmp_path_factory):
    with faulty(Server, tmp_path_factory.mktemp("limits") / "api", tokens=TOKENS, **LIMITS) as server:
        yield server


@pytest.fixture(scope="module")
def links(tight):
    return tight.run(small_job())["links"]


def assert_refused(response, status, setting):
    assert response.status_code == status
    assert f"TENSORFILL_{setting.upper()}" in response.json()["detail"]


def test_another_token_sees_nothing(tight, links):
    tight.http.get(links["entry"], params={"index": "0,0,0"}).raise_for_status()
    with tight.client(TOKENS["bob"]) as bob:
        assert bob.get("/v1/jobs").json()["total"] == 0
        for name in links.keys() - {"dashboard"}:
            method = "POST" if name in ("query", "sample", "total", "top") else "GET"
            params = {"index": "0,0,0"} if name in ("entry", "slice") else {}
            assert bob.request(method, links[name], params=params).status_code == 404, name
        assert bob.post(f"{links['self']}/cancel").status_code == 404
        assert bob.delete(links["self"]).status_code == 404
        assert bob.post("/v1/jobs", json={"job": links["self"].rpartition("/")[2]}).status_code == 404


def test_a_token_that_the_operator_set_is_never_printed(tight):
    wait_for(lambda: "Dashboard:" in tight.log)
    assert not any(token in tight.log for token in TOKENS.values())


def test_a_body_is_refused_by_its_declared_length_before_it_is_sent(tight):
    head = f"POST /v1/jobs HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {tight.token}\r\nContent-Length: {10**12}"
    with socket.create_connection(("127.0.0.1", tight.http.base_url.port), timeout=60) as connection:
        connection.sendall(f"{head}\r\n\r\n".encode())
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_a_header_that_never_ends_is_cut_off(tight):
    with socket.create_connection(("127.0.0.1", tight.http.base_url.port), timeout=60) as connection:
        connection.sendall(b"GET /healthz HTTP/1.1\r\nLong: ".ljust(MAX_HEAD_BYTES + 1, b"x"))
        assert connection.recv(100).startswith(b"HTTP/1.1 400")


def test_a_body_of_unknown_length_is_refused_once_it_passes_the_limit(tight):
    assert_refused(tight.http.post("/v1/jobs", content=iter([b" " * 60_000] * 2)), 413, "max_body_bytes")
    assert not list((tight.data_dir / "scratch").iterdir())


def test_queries_and_slices_have_limits(tight, links):
    assert tight.http.post(links["query"], json={"indices": [[0, 0, 0]] * 10}).status_code == 200
    assert_refused(
        tight.http.post(links["query"], json={"indices": [[0, 0, 0]] * 11}), 413, "max_query_cells"
    )
    assert tight.http.get(links["slice"], params={"index": ":2,:,0"}).status_code == 200
    assert_refused(tight.http.get(links["slice"], params={"index": ":3,:7,0"}), 413, "max_slice_cells")
    far = {"indices": [[2**30, 0, 0]], "values": [1], "query": [[0, 1, 1]]}
    assert_refused(tight.http.post(f"{links['self']}/transform", json=far), 413, "max_slice_cells")


def test_a_url_may_be_as_long_as_the_manual_says(tight, links):
    line = f"GET {links['entry']}?index=0,0,0&padding={'x' * 500_000} HTTP/1.1"
    with socket.create_connection(("127.0.0.1", tight.http.base_url.port), timeout=60) as connection:
        connection.sendall(f"{line}\r\nHost: x\r\nAuthorization: Bearer {tight.token}\r\n\r\n".encode())
        assert connection.recv(100).startswith(b"HTTP/1.1 200")


def test_the_server_limits_the_time_of_a_fit(tight):
    body = planted((30, 30, 30), 2000, method="block-tt", tolerance=0, max_iterations=1_000_000)
    job = tight.run(body)
    assert job["report"]["stop_reason"] == "time_limit"
    tight.http.delete(job["links"]["self"])


def test_queued_jobs_and_open_streams_are_capped(tight):
    running = tight.submit(small_job(ENDLESS_ONCE[0]))
    tight.wait_until_fitting(running)
    queued = tight.submit(small_job())
    refusal = tight.http.post("/v1/jobs", json=small_job())
    assert_refused(refusal, 429, "max_queued_jobs")
    assert "Retry-After" in refusal.headers
    with ExitStack() as streams:
        for _ in range(2):
            streams.enter_context(tight.http.stream("GET", f"/v1/jobs/{queued}/events"))
        assert_refused(tight.http.get(f"/v1/jobs/{queued}/events"), 429, "max_streams")
        assert tight.wait(queued)["status"] == "queued"  # waiting is only a preference
        with tight.client(TOKENS["bob"]) as bob:
            own = bob.post("/v1/jobs", json=small_job()).json()["links"]
            with bob.stream("GET", own["events"]) as stream:
                assert stream.status_code == 200
            bob.delete(own["self"])
    wait_for(lambda: "tensorfill_open_streams 0" in tight.http.get("/metrics").text)
    with pytest.raises(httpx.ReadTimeout):
        tight.http.get(f"/v1/jobs/{queued}", headers={"Prefer": "wait=600"}, timeout=0.5)
    wait_for(lambda: "tensorfill_open_streams 0" in tight.http.get("/metrics").text)
    for job_id in (queued, running):
        tight.http.delete(f"/v1/jobs/{job_id}")


def test_stored_bytes_are_capped_until_something_is_deleted(tight):
    body, wait = planted((30, 30, 30), 2500, method="block-tt", rank=2), {"Prefer": "wait=100"}
    with tight.client(TOKENS["cy"]) as cy:
        for _ in range(20):
            if (response := cy.post("/v1/jobs", json=body, headers=wait)).is_error:
                break
        assert_refused(response, 413, "max_stored_bytes")
        for job in cy.get("/v1/jobs").json()["jobs"]:
            cy.delete(job["links"]["self"])
        assert cy.post("/v1/jobs", json=body, headers=wait).status_code == 202


def test_two_cells_cannot_ask_for_millions_of_slices(server):
    body = {"shape": [10**7, 10**7], "indices": [[0, 0], [1, 1]], "values": [1, 2]}
    response = server.http.post("/v1/jobs", json=body)
    assert (response.status_code, response.json()["field"]) == (413, "shape")
    assert "TENSORFILL_MAX_SPARE_SLICES" in response.json()["detail"]
