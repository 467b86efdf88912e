"""A job as the API shows it: the store's record, with links."""

from pydantic import BaseModel, Field, computed_field

from tensorfill.store import records


class Links(BaseModel):
    """Paths on this server."""

    self: str
    events: str
    entry: str
    query: str
    slice: str
    sample: str
    total: str
    top: str
    suspects: str
    filled: str
    factors: str
    model: str
    dashboard: str = Field(description="The job's page, for a browser.")


class JobSummary(records.JobSummaryRecord):
    @computed_field  # type: ignore[prop-decorator]
    @property
    def links(self) -> Links:
        own = f"/v1/jobs/{self.id}"
        below = {name: f"{own}/{name}" for name in Links.model_fields}
        return Links.model_validate(below | {"self": own, "dashboard": f"/jobs/{self.id}"})


class Job(JobSummary, records.JobRecord):
    pass


class JobPage(BaseModel):
    jobs: list[JobSummary]
    total: int = Field(description="How many jobs match, on all pages.")
    offset: int
    limit: int
