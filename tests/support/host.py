"""The real host process, spoken to in frames as the extension would."""

import base64
import itertools
import json
import struct
import subprocess
import sys
import zlib
from collections import defaultdict, deque

FRAME_LIMIT = 2**20


class CallError(Exception):
    def __init__(self, failure):
        super().__init__(failure)
        self.code = failure["errorCode"]
        self.message = failure["message"]


def inflated(packet):
    if "data" in packet:
        packet["data"] = base64.b64decode(packet["data"])
    if packet.pop("deflated", False):
        whole = zlib.decompress(packet.get("data") or base64.b64decode(packet["body"]), -zlib.MAX_WBITS)
        packet |= {"data": whole} if "data" in packet else {"body": whole.decode()}
    return packet


class Host:
    def __init__(self, home, command=None):
        command = command or [*home.prefix, sys.executable, "-I", "-m", "catagent.native"]
        self.process = subprocess.Popen(command, env=home.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.hello = self.read()["hello"]
        self._ports = itertools.count(1)
        self._packets = defaultdict(deque)

    def write(self, frame):
        data = frame if isinstance(frame, bytes) else json.dumps(frame).encode()
        try:
            self.process.stdin.write(struct.pack("=I", len(data)) + data)
            self.process.stdin.flush()
        except OSError as error:  # Windows reports a closed pipe as an invalid argument.
            raise BrokenPipeError("The host has gone.") from error

    def read(self):
        (size,) = struct.unpack("=I", self._exactly(4))
        assert size <= FRAME_LIMIT
        frame = json.loads(self._exactly(size))
        if "failure" in frame:
            raise CallError(frame["failure"])
        return frame

    def _exactly(self, size):
        if len(data := self.process.stdout.read(size)) < size:
            raise BrokenPipeError("The host has gone.")
        return data

    def packet(self, port):
        while not self._packets[port]:
            frame = self.read()
            self._packets[frame["port"]].extend(map(inflated, frame["packets"]))
        return self._packets[port].popleft()

    def open(self, script_id, kind="script"):
        port = Port(self, next(self._ports))
        self.write({"port": port.number, "open": {"kind": kind, "id": script_id}})
        return port

    def close(self):
        self.process.communicate(timeout=20)


class Port:
    def __init__(self, host, number):
        self.host = host
        self.number = number
        self.tool_result = None
        """What the script's handlers give. With None they never end."""
        self._ids = itertools.count(1)
        self._whole = defaultdict(deque)
        self._parts = defaultdict(list)

    def send(self, **packet):
        self.host.write({"port": self.number, "packets": [packet]})

    def send_whole(self, body, **head):
        """In parts, without waiting for acks."""
        for at in range(0, len(body), FRAME_LIMIT):
            self.send(body=body[at : at + FRAME_LIMIT], more=at + FRAME_LIMIT < len(body), **head)

    def start(self, method, payload="", **params):
        call_id = next(self._ids)
        for at in range(0, len(payload), FRAME_LIMIT):
            self.send(kind="call", id=call_id, text=payload[at : at + FRAME_LIMIT], more=True)
        self.send_whole(json.dumps(params), kind="call", id=call_id, method=method)
        return call_id

    def next(self, call_id):
        """The next whole packet that belongs to a call, as (kind, value)."""
        while not self._whole[call_id]:
            packet = self.host.packet(self.number)
            key = (packet["kind"], packet.get("id"))
            self._parts[key].append(packet)
            if packet.get("more"):
                self.send(kind="ack")
            else:
                parts = self._parts.pop(key)
                value = json.loads("".join(part.get("body", "") for part in parts) or "null")
                if payload := b"".join(part.get("data", b"") for part in parts):
                    value["payload"] = payload
                if packet["kind"] == "call" and self.tool_result:
                    self.send(kind="result", id=packet["id"], body=json.dumps({"value": self.tool_result}))
                self._whole[packet.get("parent", packet.get("id"))].append((packet["kind"], value))
        return self._whole[call_id].popleft()

    def finish(self, call_id):
        while True:
            kind, value = self.next(call_id)
            if kind == "error":
                raise CallError(value)
            if kind == "result":
                return value

    def call(self, method, payload="", **params):
        return self.finish(self.start(method, payload, **params))

    def chat(self, conversation_id, content, **options):
        return self.finish(self.start_chat(conversation_id, content, **options))["value"]

    def start_chat(self, conversation_id, content, tools=(), stream=False, **options):
        prompt = {"content": content, **options}
        return self.start("conversation.chat", id=conversation_id, prompt=prompt, tools=tools, stream=stream)

    def messages(self, conversation_id):
        return self.call("conversation.getMessages", id=conversation_id)["value"]
