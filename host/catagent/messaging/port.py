"""One endpoint in the browser, and the calls that run between it and the host in both directions."""

import asyncio
import contextvars
import itertools
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from functools import partial
from typing import Any, cast, get_args

import msgspec

from catagent import jsontext
from catagent.errors import ErrorCode, HostError
from catagent.log import explain
from catagent.messaging.packets import Inbox, Outbox, Packet, TooLargeError


class _Addressed(msgspec.Struct):
    id: int


class _Failure(msgspec.Struct):
    message: str
    errorCode: str = ""


_packet = msgspec.json.Decoder(Packet)
_addressed = msgspec.json.Decoder(_Addressed)
_failure = msgspec.json.Decoder(_Failure)


@dataclass(slots=True)
class Call:
    """A call that the host is serving."""

    port: "Port"
    id: int
    method: str
    body: str
    scope: object
    """What the host gave as `scope` with its own call, if this one was made in the course of that."""
    withdrawn: bool = False
    """The caller has cancelled it, as opposed to having gone."""

    def emit(self, event: object) -> None:
        self.port.answer(self.id, Packet("event", self.id, jsontext.encode(event)))

    async def ask(self, method: str, params: object) -> str:
        """Call back into the caller and return its result as JSON text."""
        return await self.port.ask(method, params, parent=self.id)


Serve = Callable[[Call], Coroutine[None, None, object]]


@dataclass(slots=True)
class _Asked:
    """A call of the host's that awaits its answer. The calls made in its course end with it."""

    scope: object
    reply: asyncio.Future[Packet] = field(default_factory=asyncio.Future)
    context: contextvars.Context = field(default_factory=contextvars.copy_context)
    nested: set[asyncio.Task[object]] = field(default_factory=set)


class Port:
    def __init__(self, transmit: Callable[[Packet], None], accept: Callable[["Port"], Serve]) -> None:
        self._transmit = transmit
        self._outbox = Outbox(transmit)
        self._inbox = Inbox()
        self._serving: dict[int, tuple[Call, asyncio.Task[object]]] = {}
        self._asked: dict[int, _Asked] = {}
        self._ids = itertools.count(1)
        self._tied: list[asyncio.Task[Any]] = []
        self.closed = False
        self._serve = accept(self)

    def receive(self, data: bytes) -> None:
        """Take one packet. A ValueError means that it names no call which could be told."""
        try:
            part = jsontext.decode(_packet, data)
        except ValueError as error:
            self._refuse(jsontext.decode(_addressed, data).id, error)
            return
        if part.more:
            self._transmit(Packet("ack"))
        try:
            packet = self._inbox.add(part)
        except TooLargeError as error:
            if part.kind == "call":
                self._refuse(part.id, error)
                return
            packet = Packet("error", part.id, jsontext.encode(_Failure(str(error))))
        if packet:
            self._dispatch(packet)

    def answer(self, call_id: int, packet: Packet) -> None:
        """Send a packet that belongs to a call being served, after that call's earlier packets."""
        if not self.closed:
            self._outbox.send(call_id, packet)

    async def ask(self, method: str, params: object, *, parent: int = 0, scope: object = None) -> str:
        """Call the other side. Its failure is a `tool_error`, unless it gives a code of ours."""
        if self.closed:
            raise HostError("cancelled", "The page has gone.")
        call_id = next(self._ids)
        lane = parent or -call_id
        asked = self._asked[call_id] = _Asked(scope)
        try:
            self.answer(lane, Packet("call", call_id, jsontext.encode(params), method, parent))
            packet = await asked.reply
        except asyncio.CancelledError:
            self.answer(lane, Packet("cancel", call_id))
            raise
        finally:
            del self._asked[call_id]
            for task in asked.nested:
                task.cancel()
        if packet.kind == "error":
            failure = jsontext.decode(_failure, packet.body)
            known = failure.errorCode in get_args(ErrorCode)
            raise HostError(cast(ErrorCode, failure.errorCode) if known else "tool_error", failure.message)
        return packet.body

    def tie(self, task: asyncio.Task[Any]) -> None:
        """Cancel `task` when the port closes."""
        self._tied.append(task)

    def close(self) -> None:
        self.closed = True
        for task in self._tied:
            task.cancel()
        for _, task in self._serving.values():
            # A call that came just ahead of the close, such as a page's last write, still gets to start.
            asyncio.get_running_loop().call_soon(task.cancel)
        gone = jsontext.encode(_Failure("The page has gone.", "cancelled"))
        for call_id in self._asked:
            asyncio.get_running_loop().call_soon(self._dispatch, Packet("error", call_id, gone))

    def _start(self, packet: Packet) -> None:
        parent = self._asked.get(packet.parent)
        call = Call(self, packet.id, packet.method, packet.body, parent.scope if parent else None)
        task = asyncio.create_task(self._serve(call), context=parent.context.copy() if parent else None)
        task.add_done_callback(partial(self._finish, packet.id))
        self._serving[packet.id] = (call, task)
        if parent:
            parent.nested.add(task)
            task.add_done_callback(parent.nested.discard)

    def _dispatch(self, packet: Packet) -> None:
        match packet.kind:
            case "call" if packet.id not in self._serving:
                self._start(packet)
            case "cancel" if packet.id in self._serving:
                call, task = self._serving[packet.id]
                call.withdrawn = True
                task.cancel()
            case "result" | "error" if packet.id in self._asked and not self._asked[packet.id].reply.done():
                self._asked[packet.id].reply.set_result(packet)
            case "ack":
                self._outbox.acknowledge()

    def _finish(self, call_id: int, task: asyncio.Task[object]) -> None:
        del self._serving[call_id]
        try:
            self.answer(call_id, Packet("result", call_id, jsontext.encode(task.result())))
        except BaseException as error:
            self._fail(call_id, explain(error))

    def _refuse(self, call_id: int, cause: Exception) -> None:
        self._fail(call_id, HostError("invalid_argument", f"The host cannot read this request: {cause}."))

    def _fail(self, call_id: int, error: HostError) -> None:
        self.answer(call_id, Packet("error", call_id, jsontext.encode(error.as_json())))
