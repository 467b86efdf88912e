"""Guess a file's format."""

import zipfile
from pathlib import Path, PurePath

from tensorfill.core.errors import InputError
from tensorfill.tables.failures import reading_as
from tensorfill.tables.formats import ZIP, beginning
from tensorfill.tables.options import InputFormat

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
    b"CDF\x05": "is NetCDF in the CDF-5 format, which cannot be read; convert it with nccopy -k nc4",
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
    with reading_as("a zip archive"), zipfile.ZipFile(path) as archive:
        names = archive.namelist()
    if "xl/workbook.xml" in names:
        return "xlsx"
    if names and all(name.endswith(".npy") for name in names):
        return "npz"
    raise InputError("file", "is a zip archive, but neither xlsx nor .npz; send the table that is in it")
