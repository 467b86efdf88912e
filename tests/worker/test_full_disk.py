"""A server whose data folder is on a small disk of its own."""

import shutil
import socket
import subprocess
from contextlib import suppress

import pytest

from tests.support.faults import ENDLESS_ONCE
from tests.support.programs import give_up, require, wait_for
from tests.support.servers import Server, faulty, planted, small_job

pytestmark = pytest.mark.faults


@pytest.fixture
def disk(tmp_path):
    (folder := tmp_path / "disk").mkdir()
    if subprocess.run([require("mount"), "-t", "tmpfs", "-o", "size=48m", "tmpfs", folder]).returncode:
        give_up("this user may not mount a small disk")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def fill(disk, leaving):
    with suppress(OSError), (disk / "filler").open("ab", buffering=0) as file:
        file.write(bytes(shutil.disk_usage(disk).free - leaving))


def test_a_full_disk_gives_clear_errors_and_damages_nothing(tmp_path, disk):
    with faulty(Server, tmp_path / "api", data_dir=disk / "data") as server:
        finished, spare = server.run(small_job()), server.run(small_job())
        model = server.http.get(finished["links"]["model"]).content
        running, queued = server.submit(small_job(ENDLESS_ONCE[0])), server.submit(small_job())

        fill(disk, leaving=2**23)
        assert server.http.post("/v1/jobs", json=small_job()).status_code == 507
        assert server.http.delete(f"/v1/jobs/{running}").status_code == 204
        assert "disk is full" in server.wait(queued)["error"]
        assert not list(disk.rglob("*.partial"))

        fill(disk, leaving=0)
        for body in (small_job(), planted((50, 50, 50), 50_000)):
            problem = server.http.post("/v1/jobs", json=body).json()
            assert problem["status"] == 507
            assert "disk is full" in problem["detail"]
        assert server.http.get(finished["links"]["entry"], params={"index": "0,0,0"}).status_code == 200
        assert server.http.get("/readyz").status_code == 503
        assert server.job(finished["id"])["status"] == "succeeded"
        assert server.http.get(finished["links"]["filled"]).status_code == 200
        assert server.http.delete(spare["links"]["self"]).status_code == 204

        (disk / "filler").unlink()
        assert server.http.get(finished["links"]["model"]).content == model
        server.run({"job": queued})
        assert server.http.get("/v1/jobs").json()["total"] == 3


def test_an_unfinished_upload_neither_fills_the_disk_nor_outlasts_its_server(tmp_path, disk):
    def begin_upload(length):
        connection = socket.create_connection(("127.0.0.1", server.http.base_url.port), timeout=60)
        head = f"POST /v1/datasets HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {server.token}"
        connection.sendall(f"{head}\r\nContent-Length: {length}\r\n\r\n".encode())
        return connection

    def in_transit():
        return sum(path.stat().st_size for path in (disk / "data" / "scratch").rglob("source"))

    with faulty(Server, tmp_path / "api", data_dir=disk / "data") as server:
        with begin_upload(40 * 2**20) as too_large:
            assert too_large.recv(100).startswith(b"HTTP/1.1 507")
        with begin_upload(2 * 2**20) as unfinished:
            unfinished.sendall(bytes(3 * 2**19))
            wait_for(in_transit)
            server.kill()
        server.start()
        wait_for(lambda: not in_transit())
        server.run(small_job())
