"""Every question that the user can be asked about a permission."""

from collections.abc import Sequence
from datetime import date
from enum import IntEnum

from msgspec import Struct

from catagent.net.addresses import host_of, is_private_host
from catagent.permissions.dialogs import Section

EVERYWHERE = "*"
BUDGET = "budget"

_STANDING = {"once": "Allow once", "always": "Always allow", "never": "Always deny", "no": "Not now"}
_SITE = {"once": "Allow once", "always": "Always allow", "everywhere": "Allow on all sites"} | _STANDING


class Level(IntEnum):
    """Of site consent. Each includes those before it."""

    FETCH = 1
    READ = 2
    ACT = 3


_SITE_WORDS = {
    Level.FETCH: "send requests, without your cookies, to {}",
    Level.READ: "read your tabs on {}",
    Level.ACT: "act as you, signed in, on {}",
}


class Question(Struct, frozen=True):
    kind: str
    subject: str
    wish: str
    """Completes "It wants to …"."""
    level: int = 0
    sections: Sequence[Section] = ()
    choices: dict[str, str] = {}
    """Of the keys of `_SITE`. Default: `_STANDING`."""
    wide_wish: str = ""
    """The wish for all sites, if that can cover this one."""

    @property
    def offered(self) -> dict[str, str]:
        return self.choices or (_SITE if self.wide_wish else _STANDING)


def site(origin: str, level: Level) -> Question:
    words = _SITE_WORDS[level]
    private = is_private_host(host_of(origin)) or not origin.startswith("http")
    notes = [Section("This address is on your computer or your private network.", warning=True)]
    wide = "" if private else words.format("all public sites")
    return Question("site", origin, words.format(origin), level, notes if private else (), wide_wish=wide)


def private_address(host: str) -> Question:
    wish = f"reach {host}, which leads to your computer or your private network"
    return Question("private", host, wish)


def connect(host: str) -> Question:
    note = Section("Its header does not list this host under @connect.")
    return Question("connect", host, f"send requests, with your cookies, to {host}", sections=[note])


TAB_LIST = Question("tabs", "list", "see the addresses and titles of all your tabs")
SEARCH = Question("search", "web", "search the web with your search engine")


def others_files(conversation: str, title: str, paths: Sequence[str]) -> Question:
    wish = f"let the model in “{title}” overwrite or delete files that it did not create"
    return Question("files", conversation, wish, sections=[Section("This time", paths[:20])])


def mcp_server(server_id: str, name: str) -> Question:
    return Question("mcp", server_id, f"use the tools of your MCP server “{name}”")


def others_task(task_id: str, name: str) -> Question:
    choices = {"always": "Allow", "never": "Deny"}
    return Question(
        "task", task_id, f"be told when the task “{name}” fires, which is not its own", choices=choices
    )


def skill_secrets(skill: str) -> Question:
    return Question("skill", skill, f"use the skill “{skill}”, which works with secrets that you saved")


def confirmation(subject: str, wish: str, verb: str, sections: Sequence[Section] = ()) -> Question:
    """Asked each time."""
    return Question("confirm", subject, wish, sections=sections, choices={"once": verb, "no": "Cancel"})


def more_tokens(budget: int, used: int) -> Question:
    """Each yes is good for the next multiple of the budget, today."""
    today, level = date.today().isoformat(), used // budget
    total = (level + 1) * budget
    note = Section(f"It has used {used:,} tokens today. Its daily budget is {budget:,}.", warning=True)
    choices = {"always": f"Allow up to {total:,} today", "never": "Stop it for today"}
    return Question(BUDGET, f"{today} {budget}", f"go past its budget on {today}", level, [note], choices)
