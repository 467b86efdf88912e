"""The service from Python: submit, watch, query, download."""

import io
import json
import os
import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal, Self

import httpx
import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, ConfigDict

from tensorfill.archive.metadata import recall, recalled
from tensorfill.client.connection import Connection, renew_patience
from tensorfill.client.wire import Rows, as_arrays, cells_body, parse_events, plain_rows
from tensorfill.core import local
from tensorfill.core.answer import Answer, Ranking, Suspects, Top, Totals
from tensorfill.core.arrays import Floats
from tensorfill.core.checks import check_observations, check_parameters
from tensorfill.core.errors import InputError, ServiceError, TensorfillError
from tensorfill.core.report import Progress, Report
from tensorfill.tables.account import FillSummary, Reading
from tensorfill.tables.fill.output import check_writable, output_format, save
from tensorfill.tables.options import FillOptions, ReadOptions, take_options

File = str | os.PathLike[str]

_JSON_CELLS = 50_000  # More go as an .npz data set, which is smaller and needs no parsing.
_QUERY_ROWS = 500_000


class Dataset(Reading):
    id: str
    name: str | None


class Job(BaseModel):
    """A job as it was when last asked. Every field of the API's job is an attribute."""

    model_config = ConfigDict(frozen=True, extra="allow", defer_build=True)

    id: str
    status: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    dataset: str | None
    updates: str | None = None
    shape: list[int]
    report: Annotated[Report | None, recalled(Report)]
    error: str | None
    links: dict[str, str]


