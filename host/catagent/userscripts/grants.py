"""The `@grant` names that this version serves."""

CONVERSATION = "CAT.agent.conversation"

GRANTS = {
    CONVERSATION: "chat with your models, which may cost money",
    "GM_info": "read its own header",
    "GM.info": "read its own header",
    "unsafeWindow": "use the page's DOM, without the page's own variables",
}
"""What each allows, in the words shown to the user."""
