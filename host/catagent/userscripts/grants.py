"""The `@grant` names that this version serves."""

CONVERSATION = "CAT.agent.conversation"
MODEL = "CAT.agent.model"
OPFS = "CAT.agent.opfs"

GRANTS = {
    CONVERSATION: "chat with your models, which may cost money",
    MODEL: "see which models you have, without their keys",
    OPFS: "keep files of its own",
    "GM_info": "read its own header",
    "GM.info": "read its own header",
    "unsafeWindow": "use the page's DOM, without the page's own variables",
}
"""What each allows, in the words shown to the user."""
