"""One turn: ask the model, run the tools it wants, and ask again until it wants none."""

import time

from msgspec import Struct

from catagent.agent.budget import Budget
from catagent.agent.conversation import Conversation
from catagent.agent.prompt import system_prompt
from catagent.agent.tools import Toolbox, failed_call
from catagent.errors import HostError
from catagent.events import Emit, NewMessage, Notice, Started, ToolUpdate
from catagent.history import with_outcome
from catagent.log import explain, logger
from catagent.messages import Content, Message, ToolCall, Usage, text_of
from catagent.providers.gateway import Gateway
from catagent.providers.request import Request
from catagent.providers.response import Response

CUT_OFF = {
    "length": "The answer was cut off at the model's output limit.",
    "filter": "The answer was cut off by the provider's content filter.",
}


class Reply(Struct, omit_defaults=True):
    """What `chat` resolves with."""

    content: Content
    usage: Usage
    durationMs: int
    thinking: str | None = None
    toolCalls: list[ToolCall] | None = None
    warning: str | None = None


class Turn:
    def __init__(
        self,
        conversation: Conversation,
        content: Content,
        tools: Toolbox,
        gateway: Gateway,
        budget: Budget,
        emit: Emit,
    ) -> None:
        """Raises if the turn cannot be accepted, and then nothing is stored."""
        if not text_of(content).strip():
            raise HostError("invalid_argument", "The message is empty. Give the model some text.")
        conversation.refuse_if_busy()
        budget.check()
        self._conversation = conversation
        self._content = content
        self._tools = tools
        self._gateway = gateway
        self._budget = budget
        self._emit = emit
        self._usage = Usage(0, 0)
        self._thinking: list[str] = []
        self._calls: list[ToolCall] = []

    async def run(self) -> Reply:
        conversation = self._conversation
        async with conversation.exclusive():
            self._start = time.monotonic()
            # Fixed for the turn, even if the conversation is given other options meanwhile.
            self._settings = conversation.settings
            left_open = conversation.history.unanswered_calls().values()
            conversation.append(
                *(failed_call(call, "The host stopped before this call finished.") for call in left_open),
                Message("user", self._content),
            )
            self._emit(Started(conversation.title, self._settings.model))
            try:
                return await self._rounds()
            except BaseException as cause:
                raise self._fail(explain(cause)) from cause

    async def _rounds(self) -> Reply:
        request = Request(system_prompt(self._conversation), self._conversation.history, self._tools.specs)
        rounds = 0
        while True:
            response = await self._ask(request)
            message = response.message(self._settings.model)
            if message.thinking:
                self._thinking.append(message.thinking.content)
            if not message.toolCalls:
                return self._finish(message, CUT_OFF.get(response.finish))
            self._conversation.append(message)
            if rounds == self._settings.maxIterations:
                raise HostError(
                    "max_iterations",
                    f"The model still wanted tools after {rounds} rounds. "
                    "Raise `maxIterations`, or give it a smaller task.",
                )
            await self._run_tools(message.toolCalls, CUT_OFF.get(response.finish))
            rounds += 1
            self._emit(NewMessage())

    async def _ask(self, request: Request) -> Response:
        self._budget.check()
        response = Response(self._emit)
        try:
            await self._gateway.ask(self._settings.model, request, response)
        finally:
            self._usage += response.usage or Usage(0, 0)
            if spent := response.usage or response.estimated_usage():
                self._budget.spend(self._settings.model, spent)
        return response

    async def _run_tools(self, calls: list[ToolCall], cut_off: str | None) -> None:
        for index, call in enumerate(calls):
            if cut_off:  # Arguments that happen to parse may still be incomplete.
                answer = failed_call(call, f"The call was not run. {cut_off}")
            else:
                self._emit(ToolUpdate(index, "running"))
                answer = await self._tools.run(call)
            self._conversation.append(answer)
            self._report(index, call, answer)

    def _report(self, index: int, call: ToolCall, answer: Message) -> None:
        outcome = with_outcome(call, answer)
        self._calls.append(outcome)
        self._emit(ToolUpdate(index, outcome.status or "error", outcome.result))

    def _finish(self, message: Message, warning: str | None) -> Reply:
        duration = self._close(message)
        self._conversation.append(message)
        if warning:
            self._emit(Notice(warning))
        thinking = "".join(self._thinking) or None
        return Reply(message.content, self._usage, duration, thinking, self._calls or None, warning)

    def _fail(self, error: HostError) -> HostError:
        """Store the failure, after a result for each open call so that the history stays valid."""
        logger.warning("turn failed: %s, model %s", error.code, self._settings.model)
        calls = self._conversation.history.unanswered_calls()
        answers = [failed_call(call, error.message) for call in calls.values()]
        record = Message(
            "assistant", "", error=error.message, errorCode=error.code, modelId=self._settings.model
        )
        self._close(record)
        self._conversation.append(*answers, record)
        for (index, call), answer in zip(calls.items(), answers, strict=True):
            self._report(index, call, answer)
        failure = HostError(error.code, error.message)
        failure.details["usage"] = self._usage
        return failure

    def _close(self, message: Message) -> int:
        message.usage = self._usage
        message.durationMs = round((time.monotonic() - self._start) * 1000)
        return message.durationMs
