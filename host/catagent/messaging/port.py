"""A connection to one endpoint in the browser, such as a script's page. Calls run in both directions."""

import asyncio
import contextlib
import contextvars
import itertools
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from functools import partial
from typing import Any, cast, get_args

import msgspec

from catagent import limits
from catagent.errors import ErrorCode, HostError, invalid
from catagent.log import explain
from catagent.messaging.packets import PARTS_PER_ACK, Assembled, Inbox, Outbox, Packet
from catagent.util import jsontext
from catagent.util.quota import Quota


class _PacketId(msgspec.Struct):
    id: int


class _Failure(msgspec.Struct):
    message: str
    errorCode: str = ""


_packet = msgspec.json.Decoder(Packet)
_packet_id = msgspec.json.Decoder(_PacketId)
_failure = msgspec.json.Decoder(_Failure)


@dataclass(slots=True)
class Call:
    """A call from the browser that the host is handling."""

    port: "Port"
    id: int
    method: str
    body: bytes | bytearray
    payload: bytes | bytearray
    scope: object
    """If the browser made this call while handling a call from the host, the `scope` of that call."""
    withdrawn: bool = False
    """True if the caller cancelled the call explicitly, and did not just disconnect."""
    overflow_error: HostError | None = None
    """Set when too many of the call's events are waiting to be read. The call then fails with this error."""

    def emit(self, event: object) -> None:
        self.port.emit(self, event)

    async def ask(self, method: str, params: object) -> str:
        """Call back into the caller and return its result as JSON text."""
        return await self.port.ask(method, params, parent=self.id)


Serve = Callable[[Call], Coroutine[None, None, object]]


@dataclass(slots=True)
class _OutgoingCall:
    """A call from the host that is waiting for its result. Nested calls are cancelled when it ends."""

    scope: object
    reply: asyncio.Future[str | HostError] = field(default_factory=asyncio.Future)
    context: contextvars.Context = field(default_factory=contextvars.copy_context)
    nested: set[asyncio.Task[object]] = field(default_factory=set)


