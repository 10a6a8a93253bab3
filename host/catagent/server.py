"""The life of a host process, from the handshake until its browser leaves."""

import asyncio
import gc
import sys
from functools import partial

from catagent import __version__
from catagent.api.methods import dispatch
from catagent.api.session import Session
from catagent.app import App
from catagent.log import explain, logger, start_logging
from catagent.messaging.frames import Frames
from catagent.messaging.router import Router
from catagent.storage.folder import data_folder

if sys.platform == "win32":
    from asyncio import run
else:
    from uvloop import run

SHUTDOWN_SECONDS = 1
"""Chromium kills a host two seconds after it closes the pipe."""


def serve(frames: Frames) -> None:
    run(_serve(frames))


async def _serve(frames: Frames) -> None:
    try:
        folder = data_folder()
        start_logging(folder)
        logger.info("started, version %s", __version__)
        app = App(folder)
    except Exception as error:
        frames.write({"failure": explain(error).as_json()})
        # Leave only after the extension does, or the browser may report a crash in place of the reason.
        while frames.read() is not None:
            pass
        return

    warming = asyncio.create_task(_warm_up(app))
    await Router(frames, lambda caller: partial(dispatch, Session(app, caller))).run()
    warming.cancel()
    # Cancelled turns are now writing down how they ended.
    await asyncio.wait(asyncio.all_tasks() - {asyncio.current_task()} | {warming}, timeout=SHUTDOWN_SECONDS)
    await app.close()
    logger.info("stopped")


async def _warm_up(app: App) -> None:
    await app.gateway.warm_up()
    # What is loaded by now stays, so spare later collections from walking it.
    gc.freeze()
    app.attachments.sweep()
