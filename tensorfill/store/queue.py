"""Whose job runs next. Owners take turns, and among one owner's jobs the small may pass the long."""

import sqlalchemy as sa

from tensorfill.store.schema import jobs

# A job lets later ones pass for this long, for each of its cells. That is about a hundred times what its fit takes.
_SECONDS_PER_CELL, _SECONDS_IF_OPEN_ENDED = 0.01, 3600
_SMALL_CELLS = 50_000

_IS_QUEUED = jobs.c.status == "queued"
# With a tolerance, or on a dense tensor, the cells do not say how long a fit will take.
_IS_OPEN_ENDED = sa.cast(jobs.c.parameters, sa.Text).contains('"tolerance"') | (
    jobs.c.method == "convex-tucker"
)
_DUE = (
    jobs.c.created_at
    + _SECONDS_PER_CELL * jobs.c.observed
    + sa.case((_IS_OPEN_ENDED, _SECONDS_IF_OPEN_ENDED), else_=0)
)
IS_SMALL = (jobs.c.observed <= _SMALL_CELLS) & ~_IS_OPEN_ENDED


def next_job(connection: sa.Connection, among: sa.ColumnElement[bool]) -> sa.Select[int] | None:
    """A query for the number of the job to start, or None if none is waiting."""
    if not (owners := connection.scalars(sa.select(jobs.c.owner).where(_IS_QUEUED, among).distinct()).all()):
        return None
    if len(owners) > 1:
        running, latest = sa.func.count().filter(jobs.c.status == "running"), sa.func.max(jobs.c.started_at)
        turns = sa.select(jobs.c.owner).where(jobs.c.owner.in_(owners)).group_by(jobs.c.owner)
        owners = connection.scalars(
            turns.order_by(running, sa.func.coalesce(latest, 0), sa.func.min(jobs.c.number))
        ).all()
    place = sa.case(
        {owner: number for number, owner in enumerate(owners)}, value=jobs.c.owner, else_=len(owners)
    )
    return sa.select(jobs.c.number).where(_IS_QUEUED, among).order_by(place, _DUE, jobs.c.number).limit(1)
