"""Numbers as people write them: decimal commas, grouped thousands, flags, units, and the spellings of a gap."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from tensorfill.core.arrays import Floats

GAP_WORDS = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "-nan", "null", "none", "nil", "missing", "<na>", "\\n", "nat"}
    | {
        "-",
        "--",
        "---",
        "\N{EN DASH}",
        "\N{EM DASH}",
        ".",
        "..",
        "...",
        "\N{HORIZONTAL ELLIPSIS}",
        "?",
        ":",
        "***",
        "****",
    }
    | {"#n/a", "#na", "#nv", "#div/0!", "#value!", "#num!", "#null!", "#ref!", "#name?"}
)
NUMBER_LIKE = r"^[(+\-\u2212]?[.,]?\d[\d.,' \u00a0\u202f\u2019]*([eE][+-]?\d+)?[)\-]?$"
_NUMBER_LIKE = re.compile(NUMBER_LIKE)
# A mark after a number, for one that is provisional or estimated, say. No letter that may multiply it is one.
FLAG = r"(\s*[*#†‡]+|\s+([bcdefiprsuz]{1,3}|[AEPRS])|\s*[(\[][A-Za-z*]{1,3}[)\]]|[eprsE])\s*$"
HUGE = 1e19  # a code of this size has more digits than a file keeps
_SPACES = r" '\u2019"


def is_gap(text: str) -> bool:
    return text.strip().lower() in GAP_WORDS


def is_number(text: str) -> bool:
    return _NUMBER_LIKE.match(text.strip()) is not None


@dataclass(frozen=True)
class Notation:
    """How one table writes its numbers."""

    decimal: str = "."
    gap_words: Collection[str] = GAP_WORDS

    def gaps(self, cells: pl.Series) -> pl.Series:
        if cells.is_empty():
            return cells.is_null()
        texts = cells.str.strip_chars().str.to_lowercase().str.replace(r"^:\s+\w{1,3}$", ":")  # with a flag
        return texts.is_in(list(self.gap_words)).fill_null(True)

    def parse(self, cells: pl.Series) -> tuple[pl.Series, pl.Series]:
        """Text as numbers, and the rows whose text is neither a number nor a gap."""
        if self.decimal == ".":
            numbers = cells.cast(pl.Float64, strict=False)
        else:  # A point is no decimal mark here, so it is made to fail this first, quick pass.
            numbers = cells.str.replace_many([".", ","], ["_", "."]).cast(pl.Float64, strict=False)
        rows = (numbers.is_null() & cells.is_not_null()).arg_true()
        if len(rows):
            rows = rows.filter(~self.gaps(cells.gather(rows)))
        if len(rows):
            dressed = self._parse_dressed(cells.gather(rows))
            numbers, rows = numbers.scatter(rows, dressed), rows.filter(dressed.is_null())
        return numbers, rows

    def _parse_dressed(self, cells: pl.Series) -> pl.Series:
        """Numbers with padding, a flag, grouped thousands, or a minus written as accountants or typesetters do."""
        group = "[" + ("," if self.decimal == "." else ".") + _SPACES + "]"
        text = (
            pl.first()
            .str.normalize("NFKC")
            .str.strip_chars()
            .str.replace(FLAG, "")
            .str.replace("\N{MINUS SIGN}", "-")
        )
        text = text.str.replace(r"^\((.*)\)$", "-${1}").str.replace(r"^(.*\d)-$", "-${1}")
        grouped = text.str.contains(rf"^[+-]?[1-9]\d{{0,2}}({group}\d{{3}})+([{self.decimal}]\d*)?$")
        plain = (
            pl.when(grouped).then(text.str.replace_all(group, "")).when(~text.str.contains(group)).then(text)
        )
        number = plain.str.replace(",", ".").cast(pl.Float64, strict=False)
        return cells.to_frame().select(number).to_series()


def without_unit(cells: pl.Expr, unit: tuple[str, str]) -> pl.Expr:
    """A sign may stand on either side of a currency's."""
    for part in filter(None, map(str.strip, unit)):
        cells = cells.str.replace(rf"\s*{pl.escape_regex(part)}\s*", "")
    return cells


def blank_codes(values: Floats, codes: Sequence[float]) -> tuple[Floats, list[int]]:
    """`values` with NaN for each number that stands for a gap, and how many cells each filled."""
    counts = []
    for code in codes:
        with np.errstate(over="ignore"):
            single = float(np.float32(code))  # as a file of single precision holds it
        coded = (values == code) | (values == (single if np.isfinite(single) else code))
        if not float(code).is_integer() or abs(code) >= HUGE:
            coded |= np.isclose(values, code, rtol=1e-7, atol=0)
        values = np.where(coded, np.nan, values)
        counts.append(int(coded.sum()))
    return values, counts