class Port:
    def __init__(
        self, transmit: Callable[[Packet], None], quota: Quota, accept: Callable[["Port"], Serve]
    ) -> None:
        self.quota = quota
        self.closed = False
        self._transmit = transmit
        self._outbox = Outbox(transmit, quota)
        self._inbox = Inbox(quota)
        self._incoming: dict[int, tuple[Call, asyncio.Task[object]]] = {}
        self._incoming_bytes = 0
        self._outgoing: dict[int, _OutgoingCall] = {}
        self._ids = itertools.count(1)
        self._part_counter = itertools.count(1)
        self._tied_tasks: list[asyncio.Task[Any]] = []
        self._serve = accept(self)

    @property
    def held(self) -> int:
        """The approximate memory, in bytes, that this port's calls use."""
        return self._inbox.held + self._outbox.held + self._incoming_bytes

    def receive(self, data: bytes) -> None:
        """Handle one packet from the browser."""
        try:
            part = jsontext.decode(_packet, data)
        except ValueError:
            # Without a readable id, there is no call to send the error to.
            with contextlib.suppress(ValueError):
                call_id = jsontext.decode(_packet_id, data).id
                self._fail(call_id, invalid("The host cannot read this request, because it is malformed."))
            return
        if part.more and next(self._part_counter) % PARTS_PER_ACK == 0:
            self._transmit(Packet("ack"))
        try:
            if content := self._inbox.add(part):
                self._dispatch(part, content)
        except HostError as error:
            if part.kind == "call":
                self._fail(part.id, error)
            else:
                self._resolve(part.id, error)

    def emit(self, call: Call, event: object) -> None:
        if call.overflow_error or call.id not in self._incoming:
            return
        try:
            self._send(call.id, Packet("event", call.id), event)
        except HostError as error:
            call.overflow_error = error.with_traceback(None)  # The traceback would keep the event in memory.
            self._incoming[call.id][1].cancel()

    async def ask(self, method: str, params: object, *, parent: int = 0, scope: object = None) -> str:
        """Call the browser. A failure is raised as a `tool_error`, unless it has a known error code."""
        if self.closed:
            raise _closed_error()
        call_id = next(self._ids)
        lane = parent or -call_id
        outgoing = self._outgoing[call_id] = _OutgoingCall(scope)
        try:
            self._send(lane, Packet("call", call_id, method=method, parent=parent), params)
            outcome = await outgoing.reply
        except asyncio.CancelledError:
            self._send(lane, Packet("cancel", call_id), None)
            raise
        finally:
            del self._outgoing[call_id]
            for task in outgoing.nested:
                task.cancel()
        if isinstance(outcome, HostError):
            raise outcome
        return outcome

    def tie(self, task: asyncio.Task[Any]) -> None:
        """Cancel `task` when the port closes."""
        self._tied_tasks.append(task)

    def close(self) -> None:
        self.closed = True
        # Free the queued data now, even if something still refers to this port.
        self._inbox, self._outbox = Inbox(self.quota), Outbox(self._transmit, self.quota)
        for task in self._tied_tasks:
            task.cancel()
        for _, task in self._incoming.values():
            # Cancel later, so that a call that arrived just before the close, such as a page's last write,
            # can start.
            asyncio.get_running_loop().call_soon(task.cancel)
        for call_id in self._outgoing:
            asyncio.get_running_loop().call_soon(self._resolve, call_id, _closed_error())

    def _dispatch(self, packet: Packet, content: Assembled) -> None:
        match packet.kind:
            case "call" if packet.id not in self._incoming:
                self._start(packet, content)
            case "cancel" if packet.id in self._incoming:
                call, task = self._incoming[packet.id]
                call.withdrawn = True
                task.cancel()
            case "result":
                self._resolve(packet.id, content.body.decode())
            case "error":
                self._resolve(packet.id, _parse_error(content.body))
            case "ack":
                self._outbox.acknowledge()

    def _resolve(self, call_id: int, outcome: str | HostError) -> None:
        if (outgoing := self._outgoing.get(call_id)) and not outgoing.reply.done():
            outgoing.reply.set_result(outcome)

    def _start(self, packet: Packet, content: Assembled) -> None:
        self.quota.admit(size := len(content.body) + len(content.payload) + limits.CALL_BYTES)
        self._incoming_bytes += size
        parent = self._outgoing.get(packet.parent)
        call = Call(
            self, packet.id, packet.method, content.body, content.payload, parent.scope if parent else None
        )
        task = asyncio.create_task(self._answer(call), context=parent.context.copy() if parent else None)
        task.add_done_callback(partial(self._finish, call, size))
        self._incoming[packet.id] = (call, task)
        if parent:
            parent.nested.add(task)
            task.add_done_callback(parent.nested.discard)

    async def _answer(self, call: Call) -> None:
        # Send the result here and not in `_finish`. Otherwise calls that arrived together would all build
        # their results before any was counted against the quota.
        result = await self._serve(call)
        if not call.overflow_error:
            self._send(call.id, Packet("result", call.id), result)

    def _finish(self, call: Call, size: int, task: asyncio.Task[object]) -> None:
        del self._incoming[call.id]
        self._incoming_bytes -= size
        cause = asyncio.CancelledError() if task.cancelled() else task.exception()
        if failure := call.overflow_error or cause:
            self._fail(call.id, explain(failure))

    def _fail(self, call_id: int, error: HostError) -> None:
        self._send(call_id, Packet("error", call_id), error.as_json())

    def _send(self, lane: int, head: Packet, value: object) -> None:
        """Send a packet after the earlier packets in the same lane."""
        if not self.closed:
            self._outbox.send(lane, head, value)


def _closed_error() -> HostError:
    return HostError("cancelled", "The page has gone.")


def _parse_error(body: bytes | bytearray) -> HostError:
    try:
        failure = jsontext.decode(_failure, body)
    except ValueError:
        return HostError("tool_error", "The call failed in the browser, with an unreadable error.")
    known = failure.errorCode in get_args(ErrorCode)
    return HostError(cast(ErrorCode, failure.errorCode) if known else "tool_error", failure.message)
