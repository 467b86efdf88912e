"""One reader for each format. None of them guesses: what a file leaves open, they ask a `Chooser`."""

import gzip
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Protocol

from tensorfill.core.errors import InputError, TensorfillError
from tensorfill.tables.formats.sheets import Sheet
from tensorfill.tables.options import Limits
from tensorfill.tables.plan import Dialect, Margins
from tensorfill.tables.sources import Dense, Shapes, Table

if TYPE_CHECKING:
    from tensorfill.tables.formats.excel import Workbook

ZIP = b"PK\x03\x04"
_READERS = {
    "csv": "delimited.read_csv",
    "xlsx": "excel.read_xlsx",
    "parquet": "parquet.read_parquet",
    "npy": "arrays.read_npy",
    "npz": "arrays.read_npz",
    "mat": "arrays.read_mat",
    "netcdf": "netcdf.read_netcdf",
    "tns": "coordinates.read_tns",
    "mtx": "coordinates.read_mtx",
}


class Chooser(Protocol):
    """Settles what a file leaves open: by guessing, from a stored plan, or from an old data set's reading."""

    @property
    def encoding(self) -> str | None: ...

    @property
    def named_arrays(self) -> Sequence[str]:
        """The arrays that are known to be wanted before the file is opened."""

    def format(self, path: Path) -> str: ...

    def dialect(self, first_lines: Callable[[int], list[str]]) -> Dialect: ...

    def margins(self, sheet: Sheet) -> Margins: ...

    def sheet(self, workbook: "Workbook") -> str: ...

    def array(self, numeric: Shapes) -> str:
        """The one array to read."""

    def variables(self, numeric: Shapes) -> list[str]:
        """The arrays to read, where several may be."""


@dataclass(frozen=True)
class File:
    """What a reader is given. It may put tidied copies in `scratch`, which lasts as long as its result."""

    path: Path
    chooser: Chooser
    limits: Limits
    scratch: Path


@contextmanager
def open_source(path: Path, chooser: Chooser, limits: Limits) -> Iterator[Table | Dense]:
    with TemporaryDirectory(prefix="tensorfill-", dir=limits.scratch) as folder:
        if beginning(path).startswith(b"\x1f\x8b"):
            path = _gunzip(path, Path(folder, "unpacked"), limits)
        limits.check_bytes(path.stat().st_size)
        if beginning(path).startswith(ZIP):
            with refusing_damage("a zip archive"), zipfile.ZipFile(path) as archive:
                limits.check_bytes(sum(member.file_size for member in archive.infolist()))
        if (format := chooser.format(path)) not in _READERS:
            raise InputError("file", f"is of the format {format}, which needs a newer Tensorfill")
        module, function = _READERS[format].split(".")
        reader = getattr(import_module(f"{__name__}.{module}"), function)
        source = reader(File(path, chooser, limits, Path(folder)))
        yield replace(source, choices={**source.choices, "encoding": chooser.encoding})


@contextmanager
def refusing_damage(kind: str) -> Iterator[None]:
    """Libraries that parse binary formats raise every kind of exception at a damaged file, and some panic."""
    try:
        yield
    except BaseException as error:
        is_failure = isinstance(error, Exception) or type(error).__name__ == "PanicException"
        if not is_failure or isinstance(error, TensorfillError | MemoryError | ImportError):
            raise
        raise InputError("file", f"is damaged, cut short, or not {kind}") from error


def beginning(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(32)


def _gunzip(path: Path, target: Path, limits: Limits) -> Path:
    try:
        with path.open("rb") as packed, gzip.open(packed) as stream, target.open("wb") as unpacked:
            while block := stream.read(1 << 20):
                limits.check_bytes(unpacked.tell() + len(block))
                limits.check_growth(packed.tell(), unpacked.tell())
                unpacked.write(block)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError("file", "is a gzip file that is damaged or cut short") from None
    return target
