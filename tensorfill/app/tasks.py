"""What runs in the task processes: all that parses, expands or fits a user's data. The API process never does."""

from dataclasses import replace
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import orjson

from tensorfill.app.spool import Spool
from tensorfill.core.errors import InputError, TooLargeError
from tensorfill.store.disk import disk_errors
from tensorfill.store.errors import ConflictError
from tensorfill.store.settings import Settings
from tensorfill.store.store import Store
from tensorfill.tables.account import Reading
from tensorfill.tables.options import FillOptions, Limits, OutputFormat, ReadOptions
from tensorfill.worker.process import end_with_parent, start_logging, yield_to_requests

if TYPE_CHECKING:
    from tensorfill.tables.read.placing import Placed, PlacedArray

_stores: list[Store] = []


def prepare(settings: Settings) -> None:
    end_with_parent()
    yield_to_requests()
    start_logging()
    _stores.append(Store(settings.model_copy(update={"model_cache_bytes": settings.max_task_bytes // 8})))
    import_module("tensorfill.tables.read.reader")  # now, so that the first upload does not wait for it


def store() -> Store:
    return _stores[0]


def read_upload(source: Path, name: str, options: ReadOptions, target: Path) -> Reading:
    """Write the data set of the file `source` to `target`."""
    from tensorfill.tables.read.reader import read_dataset

    dataset = read_dataset(source, name, options, _limits(source.parent))
    with disk_errors(), target.open("wb") as file:
        dataset.save(file)
    return dataset.reading


def write_filled(
    owner: str, job_id: str, format: OutputFormat, options: FillOptions, spool: Spool, has_body: bool
) -> None:
    """The first piece is JSON: the summary's headers, and the encoding."""
    from tensorfill.tables.fill.writers import filled_file

    model, limits = store().models.get(owner, job_id), replace(_limits(spool.folder), trusts=True)
    dataset_id = store().jobs.get(owner, job_id).dataset
    with disk_errors():
        placed = (
            None if dataset_id is None else _read_again(owner, dataset_id, spool.folder / "source", limits)
        )
        filled = filled_file(model, placed, format, options, limits)
        spool.write(
            chain(
                [orjson.dumps([filled.summary.headers(), filled.encoding])], filled.pieces if has_body else ()
            )
        )


def _read_again(owner: str, dataset_id: str, source: Path, limits: Limits) -> "Placed | PlacedArray":
    from tensorfill.tables.read.rereading import read_again

    datasets = store().datasets
    datasets.fetch_source(dataset_id, source)
    try:
        return read_again(source, datasets.load(dataset_id), datasets.get(owner, dataset_id).options, limits)
    except TooLargeError:
        raise
    except InputError as error:
        raise ConflictError(f"The job's stored upload cannot be read ({error}).") from error


def _limits(folder: Path) -> Limits:
    """Temporary files go in the request's own folder, which is removed even if this process is killed."""
    return replace(store().settings.file_limits, scratch=folder)
