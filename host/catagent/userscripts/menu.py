"""The menu commands that running scripts have registered for the toolbar popup."""

from collections.abc import Callable
from typing import NamedTuple


class RegisteredCommand(NamedTuple):
    script: str
    tab: int | None
    label: str
    access_key: str
    run: Callable[[], None]


class Menu:
    def __init__(self) -> None:
        self.commands: dict[str, RegisteredCommand] = {}

    def entries(self, script: str, tab: int) -> dict[str, RegisteredCommand]:
        """Return a script's commands in a tab. A command registered by several frames is listed once."""
        first: dict[str, tuple[str, RegisteredCommand]] = {}
        for key, command in self.commands.items():
            if (command.script, command.tab) == (script, tab):
                first.setdefault(command.label, (key, command))
        return dict(first.values())
