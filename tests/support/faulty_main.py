"""Tensorfill's command line, with faults at moments that no signal from outside could hit for certain.

A job's seed chooses its fault. Worker processes import this module again, so they have the faults too.
"""

import io
import itertools
import os
import signal
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from tensorfill import fitting, model
from tensorfill.app.cli import main
from tensorfill.store.database import Database
from tensorfill.store.errors import UnavailableError
from tensorfill.store.settings import Settings
from tests.support import faults

save, fit_observations = model.Model.save, fitting.fit_observations
write, WRITING = Database.write, threading.RLock()


@contextmanager
def guarded_write(self, lock=None):
    """So that a process can freeze between two heartbeats. Freezing inside one is another fault."""
    with WRITING, write(self, lock) as connection:
        yield connection


def is_first_time(seed):
    with suppress(FileExistsError):
        (Path(os.environ["FAULT_MARKERS"]) / f"fault-{seed}").touch(exist_ok=False)
        return True
    return False


def fit_with_faults(cells, parameters, on_progress):
    def repeat_first_iteration(progress):
        for iteration in itertools.count(1):
            on_progress(progress.model_copy(update={"iteration": iteration}))
            time.sleep(0.02)

    if parameters.seed == faults.FREEZES_MID_WRITE_ONCE:
        Database.write = guarded_write
    if parameters.seed == faults.HANGS:
        time.sleep(600)
    if parameters.seed in faults.ENDLESS_ONCE and is_first_time(parameters.seed):
        fit_observations(cells, parameters, repeat_first_iteration)
    return fit_observations(cells, parameters, on_progress)


def save_with_faults(self, file):
    seed = self.parameters.seed
    if seed == faults.RUNS_OUT_OF_MEMORY:
        np.empty(2**55)
    if seed == faults.HAS_A_BUG:
        raise KeyError("private")
    if seed == faults.FREEZES_IN_A_TRANSACTION_ONCE and is_first_time(seed):
        with suppress(UnavailableError), Database(Settings()).write() as connection:
            connection.exec_driver_sql("UPDATE jobs SET name = name WHERE status = 'running'")
            os.kill(os.getpid(), signal.SIGSTOP)
    if seed == faults.ALWAYS_DIES:
        os.kill(os.getpid(), signal.SIGKILL)
    if seed in (faults.DIES_MID_WRITE_ONCE, faults.FREEZES_MID_WRITE_ONCE) and is_first_time(seed):
        save(self, whole := io.BytesIO())
        file.write(whole.getvalue()[: whole.tell() // 2])
        file.flush()
        with WRITING:
            return os.kill(
                os.getpid(), signal.SIGKILL if seed == faults.DIES_MID_WRITE_ONCE else signal.SIGSTOP
            )
    return save(self, file)


model.Model.save, fitting.fit_observations = save_with_faults, fit_with_faults
fitting.warm_up = lambda: None  # so many processes start that each loads only the kernels it uses

if __name__ == "__main__":
    main()
