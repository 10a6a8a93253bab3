"""Every owner's tasks. Changing one goes through the methods that scripts use."""

from msgspec import Struct

from catagent.api.session import Context
from catagent.api.task import Named


async def describe(context: Context, params: Struct) -> object:
    entries = context.app.tasks.all()
    names = {owner: context.app.owner_name(owner) for owner in {entry.owner for entry in entries}}
    return [{"task": entry.task, "owner": entry.owner, "ownerName": names[entry.owner]} for entry in entries]


async def history(context: Context, params: Named) -> object:
    return context.app.tasks.runs(params.id)
