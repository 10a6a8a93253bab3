"""Separates reasoning that a model writes into its text as <think>…</think>."""

from collections.abc import Callable

from catagent.providers.response import Response

OPEN = "<think>"
CLOSE = "</think>"


class ThinkTags:
    """Only a block that opens the answer is reasoning. Further on, the tag is the model's own text."""

    def __init__(self, response: Response, *, inside: bool = False) -> None:
        """`inside` is for a model whose prompt already ends with the opening tag."""
        self._response = response
        self._held = ""
        self._inside = inside
        self.feed: Callable[[str], None] = self._in_block if inside else self._at_start

    def flush(self) -> None:
        (self._response.add_thinking if self._inside else self._response.add_text)(self._held)
        self._held = ""

    def _at_start(self, text: str) -> None:
        self._held += text
        start = self._held.lstrip()
        if start.startswith(OPEN):
            self._held, self._inside, self.feed = "", True, self._in_block
            self.feed(start.removeprefix(OPEN))
        elif not OPEN.startswith(start):
            self.flush()
            self.feed = self._response.add_text

    def _in_block(self, text: str) -> None:
        thought, closed, rest = (self._held + text).partition(CLOSE)
        self._held = ""
        if closed:
            self._response.add_thinking(thought)
            self._inside, self.feed = False, self._after_block
            self.feed(rest)
            return
        tag = thought.rfind("<")
        if tag >= 0 and CLOSE.startswith(thought[tag:]):
            thought, self._held = thought[:tag], thought[tag:]
        self._response.add_thinking(thought)

    def _after_block(self, text: str) -> None:
        if text := text.lstrip():
            self.feed = self._response.add_text
            self.feed(text)
