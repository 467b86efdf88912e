from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from tensorfill.core.errors import TooLargeError
from tensorfill.core.parameters import Parameters
from tensorfill.store import models, space
from tensorfill.store.errors import BusyError, ConflictError, NotFoundError
from tensorfill.store.records import model_key
from tensorfill.store.sweeper import tidy


def finish(store, submission, model):
    store.jobs.submit("ann", submission)
    attempt = store.attempts.claim("worker")
    with store.blobs.write(model_key(attempt.job_id, attempt.number)) as file:
        model.save(file)
    store.attempts.succeed(attempt, model.report, 0)
    return attempt.job_id


def race(call, times=8):
    """What each of some simultaneous calls returned, leaving out those that were refused."""
    with ThreadPoolExecutor(times) as threads:
        calls = [threads.submit(call) for _ in range(times)]
    return [call.result() for call in calls if not isinstance(call.exception(), BusyError | TooLargeError)]


def test_an_owner_sees_only_their_own(store, submission, fitted):
    job_id = finish(store, submission, fitted[0])
    store.models.get("ann", job_id)
    for call in (store.jobs.get, store.jobs.cancel, store.jobs.delete, store.models.get, store.models.open):
        with pytest.raises(NotFoundError):
            call("bob", job_id)
    assert store.models.peek("bob", job_id) is None
    assert store.jobs.page("bob", 0, 10) == ([], 0)


def test_one_key_makes_one_job_for_each_owner_and_no_spare_file(store, submission):
    keyed = replace(submission, idempotency_key="key", request_digest="same")
    (job_id,) = {job.id for job in race(lambda: store.jobs.submit("ann", keyed))}
    assert store.blobs.size("jobs") == store.blobs.size(f"jobs/{job_id}")
    assert store.jobs.submit("bob", keyed).id != job_id


def test_the_cap_on_queued_jobs_holds_in_a_race(open_store, submission):
    store = open_store(max_queued_jobs=3)
    assert len(race(lambda: store.jobs.submit("ann", submission))) == 3
    assert store.jobs.submit("bob", submission)
    store.attempts.claim("worker")
    assert store.jobs.submit("ann", submission)


def test_the_cap_on_stored_bytes_holds_in_a_race(open_store, submission):
    store = open_store(max_stored_bytes=25_000)  # a job's cells take 10,000
    first, _ = race(lambda: store.jobs.submit("ann", submission))
    assert store.blobs.size("jobs") == 2 * store.blobs.size(f"jobs/{first.id}")
    store.jobs.delete("ann", first.id)
    assert store.jobs.submit("ann", submission)


@pytest.mark.parametrize(
    ("limit", "parameters"),
    [
        ({"max_order": 2}, {}),
        ({"max_axis_length": 11}, {}),
        ({"max_cells": 499}, {}),
        ({"max_rank": 4}, {"rank": 5}),
        ({"max_rank": 4}, {"tt_rank": [5]}),
        ({"max_fit_seconds": 60}, {"time_limit": 61}),
    ],
)
@pytest.mark.parametrize("backends", ["sqlite-folder"], indirect=True)
def test_a_job_past_a_limit_is_told_which_setting_holds_it(open_store, submission, limit, parameters):
    with pytest.raises(TooLargeError, match=f"TENSORFILL_{next(iter(limit)).upper()}"):
        open_store(**limit).jobs.submit("ann", replace(submission, parameters=Parameters(**parameters)))


def test_a_name_filter_is_plain_text(store, submission):
    for name in ["100% Ölig", "100 Ölig", None]:
        store.jobs.submit("ann", replace(submission, name=name))
    assert [job.name for job in store.jobs.page("ann", 0, 10, name="0% öL")[0]] == ["100% Ölig"]


def test_nothing_expires_unless_a_retention_time_is_set(open_store, store, submission, fitted):
    finished = finish(store, submission, fitted[0])
    queued = store.jobs.submit("ann", submission).id
    tidy(store)
    tidy(open_store(retention_days=1))
    assert store.jobs.page("ann", 0, 10)[1] == 2
    tidy(open_store(retention_days=1e-9))
    assert [job.id for job in store.jobs.page("ann", 0, 10)[0]] == [queued]
    assert store.blobs.size(f"jobs/{finished}") == 0


def test_a_folder_that_never_got_its_row_is_swept_up(store, submission, monkeypatch):
    monkeypatch.setattr(space, "LONGEST_WRITE_SECONDS", 0)
    kept = store.jobs.submit("ann", submission)
    with store.space.staging("jobs/orphan"), store.blobs.write("jobs/orphan/cells") as file:
        file.write(b"the process died here")
    tidy(store)
    assert store.blobs.size("jobs") == store.blobs.size(f"jobs/{kept.id}") > 0


def test_the_cache_drops_the_model_used_longest_ago(open_store, submission, fitted):
    store = open_store(model_cache_bytes=int(2.5 * (fitted[0].nbytes + models.OVERHEAD_BYTES)))
    first, second, third = (finish(store, submission, fitted[0]) for _ in range(3))
    loaded = {job_id: store.models.get("ann", job_id) for job_id in (first, second, first, third)}
    assert store.models.get("ann", first) is loaded[first]
    assert store.models.get("ann", second) is not loaded[second]


@pytest.mark.parametrize("capacity", [0, 1000])
def test_the_latest_model_is_kept_whatever_its_size(open_store, submission, fitted, capacity):
    store = open_store(model_cache_bytes=capacity)
    first, second = (finish(store, submission, fitted[0]) for _ in range(2))
    loaded = {job_id: store.models.get("ann", job_id) for job_id in (first, second)}
    assert store.models.get("ann", second) is loaded[second]
    assert store.models.get("ann", first) is not loaded[first]


def test_a_peek_takes_no_lock_and_changes_nothing(open_store, submission, fitted, monkeypatch):
    monkeypatch.setattr(models, "TRUST_SECONDS", float("inf"))
    store = open_store(model_cache_bytes=int(2.5 * (fitted[0].nbytes + models.OVERHEAD_BYTES)))
    first, second, third = (finish(store, submission, fitted[0]) for _ in range(3))
    loaded = {job_id: store.models.get("ann", job_id) for job_id in (first, second)}
    with ThreadPoolExecutor() as threads, store.models._entries_lock:
        assert threads.submit(store.models.peek, "ann", first).result(timeout=10) is loaded[first]
    store.models.get("ann", third)
    assert store.models.peek("ann", first) is None


def test_a_damaged_model_file_is_never_served(store, submission, fitted):
    job_id = finish(store, submission, fitted[0])
    with store.blobs.write(model_key(job_id, 1)) as file:
        file.write(b"PK")
    with pytest.raises(ConflictError, match="cannot be read"):
        store.models.get("ann", job_id)


def test_the_cache_notices_a_deletion_by_another_process(open_store, store, submission, fitted, monkeypatch):
    monkeypatch.setattr(models, "TRUST_SECONDS", 0)
    job_id = finish(store, submission, fitted[0])
    store.models.get("ann", job_id)
    open_store().jobs.delete("ann", job_id)
    assert store.models.peek("ann", job_id) is None
    with pytest.raises(NotFoundError):
        store.models.get("ann", job_id)
