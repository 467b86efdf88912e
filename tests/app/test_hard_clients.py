"""Files that grow, and clients that stall or leave. None may hurt the API process, or another client."""

import socket
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest

from tests.support import bombs
from tests.support.faults import ENDLESS_ONCE
from tests.support.programs import is_alive, wait_for
from tests.support.servers import Server, faulty, planted, small_job
from tests.support.tables import WIDE

pytestmark = pytest.mark.faults

QUICKEST = {"method": "block-tt", "rank": 1, "max_iterations": 2, "holdout": 0}
SETTINGS = {"stall_seconds": 1, "max_task_bytes": "700MB", "max_query_cells": 300_000, "workers": 2}


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    with faulty(Server, tmp_path_factory.mktemp("hard") / "api", **SETTINGS) as server:
        server.http.get(server.run(small_job())["links"]["entry"], params={"index": "0,0,0"})
        yield server


@pytest.fixture
def stays_small(api):
    def peak():
        with open(f"/proc/{api.process.pid}/status") as status:
            return next(int(line.split()[1]) * 1024 for line in status if line.startswith("VmHWM"))

    before = peak() if psutil.LINUX else pytest.skip("only Linux keeps a process's peak memory")
    yield
    assert peak() - before < 100e6


def upload(api, content, name):
    return api.http.post("/v1/datasets", content=content, params={"filename": name})


def filled_link(api, content, name):
    dataset = upload(api, content, name).raise_for_status().json()
    return api.run({"dataset": dataset["id"], "parameters": QUICKEST})["links"]["filled"]


def send(api, text):
    connection = socket.create_connection(("127.0.0.1", api.http.base_url.port), timeout=60)
    connection.sendall(
        text.replace("\n", "\r\n").replace("SIGNED", f"Authorization: Bearer {api.token}").encode()
    )
    return connection


def is_open(api, connection):
    peers = [each.raddr for each in psutil.Process(api.process.pid).net_connections()]
    return connection.getsockname() in peers


@pytest.mark.usefixtures("stays_small")
def test_downloads_that_are_far_larger_than_their_file_are_made_elsewhere(api):
    def length(_):
        with api.http.stream("GET", link) as response:
            return sum(map(len, response.raise_for_status().iter_bytes()))

    link = filled_link(api, bombs.workbook(5_000, "word " * 4000), "notes.xlsx")
    with ThreadPoolExecutor(4) as threads:
        assert min(threads.map(length, range(4))) > 5_000 * 20_000
    array = filled_link(api, bombs.nearly_empty_array(4000), "empty.npz")
    assert api.http.head(array, params={"format": "npy"}).headers["Tensorfill-Cells-Filled"] == str(
        4000**2 - 900
    )


@pytest.mark.usefixtures("stays_small")
def test_a_file_that_outgrows_its_reader_fails_alone(api):
    with ThreadPoolExecutor(2) as threads:
        huge = threads.submit(upload, api, bombs.repeated_text(2_000_000, 10_000), "notes.parquet")
        assert upload(api, WIDE, "good.csv").status_code == 201
    assert huge.result().status_code == 413
    assert "TENSORFILL_MAX_" in huge.result().json()["detail"]


def test_a_far_stray_cell_is_named_before_the_sheet_is_read(api):
    assert "stray cells" in upload(api, bombs.workbook(50, stray="Z1048576"), "stray.xlsx").json()["detail"]


@pytest.mark.usefixtures("stays_small")
def test_labels_by_the_million_are_parsed_elsewhere(api):
    def ask(rows):
        return api.http.post(link, content=b'{"labels":[' + b",".join([b'["1","2","3"]'] * rows) + b"]}")

    link = api.run(small_job())["links"]["query"]
    assert len(ask(300_000).json()["values"]) == 300_000
    assert "TENSORFILL_MAX_QUERY_CELLS" in ask(3_000_000).json()["detail"]


def test_an_upload_is_not_kept_if_its_client_leaves_while_it_is_read(api):
    def count():
        return api.http.get("/v1/datasets").json()["total"]

    before, text = (
        count(),
        "a,b,value\n" + "".join(f"{n // 999},{n % 999},{n % 7}.5\n" for n in range(999_000)),
    )
    with pytest.raises(httpx.ReadTimeout):
        api.http.post("/v1/datasets", content=text, timeout=httpx.Timeout(60, read=0.02))
    assert upload(api, text, "stayed.csv").status_code == 201
    assert count() == before + 1


def test_a_transform_ends_when_its_client_leaves(api):
    link = api.run(planted((30, 30, 30), 5000, method="block-tt", rank=6))["links"]["self"]
    cells = planted((100_000, 30, 30), 280_000)
    body = {"indices": cells["indices"], "values": cells["values"], "query": [[0, 0, 0]]}
    api.http.post(f"{link}/transform", json=body | {"indices": [[0, 0, 0]], "values": [1]}).raise_for_status()
    before = api.descendants()
    with pytest.raises(httpx.ReadTimeout):
        api.http.post(f"{link}/transform", json=body, timeout=httpx.Timeout(60, read=0.3))
    wait_for(lambda: not all(map(is_alive, before)))


@pytest.mark.parametrize(
    "text",
    [
        "",
        "GET /healthz HTTP/1.1\nHo",
        "POST /v1/datasets HTTP/1.1\nHost: x\nSIGNED\nContent-Length: 99999\n\n1,2",
    ],
    ids=["silent", "half a header", "stalled upload"],
)
def test_a_client_that_stops_sending_is_dropped(api, text):
    with send(api, text) as connection:
        wait_for(lambda: is_open(api, connection))
        wait_for(lambda: not is_open(api, connection))
    wait_for(lambda: not list((api.data_dir / "scratch").iterdir()))


def test_downloads_that_are_not_read_do_not_block_their_owner(api):
    link = filled_link(api, bombs.nearly_empty_array(3000), "empty.npz") + "?format=npy"
    unread = [send(api, f"GET {link} HTTP/1.1\nHost: x\nSIGNED\n\n") for _ in range(4)]
    assert len(api.http.get(link).content) > 3000**2
    wait_for(lambda: not any(is_open(api, connection) for connection in unread))
    for connection in unread:
        connection.close()


def test_a_small_job_runs_while_long_ones_hold_every_worker(api):
    long = [api.submit(small_job(seed)) for seed in ENDLESS_ONCE[:2]]
    for job_id in long:
        api.wait_until_fitting(job_id)
    api.run(small_job())
    assert [api.job(job_id)["status"] for job_id in long] == ["running"] * 2
    for job_id in long:
        api.http.delete(f"/v1/jobs/{job_id}")


def test_a_fit_that_could_not_keep_its_time_limit_is_refused(api):
    response = api.http.post("/v1/jobs", json=planted((3100, 3100), method="convex-tucker", time_limit=2))
    assert (response.status_code, response.json()["field"]) == (422, "time_limit")


def test_the_dashboard_says_that_it_cannot_work_under_a_sub_path(api):
    with api.client(None) as browser:
        response = browser.get("/", headers={"X-Forwarded-Prefix": "/tensorfill"})
    assert "sub-path" in response.json()["detail"]
