"""GM_getValue and its kin. A script keeps a copy of its values, which `watch` keeps current."""

import asyncio
from typing import Annotated

from msgspec import Meta, Struct

from catagent.api.session import Context
from catagent.storage.values import ValueChange, ValueScope


class Watch(Struct):
    writer: Annotated[str, Meta(max_length=64)]
    """Tells a copy's own writes from those of others."""


class Delete(Watch):
    key: str


class Set(Delete):
    value: str | None = None
    """JSON text. Setting `undefined` deletes."""


async def watch(context: Context, params: Watch) -> None:
    """Each event is a list of `[key, value]`, or of `[key]` for a write of the caller's own."""
    started = False

    def report(changes: list[ValueChange]) -> None:
        mine = params.writer if started else None
        context.call.emit([[key] if writer == mine else [key, value] for key, value, writer in changes])

    with context.app.values.watching(_space(context), report):
        started = True
        await asyncio.Future()


async def set_value(context: Context, params: Set) -> None:
    context.app.values.put(_space(context), params.key, params.value, params.writer)


async def delete(context: Context, params: Delete) -> None:
    context.app.values.put(_space(context), params.key, None, params.writer)


def _space(context: Context) -> ValueScope:
    return ValueScope(context.owner, context.skill)
