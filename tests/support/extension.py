"""The real host, with the test playing the extension's background: its question windows, tabs and sandboxes."""

import json
from collections import deque
from contextlib import contextmanager
from urllib.parse import urlsplit

from support.home import eventually
from support.host import CallError, Host, inflated

LEAVE_OPEN = object()


class Extension(Host):
    """Calls from the host are answered whenever the test reads from any port."""

    def __init__(self, home):
        super().__init__(home)
        self.home = home
        self.sandboxes = {}
        self._served = {}
        self._calls = deque()
        self._start_afresh()
        self.background = self.open_served("", "background")
        self.page = self.open("", "page")
        self.pump()

    def _start_afresh(self):
        self.choices = deque()
        """The buttons to press in the next windows, functions that choose one, or LEAVE_OPEN.

        When there are none, a window is closed.
        """
        self.dialogs = []
        """Every window that was shown."""
        self.open_dialogs = []
        """The ids of the calls whose windows are still open."""
        self.tabs = {}
        """(url, html) by tab id."""
        self.actions = []
        """What was done in tabs, as (url, action)."""
        self.cookies = {}
        """Cookie headers by origin."""
        self.skill_scripts = {}
        """By script name, a function that takes `call` and the arguments, and stands in for its JavaScript."""
        self.tool_handlers = {}
        """By port number and call id, the script's handlers by name. One that returns LEAVE_OPEN keeps running."""
        self.open_handlers = []
        """The ids of the calls whose handlers are still running."""

    def clean_up(self):
        """Remove what a test has added, apart from models, so that the next test can use this host."""
        for port in [port for port in self._served.values() if port.kind == "script"]:
            self.close_port(port)
        page = self.page
        for task in page.call("tasks.describe"):
            page.call("task.remove", id=task["task"]["id"])
        for script in page.call("scripts.list"):
            page.call("scripts.remove", id=script["id"])
        for skill in page.call("skills.list"):
            page.call("skills.delete", name=skill["name"])
        for server in page.call("mcp.describe"):
            page.call("mcp.remove", id=server["id"])
        for answer in page.call("answers.list"):
            page.call("answers.revoke", **answer)
        self.home.forget_adjustments()
        self._start_afresh()

    def close_port(self, port):
        self.write({"port": port.number, "close": True})
        del self._served[port.number]

    @contextmanager
    def pressing(self, *choices):
        """Expect exactly one window for each choice. Gives a list that holds the windows afterwards."""
        self.dialogs = []
        self.choices.extend(choices)
        yield self.dialogs
        assert len(self.dialogs) == len(choices), self.titles()

    def pump(self):
        self.page.call("model.getDefault")

    def wait_until(self, condition):
        return eventually(lambda: self.pump() or condition())

    def press(self, choice):
        """Answer the oldest window that was left open."""
        self.wait_until(lambda: self.open_dialogs)
        self.background.send(kind="result", id=self.open_dialogs.pop(0), body=json.dumps(choice))

    def titles(self):
        """The titles of the windows since this was last called."""
        titles, self.dialogs = [dialog["title"] for dialog in self.dialogs], []
        return titles

    def packet(self, port):
        while not self._packets[port] or self._calls:
            if self._calls:
                self._serve(*self._calls.popleft())
                continue
            frame = self.read()
            for packet in map(inflated, frame["packets"]):
                if frame["port"] in self._served and packet["kind"] in ("call", "cancel"):
                    self._calls.append((self._served[frame["port"]], packet))
                else:
                    self._packets[frame["port"]].append(packet)
        return self._packets[port].popleft()

    def open_served(self, name, kind):
        port = self.open(name, kind)
        port.kind = kind
        self._served[port.number] = port
        return port

    def _serve(self, port, packet):
        call_id = packet["id"]
        if packet["kind"] == "cancel":
            if port is self.background and call_id in self.open_dialogs:
                self.open_dialogs.remove(call_id)
            if port.kind == "script" and call_id in self.open_handlers:
                self.open_handlers.remove(call_id)
            return
        params = json.loads(packet["body"])
        try:
            if packet["method"] == "tool.run":
                result = self._run_handler(port, packet, params)
            else:
                result = self._result(port, call_id, packet["method"], params)
        except CallError as error:
            failure = {"errorCode": error.code, "message": error.message}
            port.send(kind="error", id=call_id, body=json.dumps(failure))
        else:
            if result is not LEAVE_OPEN:
                port.send_whole(json.dumps(result), kind="result", id=call_id)

    def _result(self, port, call_id, method, params):
        match method:
            case "dialog.show":
                self.dialogs.append(params["dialog"])
                choice = self.choices.popleft() if self.choices else ""
                choice = choice() if callable(choice) else choice
                if choice is LEAVE_OPEN:
                    self.open_dialogs.append(call_id)
                else:
                    assert choice.partition(":")[0] in ("", *params["dialog"]["choices"]), params["dialog"]
                return choice
            case "sandbox.open":
                self.sandboxes[params["id"]] = self.open_served(params["id"], "sandbox")
                return LEAVE_OPEN
            case "sandbox.close":
                self.sandboxes.pop(params["id"], None)
            case "skill.run":
                return self._run_skill_script(port, call_id, params)
            case "cookies.header":
                return self.cookies.get(origin_of(params["url"]), "")
            case _ if method.startswith("tabs."):
                return self._in_tabs(method, params)
        return None

    def _run_handler(self, port, packet, call):
        value = self.tool_handlers[port.number, packet["parent"]][call["name"]](call["arguments"])
        if value is LEAVE_OPEN:
            self.open_handlers.append(packet["id"])
        return _packed(value)

    def _run_skill_script(self, port, parent, job):
        def call(method, **params):
            """A request gives its response, with the body as text. Other calls give their result."""
            call_id, response = next(port._ids), {"body": ""}
            port.send(kind="call", id=call_id, method=method, parent=parent, body=json.dumps(params))
            while (packet := port.next(call_id))[0] == "event":
                response["body"] += packet[1].pop("payload", b"").decode()
                response |= packet[1]
            if packet[0] == "error":
                raise CallError(packet[1])
            return response if method.startswith("web.") else packet[1]

        call.config = job["config"]
        return _packed(self.skill_scripts[job["script"]["name"]](call, job["args"]))

    def _in_tabs(self, method, params):
        if method == "tabs.locate":
            return {"url": params["url"], "site": origin_of(params["url"])}
        if method == "tabs.hold":
            return None
        if method == "tabs.list":
            return [*map(self._tab, self.tabs)]
        if method == "tabs.create":
            params["tab"] = len(self.tabs) + 1
            self.tabs[params["tab"]] = (params["url"], "")
            self.actions.append((params["url"], "open"))
        if method != "tabs.act":
            return self._tab(params["tab"])
        url, html = self.tabs[params["tab"]]
        self.actions.append((url, params["action"]))
        return {"value": {"url": url, "title": "", "html": html, "selectors": [], "cut": False}}

    def _tab(self, tab_id):
        url = self.tabs[tab_id][0]
        state = {"active": True, "windowId": 1, "index": 0, "audible": False, "discarded": False}
        return {"id": tab_id, "url": url, "site": origin_of(url), "title": "", "status": "complete", **state}


def _packed(value):
    """What a handler or SkillScript returned, as the extension sends it."""
    if value is LEAVE_OPEN:
        return value
    enclosed = isinstance(value, dict) and "attachments" in value
    return {"value": value, "enclosed": True} if enclosed else {"value": value}


def origin_of(url):
    return "{}://{}".format(*urlsplit(url)[:2])
