"""The form that a table's rows share, and what each row of a sheet is beside it."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from tensorfill.tables.read.guess.times import time_pattern
from tensorfill.tables.read.numbers import FLAG, is_gap, is_number
from tensorfill.tables.sources import TextRows

# A marked number has a flag or a unit. A gap has no kind.
Kind = Literal["number", "marked", "time", "text"] | None
# What a row is. They are letters, so that the rows of a sheet spell a word, in which patterns find the table.
DATA, TOTAL, MAYBE, FOOTNOTE, NOTE, HEADER, REPEAT, BLANK = "dtmfnhrb"

_JUDGED_COLUMNS = 100
_ALL_ONES = str.maketrans("0123456789", "1" * 10)  # Cells of one form then need one look.
_MARKS = re.compile(rf"[$€£¥%‰]|{FLAG}|(?<=\d) ?[°\w/]{{1,6}}$")
_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt|average|mean):?", re.I)
_FOOTNOTE = re.compile(r"[#*©†]|(sources?|notes?)\b|\(?\w\)\s", re.I)


def kinds_of(row: Sequence[str]) -> list[Kind]:
    return [_kind(cell.translate(_ALL_ONES)) for cell in row[:_JUDGED_COLUMNS]]


@lru_cache(maxsize=4096)
def _kind(form: str) -> Kind:
    if is_gap(form := form.strip()[:60]) or re.fullmatch(r":\s+\w{1,3}", form):
        return None
    if is_number(form) and form.count(".") < 2:
        return "number"
    if time_pattern(form):
        return "time"
    return "number" if is_number(form) else "marked" if is_number(_MARKS.sub("", form)) else "text"


def evidence(kinds: Sequence[Kind]) -> int:
    """How many cells of a row are as only data are."""
    return len(kinds) - kinds.count(None) - kinds.count("text")


def is_comment(row: Sequence[str]) -> bool:
    return bool(row) and row[0].startswith("#") and (row[0].strip() != "#" or len(row) == 1)


def filled(row: Sequence[str]) -> list[int]:
    return [column for column, cell in enumerate(row) if cell.strip()]


@dataclass(frozen=True)
class Form:
    width: int
    kinds: list[Kind]  # the commonest of each column
    # The column whose kind every row of data must have: the first of times, or one of numbers.
    key: int | None
    longest_label: int

    @staticmethod
    def of(rows: TextRows) -> Form:
        """That of the rows which hold the most numbers between them."""
        written = [(row, kinds_of(row)) for row in rows if any(map(str.strip, row))]
        written = [each for each in written if not is_comment(each[0])] or written
        widths = Counter[int]()
        for row, kinds in reversed(written):  # Lower rows win a tie, as upper ones may be headers.
            widths[len(row)] += 1 + 1000 * evidence(kinds)
        width = max(widths, key=widths.__getitem__, default=0)
        alike = [(row, kinds) for row, kinds in reversed(written) if len(row) == width and evidence(kinds)]
        votes = [Counter[Kind]() for _ in range(min(width, _JUDGED_COLUMNS))]
        for _, kinds in alike:
            weight = evidence(kinds)
            for counter, kind in zip(votes, kinds, strict=True):
                counter[kind] += weight * (kind is not None)
        usual = [counter.most_common(1)[0][0] if counter.total() else None for counter in votes]
        key = usual.index("time") if "time" in usual else 0 if usual[:1] == ["number"] else None
        return Form(width, usual, key, max((len(row[0]) for row, _ in alike), default=100))

    @property
    def measured(self) -> list[int]:
        return [column for column, kind in enumerate(self.kinds) if kind not in (None, "text")]

    def compare(self, kinds: Sequence[Kind]) -> tuple[int, int]:
        """How many cells are the number or the time that their column holds, and how many are text in its place."""
        pairs = [
            (kind, usual)
            for kind, usual in zip(kinds, self.kinds, strict=False)
            if usual not in (None, "text")
        ]
        matches = sum(kind == usual or (kind, usual) == ("number", "marked") for kind, usual in pairs)
        return matches, sum(kind == "text" for kind, _ in pairs)

    def spell(self, rows: Iterable[Sequence[str]]) -> str:
        """A letter for each row. A line that stood above the data is a `REPEAT` if it comes again."""
        letters, totals, above, has_begun = [BLANK], set[str](), set[tuple[str, ...]](), False
        for row in rows:
            letter = self._letter(row, letters[-1] == BLANK)
            if letter == TOTAL:  # A label called Total that occurs elsewhere too is a category of the data.
                letter = DATA if row[0] in totals else TOTAL
                totals.add(row[0])
            elif letter not in (DATA, BLANK):
                if has_begun and tuple(row) in above and self.width > 1:
                    letter = REPEAT
                elif not has_begun and (letter != MAYBE or not above):
                    above.add(tuple(row))
            has_begun |= letter == DATA
            letters.append(letter)
        return "".join(letters[1:])

    def _letter(self, row: Sequence[str], follows_a_blank: bool) -> str:
        if not (cells := filled(row[:_JUDGED_COLUMNS]) or filled(row)):
            return BLANK
        first, kinds = row[cells[0]].strip(), kinds_of(row)
        (matches, misses), is_short = self.compare(kinds), 2 * len(row) <= self.width > 2
        if is_comment(row) and (not matches or len(row) != self.width or self.kinds[:1] != ["text"]):
            return NOTE if not is_gap(first) else DATA if matches else MAYBE
        is_astray = self._is_astray(row, kinds, matches)
        names = {cell for cell, kind in zip(row, kinds, strict=False) if kind == "text"}
        is_all_names = len(names) > 2 and 2 <= misses == len(self.measured)
        if (
            misses
            and not matches
            and not is_short
            and len(names) > 1
            and (is_astray or follows_a_blank or is_all_names)
        ):
            return HEADER
        if is_astray:
            return NOTE
        if _TOTAL.fullmatch(first):
            return TOTAL
        if matches and not is_short:
            return DATA
        if len(cells) > 1 or kinds[cells[0] : cells[0] + 1] != ["text"]:
            return MAYBE
        is_prose = not cells[0] and first.count(" ") > 2 and len(first) > 1.5 * self.longest_label
        return (
            NOTE if is_prose and self.width > 1 else FOOTNOTE if _FOOTNOTE.match(first) or is_short else MAYBE
        )

    def _is_astray(self, row: Sequence[str], kinds: Sequence[Kind], matches: int) -> bool:
        """Whether its key is a word. One that is only a wrong number or time must be refused, and not passed over."""
        if self.key is None or self.width == 1:
            return False
        if self.key >= len(kinds) or kinds[self.key] is None:
            is_alone = self.kinds[self.key] == "time" and len(filled(row)) == 1 and "text" in kinds
            return not matches and (is_alone or (self.compare(kinds)[1] > 1 and len(set(row)) > 2))
        cell = row[self.key].strip()
        if self.kinds[self.key] == "time":
            return kinds[self.key] != "time" and not re.match(r"\d+\D\w|\d{5}|\w+\W+\d+\W+\d", cell)
        is_title = cell.endswith(":") or bool(_TOTAL.fullmatch(cell))
        others = {
            row[column].strip() for column in self.measured if kinds[column : column + 1] == ["text"]
        } - {cell}
        return kinds[0] == "text" and (is_title or (not matches and (" " in cell or bool(others))))
