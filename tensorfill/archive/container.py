"""An `.npz` file with no pickle in it, which says what it is and lists the parts that it needs.

A part is a set of arrays that mean something together. A reader refuses a file if it lacks an array that
it lists, or lists one that this version does not know. An array that is not listed may be ignored.
"""

import json
import os
import re
import zipfile
import zlib
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from tensorfill.core.atomic import write_atomically
from tensorfill.core.errors import InputError

File = str | os.PathLike[str] | IO[bytes]
Arrays = dict[str, NDArray[Any]]
Stored = Mapping[str, NDArray[Any]]


@dataclass(frozen=True)
class Format:
    noun: str  # what messages and the file itself call it
    argument: str  # the field that an error names
    parts: Mapping[str, str]  # for each part, a regular expression for the names of its arrays
    # The first takes the arrays of version 1 to those of version 2, and so on.
    migrations: tuple[Callable[[Stored], Stored], ...]

    @property
    def version(self) -> int:
        return len(self.migrations) + 1

    def part_of(self, name: str) -> str | None:
        return next((part for part, names in self.parts.items() if re.fullmatch(names, name)), None)

    def error(self, problem: str) -> InputError:
        return InputError(self.argument, problem)


def as_json(value: object) -> NDArray[np.uint8]:
    """Text goes as bytes, because NumPy would pad every string to the longest."""
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def from_json(array: NDArray[Any]) -> Any:
    return json.loads(array.tobytes())


def write_arrays(file: File, arrays: Stored) -> None:
    """A path is replaced whole or not at all."""
    if isinstance(file, str | os.PathLike):
        with write_atomically(file) as opened:
            write_arrays(opened, arrays)
    else:
        np.savez(file, allow_pickle=False, **arrays)


def write(file: File, format: Format, arrays: Stored) -> None:
    needs: dict[str, list[str]] = {}
    for name in arrays:
        if (part := format.part_of(name)) is None:
            raise KeyError(f"no part of a {format.noun} holds {name}")
        needs.setdefault(part, []).append(name)
    contents = as_json({"kind": format.noun, "needs": needs})
    write_arrays(file, {"format_version": np.array(format.version), "contents": contents, **arrays})


@contextmanager
def read(file: File, format: Format) -> Iterator[Stored]:
    """The file's arrays as today's version has them. Whatever the block cannot decode counts as damage."""
    try:
        archive = np.lib.npyio.NpzFile(file, allow_pickle=False)  # type: ignore[arg-type]
    except zipfile.BadZipFile, ValueError, EOFError:
        raise format.error(f"this is not a {format.noun}, or it is damaged") from None
    try:
        with archive:
            arrays: Stored = _Members(archive, format)
            for migrate in format.migrations[_checked_version(arrays, format) - 1 :]:
                arrays = migrate(arrays)
            yield arrays
    except InputError:
        raise
    except (KeyError, IndexError, ValueError, TypeError, AttributeError) as error:
        raise format.error(f"the {format.noun} is damaged: its parts do not fit together") from error


def with_arrays(arrays: Stored, more: Arrays) -> Stored:
    """Add arrays to a stored file's, as a migration does, without reading the others."""
    return ChainMap(more, arrays)  # type: ignore[arg-type]


class _Members(Stored):
    """Reads an array when it is asked for."""

    def __init__(self, archive: np.lib.npyio.NpzFile, format: Format) -> None:
        self._archive, self._format = archive, format

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name not in self:
            raise KeyError(name)
        try:
            return np.asarray(self._archive[name])
        except zipfile.BadZipFile, zlib.error, ValueError, EOFError:
            raise self._format.error(f"this is not a {self._format.noun}, or it is damaged") from None

    def __contains__(self, name: object) -> bool:
        return name in self._archive.files

    def __iter__(self) -> Iterator[str]:
        return iter(self._archive.files)

    def __len__(self) -> int:
        return len(self._archive.files)


def _checked_version(arrays: Stored, format: Format) -> int:
    if "format_version" not in arrays:
        raise format.error(f"this is not a {format.noun}: it has no format_version")
    if (version := int(arrays["format_version"])) > format.version:
        raise format.error(f"the file has format {version}, which needs a newer Tensorfill")
    if version < 1:
        raise ValueError("versions count from 1")
    if version > 1:  # Version 1 has no list, so its migration works out what it needs.
        _check_contents(arrays, format, is_current=version == format.version)
    return version


def _check_contents(arrays: Stored, format: Format, is_current: bool) -> None:
    contents = from_json(arrays["contents"])
    if contents["kind"] != format.noun:
        raise format.error(f"this is not a {format.noun}, but a {str(contents['kind'])[:40]!r}")
    for part, names in contents["needs"].items() if is_current else ():
        if any(format.part_of(name) != part for name in names):
            raise format.error(f"the file's part {part[:40]!r} needs a newer Tensorfill")
    require(arrays, format, contents["needs"])


def require(arrays: Stored, format: Format, needs: Mapping[str, list[str]]) -> None:
    for part, names in needs.items():
        if lacking := [name for name in names if name not in arrays]:
            raise format.error(f"the {format.noun} is damaged: its part {part!r} lacks {', '.join(lacking)}")


def refuse_strangers(arrays: Stored, format: Format, known: str) -> None:
    """In a file with no list, an array of an unknown name may be a part that would otherwise be lost."""
    for name in arrays:
        if not re.fullmatch(f"format_version|{known}", name):
            raise format.error(f"the {format.noun} is damaged: no part of it is called {name[:40]!r}")
