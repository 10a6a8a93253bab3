"""A request to a model, independent of any provider's API format."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from catagent.storage.models import Level
from catagent.types.history import History
from catagent.types.messages import NO_OMISSIONS, Media, Omissions, ToolSpec

Effort = Literal["off", "low", "medium", "high"]


@dataclass(slots=True)
class Request:
    system: str
    history: History
    tools: list[ToolSpec] = field(default_factory=list)
    read_copy: Callable[[str], bytes] = lambda name: b""
    """Reads the conversation's stored copy of an attachment, given the name in `Media.copy`."""
    cache: bool = False
    temperature: float | None = None
    max_tokens: int | None = None
    reasoning: Level | None = None
    schema: dict[str, Any] | None = None
    """A JSON Schema for the provider to enforce, if it can. The prompt also describes the schema."""
    needs_tools: bool = True
    """False if `tools` holds only built-in tools, which can be dropped if the model rejects them."""
    replay: bool = True
    """Whether to send the model its own earlier reasoning and signatures."""
    omissions: Omissions = NO_OMISSIONS
    token_ratio: float = 1
    """The factor by which estimates of this request's tokens are corrected."""
    room: int | None = None
    """How many tokens of the context window are left for the answer, if the server checks that."""
    continuation: str | None = None
    """The token with which the provider resumes an unfinished answer to this request."""
    body_fields: dict[str, Any] = field(default_factory=dict)
    """The fields that were last sent for this request. They are set by the writer."""

    def size_of(self, media: Media) -> int:
        """Return the size of a file as it is sent, which for a scaled image is not the attachment's size."""
        sizes, name = self.history.file_sizes, media.copy or ""
        if name not in sizes:
            sizes[name] = len(self.read_copy(name))
        return sizes[name]
