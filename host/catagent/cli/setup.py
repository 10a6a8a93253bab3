"""catagent install, doctor, package, uninstall and try"""

import re
from pathlib import Path

import click

from catagent.app import App
from catagent.cli.output import json_option, say, show, show_json
from catagent.cli.runner import run, with_app
from catagent.storage.folder import data_folder


@click.command()
@click.option(
    "--extension-id", "ids", metavar="ID", multiple=True, help="Also allow a store's build of the extension."
)
@with_app
async def install(app: App, ids: tuple[str, ...]) -> None:
    """Register the host with every browser found."""
    from catagent.setup.browsers import known_browsers
    from catagent.setup.bundled import EXTENSION
    from catagent.setup.doctor import confinement_problem
    from catagent.setup.packages import build_xpi
    from catagent.setup.registration import HostRegistration

    if not all(re.fullmatch("[a-p]{32}", each) for each in ids):
        raise click.UsageError("An extension's id is 32 letters from a to p.")
    known: list[str] = [*dict.fromkeys([*app.preferences.get("extension ids", []), *ids])]
    app.preferences.put("extension ids", known)
    everything = known_browsers()
    browsers = [browser for browser in everything if browser.installed]
    for path in HostRegistration(app.folder).add(
        (place for browser in browsers for place in browser.hosts), known
    ):
        show(f"Wrote {path}")
    show(f"Data is kept in {app.folder}")
    for problem in (confinement_problem(browser) for browser in everything if browser.confined):
        show(f"\nWarning: {problem.subject}: {problem.detail}\n  {problem.remedy}")
    if not browsers:
        show("\nNo usable browser was found. Install Chromium, Chrome or Firefox, then run this again.")
        return
    if names := [browser.name for browser in browsers if browser.family == "chromium"]:
        show(
            f"\nLeft to do in {', '.join(names)}:\n"
            "  1. Open chrome://extensions and switch on Developer mode.\n"
            f"  2. Choose “Load unpacked” and pick {EXTENSION}\n"
            "  3. Follow the page that opens.\n"
            "Or skip these: `catagent browser` starts a separate profile that is ready."
        )
    if names := [browser.name for browser in browsers if browser.family == "firefox"]:
        show(
            f"\nLeft to do in {', '.join(names)}:\n"
            "  1. Open about:debugging#/runtime/this-firefox and choose “Load Temporary Add-on”.\n"
            f"  2. Pick {build_xpi(app.folder)}\n"
            "  3. Follow the page that opens. docs/install.md says how to keep it after a restart."
        )
    show("\nIf anything fails, `catagent doctor` says why.")


@click.command()
@json_option
@run
async def doctor(as_json: bool) -> None:
    """Check that each browser can reach the host, and that the host can reach its models.

    The exit status is 0 only if a browser can reach the host.
    """
    from catagent.setup.doctor import examine

    reached, findings = await examine(data_folder())
    if as_json:
        show_json({"reachable": reached, "findings": findings})
    else:
        for finding in findings:
            show(f"{'ok     ' if finding.ok else 'PROBLEM'}  {finding.subject}: {finding.detail}")
            if finding.remedy:
                show(f"         {finding.remedy}")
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
    """Take the host out of every browser. Your data stays unless you ask."""
    from catagent.setup.browsers import known_browsers
    from catagent.setup.purge import purge
    from catagent.setup.registration import HostRegistration

    data = data_folder()
    removed = HostRegistration(data).remove(place for browser in known_browsers() for place in browser.hosts)
    for item in removed + (await purge(data) if with_data else []):
        show(f"Removed {item}")
    if not with_data:
        show(f"Kept your data in {data}, and your keys in the keyring. --purge deletes them.")
    show("Left to do in the browser: remove the extension.")


@click.command("try")
@with_app
async def trial(app: App) -> None:
    """Watch an example script answer on a sample page. Your settings stay as they are."""
    from catagent.setup.trial import choose_model, run_trial

    await run_trial(choose_model(app, say), say, lambda answer: show(f"The userscript received:\n{answer}"))


COMMANDS = (install, uninstall, trial, doctor, package)
