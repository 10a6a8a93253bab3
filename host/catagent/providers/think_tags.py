"""Separates reasoning that a model writes into its text as <think>…</think>."""

from collections.abc import Callable

from catagent.providers.response import Response

OPEN = "<think>"
CLOSE = "</think>"


class ThinkTags:
    """Splits streamed text into reasoning and answer.

    Only a <think> block at the very start counts as reasoning. Later tags are part of the answer.
    """

    def __init__(self, response: Response, *, inside: bool = False) -> None:
        """Pass `inside` if the model's prompt already ends with the opening tag."""
        self._response = response
        self._pending = ""
        self._inside = inside
        self.feed: Callable[[str], None] = self._in_block if inside else self._at_start

    def flush(self) -> None:
        (self._response.add_thinking if self._inside else self._response.add_text)(self._pending)
        self._pending = ""

    def _at_start(self, text: str) -> None:
        self._pending += text
        start = self._pending.lstrip()
        if start.startswith(OPEN):
            self._pending, self._inside, self.feed = "", True, self._in_block
            self.feed(start.removeprefix(OPEN))
        elif not OPEN.startswith(start):
            self.flush()
            self.feed = self._response.add_text

    def _in_block(self, text: str) -> None:
        thought, closed, rest = (self._pending + text).partition(CLOSE)
        self._pending = ""
        if closed:
            self._response.add_thinking(thought)
            self._inside, self.feed = False, self._after_block
            self.feed(rest)
            return
        tag = thought.rfind("<")
        if tag >= 0 and CLOSE.startswith(thought[tag:]):
            thought, self._pending = thought[:tag], thought[tag:]
        self._response.add_thinking(thought)

    def _after_block(self, text: str) -> None:
        if text := text.lstrip():
            self.feed = self._response.add_text
            self.feed(text)
