"""Holds a conversation's messages in memory, and tracks which of them are sent to the model."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from msgspec.structs import replace

from catagent import limits
from catagent.types.messages import NO_PRIVATE, Message, Omissions, ToolCall, text_of

STOPPED_NOTE = "[The answer was stopped here, before it was complete.]"

# Every request repeats all earlier tool results, so old large ones are replaced by stubs. That changes
# the start of the request and makes the provider's cache miss, so it is done rarely and for many at a time.
LARGE_RESULT_BYTES = 1000
STUB_ABOVE_BYTES = 170_000
"""When the large results add up to this much, the older ones are replaced."""
KEPT_RESULT_BYTES = 64_000
"""How much of the newest large results is kept then. The latest round's results are always kept."""
STUB_CHARACTERS = 120
READ_RESULT_TOOL = "read_earlier_result"


class Step(NamedTuple):
    """A message and the results of its tool calls. They are always sent or summarised together."""

    message: Message
    results: list[Message]
    position: int


class _LargeResult(NamedTuple):
    step: Step
    position: int
    size: int


Encode = Callable[[Step, Step | None, bool], bytes]
"""Encodes a step. The arguments are the step, the previous step, and whether the step is the last."""


class History:
    def __init__(self, *messages: Message) -> None:
        self.messages: list[Message] = []
        self.steps: list[Step] = []
        """The steps that are sent to the model: the latest summary, if any, and everything after it."""
        self.pinned: dict[str, Message] = {}
        """The latest pinned tool result for each key, including results that have been summarised."""
        self.size = 0
        """The approximate size in bytes of all message text, plus the attachments in `steps`."""
        self.stubbed_at = 0
        """The position of the message at which results were last replaced by stubs, or 0."""
        self.has_files = False
        """Whether any message has an attachment that is not text."""
        self.file_sizes: dict[str, int] = {}
        """The sizes of the files that have been sent, by the name in `Media.copy`."""
        self.omissions: dict[str, Omissions] = {}
        """What is left out of requests, by the `origin` of the model."""
        self._large_results: list[_LargeResult] = []
        self._encoded: list[bytes] = []
        self._encoded_for: object = None
        self.extend(messages)

    def extend(self, messages: Iterable[Message]) -> None:
        for message in messages:
            self._update_steps(message, len(self.messages))
            self.messages.append(message)
            self.size += size_of(message)
            if message.private.media and any(media.kind != "text" for media in message.private.media):
                self.has_files = True
            if message.private.omissions:
                self.omissions[message.private.origin] = message.private.omissions

    def encoded(self, key: object, encode: Encode) -> list[bytes]:
        """Encode the steps for a provider. Earlier steps are cached for as long as `key` stays the same."""
        steps = self.steps
        if key != self._encoded_for:
            self._encoded, self._encoded_for = [], key
        last = len(steps) - 1
        del self._encoded[last:]
        for index in range(len(self._encoded), len(steps)):
            self._encoded.append(encode(steps[index], steps[index - 1] if index else None, index == last))
        return [*self._encoded[:last], self._encoded.pop()]

    def unanswered_calls(self) -> dict[int, ToolCall]:
        """Return the last round's tool calls that have no result yet, by index.

        This relies on results being stored in the same order as their calls.
        """
        for answered, message in enumerate(reversed(self.messages)):
            if message.role != "tool":
                return dict(enumerate((message.toolCalls or [])[answered:], answered))
        return {}

    def public(self) -> list[Message]:
        """Return the messages as `getMessages` shows them: calls include results, and `private` is empty."""
        view = []
        for position, message in enumerate(self.messages, 1):
            if calls := message.toolCalls:
                # Match results by position, because some providers reuse the same id in every round.
                answers = iter(self.messages[position : position + len(calls)])
                message = replace(message, toolCalls=[with_outcome(c, next(answers, None)) for c in calls])
            view.append(replace(message, private=NO_PRIVATE))
        return view

    def _update_steps(self, message: Message, position: int) -> None:
        step = Step(message, [], position)
        if (keeps := message.private.keeps) is not None:
            kept = [old for old in self.steps if old.position >= keeps and not is_summary(old)]
            self._subtract_media(old for old in self.steps if old.position < keeps)
            self.steps, self._encoded = [step, *kept], []
            self._large_results = [large for large in self._large_results if large.step.position >= keeps]
        elif message.role == "tool":
            self.steps[-1].results.append(message)
            if message.private.pinned:
                self.pinned[message.private.pinned] = message
            elif (size := len(text_of(message.content).encode())) >= LARGE_RESULT_BYTES:
                self._large_results.append(_LargeResult(self.steps[-1], position, size))
                self._stub_old_results(position)
        elif message.private.withdraws:
            self._subtract_media([self.steps.pop()])
        # Skip empty messages, such as the record of a failed turn. Providers reject them.
        elif message.toolCalls or not is_blank(message):
            if message.stopped:
                step = Step(replace(message, content=f"{message.content}\n\n{STOPPED_NOTE}"), [], position)
            self.steps.append(step)

    def _stub_old_results(self, position: int) -> None:
        """This depends only on the messages, so every process and every restart sends the same requests."""
        large, total = self._large_results, sum(result.size for result in self._large_results)
        if total <= STUB_ABOVE_BYTES:
            return
        while total > KEPT_RESULT_BYTES and large[0].step is not self.steps[-1]:
            step, result_position, size = large.pop(0)
            index = next(
                i for i, result in enumerate(step.results) if result is self.messages[result_position]
            )
            step.results[index] = _stub(step.results[index], result_position)
            self.stubbed_at, self._encoded = position, []
            total -= size

    def _subtract_media(self, steps: Iterable[Step]) -> None:
        self.size -= sum(_media_size(message) for step in steps for message in (step.message, *step.results))


def _stub(result: Message, position: int) -> Message:
    text = text_of(result.content)
    note = (
        f"[Shortened from {len(text)} characters. For the rest, call {READ_RESULT_TOOL} with id {position}.]"
    )
    return replace(result, content=f"{text[:STUB_CHARACTERS]}… {note}")


def size_of(message: Message) -> int:
    size = limits.PACKET_BYTES + len(text_of(message.content)) + len(message.private.instruction)
    if message.thinking:
        size += len(message.thinking.content)
    if message.toolCalls:
        size += sum(len(call.arguments) for call in message.toolCalls)
    return size + _media_size(message) if message.private.media else size


def _media_size(message: Message) -> int:
    return sum(media.sent_size for media in message.private.media if media.copy)


def is_summary(step: Step) -> bool:
    return step.message.private.keeps is not None


def is_blank(message: Message) -> bool:
    return not (message.private.media or text_of(message.content).strip())


def with_outcome(call: ToolCall, answer: Message | None) -> ToolCall:
    if answer is None:
        return replace(call, status="pending")
    return replace(
        call,
        result=text_of(answer.content),
        status="error" if answer.private.failed else "completed",
        attachments=[media.attachment for media in answer.private.media] or None,
    )
