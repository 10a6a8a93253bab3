"""A userscript's calls, sent to the real host as frames. Python functions stand in for its tool handlers."""

import base64
import copy
import json
import uuid

import pytest

from support.home import ALL_GRANTS, userscript
from support.host import CallError
from support.provider import calls
from support.skills import entry, skill_script


def error_of(function, *arguments, **options):
    """The error that the call ends with, as a script would see it."""
    with pytest.raises(CallError) as caught:
        function(*arguments, **options)
    return caught.value.args[0]


def tool(name, handler=lambda _: "", **more):
    return {"name": name, "description": name, "parameters": {"type": "object"}, "handler": handler, **more}


def parsed(result):
    return json.loads(result) if result.startswith(("[", "{")) else result


def joined(events, kind="content_delta"):
    return "".join(event["content"] for event in events if event["type"] == kind)


class Script:
    """A newly installed script with one page open. `flags` go to `catagent script add`."""

    def __init__(self, extension, name, *flags, grants=ALL_GRANTS, more=()):
        self.extension = extension
        # A removed script's data comes back with it, unless the namespace differs.
        self.header = {"grants": grants, "more": [f"@namespace {uuid.uuid4()}", *more]}
        self.id = extension.home.add_script(name, userscript(name, **self.header), *flags)
        self.port = extension.open_served(self.id, "script")

    def in_new_page(self, extension=None):
        """The same script in another page, or in another browser."""
        other = copy.copy(self)
        other.extension = extension or self.extension
        other.port = other.extension.open_served(self.id, "script")
        return other

    def close_page(self):
        self.extension.close_port(self.port)

    def call(self, method, payload="", **params):
        return self.port.call(method, payload, **params)

    def create(self, tools=(), **options):
        return Conversation(self, self.call("conversation.create", tools=specs(tools), **options), tools)

    def get(self, conversation_id):
        info = self.call("conversation.get", id=conversation_id)
        return info and Conversation(self, info, ())

    def write(self, path, content):
        text = content if isinstance(content, str) else f"data:;base64,{base64.b64encode(content).decode()}"
        return self.call("opfs.write", text, path=path)

    def read(self, path):
        return self.call("opfs.read", path=path).get("payload", b"")

    def results(self, provider, *tool_calls, **options):
        """Have the model make these calls in one round of a new turn, and return their parsed results."""
        provider.will(calls(*tool_calls))
        return [parsed(call["result"]) for call in self.create(**options).chat("Go")["toolCalls"]]

    def usage(self):
        return [record for record in self.extension.home.json("usage") if record["owner"] == self.id]

    def install_skill(self, name, *tags, more="", prompt="Do it.", references=(), **scripts):
        """Each script is a function of `call` and its arguments, which stands in for its JavaScript."""
        self.extension.skill_scripts.update(scripts)
        files = [{"name": f"{key}_file.js", "code": skill_script(key, "", *tags)} for key in scripts]
        texts = [{"name": key, "content": value} for key, value in dict(references).items()]
        return self.call("skills.install", skillMd=entry(name, more, prompt), scripts=files, references=texts)

    def run_skill(self, skill, script, **params):
        return self.call("skills.call", skillName=skill, scriptName=script, params=params).get("value")


class Conversation:
    def __init__(self, script, info, tools):
        self.id = info["id"]
        self.info = info
        """Its properties, as of the last call that succeeded."""
        self._script = script
        self._tools = tools
        self._target = {"id": info["id"], "handle": info.get("handle")}

    def chat(self, content, **options):
        return self.start(content, **options).finish()

    def stream(self, content, **options):
        """The turn's events, and then its reply."""
        turn = self.start(content, stream=True, **options)
        return turn.events, turn.finish()

    def start(self, content, stream=False, **options):
        return self._start("chat", prompt={"content": content, **options}, stream=stream)

    def attach(self):
        turn = self._start("attach")
        turn.read_until("sync")
        return turn

    def messages(self):
        return self._start("getMessages").finish()

    def clear(self):
        self._start("clear").finish()

    def save(self):
        self._start("save").finish()
        self._target["handle"] = None

    def _start(self, method, **params):
        port = self._script.port
        call_id = port.start(f"conversation.{method}", **self._target, tools=specs(self._tools), **params)
        handlers = {tool["name"]: tool["handler"] for tool in self._tools}
        self._script.extension.tool_handlers[port.number, call_id] = handlers
        return Call(self, port, call_id)


class Call:
    """A call that is under way."""

    def __init__(self, conversation, port, call_id):
        self.events = []
        self._conversation, self._port, self._id = conversation, port, call_id

    def read_until(self, kind):
        while kind not in (event["type"] for event in self.events):
            packet_kind, value = self._port.next(self._id)
            assert packet_kind == "event", value
            self.events += value

    def finish(self):
        while (packet := self._port.next(self._id))[0] == "event":
            self.events += packet[1]
        if packet[0] == "error":
            raise CallError(packet[1])
        self._conversation.info = packet[1]["info"]
        return packet[1].get("value")

    def cancel(self):
        """Stop the call, and return its error."""
        self._port.send(kind="cancel", id=self._id)
        return error_of(self.finish)


def specs(tools):
    return [{name: value for name, value in tool.items() if name != "handler"} for tool in tools]
