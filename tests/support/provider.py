"""A scripted Chat Completions server on loopback, which also serves the pages that tests visit."""

import json
import select
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

WAIT_SECONDS = 30


def event(delta=None, finish=None, **fields):
    chunk = {"choices": [{"index": 0, "delta": delta or {}, "finish_reason": finish}], **fields}
    return f"data: {json.dumps(chunk)}\n\n".encode()


def ending(finish="stop", tokens=(10, 5)):
    usage = {"prompt_tokens": tokens[0], "completion_tokens": tokens[1]} if tokens else None
    return event(finish=finish, usage=usage) + b"data: [DONE]\n\n"


HANG = object()
"""Wait until the client closes the connection."""
DROP = object()
"""Close the connection without ending the response; in place of an answer, without beginning it."""


@dataclass
class Answer:
    steps: list
    """Bytes to send, seconds or threading.Events to wait for, HANG or DROP."""
    status: int = 200
    headers: dict = field(default_factory=lambda: {"content-type": "text/event-stream"})


def text(*pieces, thinking=None, **end):
    thought = [event({"reasoning_content": thinking})] if thinking else []
    return Answer([*thought, *(event({"content": piece}) for piece in pieces), ending(**end)])


def call_delta(index, call_id=None, name=None, arguments=""):
    return event(
        {"tool_calls": [{"index": index, "id": call_id, "function": {"name": name, "arguments": arguments}}]}
    )


def calls(*wanted, say=None, thinking=None, finish="tool_calls", tokens=(10, 5)):
    """An answer that calls each (name, arguments as JSON text)."""
    deltas = [call_delta(i, f"call_{i}", name, arguments) for i, (name, arguments) in enumerate(wanted)]
    return Answer([event({"content": say, "reasoning_content": thinking}), *deltas, ending(finish, tokens)])


def use(name, **arguments):
    """One entry for `calls`."""
    return name, json.dumps(arguments)


def failure(status, message="No.", code=None, **headers):
    body = json.dumps({"error": {"message": message, "code": code}}).encode()
    return Answer([body], status, {name.replace("_", "-"): value for name, value in headers.items()})


def json_page(value, status=200):
    return Answer([json.dumps(value).encode()], status, {"content-type": "application/json"})


@dataclass
class Received:
    path: str
    headers: dict
    raw: bytes
    method: str

    @property
    def body(self):
        return json.loads(self.raw)

    @property
    def tools(self):
        return [tool["function"]["name"] for tool in self.body.get("tools", ())]

    @property
    def said(self):
        """The messages after the system prompt, as (role, content)."""
        return [(m["role"], m["content"]) for m in self.body["messages"] if m["role"] != "system"]


class Provider:
    def __init__(self, tls=None):
        self.reset()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.provider = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.origin = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}"
        self.url = f"{self.origin}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def reset(self):
        self.pages = {}
        """Fixed answers, by path. One that ends in "?*" is for any query."""
        self.visits = []
        """Every request but those to the model."""
        self.answers = deque()
        self.otherwise = text("ok")
        self.requests = []
        self.hanging = threading.Event()
        self.abandoned = threading.Event()

    def will(self, *answers):
        """Queue answers, or functions that make one from the request. With none queued, `otherwise` answers."""
        self.answers.extend(answers)

    def close(self):
        self._server.shutdown()
        self._server.server_close()


class _Server(ThreadingHTTPServer):
    request_queue_size = 512

    def handle_error(self, request, client_address):
        pass  # Clients hang up on purpose.


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        provider = self.server.provider
        raw = self.rfile.read(int(self.headers["content-length"] or 0))
        received = Received(self.path, {k.lower(): v for k, v in self.headers.items()}, raw, self.command)
        page = provider.pages.get(self.path) or provider.pages.get(self.path.partition("?")[0] + "?*")
        if page is None and self.command == "POST":
            provider.requests.append(received)
            answer = provider.answers.popleft() if provider.answers else provider.otherwise
            self._send(answer(received) if callable(answer) else answer)
            return
        if self.path != "/favicon.ico":
            provider.visits.append(received)
        blank = Answer(
            [b"<!doctype html><title>Test</title><p>A page."], headers={"content-type": "text/html"}
        )
        self._send(page or blank)

    do_POST = do_PUT = do_GET

    def _send(self, answer):
        provider = self.server.provider
        if answer is DROP:
            self.close_connection = True
            return
        self.send_response(answer.status)
        for name, value in {**answer.headers, "transfer-encoding": "chunked"}.items():
            self.send_header(name, value)
        self.end_headers()
        for step in answer.steps:
            if step is HANG:
                abandoned = provider.abandoned
                provider.hanging.set()
                if select.select([self.connection], [], [], WAIT_SECONDS)[0]:
                    abandoned.set()
            if step is HANG or step is DROP:
                self.close_connection = True
                return
            if isinstance(step, threading.Event):
                step.wait(WAIT_SECONDS)
            elif isinstance(step, float):
                time.sleep(step)
            elif step:
                self.wfile.write(b"%x\r\n%b\r\n" % (len(step), step))
        self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *arguments):
        pass
