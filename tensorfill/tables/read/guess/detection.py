"""Guess a file's format, and how its fields are set apart."""

import re
import zipfile
from collections import Counter
from pathlib import Path, PurePath

from tensorfill.core.errors import InputError
from tensorfill.tables.formats import ZIP, beginning, refusing_damage
from tensorfill.tables.formats.delimited import SEPARATORS, records
from tensorfill.tables.options import InputFormat
from tensorfill.tables.plan import Dialect
from tensorfill.tables.read.guess.times import time_pattern

_SIGNATURES: dict[bytes, InputFormat] = {
    b"PAR1": "parquet",
    b"\x93NUMPY": "npy",
    b"MATLAB 5": "mat",
    b"MATLAB 7": "mat",
    b"CDF\x01": "netcdf",
    b"CDF\x02": "netcdf",
    b"\x89HDF": "netcdf",
    b"%%MatrixMarket": "mtx",
}
_SUFFIXES: dict[str, InputFormat] = {".tns": "tns", ".mtx": "mtx", ".mat": "mat", ".parquet": "parquet"}
_FOREIGN = {
    b"\xd0\xcf\x11\xe0": "is an old or encrypted Excel workbook; save it as xlsx or CSV",
    b"\x80": "is a pickle, which is never loaded; save it as Parquet or .npy",
    b"%PDF": "is a PDF; save the table as CSV",
    b"BZh9": "is packed with bzip2; unpack it, or use gzip",
    b"\xfd7zXZ": "is packed with xz; unpack it, or use gzip",
    b"\x28\xb5\x2f\xfd": "is packed with zstd; unpack it, or use gzip",
    b"\x1f\x8b": "is gzipped twice; unpack it once",
    b"x\x01": "is packed with zlib; unpack it, or use gzip",
    b"x\x9c": "is packed with zlib; unpack it, or use gzip",
    b"x\xda": "is packed with zlib; unpack it, or use gzip",
}


def guess_format(path: Path, name: str) -> InputFormat:
    first = beginning(path)
    if not first:
        raise InputError("file", "is empty")
    if first.startswith(ZIP):
        return _detect_archive(path)
    for signature, problem in _FOREIGN.items():
        if first.startswith(signature):
            raise InputError("file", problem)
    by_name = _SUFFIXES.get(PurePath(name.lower().removesuffix(".gz")).suffix, "csv")
    return next((format for start, format in _SIGNATURES.items() if first.startswith(start)), by_name)


def _detect_archive(path: Path) -> InputFormat:
    with refusing_damage("a zip archive"), zipfile.ZipFile(path) as archive:
        names = archive.namelist()
    if "xl/workbook.xml" in names:
        return "xlsx"
    if names and all(name.endswith(".npy") for name in names):
        return "npz"
    raise InputError("file", "is a zip archive, but neither xlsx nor .npz; send the table that is in it")


def guess_dialect(lines: list[str], separator: str | None) -> Dialect:
    """`lines` are the first of the file, and `separator` is the user's option."""
    declared = re.fullmatch(r'"?sep=([\t -~])"?\s*', lines[0]) if lines else None
    separator = separator or (declared[1] if declared else _find_separator(lines))
    is_padded = any(f'{separator} "' in line for line in lines)
    return Dialect(separator=separator, is_declared=bool(declared), is_padded=is_padded)


def _find_separator(lines: list[str]) -> str:
    """The one that splits the most lines into the same number of fields. Commas may be decimal, so come late."""

    def agreement(separator: str) -> int:
        if not any(separator in line for line in lines):
            return 0
        try:
            widths = Counter(len(row) for row, _ in records(lines, separator) if len(row) > 1)
        except InputError:
            return 0
        return max(widths.values(), default=0)

    lines = [line for line in lines if line.strip()]
    scores = {separator: agreement(separator) for separator in SEPARATORS}
    spaced = scores.pop(" ") > len(lines) / 2 and not time_pattern(lines[-1])
    best = max(scores, key=scores.__getitem__)
    if spaced and scores[best] <= len(lines) / 4:
        return " "
    return best if scores[best] else ","
