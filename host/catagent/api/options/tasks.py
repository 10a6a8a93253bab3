"""Every owner's tasks. Changing one goes through the methods that scripts use."""

from typing import Annotated

from msgspec import Meta, Struct

from catagent.api.session import Context
from catagent.api.task import Named
from catagent.permissions.actor import USER


class Budget(Struct):
    budget: Annotated[int, Meta(ge=0, le=10**15)] | None


async def budget(context: Context, params: Struct) -> object:
    return {"budget": context.app.budgets.unattended, "used": context.app.usage.today(USER, unattended=True)}


async def set_budget(context: Context, params: Budget) -> None:
    context.app.budgets.set_unattended(params.budget)


async def describe(context: Context, params: Struct) -> object:
    entries = context.app.tasks.all()
    names = {owner: context.app.owner_name(owner) for owner in {entry.owner for entry in entries}}
    return [{"task": entry.task, "owner": entry.owner, "ownerName": names[entry.owner]} for entry in entries]


async def history(context: Context, params: Named) -> object:
    return context.app.tasks.runs(params.id)
