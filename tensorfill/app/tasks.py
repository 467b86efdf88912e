"""What runs in the task processes: all that parses, expands or fits a user's data. The API process never does."""

from dataclasses import replace
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import orjson

from tensorfill.app.intake.bodies import Append, CheckedJobRequest
from tensorfill.app.spool import Spool
from tensorfill.core.checks import check_parameters
from tensorfill.core.errors import InputError, TooLargeError
from tensorfill.core.growth import appended, labelled, with_cells
from tensorfill.store.disk import disk_errors
from tensorfill.store.errors import ConflictError
from tensorfill.store.jobs import Submission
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


def read_upload(
    source: Path, name: str, options: ReadOptions, target: Path, owner: str, like: str | None
) -> Reading:
    """Write the data set of the file `source` to `target`. It is read as the table of the job `like` was."""
    from tensorfill.tables.read.reader import read_dataset

    axes = None if like is None else store().models.get(owner, like).axes
    dataset = read_dataset(source, name, options, _limits(source.parent), axes)
    with disk_errors(), target.open("wb") as file:
        dataset.save(file)
    return dataset.reading


def submit_update(owner: str, body: CheckedJobRequest, key: str | None) -> str:
    """Join a job's cells with those of `append`, and queue a job for them all. Returns its id."""
    from tensorfill.tables.fill.matching import merged

    assert body.job is not None
    assert body.append is not None
    job, model = store().jobs.get(owner, body.job), store().models.get(owner, body.job)
    old, new = model.observations, Append.model_validate_json(body.append)
    if new.dataset is not None:
        by_index = store().datasets.get(owner, new.dataset).layout == "coordinates"
        cells = merged(old, store().datasets.load(new.dataset).cells.observations(), by_index)
    elif new.labels is not None:
        cells = merged(old, labelled(old, new.labels, new.values or []), by_index=True)
    else:
        cells = with_cells(old, appended(old, new.indices or [], new.values or [], new.shape))
    name, given = job.name if body.name is None else body.name, job.parameters.keys() - {"features"}
    parameters = check_parameters(model.parameters_for(cells.shape).model_dump(include=given))
    submission = Submission(cells, parameters, name, key, body.digest, job.id, new.dataset, model)
    return store().jobs.submit(owner, submission).id


def write_filled(
    owner: str, job_id: str, format: OutputFormat, options: FillOptions, spool: Spool, has_body: bool
) -> None:
    """The first piece is JSON: the summary's headers, and the encoding."""
    from tensorfill.tables.fill.matching import as_it_is
    from tensorfill.tables.fill.writers import filled_file
    from tensorfill.tables.filling import prepare as prepare_filling

    model, limits = store().models.get(owner, job_id), replace(_limits(spool.folder), trusts=True)
    job = store().jobs.get(owner, job_id)
    with disk_errors():
        placed = (
            None if job.dataset is None else _read_again(owner, job.dataset, spool.folder / "source", limits)
        )
        match = None
        if job.updates and job.dataset:  # The file holds only some of the model's cells.
            by_index = store().datasets.get(owner, job.dataset).layout == "coordinates"
            match = as_it_is(model, store().datasets.load(job.dataset).cells.observations(), by_index)
        filled = filled_file(*prepare_filling(match or model, placed, options), format, options, limits)
        spool.write(
            chain(
                [orjson.dumps([filled.summary.headers(), filled.encoding])], filled.pieces if has_body else ()
            )
        )


def _read_again(owner: str, dataset_id: str, source: Path, limits: Limits) -> Placed | PlacedArray:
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
