"""One endpoint in the browser, and the calls that run between it and the host in both directions."""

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
    body: bytes | bytearray
    payload: bytes | bytearray
    scope: object
    """What the host gave as `scope` with its own call, if this one was made in the course of that."""
    withdrawn: bool = False
    """The caller has cancelled it, as opposed to having gone."""
    overrun: HostError | None = None
    """Its caller does not read its events, so it ends with this."""

    def emit(self, event: object) -> None:
        self.port.emit(self, event)

    async def ask(self, method: str, params: object) -> str:
        """Call back into the caller and return its result as JSON text."""
        return await self.port.ask(method, params, parent=self.id)


Serve = Callable[[Call], Coroutine[None, None, object]]


@dataclass(slots=True)
class _Asked:
    """A call of the host's that awaits its answer. The calls made in its course end with it."""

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
        self._serving: dict[int, tuple[Call, asyncio.Task[object]]] = {}
        self._served_bytes = 0
        self._asked: dict[int, _Asked] = {}
        self._ids = itertools.count(1)
        self._parts = itertools.count(1)
        self._tied: list[asyncio.Task[Any]] = []
        self._serve = accept(self)

    @property
    def held(self) -> int:
        """About the bytes of memory that this port's calls take."""
        return self._inbox.held + self._outbox.held + self._served_bytes

    def receive(self, data: bytes) -> None:
        """Take one packet."""
        try:
            part = jsontext.decode(_packet, data)
        except ValueError as error:
            with contextlib.suppress(ValueError):  # It names no call that could be told.
                call_id = jsontext.decode(_addressed, data).id
                self._fail(call_id, invalid(f"The host cannot read this request: {error}."))
            return
        if part.more and next(self._parts) % PARTS_PER_ACK == 0:
            self._transmit(Packet("ack"))
        try:
            if whole := self._inbox.add(part):
                self._dispatch(part, whole)
        except HostError as error:
            if part.kind == "call":
                self._fail(part.id, error)
            else:
                self._settle(part.id, error)

    def emit(self, call: Call, event: object) -> None:
        if call.overrun or call.id not in self._serving:
            return
        try:
            self._send(call.id, Packet("event", call.id), event)
        except HostError as error:
            call.overrun = error.with_traceback(None)  # Whose frames hold the event.
            self._serving[call.id][1].cancel()

    async def ask(self, method: str, params: object, *, parent: int = 0, scope: object = None) -> str:
        """Call the other side. Its failure is a `tool_error`, unless it gives a code of ours."""
        if self.closed:
            raise _gone()
        call_id = next(self._ids)
        lane = parent or -call_id
        asked = self._asked[call_id] = _Asked(scope)
        try:
            self._send(lane, Packet("call", call_id, method=method, parent=parent), params)
            outcome = await asked.reply
        except asyncio.CancelledError:
            self._send(lane, Packet("cancel", call_id), None)
            raise
        finally:
            del self._asked[call_id]
            for task in asked.nested:
                task.cancel()
        if isinstance(outcome, HostError):
            raise outcome
        return outcome

    def tie(self, task: asyncio.Task[Any]) -> None:
        """Cancel `task` when the port closes."""
        self._tied.append(task)

    def close(self) -> None:
        self.closed = True
        # What they hold is freed now, whoever still has this port.
        self._inbox, self._outbox = Inbox(self.quota), Outbox(self._transmit, self.quota)
        for task in self._tied:
            task.cancel()
        for _, task in self._serving.values():
            # A call that came just ahead of the close, such as a page's last write, still gets to start.
            asyncio.get_running_loop().call_soon(task.cancel)
        for call_id in self._asked:
            asyncio.get_running_loop().call_soon(self._settle, call_id, _gone())

    def _dispatch(self, packet: Packet, whole: Assembled) -> None:
        match packet.kind:
            case "call" if packet.id not in self._serving:
                self._start(packet, whole)
            case "cancel" if packet.id in self._serving:
                call, task = self._serving[packet.id]
                call.withdrawn = True
                task.cancel()
            case "result":
                self._settle(packet.id, whole.body.decode())
            case "error":
                self._settle(packet.id, _reported(whole.body))
            case "ack":
                self._outbox.acknowledge()

    def _settle(self, call_id: int, outcome: str | HostError) -> None:
        if (asked := self._asked.get(call_id)) and not asked.reply.done():
            asked.reply.set_result(outcome)

    def _start(self, packet: Packet, whole: Assembled) -> None:
        self.quota.admit(size := len(whole.body) + len(whole.payload) + limits.CALL_BYTES)
        self._served_bytes += size
        parent = self._asked.get(packet.parent)
        call = Call(
            self, packet.id, packet.method, whole.body, whole.payload, parent.scope if parent else None
        )
        task = asyncio.create_task(self._answer(call), context=parent.context.copy() if parent else None)
        task.add_done_callback(partial(self._finish, call, size))
        self._serving[packet.id] = (call, task)
        if parent:
            parent.nested.add(task)
            task.add_done_callback(parent.nested.discard)

    async def _answer(self, call: Call) -> None:
        # Sent from here, or calls that came together would all make their results before one is counted.
        result = await self._serve(call)
        if not call.overrun:
            self._send(call.id, Packet("result", call.id), result)

    def _finish(self, call: Call, size: int, task: asyncio.Task[object]) -> None:
        del self._serving[call.id]
        self._served_bytes -= size
        cause = asyncio.CancelledError() if task.cancelled() else task.exception()
        if failure := call.overrun or cause:
            self._fail(call.id, explain(failure))

    def _fail(self, call_id: int, error: HostError) -> None:
        self._send(call_id, Packet("error", call_id), error.as_json())

    def _send(self, lane: int, head: Packet, value: object) -> None:
        """It leaves after the lane's earlier packets."""
        if not self.closed:
            self._outbox.send(lane, head, value)


def _gone() -> HostError:
    return HostError("cancelled", "The page has gone.")


def _reported(body: bytes | bytearray) -> HostError:
    try:
        failure = jsontext.decode(_failure, body)
    except ValueError:
        return HostError("tool_error", "It failed, with an error that cannot be read.")
    known = failure.errorCode in get_args(ErrorCode)
    return HostError(cast(ErrorCode, failure.errorCode) if known else "tool_error", failure.message)
