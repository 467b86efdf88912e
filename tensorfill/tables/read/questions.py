"""Refusals that an option would settle. The reader goes on as if it had an answer, so as to ask them all at once."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from tensorfill.core.errors import InputError
from tensorfill.tables.options import ReadOptions


class Question(InputError):
    """`assumed` are the options to go on with. A list is added to the user's."""

    def __init__(
        self, field: str, finding: str, remedy: str, assumed: Mapping[str, Any], rows: Iterable[int] = ()
    ) -> None:
        super().__init__(field, f"{finding}; {remedy}", rows)
        self.finding, self.remedy, self.assumed = finding, remedy, assumed

    def answered(self, options: ReadOptions) -> ReadOptions:
        more = {
            name: [*getattr(options, name), *value] if isinstance(value, list) else value
            for name, value in self.assumed.items()
        }
        return options.model_copy(update=more)


def about_missing(finding: str, codes: list[str], rows: Iterable[int] = ()) -> Question:
    """A refusal over codes for missing. Its remedy is written last, as that must name every code."""
    return Question("missing", finding, "", {"missing": codes}, rows)


def all_at_once(asked: Sequence[InputError], options: ReadOptions) -> InputError:
    """`options` are those with every answer assumed."""
    parts, about_codes = (
        [],
        [each for each in asked if isinstance(each, Question) and each.field == "missing"],
    )
    for each in asked:
        if each not in about_codes:
            parts.append(each.problem)
        elif each is about_codes[0]:
            findings = ", and ".join(question.finding for question in about_codes)
            parts.append(f"{findings}. {_missing_remedy(about_codes[-1], options.missing)}")
    return InputError(asked[0].field, ". Also, ".join(parts), asked[0].rows)


def _missing_remedy(last: Question, codes: Sequence[str]) -> str:
    every, others = _as_option(codes), _as_option([*codes[: -len(last.assumed["missing"])], "none"])
    if all(map(_is_finite, last.assumed["missing"])):
        return f"Pass missing={every} to fill those cells, or missing={others} if it is data"
    return f"Correct that, or name the columns to fill in value, or pass missing={every} to fill such cells"


def _is_finite(code: str) -> bool:
    return bool(re.fullmatch(r"-?[\d.]+(e-?\d+)?", code))


def _as_option(codes: Sequence[str]) -> str:
    """A sign keeps the comma before a positive code from being read as a decimal comma."""
    pairs = zip(["", *codes], codes, strict=False)
    return ",".join("+" * (before[-1:].isdigit() and code[:1].isdigit()) + code for before, code in pairs)
