"""One endpoint in the browser, and the calls that run between it and the host in both directions."""

import asyncio
import itertools
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from functools import partial

import msgspec

from catagent import jsontext
from catagent.errors import HostError
from catagent.log import explain
from catagent.messaging.packets import Inbox, Outbox, Packet, TooLargeError


class _Addressed(msgspec.Struct):
    id: int


class _Failure(msgspec.Struct):
    message: str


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

    def emit(self, event: object) -> None:
        self.port.answer(self.id, Packet("event", self.id, jsontext.encode(event)))

    async def ask(self, method: str, params: object) -> str:
        """Call back into the caller and return its result as JSON text. Its failure is a `tool_error`."""
        return await self.port.ask(self.id, method, params)


class Port:
    def __init__(
        self, transmit: Callable[[Packet], None], serve: Callable[[Call], Coroutine[None, None, object]]
    ) -> None:
        self._transmit = transmit
        self._serve = serve
        self._outbox = Outbox(transmit)
        self._inbox = Inbox()
        self._serving: dict[int, asyncio.Task[object]] = {}
        self._asked: dict[int, asyncio.Future[Packet]] = {}
        self._ids = itertools.count(1)
        self._closed = False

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
        if not self._closed:
            self._outbox.send(call_id, packet)

    async def ask(self, parent: int, method: str, params: object) -> str:
        call_id = next(self._ids)
        reply: asyncio.Future[Packet] = asyncio.Future()
        self._asked[call_id] = reply
        self.answer(parent, Packet("call", call_id, jsontext.encode(params), method, parent))
        try:
            packet = await reply
        except asyncio.CancelledError:
            self.answer(parent, Packet("cancel", call_id))
            raise
        finally:
            del self._asked[call_id]
        if packet.kind == "error":
            raise HostError("tool_error", jsontext.decode(_failure, packet.body).message)
        return packet.body

    def close(self) -> None:
        self._closed = True
        for task in self._serving.values():
            task.cancel()

    def _dispatch(self, packet: Packet) -> None:
        match packet.kind:
            case "call" if packet.id not in self._serving:
                task = asyncio.create_task(self._serve(Call(self, packet.id, packet.method, packet.body)))
                task.add_done_callback(partial(self._finish, packet.id))
                self._serving[packet.id] = task
            case "cancel" if packet.id in self._serving:
                self._serving[packet.id].cancel()
            case "result" | "error" if packet.id in self._asked and not self._asked[packet.id].done():
                self._asked[packet.id].set_result(packet)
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
