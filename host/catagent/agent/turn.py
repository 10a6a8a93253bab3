"""One turn: ask the model, run the tools it wants, and ask again until it wants none."""

import time

from msgspec import UNSET

from catagent.agent.active_turns import LiveTurn
from catagent.agent.compaction import Compactor
from catagent.agent.conversation import Conversation
from catagent.agent.exchange import Means, Prompt, Reply
from catagent.agent.media import MediaLoader
from catagent.agent.model_client import ModelClient, counted_or_estimated
from catagent.agent.prompt import system_prompt
from catagent.agent.structured import SchemaMismatchError, instruction
from catagent.agent.tokens import request_tokens
from catagent.agent.tool_runner import ToolRunner
from catagent.agent.tools import failed_call
from catagent.errors import HostError
from catagent.log import explain, logger
from catagent.providers.errors import RejectionError
from catagent.providers.profile import Profile
from catagent.providers.request import Request
from catagent.providers.response import Response
from catagent.types.events import BlockReady, NewMessage, Started, ToolUpdate
from catagent.types.history import is_blank, with_outcome
from catagent.types.messages import MediaBlock, Message, Private, Thinking, ToolCall, blocks_of, text_of

CUT_OFF = {
    "length": "The answer was cut off at the model's output limit.",
    "filter": "The answer was cut off by the provider's content filter.",
}


