"""Every permission question that the user can be asked."""

import re
from collections.abc import Sequence
from datetime import date
from enum import IntEnum

from msgspec import Struct, field
from msgspec.structs import replace

from catagent.net.addresses import host_of, is_private_host
from catagent.permissions.dialogs import Section

ALL_SITES = "*"
CONFIRM = "confirm"
TRANSFER = "transfer"
SHOWN_CHARACTERS = 1500

_STANDARD = {"once": "Allow once", "always": "Always allow", "never": "Always deny", "no": "Not now"}


class Level(IntEnum):
    """The levels of site consent. Each level includes the ones before it."""

    FETCH = 1
    READ = 2
    ACT = 3


_SITE_ACTIONS = {
    Level.FETCH: "send requests, without your cookies, to {}",
    Level.READ: "read your tabs on {}",
    Level.ACT: "act as you, signed in, on {}",
}


class Question(Struct, frozen=True):
    kind: str
    subject: str
    """With `kind` and `level`, this is what a remembered answer is stored under."""
    action: str
    """Completes the sentence "It wants to …"."""
    level: int = 0
    sections: Sequence[Section] = ()
    choices: dict[str, str] = field(default_factory=_STANDARD.copy)
    """The buttons' labels, by the answer that each one gives."""
    wider: "Question | None" = None
    """A question whose answer also settles this one. The choice "wider" says yes to it."""
    detail: str = ""
    """If set, "Allow once" covers only requests with the same detail."""
    ignores_trust: bool = False
    """Even a trusted script is asked."""
    per_skill: bool = False
    """A skill that runs for the user does not share the user's answer, and is asked separately."""


def _with_choice(choice: str, label: str) -> dict[str, str]:
    return {"once": _STANDARD["once"], "always": _STANDARD["always"], choice: label} | _STANDARD


def _shown(heading: str, text: str) -> list[Section]:
    """The start of the text, with the whole of a long one folded below it."""
    text = re.sub(r"\n\s*\n", "\n", text)  # Blank lines could push the rest out of view.
    if len(text) <= SHOWN_CHARACTERS:
        return [Section(heading, [text])]
    return [
        Section(heading, [f"{text[:SHOWN_CHARACTERS]}…"]),
        Section(f"All {len(text):,} characters", code=text),
    ]


def site(origin: str, level: Level) -> Question:
    action = _SITE_ACTIONS[level]
    question = Question("site", origin, action.format(origin), level)
    if is_private_host(host_of(origin)) or not origin.startswith("http"):
        note = Section("This address is on your computer or your private network.", warning=True)
        return replace(question, sections=[note])
    all_sites = Question("site", ALL_SITES, action.format("all public sites"), level)
    return replace(question, wider=all_sites, choices=_with_choice("wider", "Allow on all sites"))


def transfer(source: str, destination: str, text: str) -> Question:
    warning = Section(
        "A web page can trick a model into giving your data away. Allow this only if you expect it.",
        warning=True,
    )
    return Question(
        TRANSFER,
        f"{source} -> {destination}",
        f"send data from {source} to {destination}",
        sections=[*_shown("What would be sent", text), warning],
        choices=_with_choice("conversation", "Allow in this conversation"),
        detail=text,
    )


def in_conversation(transfer: Question, key: str, title: str) -> Question:
    """How the answer "Allow in this conversation" is stored. Clearing the conversation changes its `key`."""
    return Question("conversation", f"{key} {transfer.subject}", f"{transfer.action} in “{title}”")


def combined(questions: Sequence[Question]) -> Question:
    """One window for a site's consent and the transfers to it. What would be sent comes first."""
    transfers = [question for question in questions if question.kind == TRANSFER]
    if not transfers:
        return questions[0]
    pairs = [question.subject.rpartition(" -> ") for question in transfers]
    sections = [*transfers[0].sections]
    for other in (question for question in questions if question.kind != TRANSFER):
        sections += [Section(f"This also allows it to {other.action}."), *other.sections]
    action = f"send data from {' and '.join(source for source, *_ in pairs)} to {pairs[0][2]}"
    return replace(transfers[0], action=action, sections=sections)


def private_address(host: str) -> Question:
    return Question("private", host, f"reach {host}, which leads to your computer or your private network")


def connect(host: str) -> Question:
    note = Section("The script's header does not list this host under @connect.")
    return Question("connect", host, f"send requests, with your cookies, to {host}", sections=[note])


TAB_LIST = Question("tabs", "list", "see the addresses and titles of all your tabs")
EMPTY_TAB = Question("site", "about:blank", "run code in an empty tab, from where it can contact any site")
SEARCH = Question("search", "web", "search the web with your search engine")


def others_files(conversation: str, title: str, paths: Sequence[str]) -> Question:
    action = f"let the model in “{title}” overwrite or delete files that it did not create"
    return Question("files", conversation, action, sections=[Section("Files affected now", paths[:20])])


def mcp_reading(server_id: str, server: str) -> Question:
    return Question(
        "mcp", server_id, f"use the read-only tools of your MCP server “{server}”", per_skill=True
    )


def mcp_tool(server_id: str, server: str, tool: str, arguments: str) -> Question:
    """For a tool that is not marked read-only."""
    all_tools = Question("mcp", server_id, f"use all tools of your MCP server “{server}”", 1, per_skill=True)
    return Question(
        "mcp_tool",
        f"{server_id} {tool}",
        f"use the tool {tool} of your MCP server “{server}”",
        sections=[Section("This tool may change or delete things."), *_shown("Arguments", arguments)],
        choices=_with_choice("wider", "Allow all its tools"),
        wider=all_tools,
        per_skill=True,
    )


def mcp_call(call_id: str, server: str, tool: str, arguments: str) -> Question:
    """For a tool that the user has set to "ask"."""
    question = confirmation(call_id, f"run {tool} of “{server}”", "Run it", _shown("Arguments", arguments))
    return replace(question, ignores_trust=True)


def others_task(task_id: str, name: str) -> Question:
    action = f"be told when the task “{name}” fires, which is not its own"
    return Question("task", task_id, action, choices={"always": "Allow", "never": "Deny"})


def skill_secrets(skill: str) -> Question:
    action = f"use the skill “{skill}”, which works with secrets that you saved"
    return Question("skill", skill, action, per_skill=True)


def confirmation(subject: str, action: str, verb: str, sections: Sequence[Section] = ()) -> Question:
    """A question that is asked every time."""
    return Question(CONFIRM, subject, action, sections=sections, choices={"once": verb, "no": "Cancel"})


def more_tokens(budget: int, used: int) -> Question:
    """Each yes raises today's allowance to the next multiple of the budget."""
    today, level = date.today().isoformat(), used // budget
    total = (level + 1) * budget
    note = Section(f"It has used {used:,} tokens today. Its daily budget is {budget:,}.", warning=True)
    choices = {"always": f"Allow up to {total:,} today", "never": "Stop it for today"}
    action = f"go past its budget on {today}"
    return Question("budget", f"{today} {budget}", action, level, [note], choices, ignores_trust=True)
