"""On whose behalf something is done."""

from dataclasses import dataclass, field

from catagent.permissions.data_flow import DataFlow

USER = "user"
"""The owner of what the user does by hand. Script ids are hexadecimal, so no script can have this id."""
SKILL_PREFIX = "skill:"
"""Comes before a skill's name where that skill holds permissions of its own."""


@dataclass(frozen=True, slots=True)
class Window:
    """The kind of browser window in which work started. The work stays in windows of that kind."""

    cookie_store: str = ""
    """The browser's id of its cookie store, such as a Firefox container's. Empty for the default one."""
    private: bool = False


@dataclass(frozen=True, slots=True)
class Actor:
    """The identity that permissions are checked against. Each call of a script or the user gets a new one.

    Tools, sub-agents and SkillScripts inherit it from the call that started them. It holds no permissions
    itself: those are read from the database each time they are needed, so a change applies at once.
    """

    owner: str = USER
    tab: int | None = None
    """The tab that the call came from."""
    window: Window = Window()
    skills: tuple[str, ...] = ()
    """The skills through whose scripts the owner is acting, outermost first."""
    task: str = ""
    """The name of the scheduled task that is running, if any."""
    flow: DataFlow | None = None
    """Set when a model is in charge. It tracks what the model's conversation has read."""
    allowed_once: dict[tuple[str, ...], int] = field(default_factory=dict)
    """The level that "Allow once" has granted for the rest of this call, by question."""

    @property
    def is_user(self) -> bool:
        """Whether the user's exemptions apply. They never extend to a skill's code."""
        return self.owner == USER and not self.skills

    @property
    def is_unattended(self) -> bool:
        """Whether this is the user's own work, but started by a task or a skill and not by hand."""
        return self.owner == USER and bool(self.task or self.skills)
