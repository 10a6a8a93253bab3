"""What the user is shown in a window that no page can draw or click."""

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
    """Shown folded."""
    warning: bool = False


class Field(Struct, frozen=True):
    """Asks for text. The choice then comes back as "choice:text"."""

    label: str
    options: Sequence[str]
    multiple: bool


class Dialog(Struct, frozen=True):
    title: str
    sections: Sequence[Section]
    choices: dict[str, str]
    """Each button's label, by the answer that it gives. The last is the safe one."""
    field: Field | None = None
    private: bool = False
    """It is about work that started in a private window."""


async def show(browser: Browser, dialog: Dialog) -> str:
    """The user's choice, or "" if they closed the window. Cancelling closes it."""
    return await browser.get(str, "dialog.show", dialog=dialog)


async def ask(browser: Browser, dialog: Dialog) -> str:
    """Like `show`, for what the user started themselves and may want to read at length."""
    with suppress(TimeoutError):
        return await asyncio.wait_for(show(browser, dialog), limits.INSTALL_SCREEN_SECONDS)
    return ""


async def report(browser: Browser, title: str, error: HostError) -> None:
    await ask(browser, Dialog(title, [Section(error.message, warning=True)], {"no": "Close"}))
