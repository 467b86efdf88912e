"""A file of text as lines and as rows."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from tensorfill.core.errors import InputError
from tensorfill.tables.formats import File
from tensorfill.tables.plan import Dialect
from tensorfill.tables.sources import Line

BLOCK = 1 << 20
_LONGEST_LINE = 4 << 20
NOT_UTF8 = (
    "the file is not UTF-8 text throughout; pass its encoding, such as encoding=cp1252 or encoding=utf-16"
)


def as_utf8(file: File) -> tuple[Path, str | None]:
    """And the encoding that it had, if that was another."""
    if (encoding := file.chooser.encoding(file.path)) is None:
        return file.path, None
    target = file.scratch / "utf-8"
    try:
        with (
            file.path.open(encoding=encoding, newline="") as text,
            target.open("w", encoding="utf-8", newline="") as copy,
        ):
            copy.writelines(iter(partial(text.read, BLOCK), ""))
    except LookupError, ValueError:
        problem = f"the file cannot be read as {encoding!r}; pass its encoding, such as encoding=cp1250"
        raise InputError("encoding", problem) from None
    return target, encoding


def lines_of(path: Path) -> Iterator[str]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as text:
            for number, line in enumerate(iter(partial(text.readline, _LONGEST_LINE), ""), 1):
                if len(line) == _LONGEST_LINE:
                    raise InputError("file", f"line {number} is longer than {_LONGEST_LINE:,} characters")
                yield line
    except UnicodeDecodeError:
        raise InputError("encoding", NOT_UTF8) from None


def first_lines(path: Path, count: int) -> list[str]:
    """Fewer, if they are very long."""
    lines, length = [], 0
    for line in lines_of(path):
        lines.append(line)
        if len(lines) == count or (length := length + len(line)) > 4 * _LONGEST_LINE:
            break
    if lines and "\0" in lines[0]:
        raise InputError("encoding", NOT_UTF8)
    if lines and re.match(r'\s*(\[\s*([\[{]|$)|\{\s*("|$)|<[!?a-zA-Z]+[ >].*[<>=])', lines[0][:200]):
        raise InputError("file", "looks like JSON or markup; save the table as CSV, Parquet or xlsx")
    return lines


def lines_before(path: Path, end: int, count: int) -> list[bytes]:
    """The last `count` lines before the byte `end`."""
    reach = BLOCK // 16
    with path.open("rb") as binary:
        while True:
            binary.seek(start := max(0, end - reach))
            lines = binary.read(end - start).splitlines(keepends=True)
            if len(lines) > count or not start:
                return lines[-count:]
            reach *= 4


def records(lines: Iterable[str], dialect: Dialect) -> Iterator[tuple[Line, int]]:
    """Each row, and the line on which it ends."""
    taken: list[str] = []

    def noted() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield "" if dialect.spans else line.strip() if dialect.separator == " " else line

    reader = csv.reader(noted(), delimiter=dialect.separator, skipinitialspace=True)
    try:
        for row in reader:
            text = "".join(taken).rstrip("\r\n")
            taken.clear()
            row = _by_position(text, dialect.spans) if dialect.spans else row
            yield Line.of(row, text), reader.line_num
    except csv.Error:
        problem = f"a quote is still open at line {reader.line_num}, or a cell is huge"
        raise InputError("file", problem) from None


def _by_position(text: str, spans: Sequence[tuple[int, int]]) -> list[str]:
    """In columns that are lined up, a cell may be blank or have spaces in it. A header need not keep to them."""
    words = list(re.finditer(r"\S+", text))
    if not words:
        return []
    places = [
        max(range(len(spans)), key=lambda at: min(spans[at][1], word.end()) - max(spans[at][0], word.start()))
        for word in words
    ]
    pairs = list(zip(words, places, strict=True))
    if not all(spans[at][0] <= word.start() and word.end() <= spans[at][1] for word, at in pairs):
        for cells in (text.split(), re.split(r"\s{2,}", text.strip())):
            if len(spans) - 1 <= len(cells) <= len(spans):
                return cells + [""] * (len(spans) - len(cells)) * (places[0] == 0)
        if len(words) > len(spans):
            return text.split()
    return [" ".join(word[0] for word, at in pairs if at == column) for column in range(len(spans))]
