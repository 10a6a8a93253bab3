import asyncio

import pytest

from catagent.util.worker_pool import WorkerEndedError, WorkerPool


@pytest.mark.parametrize(
    ("function", "argument", "seconds", "said", "logged"),
    [
        ("time:sleep", 60, 0.2, "hit its timeout of 0.2 s", ""),
        ("json:loads", "private text", 60, r"crashed \(JSONDecodeError\)", "in raw_decode"),
        ("no_such_module:f", 0, 60, r"crashed \(ModuleNotFoundError\)", "resolve_name"),
        ("os:_exit", 7, 60, r"crashed \(exit status 7\)", "os:_exit"),
    ],
)
def test_a_crash_is_told_from_a_timeout_and_logged(caplog, function, argument, seconds, said, logged):
    async def run():
        workers = WorkerPool()
        with pytest.raises(WorkerEndedError, match=said):
            await workers.run(function, argument, seconds=seconds)
        assert await workers.run("builtins:abs", -1, seconds=60) == 1
        await workers.close()

    asyncio.run(run())
    assert logged in caplog.text
    assert "private text" not in caplog.text
