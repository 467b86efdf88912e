"""A model's answers, and the indices that ask for them, as JSON and as `.npy`."""

import io
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from math import prod
from tokenize import TokenError
from typing import TYPE_CHECKING, Any

import numpy as np
import orjson
from fastapi import Response
from fastapi.responses import StreamingResponse
from numpy.lib import format as npy
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from tensorfill.core.errors import InputError

if TYPE_CHECKING:
    from tensorfill.model import Answer

NPY, JSON = "application/x-npy", "application/json"
_CHUNK = 50_000  # numbers that are written at once, which holds the GIL
LONGEST_NPY_HEADER = 2**14


class EntryAnswer(BaseModel):
    value: float = Field(description="The observed value if there is one, and otherwise the estimate.")
    observed: bool
    lower: float | None = Field(None, description="Present with `level`.")
    upper: float | None = None
    label: str | None = Field(
        None, description="The level that `value` numbers, if the cell is of a category."
    )
    chance: float | None = Field(None, description="That level's chance.")


class QueryAnswer(BaseModel):
    values: list[float]
    observed: list[bool]
    lower: list[float] | None = Field(None, description="Present with `level`.")
    upper: list[float] | None = None
    labels: list[str | None] | None = Field(
        None,
        description="For a job with categories: the level that each value numbers, or null for a number.",
    )
    chances: list[float | None] | None = Field(None, description="Each level's chance.")


class SliceAnswer(BaseModel):
    """Lists for a fibre, and lists of lists for a plane."""

    values: list[float] | list[list[float]]
    observed: list[bool] | list[list[bool]]
    lower: list[float] | list[list[float]] | None = Field(None, description="Present with `level`.")
    upper: list[float] | list[list[float]] | None = None
    labels: list[list[str]] | None = Field(None, description="Along each range, for a job with a data set.")


def _columns(answer: Answer, first: str = "values") -> dict[str, NDArray[Any]]:
    named = {first: answer.values, "observed": answer.observed, "lower": answer.lower, "upper": answer.upper}
    return {name: column for name, column in named.items() if column is not None}


def _json(content: dict[str, Any]) -> Response:
    return Response(orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY), media_type=JSON)


def entry_response(answer: Answer) -> Response:
    entry = {name: column.item() for name, column in _columns(answer, "value").items()}
    if answer.labels is not None and answer.chances is not None and answer.labels[0] is not None:
        entry |= {"label": answer.labels[0], "chance": answer.chances.item()}
    return _json(entry)


def query_json(answer: Answer) -> Iterator[bytes]:
    columns: dict[str, Any] = _columns(answer)
    if answer.labels is not None:
        columns |= {"labels": answer.labels, "chances": answer.chances}
    return _in_pieces(columns)


def query_response(answer: Answer) -> Response:
    return _sent(query_json(answer), len(answer.values))


def slice_response(answer: Answer, lengths: Sequence[int], labels: list[list[str]] | None) -> Response:
    columns: dict[str, Any] = {name: column.reshape(lengths) for name, column in _columns(answer).items()}
    return _sent(_in_pieces(columns if labels is None else columns | {"labels": labels}), len(answer.values))


def _sent(pieces: Iterator[bytes], count: int) -> Response:
    return (
        Response(b"".join(pieces), media_type=JSON)
        if count <= _CHUNK
        else StreamingResponse(pieces, media_type=JSON)
    )


def _in_pieces(columns: Mapping[str, NDArray[Any] | list[Any]]) -> Iterator[bytes]:
    for number, (name, column) in enumerate(columns.items()):
        yield f'{"," if number else "{"}"{name}":['.encode()
        step = max(1, _CHUNK // prod(getattr(column, "shape", ())[1:]))
        for start in range(0, len(column), step):
            part = column[start : start + step]
            if isinstance(part, np.ndarray):
                part = part.tolist() if part.dtype == object else np.ascontiguousarray(part)
            yield b"," * bool(start) + orjson.dumps(part, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1]
        yield b"]"
    yield b"}"


def npy_response(answer: Answer) -> Response:
    """The values, or with an interval three columns: value, lower and upper."""
    table = answer.values
    if answer.lower is not None and answer.upper is not None:
        table = np.column_stack([answer.values, answer.lower, answer.upper])
    file = io.BytesIO()
    npy.write_array_header_1_0(file, npy.header_data_from_array_1_0(table))

    async def parts() -> AsyncIterator[bytes | memoryview]:  # joining them would copy the table
        yield file.getvalue()
        content = table.reshape(-1).view(np.uint8).data
        for start in range(0, len(content), 2**20):
            yield content[start : start + 2**20]

    return StreamingResponse(
        parts(), headers={"Content-Length": str(file.tell() + table.nbytes)}, media_type=NPY
    )


def read_npy(body: memoryview) -> NDArray[Any]:
    """A view of the body. `np.load` would copy it, and first allocate whatever its header claims."""
    file = io.BytesIO(body[:LONGEST_NPY_HEADER])
    try:
        read_header = (
            npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
        )
        shape, is_fortran, dtype = read_header(file)
        array = np.frombuffer(body, dtype, prod(shape), file.tell())
        return array.reshape(shape, order="F" if is_fortran else "C")
    except ValueError, TypeError, OverflowError, SyntaxError, TokenError:
        raise InputError("body", "is not a whole .npy file of numbers") from None
