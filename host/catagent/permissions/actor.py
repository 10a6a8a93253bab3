"""On whose behalf something is done."""

from dataclasses import dataclass, field

from catagent.storage.scripts import Script

USER = "user"
"""The owner of what the user does by hand. Script ids are hexadecimal, so none can be this."""


@dataclass(frozen=True, slots=True)
class Window:
    """The kind of browser window in which work started. The work stays in windows of that kind."""

    cookie_store: str = ""
    """The browser's id of its cookie store, such as a Firefox container's. Empty for the default one."""
    private: bool = False


@dataclass(frozen=True, slots=True)
class Actor:
    """Made for each call of a script or the user. Tools, SkillScripts and sub-agents get their starter's."""

    script: Script | None = None
    tab: int | None = None
    """Where the call came from."""
    window: Window = Window()
    allowed_once: dict[tuple[str, str], int] = field(default_factory=dict)
    """The level allowed for this call only, by kind and subject."""

    @property
    def owner(self) -> str:
        return self.script.id if self.script else USER

    @property
    def label(self) -> str:
        return f"The script “{self.script.name[:80]}”" if self.script else "Your own conversation"
