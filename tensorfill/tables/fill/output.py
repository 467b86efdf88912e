"""Where a filled file goes: its format, told from its name, and a write that is whole or not at all."""

import gzip
import os
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import cast, get_args

from tensorfill.core.atomic import write_atomically
from tensorfill.core.errors import InputError
from tensorfill.tables.options import OutputFormat


def output_format(output: Path, *sources: Path) -> OutputFormat:
    """The format that the name asks for. An output that could not or must not be written is refused here, early."""
    format = Path(output.name.lower().removesuffix(".gz")).suffix[1:]
    format = "txt" if format == "dat" else format
    if format not in get_args(OutputFormat):
        raise InputError("output", f"its name should end in one of .{', .'.join(get_args(OutputFormat))}")
    check_writable(output, "output", *sources)
    return cast(OutputFormat, format)


def numbered_outputs(output: Path, count: int | None) -> list[Path]:
    """filled-0.csv.gz, filled-1.csv.gz and so on; or, with no count, the name itself."""
    stem = Path(output.name.removesuffix(".gz")).stem
    names = (f"{stem}-{number}{output.name.removeprefix(stem)}" for number in range(count or 0))
    return [output] if count is None else [output.with_name(name) for name in names]


def check_writable(path: Path, argument: str, *others: Path) -> None:
    for other in others:
        if path.resolve() == other.resolve() or (path.exists() and other.exists() and path.samefile(other)):
            raise InputError(
                argument, f"is the same file as {other}, which is never overwritten; choose another name"
            )
    folder = path.resolve().parent
    if path.exists() and not path.is_file():
        raise InputError(argument, f"{path} is not an ordinary file")
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(argument, f"the folder {folder} does not exist, or cannot be written to")


def save(pieces: Iterable[bytes], output: Path) -> None:
    is_packed = output.suffix.lower() == ".gz"
    with (
        write_atomically(output) as file,
        gzip.GzipFile("", "wb", 3, file) if is_packed else nullcontext(file) as out,
    ):
        for piece in pieces:
            out.write(piece)
