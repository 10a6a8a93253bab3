"""The real host, with the test playing the extension's background: its question windows, tabs and sandboxes."""

import json
from collections import deque
from urllib.parse import urlsplit

from support.home import eventually
from support.host import CallError, Host, inflated

LEAVE_OPEN = object()


class Extension(Host):
    """Calls from the host are answered whenever the test reads from any port."""

    def __init__(self, home):
        super().__init__(home)
        self.choices = deque()
        """The buttons to press in the next windows, or LEAVE_OPEN. When there are none, a window is closed."""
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
        self.sandboxes = {}
        self.skill_scripts = {}
        """By script name, a function that takes `call` and the arguments, and stands in for its JavaScript."""
        self._served = {}
        self.background = self._open_served("", "background")
        self.page = self.open("", "page")
        self.pump()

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
        while not self._packets[port]:
            frame = self.read()
            calls = []
            for packet in map(inflated, frame["packets"]):
                served = frame["port"] in self._served and packet["kind"] in ("call", "cancel")
                (calls if served else self._packets[frame["port"]]).append(packet)
            for packet in calls:
                self._serve(self._served[frame["port"]], packet)
        return self._packets[port].popleft()

    def _open_served(self, name, kind):
        port = self.open(name, kind)
        self._served[port.number] = port
        return port

    def _serve(self, port, packet):
        call_id = packet["id"]
        if packet["kind"] == "cancel":
            if port is self.background and call_id in self.open_dialogs:
                self.open_dialogs.remove(call_id)
            return
        try:
            result = self._result(port, call_id, packet["method"], json.loads(packet["body"]))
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
                if choice is LEAVE_OPEN:
                    self.open_dialogs.append(call_id)
                else:
                    assert choice in ("", *params["dialog"]["choices"]), params["dialog"]
                return choice
            case "sandbox.open":
                self.sandboxes[params["id"]] = self._open_served(params["id"], "sandbox")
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

    def _run_skill_script(self, port, parent, job):
        def call(method, **params):
            call_id = next(port._ids)
            port.send(kind="call", id=call_id, method=method, parent=parent, body=json.dumps(params))
            return port.finish(call_id)

        value = self.skill_scripts[job["script"]["name"]](call, job["args"])
        return value if value is LEAVE_OPEN else {"value": value}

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


def origin_of(url):
    return "{}://{}".format(*urlsplit(url)[:2])
