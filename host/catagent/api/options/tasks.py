"""Listing the tasks of all owners. To change one, the page calls the same methods as scripts."""

from typing import Annotated

from msgspec import Meta, Struct

from catagent.api.session import Context, IdParams
from catagent.permissions.actor import USER
from catagent.storage.tasks import Task, TaskRun


class BudgetParams(Struct):
    budget: Annotated[int, Meta(ge=0, le=10**15)] | None


class BudgetStatus(Struct):
    budget: int | None
    used: int


class ListedTask(Struct):
    task: Task
    owner: str
    ownerName: str


async def budget(context: Context, params: Struct) -> BudgetStatus:
    return BudgetStatus(context.app.budgets.unattended, context.app.usage.today(USER, unattended=True))


async def set_budget(context: Context, params: BudgetParams) -> None:
    context.app.budgets.set_unattended(params.budget)


async def describe(context: Context, params: Struct) -> list[ListedTask]:
    entries = context.app.tasks.all()
    names = {owner: context.app.owner_name(owner) for owner in {entry.owner for entry in entries}}
    return [ListedTask(entry.task, entry.owner, names[entry.owner]) for entry in entries]


async def history(context: Context, params: IdParams) -> list[TaskRun]:
    return context.app.tasks.runs(params.id)
