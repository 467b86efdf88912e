"""What runs in the processes that read uploads. A file that crashes a parser takes only one of these."""

from importlib import import_module
from pathlib import Path

from tensorfill.tables.account import Reading
from tensorfill.tables.options import Limits, ReadOptions
from tensorfill.worker.process import end_with_parent, yield_to_requests


def prepare() -> None:
    end_with_parent()
    yield_to_requests()
    import_module("tensorfill.tables.read.reader")  # now, so that the first upload does not wait for it


def read_upload(source: Path, name: str, options: ReadOptions, limits: Limits, target: Path) -> Reading:
    """Write the data set of the file `source` to `target`."""
    from tensorfill.tables.read.reader import read_dataset  # The API process may never need Polars.

    dataset = read_dataset(source, name, options, limits)
    with target.open("wb") as file:
        dataset.save(file)
    return dataset.reading
