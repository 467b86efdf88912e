"""One reader for each format. None of them guesses: what a file leaves open, they ask a `Chooser`."""

import gzip
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Protocol

from tensorfill.core.errors import InputError
from tensorfill.tables.failures import reading_as
from tensorfill.tables.formats.sheets import Sheet
from tensorfill.tables.options import Limits
from tensorfill.tables.plan import Dialect, GridPlan, Margins
from tensorfill.tables.sources import Dense, Shapes, Table

if TYPE_CHECKING:
    import xarray

    from tensorfill.tables.formats.excel import Workbook

ZIP = b"PK\x03\x04"
_READERS = {
    "csv": "delimited.read_csv",
    "xlsx": "excel.read_xlsx",
    "parquet": "parquet.read_parquet",
    "npy": "arrays.read_npy",
    "npz": "arrays.read_npz",
    "mat": "matlab.read_mat",
    "netcdf": "netcdf.read_netcdf",
    "tns": "coordinates.read_tns",
    "mtx": "coordinates.read_mtx",
}


class Chooser(Protocol):
    """Settles what a file leaves open: by guessing, from a stored plan, or from an old data set's reading."""

    @property
    def named_arrays(self) -> Sequence[str]:
        """The arrays that are known to be wanted before the file is opened."""

    def format(self, path: Path) -> str: ...

    def encoding(self, path: Path) -> str | None:
        """None for UTF-8."""

    def dialect(self, path: Path) -> Dialect:
        """The dialect of a file in UTF-8."""

    def margins(self, sheet: Sheet) -> Margins: ...

    def sheet(self, workbook: Workbook) -> str: ...

    def array(self, numeric: Shapes) -> str:
        """The one array to read."""

    def variables(self, groups: Mapping[str, xarray.Dataset]) -> tuple[list[str], GridPlan]:
        """The NetCDF variables to read, and how. Groups are named by their paths."""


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
        given, path = path, unpacked(path, Path(folder, "unpacked"), limits)
        limits.check_bytes(path.stat().st_size)
        if beginning(path).startswith(ZIP):
            with reading_as("a zip archive"), zipfile.ZipFile(path) as archive:
                limits.check_bytes(sum(member.file_size for member in archive.infolist()))
        if (format := chooser.format(path)) not in _READERS:
            raise InputError("file", f"is of the format {format}, which needs a newer Tensorfill")
        module, function = _READERS[format].split(".")
        reader = getattr(import_module(f"{__name__}.{module}"), function)
        source = reader(File(path, chooser, limits, Path(folder)))
        yield replace(source, path=given) if isinstance(source, Dense) else source


def beginning(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(32)


def unpacked(path: Path, target: Path, limits: Limits) -> Path:
    """`path` itself, unless it is gzipped."""
    if not beginning(path).startswith(b"\x1f\x8b"):
        return path
    try:
        with path.open("rb") as packed, gzip.open(packed) as stream, target.open("wb") as copy:
            while block := stream.read(1 << 20):
                limits.check_bytes(copy.tell() + len(block))
                limits.check_growth(packed.tell(), copy.tell())
                copy.write(block)
    except gzip.BadGzipFile, EOFError, zlib.error:
        raise InputError("file", "is a gzip file that is damaged or cut short") from None
    return target
