"""The conversation's to-do list, and questions to the user."""

import asyncio

from msgspec import Struct

from catagent import limits
from catagent.errors import HostError
from catagent.permissions.dialogs import Dialog, Field, Section, show
from catagent.tools.scene import Scene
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


class Nothing(Struct):
    pass


class Ask(Struct):
    question: str
    options: list[str] | None = None
    multiple: bool = False


async def create(scene: Scene, given: Create) -> object:
    with scene.conversation.noting() as notes:
        notes.todos.append(Todo(str(len(notes.todos) + 1), given.subject, "pending", given.description))
        return notes.todos[-1]


async def update(scene: Scene, given: Update) -> object:
    with scene.conversation.noting() as notes:
        item = next((item for item in notes.todos if item.id == str(given.task_id)), None)
        if item is None:
            raise HostError("not_found", f'Task "{given.task_id}" not found. See list_tasks.')
        item.status, item.subject = given.status or item.status, given.subject or item.subject
        item.description = item.description if given.description is None else given.description
        return item


async def list_items(scene: Scene, given: Nothing) -> object:
    return scene.conversation.notes().todos


async def ask_user(scene: Scene, given: Ask) -> object:
    caution = Section(
        "The model wrote this question, and gets your answer. Never give it a password or a key."
    )
    dialog = Dialog(
        f"{scene.actor.label} has a question",
        [caution],
        {"answer": "Answer", "no": "Skip"},
        Field(given.question, given.options or [], given.multiple),
    )
    scene.conversation.asking = PendingQuestion(new_id(), given.question, given.options, given.multiple)
    try:
        with paused():
            async with asyncio.timeout(limits.ASK_USER_SECONDS), scene.services.guard.window(scene.actor):
                choice, _, answer = (await show(scene.services.browser, dialog)).partition(":")
    except TimeoutError:
        return {"answer": None, "reason": "timeout"}
    finally:
        scene.conversation.asking = None
    return {"answer": answer} if choice == "answer" else {"answer": None, "reason": "dismissed"}
