"""A result that is too long to send is stored, and the model reads on where it wants to."""

import re

from catagent import jsontext, limits
from catagent.agent.media import Made
from catagent.agent.tools import Enclosed, Result
from catagent.storage.attachments import attachment_path
from catagent.tools.scene import Scene

LINE_CHARACTERS = 2000
_LINE = re.compile(rf"[^\n]{{1,{LINE_CHARACTERS}}}\n?|\n")


def lines_of(text: str) -> list[str]:
    """They join to `text` again. A very long line counts as several, so that it can be read in pages."""
    return _LINE.findall(text)


def room(scene: Scene) -> int:
    """The characters that a result may have: about a quarter of a small window."""
    window = scene.account.gateway.profile(scene.conversation.settings.model).window
    return max(min(limits.RESULT_CHARACTERS, window), LINE_CHARACTERS + 1)


def fitting(lines: list[str], characters: int) -> list[str]:
    for count, line in enumerate(lines):
        characters -= len(line)
        if characters < 0:
            return lines[:count]
    return lines


def bounded(scene: Scene, value: object) -> Result:
    """Any value as a result. An object's long `content` is cut in place, so that its other fields stay."""
    if isinstance(value, Enclosed):
        inner = bounded(scene, value.content)
        return (
            Enclosed(inner.content, inner.attachments + value.attachments)
            if isinstance(inner, Enclosed)
            else value
        )
    whole = value if isinstance(value, str) else jsontext.encode(value)
    fields = value if isinstance(value, dict) and "content" in value else {"content": whole}
    text: str = fields["content"]
    if len(text) <= LINE_CHARACTERS or len(text) <= (characters := room(scene)):
        return whole
    stored = scene.services.attachments.generate(scene.actor.owner, text.encode(), ".txt")
    start = fitting(lines_of(text[: characters + 2 * LINE_CHARACTERS]), characters)
    rest = {"path": attachment_path(stored), "offset": len(start) + 1, "totalCharacters": len(text)}
    cut = {**fields, "content": "".join(start), "truncated": True, "read_on_with_opfs_read": rest}
    return Enclosed(jsontext.encode(cut), [Made(attachmentId=stored)])
