"""Guess a text file's encoding, and how its fields are set apart."""

import mmap
import re
from collections import Counter
from contextlib import suppress
from functools import partial
from heapq import nlargest
from pathlib import Path

import numpy as np

from tensorfill.core.errors import InputError
from tensorfill.tables.formats.delimited import SEPARATORS
from tensorfill.tables.formats.text import BLOCK, first_lines, lines_before, records
from tensorfill.tables.formulas import GUARD_IN_A_FILE
from tensorfill.tables.plan import Dialect
from tensorfill.tables.read.guess.forms import evidence, is_comment, kinds_of

# A few accented names cannot tell the rarer encodings from these.
_ENCODINGS = (
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "utf-32",
    "cp1252",
    "cp1251",
    "cp932",
    "gb18030",
    "cp949",
)
_PLACES, _LINES, _CELLS = 4, 30, 12  # that are judged: in the file, at each place, and in each line
_MOST_LINES = 50_000  # that are searched for a remark at the end of a row


def guess_encoding(path: Path) -> str | None:
    """None for UTF-8. The library is shown the first cells that are not plain ASCII, as numbers only mislead it."""
    with path.open("rb") as file:
        blocks = iter(partial(file.read, BLOCK), b"")
        if (
            sample := next((block for block in blocks if not block.isascii() or b"\0" in block), None)
        ) is None:
            return None
        sample += b"" if b"\0" in sample else file.readline(BLOCK)
    if b"\0" not in sample:
        cells = dict.fromkeys(
            cell for line in sample.splitlines() if not line.isascii() for cell in re.split(b"[;,\t]", line)
        )
        sample = b" ".join(cell for cell in cells if not cell.isascii())
    import chardet

    found = (chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"] or "utf-8").lower()
    return None if found.startswith(("utf-8", "ascii")) else found.replace("windows-", "cp")


def guess_dialect(path: Path, separator: str | None) -> Dialect:
    """`separator` is the user's option."""
    lines = _lines_throughout(path)
    declared = re.fullmatch(r'"?sep=([\t -~])"?\s*', lines[0]) if lines else None
    lines = [line for line in lines if line.strip()]
    lines = [line for line in lines if not is_comment([line])] or lines
    separator = separator or (declared[1] if declared else _find_separator(lines))
    return Dialect(
        separator=separator,
        is_declared=bool(declared),
        is_padded=any(f'{separator} "' in line for line in lines),
        has_guards=_has_guards(path),
        spans=_spans([*lines, *nlargest(_PLACES, first_lines(path, _MOST_LINES), len)])
        if separator == " "
        else [],
    )


def _lines_throughout(path: Path) -> list[str]:
    lines, size = first_lines(path, _LINES * _PLACES), path.stat().st_size
    if len(lines) < _LINES * _PLACES:
        return lines
    ends = [size * place // _PLACES for place in range(1, _PLACES + 1)]
    later = (line for end in ends for line in lines_before(path, end, _LINES)[: None if end == size else -1])
    return [*lines[:_LINES], *(line.decode(errors="replace") for line in later)]


def _find_separator(lines: list[str]) -> str:
    """A tie goes to the earlier in `SEPARATORS`, where commas come late, as they may be decimal."""
    scores = {separator: _agreement(lines, separator) for separator in SEPARATORS}
    return max(scores, key=scores.__getitem__) if any(scores.values()) else ","


def _agreement(lines: list[str], separator: str) -> int:
    """How many lines of one width it splits, and above all how many numbers it sets apart in them."""
    scores, dialect = Counter[int](), Dialect(separator=separator)
    for line in lines:
        with suppress(InputError):
            if separator in line and len(row := next(records([line[:2000]], dialect))[0]) > 1:
                # A wrong separator leaves the right one inside its cells.
                kinds = kinds_of(
                    [
                        cell
                        for cell in row[:_CELLS]
                        if not re.search(r"\d [\d-]|,$", cell.strip()) or ":" in cell
                    ]
                )
                scores[len(row) if len(line) < 2000 else 0] += 10 * evidence(kinds) + 20 * (separator != " ")
    return max(scores.values(), default=0)


def _has_guards(path: Path) -> bool:
    if not path.stat().st_size:
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return (first := content.find(b"'")) >= 0 and GUARD_IN_A_FILE.search(content, first) is not None


def _spans(lines: list[str]) -> list[tuple[int, int]]:
    """The characters that each column takes, if the data are lined up."""
    rows = [(line, kinds_of(line.split())) for line in dict.fromkeys(lines) if not is_comment([line])]
    rows = [
        (line, kinds)
        for line, kinds in rows
        if evidence(kinds) and (2 * kinds.count("text") <= len(kinds) or "text" not in kinds[:3])
    ]
    if not rows or any('"' in line for line, _ in rows) or not any("  " in line for line, _ in rows):
        return []
    usual = Counter(len(kinds) for _, kinds in rows).most_common(1)[0][0]
    data = [line for line, kinds in rows if 2 * len(kinds) > usual]
    uses = np.zeros(max(map(len, data)) + 2)
    for word in (word for line in data for word in re.finditer(r"\S+", line)):
        uses[word.start() + 1 : word.end() + 1] += 1
    edges = np.flatnonzero(np.diff(uses > 0)).tolist()
    spans = list(zip(edges[::2], edges[1::2], strict=True))
    numbers = [max(kinds_of(line[slice(*span)].split()).count("number") for line in data) for span in spans]
    last = max((at for at, count in enumerate(numbers) if count), default=len(spans))
    if (remarks := spans[last + 1 :]) and uses[remarks[0][0] :].max() < len(data) / 2:
        spans[last + 1 :] = [(remarks[0][0], remarks[-1][1])]
    return spans if max(numbers) < 2 else []  # With two numbers in a span, the rows are not lined up.
