"""A conversation's messages in memory, and the part of them that a model is sent."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from msgspec.structs import replace

from catagent import limits
from catagent.types.messages import NO_PRIVATE, Message, ToolCall, text_of

STOPPED_NOTE = "[The answer was stopped here, before it was complete.]"


class Step(NamedTuple):
    """A message with the results of its tool calls. They are sent, and summarised, only together."""

    message: Message
    results: list[Message]
    position: int


Encode = Callable[[Step, Step | None, bool], bytes]
"""Takes a step, the one before it, and whether it is the last."""


class History:
    def __init__(self, *messages: Message) -> None:
        self.messages: list[Message] = []
        self.steps: list[Step] = []
        """What a model may see: the latest summary, if there is one, and what follows it."""
        self.pinned: dict[str, Message] = {}
        """The latest pinned result of each key, summarised or not."""
        self.size = 0
        """About the bytes of all its text, and of the media in `steps`."""
        self._encoded: list[bytes] = []
        self._encoded_for: object = None
        self.extend(messages)

    def extend(self, messages: Iterable[Message]) -> None:
        for message in messages:
            self._take(message, len(self.messages))
            self.messages.append(message)
            self.size += size_of(message)

    def encoded(self, key: object, encode: Encode) -> list[bytes]:
        """The steps in a wire format. While `key` stays the same, earlier ones are not encoded again."""
        steps = self.steps
        if key != self._encoded_for:
            self._encoded, self._encoded_for = [], key
        last = len(steps) - 1
        del self._encoded[last:]
        for at in range(len(self._encoded), len(steps)):
            self._encoded.append(encode(steps[at], steps[at - 1] if at else None, at == last))
        return [*self._encoded[:last], self._encoded.pop()]

    def unanswered_calls(self) -> dict[int, ToolCall]:
        """The last round's calls that have no result yet, by index. Results are stored in call order."""
        for answered, message in enumerate(reversed(self.messages)):
            if message.role != "tool":
                return dict(enumerate((message.toolCalls or [])[answered:], answered))
        return {}

    def public(self) -> list[Message]:
        """The messages as `getMessages` gives them, each call with its outcome."""
        view = []
        for position, message in enumerate(self.messages, 1):
            if calls := message.toolCalls:
                # By position, since some providers use one id in every round.
                answers = iter(self.messages[position : position + len(calls)])
                message = replace(message, toolCalls=[with_outcome(c, next(answers, None)) for c in calls])
            view.append(replace(message, private=NO_PRIVATE))
        return view

    def _take(self, message: Message, position: int) -> None:
        step = Step(message, [], position)
        if (keeps := message.private.keeps) is not None:
            kept = [old for old in self.steps if old.position >= keeps and not is_summary(old)]
            self._let_go(old for old in self.steps if old.position < keeps)
            self.steps, self._encoded = [step, *kept], []
        elif message.role == "tool":
            self.steps[-1].results.append(message)
            if message.private.pinned:
                self.pinned[message.private.pinned] = message
        elif message.private.withdraws:
            self._let_go([self.steps.pop()])
        # Providers refuse an empty assistant message, such as a failed turn's record.
        elif message.toolCalls or not is_blank(message):
            if message.stopped:
                step = Step(replace(message, content=f"{message.content}\n\n{STOPPED_NOTE}"), [], position)
            self.steps.append(step)

    def _let_go(self, steps: Iterable[Step]) -> None:
        self.size -= sum(_media_size(message) for step in steps for message in (step.message, *step.results))


def size_of(message: Message) -> int:
    size = limits.PACKET_BYTES + len(text_of(message.content)) + len(message.private.instruction)
    if message.thinking:
        size += len(message.thinking.content)
    if message.toolCalls:
        size += sum(len(call.arguments) for call in message.toolCalls)
    return size + _media_size(message) if message.private.media else size


def _media_size(message: Message) -> int:
    return sum(media.attachment.size for media in message.private.media if media.copy)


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