class Turn:
    def __init__(self, conversation: Conversation, prompt: Prompt, means: Means) -> None:
        """Raises if the turn cannot be accepted, and then nothing is stored."""
        conversation.refuse_if_busy()
        self._conversation = conversation
        self._prompt = prompt
        self._means = means
        self.live = LiveTurn()
        emit = self._emit = self.live.emit
        self._client = ModelClient(means.account, emit)
        self._compactor = Compactor(conversation, self._client)
        self._media = MediaLoader(means.attachments, conversation.owner)
        self._tool_runner = ToolRunner(means.tools, self._media, emit, self._answer)
        self._private = self._read_prompt()
        self._thinking: list[str] = []
        self._calls: list[ToolCall] = []

    async def run(self) -> Reply:
        with self._means.running.track(self._conversation):
            return await self._run()

    async def _run(self) -> Reply:
        conversation = self._conversation
        async with conversation.exclusive():
            self._start = time.monotonic()
            if self._prompt.schema is not None:
                await self._means.validator.check(self._prompt.schema)
            # Fixed for the turn, even if the conversation is given other options meanwhile.
            self._settings = conversation.settings
            left_open = conversation.history.unanswered_calls().values()
            self._question = Message("user", self._prompt.content, private=self._private)
            self._append(
                *(failed_call(call, "The host stopped before this call finished.") for call in left_open),
                self._question,
            )
            conversation.live = self.live
            self._emit(Started(conversation.title, self._settings.model))
            try:
                for warning in (*self._media.warnings, *self._means.tools.warnings):
                    self._client.warn(warning)
                reply = await self._rounds()
            except BaseException as cause:
                error = explain(cause)
                try:
                    raise self._fail(error) from cause
                finally:
                    # A copy, without the frames, which hold requests.
                    self.live.end(HostError(error.code, error.message))
            self.live.end(reply)
            return reply

    def _read_prompt(self) -> Private:
        blocks = [block for block in blocks_of(self._prompt.content) if isinstance(block, MediaBlock)]
        if not blocks and not text_of(self._prompt.content).strip():
            raise HostError("invalid_argument", "The message is empty. Give the model some text.")
        model_id = self._conversation.settings.model
        media = tuple(
            self._media.from_block(
                block, self._means.account.gateway.profile(model_id), or_note=self._means.tools.reads_files
            )
            for block in blocks
        )
        return Private(media, "" if self._prompt.schema is None else instruction(self._prompt.schema))

    async def _rounds(self) -> Reply:
        profile = self._means.account.gateway.profile(self._settings.model)
        request = self._request(profile)
        rounds, repaired = 0, False
        while True:
            message = self._message(profile, request, await self._ask(profile, request))
            if message.toolCalls:
                await self._run_tools(message, allowed=rounds < self._settings.maxIterations)
                rounds += 1
            else:
                try:
                    return self._finish(message, await self._data(message))
                except SchemaMismatchError as mismatch:
                    self._ask_for_repair(message, str(mismatch), allowed=not repaired)
                    repaired = True
            self._emit(NewMessage())

    def _request(self, profile: Profile) -> Request:
        tools, prompts = self._means.tools.specs, self._means.tools.prompts
        if tools and not profile.can("tools"):
            if self._means.tools.asked_for:
                self._client.warn(f'Model "{profile.model.id}" cannot call tools, so it was offered none.')
            tools, prompts = [], []
        return Request(
            system_prompt(self._conversation, prompts),
            self._conversation.history,
            tools,
            self._conversation.read_copy,
            cache=self._settings.cache,
            temperature=self._prompt.temperature,
            max_tokens=self._prompt.maxTokens,
            reasoning=self._prompt.reasoning,
            schema=self._prompt.schema,
            needs_tools=self._means.tools.asked_for,
        )

    async def _ask(self, profile: Profile, request: Request) -> Response:
        await self._compactor.make_room(profile, request)
        try:
            return await self._client.ask(profile, request, self._emit)
        except HostError as error:
            # The window is smaller than we thought: at most what we sent.
            window = min(profile.window, request_tokens(request))
            if error.code != "context_too_large" or not await self._compactor.compact(profile, window):
                raise
        return await self._client.ask(profile, request, self._emit)

    def _message(self, profile: Profile, request: Request, response: Response) -> Message:
        content, media = self._media.from_model(response.text, response.images)
        used = counted_or_estimated(request, response)
        tokens = used.inputTokens + used.outputTokens
        thinking = response.thinking
        message = Message(
            "assistant",
            content,
            thinking=Thinking(thinking) if thinking else None,
            toolCalls=response.calls or None,
            modelId=profile.model.id,
            warning=CUT_OFF.get(response.finish),
            private=Private(media, origin=profile.origin, replay=response.replay, tokens=tokens),
        )
        if response.finish == "filter" and is_blank(message) and not message.toolCalls:
            raise HostError(
                "api_error", "The provider's content filter withheld the answer. Reword the request."
            )
        self._thinking.append(thinking)
        for block in blocks_of(content):
            if isinstance(block, MediaBlock):
                self._emit(BlockReady(block))
        return message

    async def _run_tools(self, message: Message, *, allowed: bool) -> None:
        self._append(message)
        if not allowed:
            raise HostError(
                "max_iterations",
                f"The model still wanted tools after {self._settings.maxIterations} rounds. "
                "Raise `maxIterations`, or give it a smaller task.",
            )
        if not message.warning:
            await self._tool_runner.run(message.toolCalls or [])
            return
        # Arguments that happen to parse may still be incomplete.
        for index, call in enumerate(message.toolCalls or ()):
            self._answer(index, call, failed_call(call, f"The call was not run. {message.warning}"))

    def _answer(self, index: int, call: ToolCall, answer: Message) -> None:
        self._append(answer)
        self._report(index, call, answer)

    def _report(self, index: int, call: ToolCall, answer: Message) -> None:
        outcome = with_outcome(call, answer)
        self._calls.append(outcome)
        self._emit(ToolUpdate(index, outcome.status or "error", outcome.result, outcome.attachments))

    async def _data(self, message: Message) -> object:
        if self._prompt.schema is None:
            return UNSET
        if message.warning:
            raise SchemaMismatchError("it was cut off")
        return await self._means.validator.read(self._prompt.schema, text_of(message.content))

    def _ask_for_repair(self, message: Message, problem: str, *, allowed: bool) -> None:
        self._append(message)
        if not allowed:
            raise HostError(
                "invalid_output", f"The model's answer does not fit `schema`, even corrected: {problem}."
            )
        self._append(
            Message("user", f"That answer does not fit the schema: {problem}. Give the corrected JSON alone.")
        )

    def _finish(self, message: Message, data: object) -> Reply:
        duration = self._close(message)
        self._append(message)
        self._client.warn(message.warning or "")
        thinking, warning = "".join(self._thinking), " ".join(self._client.warnings)
        usage = self._means.account.usage
        return Reply(
            message.content, usage, duration, thinking or None, self._calls or None, warning or None, data
        )

    def _fail(self, error: HostError) -> HostError:
        """Store the failure, after a result for each open call so that the history stays valid."""
        logger.warning("turn failed: %s, model %s", error.code, self._settings.model)
        history = self._conversation.history
        calls = history.unanswered_calls()
        answers = [failed_call(call, error.message) for call in calls.values()]
        at_fault = error.code == "context_too_large" or (
            isinstance(error, RejectionError) and self._private.media
        )
        record = Message(
            "assistant",
            "",
            error=error.message,
            errorCode=error.code,
            modelId=self._settings.model,
            private=Private(withdraws=bool(at_fault) and history.steps[-1].message is self._question),
        )
        self._close(record)
        self._conversation.append(*answers, record, limited=False)
        for (index, call), answer in zip(calls.items(), answers, strict=True):
            self._report(index, call, answer)
        failure = HostError(error.code, error.message)
        failure.details["usage"] = self._means.account.usage
        return failure

    def _close(self, message: Message) -> int:
        message.usage = self._means.account.usage
        message.durationMs = round((time.monotonic() - self._start) * 1000)
        return message.durationMs

    def _append(self, *messages: Message) -> None:
        self._conversation.append(*messages, copies=self._media.copies)
        self._media.copies.clear()
