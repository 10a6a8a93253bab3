"""One method, and who may call it."""

from collections.abc import Awaitable, Callable
from enum import Enum, auto
from functools import cached_property
from typing import Any

import msgspec

from catagent.api.session import Context

Run = Callable[[Context, Any], Awaitable[object]]


class Only(Enum):
    EXTENSION = auto()
    """Its background and its pages, which act as the user."""
    SKILL_SCRIPTS = auto()


class Method:
    def __init__(self, needs: str | tuple[str, ...] | Only, run: Run) -> None:
        """`needs` is a grant, or several of which one is enough."""
        self.needs = (needs,) if isinstance(needs, str) else needs
        self.run = run

    @cached_property
    def params(self) -> msgspec.json.Decoder[Any]:
        """A call's parameters must have the type that the function gives its own."""
        return msgspec.json.Decoder(self.run.__annotations__["params"])
