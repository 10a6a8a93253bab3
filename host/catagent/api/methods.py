"""Every method, and who may call it."""

from collections.abc import Awaitable, Callable
from enum import Enum, auto
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import Struct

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

P = TypeVar("P")


class Only(Enum):
    EXTENSION = auto()
    """Its background and its pages, which act as the user."""
    SKILL_SCRIPTS = auto()


class Method(Generic[P]):
    def __init__(
        self,
        needs: str | tuple[str, ...] | Only,
        params: type[P],
        run: Callable[[Context, P], Awaitable[object]],
    ) -> None:
        """`needs` is a grant, or several of which one is enough."""
        self.needs = (needs,) if isinstance(needs, str) else needs
        self.params = msgspec.json.Decoder(params)
        self.run = run


METHODS: dict[str, Method[Any]] = {
    "conversation.create": Method(CONVERSATION, conversation.Create, conversation.create),
    "conversation.get": Method(CONVERSATION, conversation.Target, conversation.get),
    "conversation.chat": Method(CONVERSATION, turns.Chat, turns.chat),
    "conversation.attach": Method(CONVERSATION, turns.Attach, turns.attach),
    "conversation.getMessages": Method(CONVERSATION, conversation.Target, conversation.get_messages),
    "conversation.clear": Method(CONVERSATION, conversation.Target, conversation.clear),
    "conversation.save": Method(CONVERSATION, conversation.Target, conversation.save),
    "conversation.release": Method(CONVERSATION, conversation.Target, conversation.release),
    "dom.listTabs": Method(DOM, Struct, dom.list_tabs),
    "dom.navigate": Method(DOM, dom.Navigate, dom.navigate),
    "dom.readPage": Method(DOM, dom.Read, dom.read_page),
    "dom.screenshot": Method(DOM, dom.Screenshot, dom.screenshot),
    "dom.click": Method(DOM, dom.Click, dom.click),
    "dom.fill": Method(DOM, dom.Fill, dom.fill),
    "dom.scroll": Method(DOM, dom.Scroll, dom.scroll),
    "dom.waitFor": Method(DOM, dom.Wait, dom.wait_for),
    "dom.executeScript": Method(DOM, dom.Execute, dom.execute_script),
    "dom.startMonitor": Method(DOM, dom.Monitored, dom.start_monitor),
    "dom.peekMonitor": Method(DOM, dom.Monitored, dom.peek_monitor),
    "dom.stopMonitor": Method(DOM, dom.Monitored, dom.stop_monitor),
    "model.list": Method(MODEL, Struct, model.list_models),
    "model.get": Method(MODEL, model.Named, model.get),
    "model.getDefault": Method(MODEL, Struct, model.get_default),
    "model.getSummary": Method(MODEL, Struct, model.get_summary),
    "opfs.write": Method(OPFS, opfs.Write, opfs.write),
    "opfs.read": Method(OPFS, opfs.Read, opfs.read),
    "opfs.list": Method(OPFS, opfs.At, opfs.list_entries),
    "opfs.delete": Method(OPFS, opfs.At, opfs.delete),
    "opfs.readAttachment": Method(OPFS, opfs.Named, opfs.read_attachment),
    "skills.list": Method(SKILLS, Struct, skills.list_skills),
    "skills.get": Method(SKILLS, skills.Named, skills.get),
    "skills.install": Method(SKILLS, skills.Install, skills.install),
    "skills.remove": Method(SKILLS, skills.Named, skills.remove),
    "skills.call": Method(SKILLS, skills.Call, skills.call),
    "skills.offer": Method(Only.EXTENSION, scripts.Link, skills.offer),
    "task.create": Method(TASK, task.Create, task.create),
    "task.list": Method(TASK, Struct, task.list_tasks),
    "task.get": Method(TASK, task.Named, task.get),
    "task.update": Method(TASK, task.Update, task.update),
    "task.remove": Method(TASK, task.Named, task.remove),
    "task.runNow": Method(TASK, task.Named, task.run_now),
    "task.listen": Method(TASK, task.Named, task.listen),
    "values.watch": Method(READ_VALUES, values.Watch, values.watch),
    "values.set": Method("GM_setValue", values.Set, values.set_value),
    "values.delete": Method("GM_deleteValue", values.Delete, values.delete),
    "web.request": Method(REQUEST, request.Request, request.send),
    "web.fetch": Method(Only.SKILL_SCRIPTS, request.Request, request.fetch),
    "clipboard.write": Method("GM_setClipboard", desktop.Clip, desktop.write_clipboard),
    "notification.show": Method("GM_notification", desktop.Notice, desktop.notify),
    "download.save": Method("GM_download", desktop.Download, desktop.download),
    "tab.open": Method("GM_openInTab", desktop.Open, desktop.open_tab),
    "tab.wait": Method("GM_openInTab", desktop.Opened, desktop.wait_for_tab),
    "tab.close": Method("GM_openInTab", desktop.Opened, desktop.close_tab),
    "menu.offer": Method("GM_registerMenuCommand", popup.Offer, popup.offer_command),
    "menu.run": Method(Only.EXTENSION, popup.Named, popup.run_command),
    "popup.describe": Method(Only.EXTENSION, popup.Tab, popup.describe),
    "turns.stop": Method(Only.EXTENSION, popup.Named, popup.stop_turn),
    "scripts.watch": Method(Only.EXTENSION, Struct, scripts.watch),
    "scripts.offer": Method(Only.EXTENSION, scripts.Link, scripts.offer),
    "scripts.switch": Method(Only.EXTENSION, scripts.Switch, scripts.switch),
    "scripts.covers": Method(Only.EXTENSION, scripts.At, scripts.covers),
}
