"""Why the store refuses, or cannot answer."""

from tensorfill.core.errors import TensorfillError


class NotFoundError(TensorfillError):
    """There is no such thing, or it is another owner's."""


class ConflictError(TensorfillError):
    """The thing is not in a state that allows this."""


class BusyError(TensorfillError):
    """A cap on concurrent work is reached. The same call may succeed later."""


class UnavailableError(TensorfillError):
    """The database, the broker or the storage cannot be reached. The same call may succeed later."""


class DiskFullError(UnavailableError):
    def __init__(self, *_: object) -> None:  # as unpickling calls it
        super().__init__("The server's disk is full. Delete jobs or data sets, or give it more space.")


class MisconfiguredError(UnavailableError):
    """The same call will fail until the operator changes something."""


def gone() -> NotFoundError:
    return NotFoundError("A file of this job or data set is no longer in the storage.")
