"""The store's upkeep. Any number of processes may run it at once, and each expects to lose races."""

from contextlib import suppress

import sqlalchemy as sa

from tensorfill.store.disk import tidy_disk
from tensorfill.store.errors import ConflictError, NotFoundError
from tensorfill.store.schema import datasets, jobs
from tensorfill.store.store import Store

SECONDS_A_DAY = 86_400
BATCH = 100


def tidy(store: Store) -> None:
    """Remove leftover files, and what has outlived the retention time, if one is set."""
    tidy_disk(store.settings)
    store.space.clear_due()
    if store.settings.retention_days is None:
        return
    cutoff = store.database.now - store.settings.retention_days * SECONDS_A_DAY
    old_jobs = sa.select(jobs.c.owner, jobs.c.id).where(jobs.c.finished_at < cutoff)
    is_unused = ~sa.exists().where(jobs.c.dataset == datasets.c.id)
    old_datasets = sa.select(datasets.c.owner, datasets.c.id).where(datasets.c.created_at < cutoff, is_unused)
    for old, delete in ((old_jobs, store.jobs.delete), (old_datasets, store.datasets.delete)):
        with store.database.read() as connection:
            rows = connection.execute(old.limit(BATCH)).all()
        for owner, name in rows:
            with suppress(NotFoundError, ConflictError):
                delete(owner, name)
