"""Takes a body's `indices` and `values` straight to arrays, without a Python list for each cell."""

from collections.abc import Callable, Iterator
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from tensorfill.core.errors import InputError

_SPACE = b" \t\r\n"
_BLOCK_ROWS = 50_000
Rows = list[list[str | int | float | bool]]


def split_arrays(text: bytes, **others: Callable[[msgspec.Raw], Any]) -> tuple[bytes, dict[str, Any]]:
    """The body with those fields emptied, and their arrays. `others` read more fields.

    A body that is irregular in any way comes back whole, for pydantic to say what is wrong with it.
    """
    try:
        fields = msgspec.json.decode(text, type=dict[str, msgspec.Raw])
        arrays = {name: read(fields[name]) for name, read in (_READERS | others).items() if name in fields}
    except InputError:
        raise
    except msgspec.DecodeError, ValueError, RecursionError:
        return text, {}
    return msgspec.json.encode(fields | dict.fromkeys(arrays, ())), arrays


def _read_indices(raw: msgspec.Raw) -> NDArray[Any]:
    """Valid JSON is equal rows of whole numbers if, without its digits, it is one row's commas repeated."""
    text = bytes(raw)
    skeleton = text.translate(None, b"0123456789" + _SPACE)
    order = skeleton.find(b"]") - 1
    row = b"[" + b"," * (order - 1) + b"]"
    if order < 2 or skeleton != b"[" + (row + b",") * (len(skeleton) // (order + 2) - 1) + row + b"]":
        raise ValueError("not a table of whole numbers")
    numbers = np.fromstring(text.translate(None, b"[]" + _SPACE), np.int64, sep=",")
    if numbers.max() == np.iinfo(np.int64).max:
        raise ValueError("a number was cut down to fit")
    return numbers.reshape(-1, order)


def _read_values(raw: msgspec.Raw) -> NDArray[Any]:
    return np.array(msgspec.json.decode(raw, type=list[float]), np.float64)


def openings(text: bytes) -> NDArray[np.int64]:
    """Where each array of a JSON text begins."""
    characters = np.frombuffer(text.replace(b"\\\\", b"..").replace(b'\\"', b".."), np.uint8)
    is_quoted = np.logical_xor.accumulate(characters == ord('"'))
    return np.flatnonzero((characters == ord("[")) > is_quoted)


def blocks_of_rows(raw: msgspec.Raw) -> Iterator[Rows]:
    """An array of rows, some at a time, since as Python lists they take fifteen times the room."""
    cuts = openings(text := bytes(raw))[1 + _BLOCK_ROWS :: _BLOCK_ROWS].tolist()
    for start, end in zip([0, *cuts], [*cuts, None], strict=True):
        block = text[start:end] if end is None else text[start:end].rstrip(_SPACE).removesuffix(b",") + b"]"
        yield msgspec.json.decode(b"[" * bool(start) + block, type=Rows)


_READERS: dict[str, Callable[[msgspec.Raw], Any]] = {"indices": _read_indices, "values": _read_values}
