import asyncio
import os
import weakref
from contextlib import closing
from functools import partial

import psutil
import pytest

from tensorfill.app.intake.pool import Pool
from tensorfill.core.errors import TooLargeError
from tensorfill.store.settings import Settings
from tests.support import pool_tasks
from tests.support.programs import PATIENCE, wait_for

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def pool():
    with closing(Pool(Settings(max_task_bytes="400MB"), int)) as pool:
        pool.start()
        yield pool


async def run(pool, work, owner="ann"):
    return await asyncio.wait_for(pool.run(owner, "file", work), PATIENCE)


async def hold(pool, marker):
    """A task that runs until `marker` is removed, and its process's id."""
    task = asyncio.create_task(run(pool, partial(pool_tasks.hold, marker)))
    return task, await asyncio.to_thread(
        wait_for, lambda: int(marker.read_text()), ignoring=[OSError, ValueError]
    )


async def test_one_process_serves_tasks_that_come_in_turn(pool):
    assert await run(pool, os.getpid) == await run(pool, os.getpid)


async def test_more_tasks_than_processes_wait_their_turn(pool):
    assert len(set(await asyncio.gather(*(run(pool, os.getpid) for _ in range(10))))) == 2


async def test_one_owner_cannot_hold_every_process(pool, tmp_path):
    held = [asyncio.create_task(run(pool, partial(pool_tasks.hold, tmp_path / "held"))) for _ in range(8)]
    await asyncio.to_thread(wait_for, (tmp_path / "held").exists)
    assert await run(pool, int, "bob") == 0
    for task in held:
        task.cancel()
    await asyncio.wait(held)


async def test_a_task_that_takes_too_much_memory_is_ended(pool):
    with pytest.raises(TooLargeError, match="TENSORFILL_MAX_TASK_BYTES"):
        await run(pool, pool_tasks.grow)
    assert await run(pool, int) == 0


async def test_a_task_that_takes_too_long_is_ended(tmp_path):
    with closing(Pool(Settings(max_task_seconds=0.2), int)) as pool:  # noqa: SIM117
        with pytest.raises(TooLargeError, match="TENSORFILL_MAX_TASK_SECONDS"):
            await run(pool, partial(pool_tasks.hold, tmp_path / "held"))


@pytest.mark.parametrize("work", [pool_tasks.die, pool_tasks.DiesWhenSent])
async def test_a_death_fails_only_its_own_task(pool, tmp_path, work):
    bystander, pid = await hold(pool, tmp_path / "held")
    with pytest.raises(TooLargeError, match="ended the process"):
        await run(pool, work)
    assert await run(pool, int) == 0
    (tmp_path / "held").unlink()
    assert await bystander == pid


@pytest.mark.parametrize("pause", [0, 0.5])
async def test_a_process_that_died_idle_is_replaced(pool, pause):
    pid = await run(pool, os.getpid)
    await asyncio.sleep(pause)
    psutil.Process(pid).kill()
    await asyncio.sleep(pause)
    assert await run(pool, os.getpid) != pid
    assert not psutil.pid_exists(pid)


async def test_cancelling_a_task_ends_its_process(pool, tmp_path):
    task, pid = await hold(pool, tmp_path / "held")
    task.cancel()
    await asyncio.wait([task])
    assert await run(pool, os.getpid) != pid
    assert not psutil.pid_exists(pid)


async def test_a_result_is_not_kept(pool):
    result = weakref.ref(await run(pool, pool_tasks.Result))
    await asyncio.to_thread(wait_for, lambda: result() is None, seconds=10)


async def test_closing_leaves_no_process(pool, tmp_path):
    _, busy = await hold(pool, tmp_path / "held")
    idle = await run(pool, os.getpid)
    pool.close()
    assert not any(map(psutil.pid_exists, [busy, idle]))