class Client:
    """By default, talks to this user's own `tensorfill serve`, with its token.

    A request that fails in a way that may pass is repeated for up to `patience` seconds. That is safe,
    because whatever creates something carries an idempotency key. A `job` is a `Job` or its id.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        patience: float = 60,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        self.url = (url or local.server_url()).rstrip("/")
        self._connection = Connection(self.url, token or local.find_token(self.url), patience, transport)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def upload(self, data: Any, *, like: Job | str | None = None, **options: Any) -> Dataset:
        """Send a file, a dense array or a frame, to be read with the fields of `ReadOptions`, or as a job's was."""
        reading = take_options(ReadOptions, options).model_dump(exclude_defaults=True)
        if options:
            raise InputError(next(iter(options)), "is not an option for reading a file")
        with TemporaryDirectory(prefix="tensorfill-") as folder:
            path = Path(data) if isinstance(data, str | os.PathLike) else _saved(data, Path(folder))
            with path.open("rb") as file:
                query = reading | {"filename": "".join(filter(str.isprintable, path.name))[-200:]}
                query |= {} if like is None else {"like": _id(like)}
                return recall(Dataset, self._create("/v1/datasets", content=file, params=query))

    def submit(
        self,
        data: Any,
        values: ArrayLike | None = None,
        shape: Sequence[int] | None = None,
        *,
        name: str | None = None,
        **options: Any,
    ) -> Job:
        """Queue a fit of `indices, values, shape`, of a `Dataset`, or of anything that `upload` takes."""
        reading = take_options(ReadOptions, options)
        body = {
            "parameters": check_parameters(options).model_dump(mode="json", exclude_unset=True),
            "name": name,
        }
        if isinstance(data, Dataset):
            if given := sorted(reading.model_fields_set):
                raise InputError(given[0], "cannot change how a data set was read; upload the file again")
            return self._queue(body | {"dataset": data.id})
        if values is None and shape is None:
            dataset = self.upload(data, **reading.model_dump(exclude_defaults=True))
        else:
            cells = check_observations(data, values, shape, reading.duplicates)  # type: ignore[arg-type]
            arrays: dict[str, Any] = {
                "indices": cells.indices,
                "values": cells.values,
                "shape": np.array(cells.shape),
            }
            if len(cells) <= _JSON_CELLS:
                return self._queue(body | {key: array.tolist() for key, array in arrays.items()})
            with TemporaryDirectory(prefix="tensorfill-") as folder:
                np.savez(Path(folder, "cells.npz"), allow_pickle=False, **arrays)
                dataset = self.upload(Path(folder, "cells.npz"), missing="none")
        try:
            return self._queue(body | {"dataset": dataset.id})
        except InputError:
            with suppress(TensorfillError):
                self.delete(dataset)
            raise

    def update(
        self,
        job: Job | str,
        data: Any = None,
        values: ArrayLike | None = None,
        shape: Sequence[int] | None = None,
        *,
        labels: Rows | None = None,
        name: str | None = None,
        **options: Any,
    ) -> Job:
        """Queue a job with a finished one's cells and these: `indices, values`, or whatever `submit` takes."""
        append: dict[str, Any]
        if values is None:
            append = {
                "dataset": (data if isinstance(data, Dataset) else self.upload(data, like=job, **options)).id
            }
        else:
            append = cells_body(data, labels) | {
                "values": np.asarray(values).tolist(),
                "shape": shape and list(map(int, shape)),
            }
        return self._queue({"job": _id(job), "append": append, "name": name})

    def job(self, job: Job | str) -> Job:
        return Job.model_validate(self._connection.request("GET", _path(job)).json())

    def watch(self, job: Job | str) -> Iterator[Progress]:
        """Every iteration from the first, until the job ends. A broken stream resumes where it stopped."""
        for kind, data in self._events(job):
            if kind == "progress":
                yield recall(Progress, json.loads(data))

    def wait(self, job: Job | str, on_progress: Callable[[Progress], object] | None = None) -> Job:
        """The job, once it has succeeded. If it fails or is cancelled, raises `ServiceError`."""
        for kind, data in self._events(job):
            if kind == "progress" and on_progress is not None:
                on_progress(recall(Progress, json.loads(data)))
        ended = Job.model_validate_json(data)
        if ended.status != "succeeded":
            raise ServiceError(
                f"Job {ended.id} {'failed: ' + ended.error if ended.error else 'was cancelled.'}"
            )
        return ended

    def cancel(self, job: Job | str) -> Job:
        return Job.model_validate(self._connection.request("POST", f"{_path(job)}/cancel").json())

    def delete(self, item: Job | Dataset | str) -> None:
        """Remove a job or a data set, if it is still there."""
        try:
            self._connection.request(
                "DELETE", f"/v1/datasets/{item.id}" if isinstance(item, Dataset) else _path(item)
            )
        except ServiceError as error:
            if error.status != 404:
                raise

    def query(
        self,
        job: Job | str,
        indices: ArrayLike | None = None,
        *,
        labels: Rows | None = None,
        level: float | None = None,
        denoise: bool = False,
    ) -> Answer:
        """As `Model.query`, by indices or by labels."""
        cells = cells_body(indices=indices, labels=labels)
        return self._ask(f"{_path(job)}/query", cells | {"level": level, "denoise": denoise})

    def predict(self, job: Job | str, indices: ArrayLike, denoise: bool = False) -> Floats:
        """As `Model.predict`. It goes as binary, in batches, so it suits millions of cells."""
        array, parts = np.asarray(indices), []
        for start in range(0, max(len(array), 1), _QUERY_ROWS):
            body = io.BytesIO()
            np.save(body, array[start : start + _QUERY_ROWS], allow_pickle=False)
            request = {"content": body.getvalue(), "headers": {"Content-Type": "application/x-npy"}}
            response = self._connection.request(
                "POST", f"{_path(job)}/query", params={"denoise": denoise}, **request
            )
            parts.append(np.load(io.BytesIO(response.content)))
        return np.concatenate(parts)

    def transform(
        self,
        job: Job | str,
        indices: ArrayLike | None = None,
        values: ArrayLike = (),
        query: Any = (),
        *,
        labels: Rows | None = None,
        axis: int | str = 0,
        level: float | None = None,
    ) -> Answer:
        """Answer `query` about new slices of `axis`, from their cells: `indices` or `labels`, and `values`."""
        body = cells_body(indices=indices, labels=labels) | {"axis": axis, "level": level}
        asked = np.asarray(query).tolist() if labels is None else plain_rows(query)
        return self._ask(
            f"{_path(job)}/transform", body | {"values": np.asarray(values).tolist(), "query": asked}
        )

    def sample(
        self,
        job: Job | str,
        indices: ArrayLike | None = None,
        draws: int = 20,
        seed: int = 0,
        *,
        labels: Rows | None = None,
    ) -> Floats:
        """As `Model.sample`, by indices or by labels."""
        return np.array(
            self.ask(job, "sample", cells_body(indices, labels) | {"draws": draws, "seed": seed})["values"]
        )

    def total(
        self,
        job: Job | str,
        indices: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        level: float = 0.9,
        *,
        labels: Rows | None = None,
    ) -> Totals:
        """As `Model.total`, by indices or by labels."""
        body = cells_body(indices, labels) | {
            "groups": None if groups is None else np.asarray(groups).tolist(),
            "level": level,
        }
        return Totals._make(as_arrays(self.ask(job, "total", body), Totals._fields))

    def top(
        self,
        job: Job | str,
        k: int = 10,
        by: Ranking = "highest",
        fixed: Mapping[Any, Any] | None = None,
        among: Any = None,
        level: float = 0.9,
    ) -> Top:
        """As `Model.top`. `among` may be rows of labels as text."""
        held = dict(zip(map(str, fixed or {}), plain_rows([list((fixed or {}).values())])[0], strict=True))
        body = {
            "k": k,
            "by": by,
            "fixed": held,
            "among": None if among is None else plain_rows(among),
            "level": level,
        }
        return Top._make(as_arrays(self.ask(job, "top", body), Top._fields))

    def suspects(self, job: Job | str, most: int = 100) -> Suspects:
        """As `Model.suspects`."""
        return Suspects._make(as_arrays(self.ask(job, "suspects", {"most": most}), Suspects._fields))

    def ask(self, job: Job | str, route: str, body: Mapping[str, Any]) -> dict[str, Any]:
        """The whole answer of `sample`, `total`, `top` or `suspects`, with its labels."""
        path, patient = f"{_path(job)}/{route}", httpx.Timeout(None, connect=10)
        if route == "suspects":
            return dict(self._connection.request("GET", path, params=body, timeout=patient).json())
        return dict(self._connection.request("POST", path, json=body, timeout=patient).json())

    def download(
        self,
        job: Job | str,
        output: File,
        what: Literal["filled", "model", "factors"] = "filled",
        **options: Any,
    ) -> FillSummary | None:
        """Write a file, whole or not at all. A filled table takes `FillOptions`, and its format from its name."""
        output, query = Path(output), {}
        check_writable(output, "output")
        if what == "filled":
            query = take_options(FillOptions, options).model_dump(exclude_defaults=True)
            query["format"] = output_format(output)
        if options or what not in ("filled", "model", "factors"):
            raise InputError(next(iter(options), "what"), "is not an option of this download")
        for attempt in self._connection.retrying():
            with attempt, self._connection.stream("GET", f"{_path(job)}/{what}", params=query) as response:
                save(response.iter_bytes(), output)
        return FillSummary.from_headers(response.headers) if what == "filled" else None

    def _create(self, path: str, **request: Any) -> Any:
        headers = {"Idempotency-Key": secrets.token_hex(16)}
        return self._connection.request("POST", path, headers=headers, **request).json()

    def _queue(self, body: dict[str, Any]) -> Job:
        return Job.model_validate(self._create("/v1/jobs", json=body))

    def _ask(self, path: str, body: dict[str, Any]) -> Answer:
        request = {"content": json.dumps(body), "headers": {"Content-Type": "application/json"}}
        answer = self._connection.request("POST", path, **request).json()
        found = Answer._make(np.array(answer[name]) if name in answer else None for name in Answer._fields)
        if "chances" not in answer:
            return found
        return found.with_levels(np.array(answer["labels"], object), np.array(answer["chances"], float))

    def _events(self, job: Job | str) -> Iterator[tuple[str, str]]:
        """The kind and data of each event, once, up to and including `done`."""
        last = "0"
        for attempt in self._connection.retrying():
            request = {"headers": {"Last-Event-ID": last}, "timeout": httpx.Timeout(60, connect=10)}
            with attempt, self._connection.stream("GET", f"{_path(job)}/events", **request) as response:
                for event in parse_events(response.iter_bytes()):
                    renew_patience(attempt)
                    if "event" in event:
                        last = event["id"]
                        yield event["event"], event["data"]
                        if event["event"] == "done":
                            return
                raise httpx.ReadError("the stream ended early")


def _path(job: Job | str) -> str:
    return f"/v1/jobs/{_id(job)}"


def _id(job: Job | str) -> str:
    job_id = job if isinstance(job, str) else job.id
    if not job_id.isalnum():
        raise InputError("job", "should be a job, or its id")
    return job_id


def _saved(data: Any, folder: Path) -> Path:
    from tensorfill.tables.objects import save_object  # It needs Polars, which a client otherwise does not.

    return save_object(data, folder)
