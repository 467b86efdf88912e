"""The exceptions that Tensorfill raises on purpose."""

from collections.abc import Iterable
from itertools import islice

MOST_ROWS = 5


class TensorfillError(Exception):
    """The root of every error below."""


class InputError(TensorfillError, ValueError):
    """A wrong call: `field` names the argument, and `rows` the first few rows at fault."""

    def __init__(self, field: str, problem: str, rows: Iterable[int] = ()) -> None:
        self.field, self.problem = field, problem
        self.rows = [int(row) for row in islice(rows, MOST_ROWS)]
        super().__init__(field, problem, self.rows)

    def __str__(self) -> str:
        return f"{self.field}: {self.problem}"


class TooLargeError(InputError):
    """Input that is well formed, but past a stated limit."""


class FillWarning(UserWarning):
    """`impute` left gaps in its result, or its estimates should not be trusted."""


class ServiceError(TensorfillError):
    """A service could not be reached or could not do as asked. `status` is its HTTP status, if it answered."""

    def __init__(self, problem: str, status: int | None = None) -> None:
        self.status = status
        super().__init__(problem)
