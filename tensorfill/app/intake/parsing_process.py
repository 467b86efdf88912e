"""What runs in the processes that parse large bodies."""

import gc
from collections.abc import Callable
from pathlib import Path

from tensorfill.app.intake.bodies import JobRequest
from tensorfill.worker.process import end_with_parent, yield_to_requests


def prepare() -> None:
    end_with_parent()
    yield_to_requests()
    JobRequest.model_rebuild()
    gc.freeze()
    gc.disable()  # it would walk a body's millions of lists again and again while they are made


def parse_file[T](path: Path, parse: Callable[[bytes], T]) -> T:
    try:
        return parse(path.read_bytes())
    finally:
        gc.collect()
