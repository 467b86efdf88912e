"""The parts of the store, wired together."""

from tenacity import retry, retry_if_exception_type, retry_if_not_exception_type, stop_after_delay, wait_fixed

from tensorfill.core.errors import InputError
from tensorfill.core.observations import Observations
from tensorfill.store.attempts import Attempts
from tensorfill.store.blobs import open_blobs
from tensorfill.store.database import Database
from tensorfill.store.datasets import Datasets
from tensorfill.store.errors import MisconfiguredError, UnavailableError
from tensorfill.store.jobs import Jobs
from tensorfill.store.models import Models
from tensorfill.store.settings import Settings
from tensorfill.store.space import Space

STARTUP_PATIENCE_SECONDS = 60


class Store:
    """One per process, shared by its threads. Making one connects to nothing."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        try:
            for folder in (settings.data_dir, settings.scratch_dir):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.database = Database(settings)
            self.blobs = open_blobs(settings)
        except OSError as error:
            raise InputError(str(error.filename), f"cannot keep data there: {error.strerror}") from error
        self.space = Space(settings, self.database, self.blobs)
        self.jobs = Jobs(settings, self.database, self.blobs, self.space)
        self.datasets = Datasets(settings, self.database, self.blobs, self.space)
        self.attempts = Attempts(settings, self.database, self.space)
        self.models = Models(self.jobs, self.blobs, settings.model_cache_bytes)

    @retry(
        retry=retry_if_exception_type(UnavailableError) & retry_if_not_exception_type(MisconfiguredError),
        wait=wait_fixed(1),
        stop=stop_after_delay(STARTUP_PATIENCE_SECONDS),
        reraise=True,
    )
    def migrate(self) -> None:
        """Bring the tables up to date, waiting for a database that is still starting."""
        self.database.migrate()

    def inputs(self, job_id: str, dataset_id: str | None) -> Observations:
        """The cells that a job fits."""
        return (
            self.jobs.cells(job_id)
            if dataset_id is None
            else self.datasets.load(dataset_id).cells.observations()
        )
