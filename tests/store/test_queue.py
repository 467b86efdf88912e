from dataclasses import replace

from tensorfill.core.parameters import Parameters


def order_of(store, ids):
    return [ids.index(store.attempts.claim("worker").job_id) for _ in ids]


def test_owners_take_turns(store, submission):
    ids = [store.jobs.submit(owner, submission).id for owner in ["ann"] * 3 + ["bob"] * 2 + ["cy"]]
    assert order_of(store, ids) == [0, 3, 5, 1, 4, 2]


def test_a_small_job_passes_a_long_one(store, submission):
    long = replace(submission, parameters=Parameters(method="block-tt", tolerance=0))
    assert order_of(store, [store.jobs.submit("ann", each).id for each in (long, submission)]) == [1, 0]
