"""The manual's backup and restore commands, run as written against a service that is at work."""

import os
from pathlib import Path

import pytest

from tests.support.backends import postgres_program
from tests.support.faults import ENDLESS_ONCE
from tests.support.manual import examples, run_shell
from tests.support.programs import require
from tests.support.servers import Server, faulty, small_job

pytestmark = pytest.mark.faults


def assert_restores(folder, kind, old_settings, new_settings, tools):
    def follow(step, server):
        (script,) = examples("docs/operations.md", "sh", f"{step} {kind}")
        run_shell(script, server.env | tools | {"BACKUP": str(folder / "backup")}, folder)

    with faulty(Server, folder / "old", lease_seconds=2, **old_settings) as old:
        finished = old.run(small_job())
        events = list(old.events(finished["id"]))
        model = old.http.get(finished["links"]["model"]).content
        running, queued = old.submit(small_job(ENDLESS_ONCE[0])), old.submit(small_job())
        old.wait_until_fitting(running)
        follow("Back up", old)

    new = faulty(Server, folder / "new", **new_settings)
    follow("Restore", new)
    with new:
        assert list(new.events(finished["id"])) == events
        assert new.http.get(finished["links"]["model"]).content == model
        assert [new.wait(job_id)["status"] for job_id in (running, queued)] == ["succeeded"] * 2


def test_one_machine(tmp_path):
    require("sqlite3")
    assert_restores(tmp_path, "one machine", {}, {}, {})


def test_many_machines(tmp_path, postgres, s3):
    require("rclone")
    settings = []
    for database in ("before", "restored"):
        postgres.execute(f"CREATE DATABASE {database}")
        settings.append({"database_url": postgres.url(database), **s3.new_storage()})
    tools = {
        "PATH": f"{Path(postgres_program('pg_dump')).parent}{os.pathsep}{os.environ['PATH']}",
        "RCLONE_S3_PROVIDER": "SeaweedFS",
        "RCLONE_S3_ENDPOINT": s3.endpoint,
        "RCLONE_S3_ACCESS_KEY_ID": s3.ACCESS_KEY,
        "RCLONE_S3_SECRET_ACCESS_KEY": s3.SECRET_KEY,
    }
    assert_restores(tmp_path, "many machines", *settings, tools)
