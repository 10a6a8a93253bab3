"""Runs the tool calls of one round. Independent calls run concurrently, and results are stored in order."""

import asyncio
from collections import Counter
from collections.abc import Callable

from catagent.agent.context import RunContext
from catagent.agent.media import MediaLoader
from catagent.agent.tools import OrderKey, failed_call
from catagent.errors import HostError, ToolTimeoutError
from catagent.log import explain
from catagent.types.events import ToolUpdate
from catagent.types.messages import Message, Private, ToolCall
from catagent.types.results import Pinned, Result

WARN_AFTER_FAILURES = 2
STOP_AFTER_FAILURES = 4
"""Both count the rounds in which the model repeats the same failing call."""

StoreResult = Callable[[int, ToolCall, Message], None]


class ToolRunner:
    def __init__(self, context: RunContext, media: MediaLoader, store: StoreResult) -> None:
        self._context = context
        self._media = media
        self._store = store
        self._failures: Counter[tuple[str, str]] = Counter()

    async def run(self, calls: list[ToolCall]) -> None:
        """If this raises, the caller must store a result for each call that does not have one yet."""
        before = self._failures.copy()
        if len(calls) == 1:
            self._store_outcome(0, calls[0], await self._run(0, calls[0], []))
        else:
            await self._run_concurrently(calls)
        for key in self._failures:  # Identical calls within one round count as one failure.
            self._failures[key] = min(self._failures[key], before[key] + 1)
        for (name, _), count in self._failures.most_common(1):
            if count >= STOP_AFTER_FAILURES:
                raise HostError(
                    "max_iterations",
                    f'The model was stopped: it made the same failing call to "{name}" {count} times.',
                )

    async def _run_concurrently(self, calls: list[ToolCall]) -> None:
        started: list[tuple[OrderKey, asyncio.Task[Message | HostError]]] = []
        for index, call in enumerate(calls):
            order_key = self._context.tools.order_key(self._context, call)
            earlier = [
                task for other, task in started if all(a == b for a, b in zip(order_key, other, strict=False))
            ]
            started.append((order_key, asyncio.create_task(self._run(index, call, earlier))))
        tasks, stored = [task for _, task in started], 0
        try:
            while stored < len(tasks):
                running = {task for task in tasks if not task.done()} or tasks
                done, _ = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
                for task in done:
                    task.result()  # A timeout ends the turn at once, without waiting for earlier calls.
                while stored < len(tasks) and tasks[stored].done():
                    self._store_outcome(stored, calls[stored], tasks[stored].result())
                    stored += 1
        except BaseException as cause:
            failure = explain(cause)
            for task in tasks:
                task.cancel()
            for index, task in enumerate(tasks[stored:], stored):  # Keep the results of finished calls.
                finished = task.done() and not task.cancelled() and not task.exception()
                self._store_outcome(index, calls[index], task.result() if finished else failure)
            raise

    async def _run(
        self, index: int, call: ToolCall, earlier: list[asyncio.Task[Message | HostError]]
    ) -> Message | HostError:
        for task in earlier:
            await task
        self._context.turn.emit(ToolUpdate(index, "running"))
        try:
            return await self._message(call, await self._context.tools.run(self._context, call))
        except ToolTimeoutError:
            raise
        except HostError as error:
            return error

    def _store_outcome(self, index: int, call: ToolCall, outcome: Message | HostError) -> None:
        key = (call.name, call.arguments)
        if isinstance(outcome, Message):
            answer = outcome
            del self._failures[key]
        else:
            self._failures[key] += 1
            repeated = self._failures[key] >= WARN_AFTER_FAILURES
            advice = " This same call has failed before. Do not repeat it." if repeated else ""
            answer = failed_call(call, outcome.message + advice)
        self._store(index, call, answer)

    async def _message(self, call: ToolCall, result: Result) -> Message:
        if isinstance(result, str):
            return Message("tool", result, toolCallId=call.id)
        if isinstance(result, Pinned):
            private = Private(pinned=result.key)
        else:
            private = Private(tuple([await self._media.from_tool(entry) for entry in result.attachments]))
        return Message("tool", result.content, toolCallId=call.id, private=private)
