"""GM_getValue and related functions. A script keeps a copy of its values, which `watch` keeps up to date."""

import asyncio
from typing import Annotated

from msgspec import Meta, Struct

from catagent.api.session import Context
from catagent.storage.values import ValueChange, ValueScope

Changes = list[tuple[str] | tuple[str, str | None]]
"""`[key, value]` for a changed value, or just `[key]` to confirm one of the caller's own writes."""


class WatchValuesParams(Struct):
    writer: Annotated[str, Meta(max_length=64)]
    """Identifies the script instance, so that it can tell its own writes from those of other tabs."""


class DeleteValueParams(WatchValuesParams):
    key: str


class SetValueParams(DeleteValueParams):
    value: str | None = None
    """JSON text. None deletes the key, which is what setting `undefined` does."""


async def watch(context: Context, params: WatchValuesParams) -> None:
    """Send all values as the first event, and then each change."""
    started = False

    def report(changes: list[ValueChange]) -> None:
        mine = params.writer if started else None
        context.call.emit([[key] if writer == mine else [key, value] for key, value, writer in changes])

    with context.app.values.watching(_scope(context), report):
        started = True
        await asyncio.Future()


async def set_value(context: Context, params: SetValueParams) -> None:
    context.app.values.put(_scope(context), params.key, params.value, params.writer)


async def delete(context: Context, params: DeleteValueParams) -> None:
    context.app.values.put(_scope(context), params.key, None, params.writer)


def _scope(context: Context) -> ValueScope:
    return ValueScope(context.owner, context.skill)
