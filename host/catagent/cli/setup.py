"""The `catagent install`, `uninstall`, `try`, `doctor` and `package` commands."""

import re
from pathlib import Path

import click

from catagent.app import App
from catagent.cli.output import json_option, say, show, show_json
from catagent.cli.runner import run, with_app
from catagent.storage.folder import data_folder


@click.command()
@click.option(
    "--extension-id",
    "ids",
    metavar="ID",
    multiple=True,
    help="Also allow the extension with this id, such as one installed from a store.",
)
@with_app
async def install(app: App, ids: tuple[str, ...]) -> None:
    """Register the host with every browser found."""
    from catagent.setup.browsers import known_browsers
    from catagent.setup.bundled import EXTENSION
    from catagent.setup.doctor import sandbox_problem
    from catagent.setup.packages import build_xpi
    from catagent.setup.registration import HostRegistration

    if not all(re.fullmatch("[a-p]{32}", each) for each in ids):
        raise click.UsageError("An extension id must be 32 letters from a to p.")
    allowed_ids: list[str] = [*dict.fromkeys([*app.preferences.get("extension ids", []), *ids])]
    app.preferences.put("extension ids", allowed_ids)
    all_browsers = known_browsers()
    browsers = [browser for browser in all_browsers if browser.installed]
    for path in HostRegistration(app.folder).add(
        (location for browser in browsers for location in browser.manifest_locations), allowed_ids
    ):
        show(f"Wrote {path}")
    show(f"Data is kept in {app.folder}")
    for problem in (sandbox_problem(browser) for browser in all_browsers if browser.sandbox):
        show(f"\nWarning: {problem.subject}: {problem.detail}\n  {problem.remedy}")
    if not browsers:
        show("\nNo usable browser was found. Install Chromium, Chrome or Firefox, then run this again.")
        return
    if names := [browser.name for browser in browsers if browser.family == "chromium"]:
        show(
            f"\nNext steps in {', '.join(names)}:\n"
            "  1. Open chrome://extensions and switch on Developer mode.\n"
            f"  2. Choose “Load unpacked” and pick {EXTENSION}\n"
            "  3. Follow the page that opens.\n"
            "To skip these steps, run `catagent browser`. "
            "It starts a separate profile that is already set up."
        )
    if names := [browser.name for browser in browsers if browser.family == "firefox"]:
        show(
            f"\nNext steps in {', '.join(names)}:\n"
            "  1. Open about:debugging#/runtime/this-firefox and choose “Load Temporary Add-on”.\n"
            f"  2. Pick {build_xpi(app.folder)}\n"
            "  3. Follow the page that opens. docs/install.md says how to keep the add-on after a restart."
        )
    show("\nIf anything fails, run `catagent doctor` to see why.")


@click.command()
@json_option
@run
async def doctor(as_json: bool) -> None:
    """Check that each browser can reach the host, and that the host can reach its models.

    The exit status is 0 only if a browser can reach the host.
    """
    from catagent.setup.doctor import run_checks

    reached, results = await run_checks(data_folder())
    if as_json:
        show_json({"reachable": reached, "findings": results})
    else:
        for result in results:
            show(f"{'ok     ' if result.ok else 'PROBLEM'}  {result.subject}: {result.detail}")
            if result.remedy:
                show(f"         {result.remedy}")
        show("A browser can reach the host." if reached else "No browser can reach the host.")
    if not reached:
        raise click.exceptions.Exit(1)


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), default="dist")
def package(folder: Path) -> None:
    """Build the extension's ZIP for Chromium's stores, and its XPI for Firefox."""
    from catagent.setup.packages import build_xpi, build_zip

    for build in (build_zip, build_xpi):
        show(f"Wrote {build(folder)}")


@click.command()
@click.option(
    "--purge", "with_data", is_flag=True, help="Also delete conversations, scripts, models and keys."
)
@run
async def uninstall(with_data: bool) -> None:
    """Unregister the host from every browser. Your data is kept, unless you add --purge."""
    from catagent.setup.browsers import known_browsers
    from catagent.setup.purge import purge
    from catagent.setup.registration import HostRegistration

    data = data_folder()
    removed = HostRegistration(data).remove(
        location for browser in known_browsers() for location in browser.manifest_locations
    )
    for item in removed:
        show(f"Removed {item}")
    if with_data:
        for item in await purge(data):
            show(f"Removed {item}")
    else:
        show(
            f"Kept your data in {data}, and your keys in the keyring. "
            "To delete them too, uninstall with --purge."
        )
    show("To finish, remove the extension in your browser.")


@click.command("try")
@with_app
async def trial(app: App) -> None:
    """Run an example script on a sample page. Your settings are not changed."""
    from catagent.setup.trial import choose_model, run_trial

    await run_trial(choose_model(app, say), say, lambda answer: show(f"The userscript received:\n{answer}"))


COMMANDS = (install, uninstall, trial, doctor, package)
