"""What a model is asked, in no provider's format."""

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
    cache: bool = False
    temperature: float | None = None
    max_tokens: int | None = None
    reasoning: Effort | None = None
    schema: dict[str, Any] | None = None
    """For the provider to enforce if it can. The messages ask for it in words too."""
    needs_tools: bool = True
    """False if they are only the built-in ones."""
    replay: bool = True
    """Send the model its own earlier reasoning and signatures."""

    def drop_rejected_option(self, complaint: str) -> str | None:
        """Drop the setting that a provider's refusal is about, and return a warning, which may be empty.

        A script cannot know which model its user has, and the rules differ from one model to the next.
        None means that there is nothing left to drop.
        """

        def about(words: str) -> bool:
            return bool(re.search(words, complaint, re.I))

        if self.temperature is not None and about("temperature"):
            self.temperature = None
            return "The model refused `temperature`, so it was left out."
        if self.replay and about(r"signature|encrypted.content"):
            self.replay = False
            return ""
        if self.reasoning is not None and about("reason|think|effort"):
            self.reasoning = None
            return "The model refused `reasoning`, so it was left out."
        if self.tools and not self.needs_tools and about(_NO_TOOLS):
            self.tools = []
            return "The model refused the built-in tools, so they were left out."
        if self.schema is not None and about("schema|format|json|mime|grammar"):
            self.schema = None
            return ""
        return None
