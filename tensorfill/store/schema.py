"""The tables. A change here needs a revision in `migrations/versions`; a test holds the two equal.

Times are seconds since the epoch, by the database's clock, so that machines need not agree.
"""

import sqlalchemy as sa

metadata = sa.MetaData()

datasets = sa.Table(
    "datasets",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("owner", sa.Text, nullable=False, index=True),
    sa.Column("name", sa.Text),
    sa.Column("shape", sa.JSON, nullable=False),
    sa.Column("observed", sa.BigInteger, nullable=False),
    sa.Column("details", sa.JSON, nullable=False),  # its axes, and how the file was read
    sa.Column("bytes", sa.BigInteger, nullable=False),
    sa.Column("created_at", sa.Double, nullable=False),
)

jobs = sa.Table(
    "jobs",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),  # the order of submission
    sa.Column("id", sa.Text, nullable=False, unique=True),
    sa.Column("owner", sa.Text, nullable=False),
    sa.Column("name", sa.Text),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("dataset", sa.Text, sa.ForeignKey("datasets.id"), index=True),
    sa.Column("updates", sa.Text),  # the job to whose cells this one's were added; it may be gone
    sa.Column("shape", sa.JSON, nullable=False),
    sa.Column("observed", sa.BigInteger, nullable=False),
    sa.Column("method", sa.Text, nullable=False),
    sa.Column("idempotency_key", sa.Text),
    sa.Column("request_digest", sa.Text),
    sa.Column("bytes", sa.BigInteger, nullable=False),
    sa.Column("attempt", sa.Integer, nullable=False),  # fences every write of a worker
    sa.Column("failures", sa.Integer, nullable=False),  # attempts lost, leaving out those handed back
    sa.Column("setback", sa.Text),  # why the last attempt did not finish
    sa.Column("worker", sa.Text),
    sa.Column("lease_ends_at", sa.Double),
    sa.Column("last_event", sa.Integer, nullable=False),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("started_at", sa.Double),
    sa.Column("finished_at", sa.Double),
    sa.Column("holdout_rmse", sa.Double),
    sa.Column("relative_error", sa.Double),
    sa.Column("error", sa.Text),
    sa.Column("progress", sa.JSON(none_as_null=True)),
    sa.Column("parameters", sa.JSON, nullable=False),
    sa.Column("report", sa.JSON(none_as_null=True)),  # last, so that SQLite reads the others without it
    sa.UniqueConstraint("owner", "idempotency_key"),
    sa.Index("ix_jobs_owner", "owner", "number"),
    sa.Index("ix_jobs_status", "status", "number"),
    sa.Index("ix_jobs_usage", "owner", "status", "bytes"),
)

events = sa.Table(
    "events",
    metadata,
    sa.Column("job", sa.Text, sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("data", sa.Text, nullable=False),
)

# Folders of the storage that no row owns, to be removed when due.
leftovers = sa.Table(
    "leftovers",
    metadata,
    sa.Column("folder", sa.Text, primary_key=True),
    sa.Column("due_at", sa.Double, nullable=False),
)

# A histogram of how jobs ended, which outlives the jobs.
outcomes = sa.Table(
    "outcomes",
    metadata,
    sa.Column("status", sa.Text, primary_key=True),
    sa.Column("bucket", sa.Integer, primary_key=True),
    sa.Column("jobs", sa.BigInteger, nullable=False),
    sa.Column("seconds", sa.Double, nullable=False),
)
