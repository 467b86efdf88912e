"""Databases and buckets as operators really have them: each works, or is refused with its true cause."""

import sqlite3
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from socket import create_server
from urllib.parse import urlsplit

import pytest

from tensorfill.core.errors import InputError
from tensorfill.store import bucket
from tensorfill.store.errors import MisconfiguredError, UnavailableError
from tensorfill.store.jobs import Submission
from tensorfill.store.settings import Settings
from tensorfill.store.store import Store
from tests.support.backends import PgBouncer


@contextmanager
def opened(folder, **settings):
    store = Store(Settings(data_dir=folder, **settings))
    try:
        store.migrate()
        yield store
    finally:
        store.database.engine.dispose()


def assert_keeps_jobs(store, submission):
    """Enough of them that the driver would start to prepare its statements."""
    for _ in range(8):
        job = store.jobs.submit("ann", Submission(submission.source, submission.parameters, "Zürich"))
        assert store.attempts.claim("worker").job_id == job.id
    assert [job.name for job in store.jobs.page("ann", 0, 50, [], "rich")[0]] == ["Zürich"] * 8


def test_pgbouncer_works_in_transaction_mode(tmp_path, postgres, submission):
    user = urlsplit(postgres.new_database()).username
    with PgBouncer(tmp_path, postgres, user) as bouncer:
        for _ in range(2):
            with opened(tmp_path, database_url=bouncer.url) as store:
                assert_keeps_jobs(store, submission)
                for job in store.jobs.page("ann", 0, 50, [], None)[0]:
                    store.jobs.delete("ann", job.id)


def test_an_sql_ascii_database_works(tmp_path, postgres, submission):
    postgres.execute("CREATE DATABASE plain ENCODING 'SQL_ASCII' LOCALE 'C' TEMPLATE template0")
    with opened(tmp_path, database_url=postgres.url("plain")) as store:
        assert_keeps_jobs(store, submission)


def test_a_user_who_may_not_create_tables_is_told_so(tmp_path, postgres):
    postgres.execute("CREATE USER reader")
    with pytest.raises(InputError, match="grant it CREATE"):
        opened(tmp_path, database_url=postgres.url("postgres", "reader")).__enter__()


def test_another_applications_database_is_left_alone(tmp_path):
    with sqlite3.connect(tmp_path / "theirs.db") as theirs:
        theirs.executescript(
            "CREATE TABLE alembic_version (version_num); INSERT INTO alembic_version VALUES (7)"
        )
    with pytest.raises(InputError, match="another application has the table alembic_version"):
        opened(tmp_path, database_url=f"sqlite:///{tmp_path}/theirs.db").__enter__()
    assert theirs.execute("SELECT name FROM sqlite_master").fetchall() == [("alembic_version",)]
    theirs.close()


def test_an_old_sqlite_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(InputError, match=r"needs 3\.35"):
        Store(Settings(data_dir=tmp_path))


def storage(tmp_path, port):
    keys = {"storage_access_key": "a", "storage_secret_key": "b"}
    settings = Settings(data_dir=tmp_path, storage_endpoint=f"http://127.0.0.1:{port}", **keys)
    return bucket.Bucket("s3://bucket", settings)


def test_a_silent_storage_is_given_up_on(tmp_path, monkeypatch):
    monkeypatch.setattr(bucket, "_SILENT_SECONDS", 0.2)
    (tmp_path / "file").write_bytes(b"cells")
    with create_server(("127.0.0.1", 0)) as silent:
        for call in (bucket.Bucket.check, lambda blobs: blobs.put("key", tmp_path / "file")):
            with pytest.raises(UnavailableError, match="not answering"):
                call(storage(tmp_path, silent.getsockname()[1]))


def test_wrong_keys_are_not_called_an_outage(tmp_path, s3):
    settings = s3.new_storage() | {"storage_secret_key": "wrong"}
    with pytest.raises(MisconfiguredError, match="TENSORFILL_STORAGE_SECRET_KEY"):
        Store(Settings(data_dir=tmp_path, **settings)).blobs.check()


def test_the_settings_overrule_amazons_variables(tmp_path, monkeypatch):
    requests = []

    class Recorder(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append((self.server, self.headers))
            self.send_error(403)

    with HTTPServer(("127.0.0.1", 0), Recorder) as ours, HTTPServer(("127.0.0.1", 0), Recorder) as other:
        monkeypatch.setenv("AWS_ENDPOINT_URL_S3", f"http://127.0.0.1:{other.server_port}")
        monkeypatch.setenv("AWS_SESSION_TOKEN", "another-account")
        threading.Thread(target=ours.handle_request, daemon=True).start()
        with suppress(MisconfiguredError):
            storage(tmp_path, ours.server_port).check()
    assert [(server, headers["x-amz-security-token"]) for server, headers in requests] == [(ours, None)]
