"""A conversation's messages in memory."""

from collections.abc import Callable, Hashable

from msgspec.structs import replace

from catagent.messages import Message, ToolCall, text_of


class History:
    def __init__(self) -> None:
        self.messages: list[Message] = []
        self._encoded: list[bytes] = []
        self._encoded_for: Hashable = None
        self._encoded_count = 0

    def sendable(self, start: int = 0) -> list[Message]:
        """The messages that a model may see."""
        # An empty assistant message is a failed turn's record or an empty answer. Providers refuse both.
        return [m for m in self.messages[start:] if m.role != "assistant" or m.content or m.toolCalls]

    def encoded(self, key: Hashable, encode: Callable[[Message], bytes]) -> list[bytes]:
        """The sendable messages. While `key` stays the same, each is encoded only once."""
        if key != self._encoded_for:
            self._encoded, self._encoded_for, self._encoded_count = [], key, 0
        self._encoded += map(encode, self.sendable(self._encoded_count))
        self._encoded_count = len(self.messages)
        return self._encoded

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
            view.append(replace(message, private=None) if message.private else message)
        return view


def with_outcome(call: ToolCall, answer: Message | None) -> ToolCall:
    if answer is None:
        return replace(call, status="pending")
    failed = answer.private is not None and answer.private.failed
    return replace(call, result=text_of(answer.content), status="error" if failed else "completed")
