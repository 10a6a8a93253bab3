"""Runs the host process, from the handshake until the browser closes the connection."""

import asyncio
import gc
import signal
import sys
from contextlib import suppress
from functools import partial

import msgspec

from catagent import __version__
from catagent.api.dispatch import accept
from catagent.app import App
from catagent.errors import HostError
from catagent.log import explain, logger, start_logging
from catagent.messaging.frames import Frames
from catagent.messaging.router import Router
from catagent.storage import scripts, servers, skills
from catagent.storage.folder import data_folder, sweep_scratch
from catagent.storage.vacuum import vacuum
from catagent.tasks.scheduler import Scheduler

if sys.platform == "win32":
    from asyncio import run
else:
    from uvloop import run

HOUSEKEEPING_SECONDS = 3600
VACUUM_SECONDS = 300
SHUTDOWN_SECONDS = 1
"""How long cancelled work may take to finish. Chromium kills the host two seconds after closing the pipe."""


def serve(frames: Frames) -> None:
    run(_serve(frames))


async def _serve(frames: Frames) -> None:
    try:
        folder = data_folder()
        start_logging(folder)
        logger.info("started, version %s", __version__)
        app = App(folder)
    except Exception as error:
        frames.write(msgspec.json.encode({"failure": explain(error).as_json()}))
        # Wait for the extension to disconnect. Otherwise the browser may report a crash instead of the
        # reason.
        while frames.read() is not None:
            pass
        return

    scheduler = Scheduler(app)
    background_tasks = [
        asyncio.create_task(job) for job in (_housekeeping(app), _vacuum_regularly(app), scheduler.serve())
    ]
    with (
        app.supervisor.following(app.changes),
        app.changes.listening(scripts.TOPIC, app.guard.forget_removed_scripts),
        app.changes.listening(scripts.TOPIC, app.runner.stop_outdated),
        app.changes.listening(skills.TOPIC, app.runner.stop_outdated),
        app.changes.listening(servers.TOPIC, app.servers.drop_outdated),
    ):
        serving = asyncio.create_task(Router(frames, partial(accept, app, scheduler)).run())
        if sys.platform != "win32":  # When the user logs out, answers so far must still be stored.
            for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
                asyncio.get_running_loop().add_signal_handler(number, serving.cancel)
        with suppress(asyncio.CancelledError):
            await serving
    await asyncio.sleep(0)
    tasks = [*background_tasks, *(turn.task for turn in app.turns.all())]
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks, timeout=SHUTDOWN_SECONDS)  # Give cancelled turns time to store how they ended.
    await app.close()
    logger.info("stopped")


async def _housekeeping(app: App) -> None:
    with suppress(Exception):  # If warming up fails, the first chat will hit the same error and report it.
        await app.gateway.warm_up()
    # The objects loaded so far live until exit, so the garbage collector need not scan them again.
    gc.freeze()
    with suppress(HostError):  # Do this only once, because a locked keyring prompts the user every time.
        await app.secrets.delete_unused()
    while True:
        try:
            app.attachments.sweep()
            app.values.sweep()
            app.file_sources.sweep()
            sweep_scratch(app.folder)
            app.servers.refresh_due()
            await app.updater.update_due()
        except Exception as error:
            logger.warning("housekeeping failed: %s", explain(error).code)
        await asyncio.sleep(HOUSEKEEPING_SECONDS)


async def _vacuum_regularly(app: App) -> None:
    """Erase deleted text from the database file at intervals.

    Clearing a conversation does not do this itself, because a script may clear one after every turn.
    """
    while True:
        await asyncio.sleep(VACUUM_SECONDS)
        if not app.turns.all():
            with suppress(HostError):
                await vacuum(app.folder)
