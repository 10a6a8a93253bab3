"""catagent install, uninstall and try"""

import click

from catagent.app import App
from catagent.cli.output import say, show
from catagent.cli.running import run, with_app
from catagent.storage.folder import data_folder


@click.command()
@with_app
async def install(app: App) -> None:
    """Register the host with every browser found."""
    from catagent.setup.browsers import known_browsers
    from catagent.setup.bundled import EXTENSION
    from catagent.setup.registration import Registration

    browsers = [browser for browser in known_browsers() if browser.installed]
    for path in Registration(data_folder()).add(place for browser in browsers for place in browser.hosts):
        show(f"Wrote {path}")
    show(f"Data is kept in {data_folder()}")
    if not browsers:
        show("\nNo Chromium-family browser was found. Install one, then run this again.")
        return
    show(
        f"\nRegistered with {', '.join(browser.name for browser in browsers)}. Left to do in the browser:\n"
        "  1. Open chrome://extensions and switch on Developer mode.\n"
        f"  2. Choose “Load unpacked” and pick {EXTENSION}\n"
        "  3. In the extension's Details, switch on “Allow User Scripts”.\n"
        "Or skip these: `catagent browser` starts a separate profile that is ready."
    )
    if not app.models.all():
        show("Then add a model: `catagent model add --help`.")


@click.command()
@click.option(
    "--purge", "with_data", is_flag=True, help="Also delete conversations, scripts, models and keys."
)
@run
async def uninstall(with_data: bool) -> None:
    """Take the host out of every browser. Your data stays unless you ask."""
    from catagent.setup.browsers import known_browsers
    from catagent.setup.purge import purge
    from catagent.setup.registration import Registration

    data = data_folder()
    removed = Registration(data).remove(place for browser in known_browsers() for place in browser.hosts)
    for item in removed + (await purge(data) if with_data else []):
        show(f"Removed {item}")
    if not with_data:
        show(f"Kept your data in {data}, and your keys in the keyring. --purge deletes them.")
    show("Left to do in the browser: remove the extension on chrome://extensions.")


@click.command("try")
@with_app
async def trial(app: App) -> None:
    """Watch an example script answer on a sample page. Your settings stay as they are."""
    from catagent.setup.trial import choose_model, run_trial

    await run_trial(choose_model(app, say), say, lambda answer: show(f"The userscript received:\n{answer}"))


COMMANDS = (install, uninstall, trial)
