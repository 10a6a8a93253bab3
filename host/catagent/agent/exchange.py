"""What a turn is given, and what it gives."""

from dataclasses import dataclass
from typing import Annotated, Any

from msgspec import UNSET, Meta, Struct

from catagent.agent.active_turns import ActiveTurns
from catagent.agent.model_client import Account
from catagent.agent.structured import Validator
from catagent.agent.tools import Toolset
from catagent.providers.request import Effort
from catagent.storage.attachments import AttachmentStore
from catagent.types.messages import Content, ToolCall, Usage


class Prompt(Struct, kw_only=True):
    """What `chat` is given."""

    content: Content
    schema: dict[str, Any] | None = None
    temperature: Annotated[float, Meta(ge=0, le=2)] | None = None
    maxTokens: Annotated[int, Meta(ge=1)] | None = None
    reasoning: Effort | None = None


class Reply(Struct, omit_defaults=True):
    """What `chat` resolves with."""

    content: Content
    usage: Usage
    durationMs: int
    thinking: str | None = None
    toolCalls: list[ToolCall] | None = None
    warning: str | None = None
    data: Any = UNSET


@dataclass(frozen=True, slots=True)
class Means:
    """What a turn works with."""

    account: Account
    attachments: AttachmentStore
    validator: Validator
    running: ActiveTurns
    tools: Toolset
