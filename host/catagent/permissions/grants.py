"""The `@grant` names that scripts and SkillScripts can have."""

from collections.abc import Iterable

CONVERSATION = "CAT.agent.conversation"
DOM = "CAT.agent.dom"
MODEL = "CAT.agent.model"
OPFS = "CAT.agent.opfs"
SKILLS = "CAT.agent.skills"
TASK = "CAT.agent.task"
REQUEST = "GM_xmlhttpRequest"
READ_VALUES = ("GM_getValue", "GM_listValues", "GM_addValueChangeListener")

GRANTS = {
    CONVERSATION: "chat with your models, which may cost money, and let them ask to use sites",
    DOM: "list your tabs, control those of the sites it runs on, and ask for other sites",
    MODEL: "see which models you have, without their keys",
    OPFS: "keep files of its own",
    SKILLS: "run your skills, and ask to install or remove skills",
    TASK: "schedule tasks that chat with your models while none of its pages is open",
    REQUEST: "send requests to other sites, with your cookies",
    **dict.fromkeys(
        (*READ_VALUES, "GM_setValue", "GM_deleteValue", "GM_removeValueChangeListener"),
        "keep values of its own",
    ),
    "GM_addStyle": "restyle the page",
    **dict.fromkeys(("GM_getResourceText", "GM_getResourceURL"), "read the files that come with it"),
    "GM_setClipboard": "write to your clipboard",
    **dict.fromkeys(
        ("GM_registerMenuCommand", "GM_unregisterMenuCommand"), "add commands to catagent's menu"
    ),
    "GM_notification": "show notifications",
    "GM_download": "save files to your downloads folder",
    "GM_openInTab": "open tabs",
    "GM_log": "write to the console",
    "GM_info": "read its own header",
    "unsafeWindow": "use the page's DOM (in Chromium, without the page's own variables)",
}
"""What each grant allows, as shown to the user."""

_BY_SPELLING = {grant.lower(): grant for grant in GRANTS}


def read_grants(written: Iterable[str]) -> tuple[str, ...]:
    """Normalise grants to their spelling in `GRANTS`, so `GM.x` becomes `GM_x`. Unknown ones are kept."""
    names = (_BY_SPELLING.get(name.lower().replace("gm.", "gm_"), name) for name in written)
    return tuple(dict.fromkeys(name for name in names if name.lower() != "none"))


def describe_grants(grants: Iterable[str]) -> list[str]:
    names: dict[str, list[str]] = {}
    for grant in dict.fromkeys(grants):
        if grant in GRANTS:
            names.setdefault(GRANTS[grant], []).append(grant)
    return [f"{words} ({', '.join(alike)})" for words, alike in names.items()]


def unsupported(grants: Iterable[str]) -> list[str]:
    return [
        f"@grant {grant} is not supported, so it is undefined." for grant in grants if grant not in GRANTS
    ]
