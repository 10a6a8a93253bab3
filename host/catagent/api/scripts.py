"""Tells the extension which userscripts to run, and installs scripts from links that the user opens."""

from contextlib import suppress

from msgspec import Struct

from catagent.api.session import Context
from catagent.app import App
from catagent.errors import HostError, error_prefix
from catagent.permissions.dialogs import report
from catagent.storage.scripts import TOPIC
from catagent.userscripts import install
from catagent.userscripts.header import stored_header
from catagent.userscripts.registration import registration
from catagent.web.download import downloads_requested


class LinkParams(Struct):
    url: str
    language: str = ""
    byUser: bool = False
    """True if the user clicked or typed the URL, and False if a page navigated there by itself."""


class ScriptUrlParams(Struct):
    id: str
    url: str


async def watch(context: Context, params: Struct) -> None:
    """Emit the enabled scripts now and after every change, until cancelled."""
    scripts = context.app.scripts
    async for _ in context.app.changes.follow(TOPIC):
        context.call.emit([registration(scripts, script) for script in scripts.all() if script.enabled])


async def open_link(context: Context, params: LinkParams) -> None:
    """Show the install screen for a .user.js URL that a tab has opened."""
    app, source = context.app, install.locate(params.url)
    if (data := await fetch_link(app, params)) is None:
        return
    try:
        with error_prefix(source):
            candidate = install.read(source, data)
        await app.updater.install_if_confirmed(candidate, params.language)
    except HostError as error:
        await report(app.browser, "The script was not installed", error)


async def fetch_link(app: App, link: LinkParams) -> bytes | None:
    """Return None if the download fails or is a web page, such as GitHub's view of the file. The tab already
    shows those to the user.
    """
    with suppress(HostError), downloads_requested(by_user=link.byUser):
        data = (await app.web.download(link.url)).data
        return None if data.lstrip().startswith(b"<") else data
    return None


async def covers(context: Context, params: ScriptUrlParams) -> bool:
    return stored_header(context.app.scripts.get(params.id).header).url_rules.matches_url(params.url)
