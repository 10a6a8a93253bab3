"""The conversation's to-do list, and questions to the user."""

import asyncio

from msgspec import Struct

from catagent import limits
from catagent.agent.context import RunContext
from catagent.errors import HostError
from catagent.permissions.dialogs import Dialog, Field, Section, show
from catagent.types.messages import PendingQuestion, Todo, TodoStatus
from catagent.util import new_id
from catagent.util.aio import paused


class Create(Struct):
    subject: str
    description: str | None = None


class Update(Struct):
    task_id: str | int
    status: TodoStatus | None = None
    subject: str | None = None
    description: str | None = None


class NoArguments(Struct):
    pass


class Ask(Struct):
    question: str
    options: list[str] | None = None
    multiple: bool = False


async def create(context: RunContext, args: Create) -> object:
    with context.conversation.editing_notes() as notes:
        notes.todos.append(Todo(str(len(notes.todos) + 1), args.subject, "pending", args.description))
        return notes.todos[-1]


async def update(context: RunContext, args: Update) -> object:
    with context.conversation.editing_notes() as notes:
        item = next((item for item in notes.todos if item.id == str(args.task_id)), None)
        if item is None:
            raise HostError("not_found", f'Task "{args.task_id}" not found. See list_tasks.')
        item.status, item.subject = args.status or item.status, args.subject or item.subject
        item.description = item.description if args.description is None else args.description
        return item


async def list_items(context: RunContext, args: NoArguments) -> object:
    return context.conversation.notes().todos


async def ask_user(context: RunContext, args: Ask) -> object:
    caution = Section(
        "The model wrote this question, and gets your answer. Never give it a password or a key."
    )
    dialog = Dialog(
        f"{context.app.guard.describe(context.actor)} has a question",
        [caution],
        {"answer": "Answer", "no": "Skip"},
        Field(args.question, args.options or [], args.multiple),
        private=context.actor.window.private,
    )
    context.turn.question = PendingQuestion(new_id(), args.question, args.options, args.multiple)
    try:
        with paused():
            async with context.app.guard.window(context.actor), asyncio.timeout(limits.ASK_USER_SECONDS):
                choice, _, answer = (await show(context.app.browser, dialog)).partition(":")
    except TimeoutError:
        return {"answer": None, "reason": "timeout"}
    finally:
        context.turn.question = None
    context.flow.add_composed(" ".join(args.options or ()))
    context.flow.add_links(answer)
    return {"answer": answer} if choice == "answer" else {"answer": None, "reason": "dismissed"}
