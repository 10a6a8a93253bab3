"""Tells the extension which userscripts to run."""

import asyncio

from msgspec import Struct

from catagent.api.session import Context
from catagent.userscripts.registration import registration

POLL_SECONDS = 0.25
"""The host listens on no port, so it has to look for what the command line changed."""


async def watch(context: Context, params: Struct) -> None:
    """Emit the enabled scripts now and after every change, until cancelled."""
    scripts = context.app.scripts
    sent = None
    while True:
        if (revision := scripts.revision()) != sent:
            context.call.emit([registration(s, code) for s, code in scripts.with_code() if s.enabled])
            sent = revision
        await asyncio.sleep(POLL_SECONDS)
