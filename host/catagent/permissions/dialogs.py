"""Describes the extension's dialog windows, which no web page can imitate or click, and shows them."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct

from catagent import limits
from catagent.errors import HostError
from catagent.net.browser import Browser


class Section(Struct, frozen=True, omit_defaults=True):
    heading: str
    items: Sequence[str] = ()
    code: str = ""
    """Long text, such as source code, which is collapsed at first."""
    warning: bool = False


class Field(Struct, frozen=True):
    """A text field. With one, the dialog returns "choice:text"."""

    label: str
    options: Sequence[str]
    multiple: bool


class Dialog(Struct, frozen=True):
    title: str
    sections: Sequence[Section]
    choices: dict[str, str]
    """The buttons' labels, by the answer that each one gives. The last button is the safe choice."""
    field: Field | None = None
    large: bool = False
    """The dialog shows text that the user must be able to read without scrolling."""
    private: bool = False
    """The dialog is about work that started in a private window."""


async def show(browser: Browser, dialog: Dialog) -> str:
    """The user's choice, or "" if they closed the window. Cancelling the call closes the window."""
    return await browser.get(str, "dialog.show", dialog=dialog)


async def ask(browser: Browser, dialog: Dialog) -> str:
    """Like `show`, with a long timeout for install screens that the user may want to read in full."""
    with suppress(TimeoutError):
        return await asyncio.wait_for(show(browser, dialog), limits.INSTALL_SCREEN_SECONDS)
    return ""


async def report(browser: Browser, title: str, error: HostError) -> None:
    await ask(browser, Dialog(title, [Section(error.message, warning=True)], {"no": "Close"}))
