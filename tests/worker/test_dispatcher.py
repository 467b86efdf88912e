import time

import pytest

from tensorfill.core.checks import check_observations
from tensorfill.core.parameters import Parameters
from tensorfill.store.jobs import Submission
from tensorfill.store.settings import Settings
from tensorfill.store.store import Store
from tensorfill.worker.local_pool import LocalPool


@pytest.mark.parametrize(("is_alive", "status"), [(True, "running"), (False, "queued")])
def test_after_a_long_pause_a_worker_has_one_sweep_in_which_to_renew(tmp_path, is_alive, status):
    store, brief = Store(Settings(data_dir=tmp_path)), Store(Settings(data_dir=tmp_path, lease_seconds=0.01))
    store.migrate()
    job = store.jobs.submit("ann", Submission(check_observations([[0, 0]], [1], (2, 2)), Parameters()))
    attempt, dispatcher = brief.attempts.claim("worker"), LocalPool(store)
    time.sleep(0.05)
    dispatcher.sweep()
    if is_alive:
        store.attempts.renew(attempt)
    dispatcher.sweep()
    assert store.jobs.get("ann", job.id).status == status
