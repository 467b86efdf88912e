"""Read a source for the first time: guess a plan, and give its cells with an account of how they were read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tensorfill.core.axes import Axis
from tensorfill.core.errors import InputError, TooLargeError
from tensorfill.tables.formats import open_source
from tensorfill.tables.options import Limits, ReadOptions
from tensorfill.tables.read.array_reading import read_array
from tensorfill.tables.read.dataset import Dataset
from tensorfill.tables.read.first_reading import Parsed
from tensorfill.tables.read.guess.choosing import Guesser
from tensorfill.tables.read.guess.missing_codes import MissingCodes
from tensorfill.tables.read.guess.roles import options_like
from tensorfill.tables.read.guess.table_plan import TableGuesser
from tensorfill.tables.read.questions import Question, all_at_once
from tensorfill.tables.read.table_reading import read_table
from tensorfill.tables.sources import Dense, Table

Like = Sequence[Axis] | None  # the axes of a model that is to fill the source
_MOST_QUESTIONS = 8


def read_dataset(path: Path, name: str, options: ReadOptions, limits: Limits, like: Like = None) -> Dataset:
    """Quicker than `read_file`, because no cell is kept as text."""
    return _asking_all_at_once(_File(path, name, limits, like, keeps_text=False).read, options).dataset


def read_file(path: Path, name: str, options: ReadOptions, limits: Limits, like: Like = None) -> Parsed:
    return _asking_all_at_once(_File(path, name, limits, like, keeps_text=True).read, options)


def read_source(source: Table | Dense, options: ReadOptions, limits: Limits, like: Like = None) -> Parsed:
    return _asking_all_at_once(partial(_read, source, limits, like), options)


def _asking_all_at_once(read: Callable[[ReadOptions], Parsed], options: ReadOptions) -> Parsed:
    asked: list[InputError] = []
    while len(asked) < _MOST_QUESTIONS:
        try:
            parsed = read(options)
        except Question as question:
            if asked and question.problem == asked[-1].problem:
                break
            asked.append(question)
            options = question.answered(options)
        except InputError as error:
            if not asked or isinstance(error, TooLargeError):
                raise
            # Any other may only follow from what was assumed.
            asked += [error] * (error.field == "duplicates")
            break
        else:
            if not asked:
                return parsed
            break
    raise all_at_once(asked, options) from None


@dataclass
class _File:
    path: Path
    name: str
    limits: Limits
    like: Like
    keeps_text: bool
    suspect: int | None = None

    def read(self, options: ReadOptions) -> Parsed:
        """Only the ends of a long sheet are searched for margins, until a row in between cannot be read."""
        refusal, tried = None, None
        while True:
            with open_source(self.path, Guesser(options, self.name, self.suspect), self.limits) as source:
                if refusal is not None and source.choices == tried:
                    raise refusal
                try:
                    kept = source.in_memory() if self.keeps_text and isinstance(source, Table) else source
                    return _read(kept, self.limits, self.like, options)
                except InputError as error:
                    if self.suspect is not None or not error.rows or "margins" not in source.choices:
                        raise
                    refusal, tried, self.suspect = error, source.choices, error.rows[0]


def _read(source: Table | Dense, limits: Limits, like: Like, options: ReadOptions) -> Parsed:
    options = options_like(like, source, options)
    named = [option for option in ("axes", "value", "ignore") if getattr(options, option)]
    if named and (isinstance(source, Dense) or source.numbering):
        problem = "names a column, but this is an array; choose an array with variable"
        raise InputError(named[0], problem)
    if isinstance(source, Dense):
        return read_array(source, MissingCodes.parse(options.missing), limits)
    return read_table(*TableGuesser(source, options, limits, is_new=like is None).placed(), options)
