"""A request to a model, independent of any provider's API format."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from catagent.types.history import History
from catagent.types.messages import ToolSpec

Effort = Literal["off", "low", "medium", "high"]

_NO_TOOLS = r"tool.choice|tools param|support.{0,20}(tool|function)|(tool|function).{0,40}(support|enabled)"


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
    reasoning: Effort | None = None
    schema: dict[str, Any] | None = None
    """A JSON Schema for the provider to enforce, if it can. The prompt also describes the schema."""
    needs_tools: bool = True
    """False if `tools` holds only built-in tools, which can be dropped if the model rejects them."""
    replay: bool = True
    """Whether to send the model its own earlier reasoning and signatures."""

    def drop_rejected_option(self, error_message: str) -> str | None:
        """Remove the option that a provider's error message mentions, so that the request can be retried.

        A script cannot know which model its user has, and models accept different options. Returns a warning
        for the script, "" if no warning is needed, or None if no option could be removed.
        """

        def mentions(pattern: str) -> bool:
            return bool(re.search(pattern, error_message, re.I))

        if self.temperature is not None and mentions("temperature"):
            self.temperature = None
            return "The model refused the `temperature` option, so it was left out."
        if self.replay and mentions(r"signature|encrypted.content"):
            self.replay = False
            return ""
        if self.reasoning is not None and mentions("reason|think|effort"):
            self.reasoning = None
            return "The model refused the `reasoning` option, so it was left out."
        if self.tools and not self.needs_tools and mentions(_NO_TOOLS):
            self.tools = []
            return "The model refused the built-in tools, so they were left out."
        if self.schema is not None and mentions("schema|format|json|mime|grammar"):
            self.schema = None
            return ""
        return None
