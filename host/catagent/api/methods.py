"""The table of methods and who may call them. The options page has its own table in `options/methods.py`.

A function's annotations give the method's parameters and result. `Annotated[Raw, X]` is JSON of shape X that
the host only forwards, and `Annotated[WithPayload, X]` is an X with a payload. tests/protocol_types.py turns
all of this into the extension's types.
"""

from collections.abc import Awaitable, Callable
from enum import Enum, auto
from functools import cached_property
from typing import Any, NoReturn

import msgspec

from catagent.api import (
    conversation,
    desktop,
    dom,
    model,
    opfs,
    popup,
    request,
    scripts,
    skills,
    task,
    turns,
    values,
)
from catagent.api.session import Context
from catagent.permissions.grants import CONVERSATION, DOM, MODEL, OPFS, READ_VALUES, REQUEST, SKILLS, TASK
from catagent.tasks.runner import TaskTrigger
from catagent.userscripts.registration import Registration

Handler = Callable[[Context, Any], Awaitable[object]]


class Only(Enum):
    EXTENSION = auto()
    """The extension's background and pages, which act as the user."""
    SKILL_SCRIPTS = auto()


class Method:
    def __init__(self, needs: str | tuple[str, ...] | Only, run: Handler, events: object = NoReturn) -> None:
        """`needs` is a grant, or several of which one is enough. `events` is the type of what it emits."""
        self.needs = (needs,) if isinstance(needs, str) else needs
        self.run = run
        self.events = events

    @cached_property
    def params(self) -> msgspec.json.Decoder[Any]:
        """A decoder for the type of the function's `params` argument."""
        return msgspec.json.Decoder(self.run.__annotations__["params"])


METHODS = {
    "conversation.create": Method(CONVERSATION, conversation.create),
    "conversation.get": Method(CONVERSATION, conversation.get),
    "conversation.chat": Method(CONVERSATION, turns.chat, events=turns.Events),
    "conversation.attach": Method(CONVERSATION, turns.attach, events=turns.Events),
    "conversation.getMessages": Method(CONVERSATION, conversation.get_messages),
    "conversation.clear": Method(CONVERSATION, conversation.clear),
    "conversation.save": Method(CONVERSATION, conversation.save),
    "conversation.release": Method(CONVERSATION, conversation.release),
    "dom.listTabs": Method(DOM, dom.list_tabs),
    "dom.navigate": Method(DOM, dom.navigate),
    "dom.readPage": Method(DOM, dom.read_page),
    "dom.screenshot": Method(DOM, dom.screenshot),
    "dom.click": Method(DOM, dom.click),
    "dom.fill": Method(DOM, dom.fill),
    "dom.scroll": Method(DOM, dom.scroll),
    "dom.waitFor": Method(DOM, dom.wait_for),
    "dom.executeScript": Method(DOM, dom.execute_script),
    "dom.startMonitor": Method(DOM, dom.start_monitor),
    "dom.peekMonitor": Method(DOM, dom.peek_monitor),
    "dom.stopMonitor": Method(DOM, dom.stop_monitor),
    "model.list": Method(MODEL, model.list_models),
    "model.get": Method(MODEL, model.get),
    "model.getDefault": Method(MODEL, model.get_default),
    "model.getSummary": Method(MODEL, model.get_summary),
    "opfs.write": Method(OPFS, opfs.write),
    "opfs.read": Method(OPFS, opfs.read),
    "opfs.list": Method(OPFS, opfs.list_entries),
    "opfs.delete": Method(OPFS, opfs.delete),
    "opfs.readAttachment": Method(OPFS, opfs.read_attachment),
    "skills.list": Method(SKILLS, skills.list_skills),
    "skills.get": Method(SKILLS, skills.get),
    "skills.install": Method(SKILLS, skills.install),
    "skills.remove": Method(SKILLS, skills.remove),
    "skills.call": Method(SKILLS, skills.call),
    "skills.openLink": Method(Only.EXTENSION, skills.open_link),
    "task.create": Method(TASK, task.create),
    "task.list": Method(TASK, task.list_tasks),
    "task.get": Method(TASK, task.get),
    "task.update": Method(TASK, task.update),
    "task.remove": Method(TASK, task.remove),
    "task.runNow": Method(TASK, task.run_now),
    "task.listen": Method(TASK, task.listen, events=TaskTrigger),
    "values.watch": Method(READ_VALUES, values.watch, events=values.Changes),
    "values.set": Method("GM_setValue", values.set_value),
    "values.delete": Method("GM_deleteValue", values.delete),
    "web.request": Method(REQUEST, request.send, events=request.ResponseEvent),
    "web.fetch": Method(Only.SKILL_SCRIPTS, request.fetch, events=request.ResponseEvent),
    "clipboard.write": Method("GM_setClipboard", desktop.write_clipboard),
    "notification.show": Method("GM_notification", desktop.notify),
    "download.save": Method("GM_download", desktop.download, events=desktop.DownloadProgress),
    "tabs.admit": Method(Only.EXTENSION, dom.admit_redirect),
    "tabs.open": Method("GM_openInTab", desktop.open_tab),
    "tabs.waitClosed": Method("GM_openInTab", desktop.wait_for_tab),
    "tabs.close": Method("GM_openInTab", desktop.close_tab),
    "menu.register": Method("GM_registerMenuCommand", popup.register_command, events=None),
    "menu.run": Method(Only.EXTENSION, popup.run_command),
    "popup.describe": Method(Only.EXTENSION, popup.describe),
    "turns.stop": Method(Only.EXTENSION, popup.stop_turn),
    "windows.endPrivate": Method(Only.EXTENSION, popup.end_private_session),
    "scripts.watch": Method(Only.EXTENSION, scripts.watch, events=list[Registration]),
    "scripts.openLink": Method(Only.EXTENSION, scripts.open_link),
    "scripts.covers": Method(Only.EXTENSION, scripts.covers),
}
