"""What a model is asked, in no provider's format."""

from dataclasses import dataclass

from catagent.history import History
from catagent.messages import ToolSpec


@dataclass(frozen=True, slots=True)
class Request:
    system: str
    history: History
    tools: list[ToolSpec]
