"""A Celery worker: a supervisor, and a pool of processes that each run one job at a time."""

import logging
import os
import signal
import threading
from contextlib import suppress
from functools import cache
from typing import Any

from celery import current_app, shared_task, signals
from celery.worker import state
from celery.worker.request import Request

from tensorfill.store.errors import UnavailableError
from tensorfill.store.settings import Settings
from tensorfill.store.store import Store
from tensorfill.worker import process
from tensorfill.worker.broker import TASK, Broker
from tensorfill.worker.dispatcher import SUPERVISE_SECONDS, SWEEP_SECONDS
from tensorfill.worker.express import Express
from tensorfill.worker.repeater import Repeater

log = logging.getLogger(__name__)

CONFIGURATION = {
    # The lease, not the broker, decides when a job runs again, so messages are acknowledged early.
    "task_acks_late": False,
    "worker_prefetch_multiplier": 1,
    "worker_disable_prefetch": True,
    "worker_pool_start_method": "spawn",
    "worker_proc_alive_timeout": 60,
    "worker_lost_wait": SUPERVISE_SECONDS,
    "worker_enable_remote_control": False,
    "broker_connection_retry_on_startup": True,
    "include": [__name__],
}


def run_worker(settings: Settings) -> None:
    """Work until SIGTERM or SIGINT, and then hand running jobs back at once."""
    process.start_logging()
    store = Store(settings)
    broker, pool = Broker(store), process.new_pool_name()
    store.migrate()
    broker.celery.conf.update(CONFIGURATION, tensorfill_settings=settings, tensorfill_pool=pool)
    worker = broker.celery.WorkController(
        concurrency=settings.workers, without_gossip=True, without_mingle=True, without_heartbeat=True
    )
    # By itself, Celery may take five seconds to notice that a process has died.
    worker.timer.call_repeatedly(SUPERVISE_SECONDS, lambda: worker.pool.maintain_pool())

    def hand_back() -> None:
        with suppress(UnavailableError):  # the leases will run out instead
            store.attempts.hand_back(pool)
            broker.top_up()

    def terminate(*_: object) -> None:
        state.should_terminate = 0
        threading.Thread(target=hand_back, daemon=True).start()  # Celery takes seconds to stop

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, terminate)
    broker.start()
    log.info("worker %s runs %d jobs at once, from %s", pool, worker.concurrency, store.database)
    express = Express(store, pool)
    try:
        with Repeater(express.supervise, SWEEP_SECONDS):
            worker.start()
    finally:
        express.stop()
        broker.stop()
        hand_back()


@cache
def _store() -> Store:
    return Store(current_app.conf.tensorfill_settings)


@cache
def _compiler() -> threading.Thread:
    """In the background, because Celery kills a process that is slow to start."""
    thread = threading.Thread(target=process.compile_kernels, args=[_store().settings], daemon=True)
    thread.start()
    return thread


class _Request(Request):  # type: ignore[misc]
    def on_failure(self, exc_info: Any, *args: Any, **kwargs: Any) -> None:
        """In the supervisor, when a process dies: spare its job the wait for the lease to run out."""
        if state.should_terminate is None:
            name = process.worker_name(current_app.conf.tensorfill_pool, self.worker_pid)
            error = getattr(exc_info.exception, "exc", exc_info.exception)
            how = str(error).removeprefix("Worker exited prematurely: ").partition(" Job:")[0]
            with suppress(UnavailableError):
                _store().attempts.retry_jobs_of(name, process.death_cause(how))
        super().on_failure(exc_info, *args, **kwargs)


def _run_one() -> None:
    _compiler().join()
    from tensorfill.worker.run import run_job  # only here, because it imports Numba

    with suppress(UnavailableError):
        run_job(_store(), process.worker_name(current_app.conf.tensorfill_pool, os.getpid()))


shared_task(name=TASK, Request=_Request)(_run_one)
signals.setup_logging.connect(lambda **_: process.start_logging(), weak=False)
signals.worker_process_init.connect(lambda **_: _compiler(), weak=False)
