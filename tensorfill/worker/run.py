"""Runs one job, from its claim to its end. Both dispatchers call this."""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from tenacity import (
    Retrying,
    retry_if_exception_type,
    retry_if_not_exception_type,
    stop_after_delay,
    wait_fixed,
)

from tensorfill.core.errors import TensorfillError
from tensorfill.core.report import Report
from tensorfill.fitting import fit_observations
from tensorfill.model import Model
from tensorfill.store.attempts import Attempt
from tensorfill.store.errors import DiskFullError, UnavailableError
from tensorfill.store.records import attempt_folder, model_key
from tensorfill.store.store import Store
from tensorfill.worker.heartbeat import AttemptOverError, Heartbeat

log = logging.getLogger(__name__)


RETRY_SECONDS = 0.5
OUTAGE_SECONDS = 600  # how long a worker holds on to its work while the database or the storage is away


def run_job(store: Store, worker: str, only_small: bool = False) -> bool:
    """Run the job whose turn it is. False if there is none."""
    attempt = store.attempts.claim(worker, only_small)
    if attempt is None:
        return False
    with Heartbeat(store, attempt) as heartbeat:
        ending = _work(store, attempt, heartbeat)
    if heartbeat.unwritten:
        with suppress(DiskFullError):
            _outlast_outage(partial(store.attempts.renew, attempt, heartbeat.unwritten))
    if not _outlast_outage(ending):
        log.info("job=%s attempt=%d stopped without a result", attempt.job_id, attempt.number)
        store.blobs.remove(attempt_folder(attempt.job_id, attempt.number))
    return True


def _work(store: Store, attempt: Attempt, heartbeat: Heartbeat) -> Callable[[], bool | None]:
    """Fit and save. Returns the call that records how that went, which is true if the model is kept."""
    try:
        return partial(store.attempts.succeed, attempt, *_fit_and_save(store, attempt, heartbeat))
    except AttemptOverError:
        return lambda: False
    except MemoryError:
        return partial(store.attempts.retry, attempt, "it ran out of memory: lower rank, or add memory")
    except TensorfillError as error:
        return partial(store.attempts.fail, attempt, str(error))
    except Exception as error:
        log.exception("job=%s attempt=%d raised", attempt.job_id, attempt.number)
        cause = f"The fit failed with an unexpected {type(error).__name__}. The server's log has the details."
        return partial(store.attempts.fail, attempt, cause)


def _fit_and_save(store: Store, attempt: Attempt, heartbeat: Heartbeat) -> tuple[Report, int]:
    cells = _outlast_outage(partial(store.inputs, attempt.job_id, attempt.dataset), heartbeat.check)
    parameters = attempt.parameters
    if parameters.time_limit is None:
        parameters = parameters.model_copy(update={"time_limit": store.settings.max_fit_seconds})
    if attempt.is_update and (
        earlier := _outlast_outage(partial(store.models.earlier, attempt.job_id), heartbeat.check)
    ):
        model = earlier.refined(cells, heartbeat.record)
    else:
        model = fit_observations(cells, parameters, heartbeat.record)
    return model.report, _outlast_outage(partial(_save, store, attempt, model), heartbeat.check)


def _save(store: Store, attempt: Attempt, model: Model) -> int:
    with store.blobs.write(model_key(attempt.job_id, attempt.number)) as file:
        model.save(file)
        return file.tell()


def _outlast_outage[T](call: Callable[[], T], check: Callable[[], None] = lambda: None) -> T:
    """Repeat `call` while what it needs is away. A full disk will not pass by itself, so that is raised."""
    return Retrying(
        before=lambda _: check(),
        retry=retry_if_exception_type(UnavailableError) & retry_if_not_exception_type(DiskFullError),
        wait=wait_fixed(RETRY_SECONDS),
        stop=stop_after_delay(OUTAGE_SECONDS),
        reraise=True,
    )(call)
