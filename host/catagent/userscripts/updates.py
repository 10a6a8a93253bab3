"""Installs scripts from links and checks for updates, showing the install screen where it is needed."""

from contextlib import suppress
from pathlib import Path

from catagent.errors import HostError
from catagent.net.addresses import host_of, is_loopback, is_url
from catagent.net.browser import Browser
from catagent.permissions.dialogs import Dialog, Section, ask, report
from catagent.storage.scripts import Script, ScriptStore
from catagent.userscripts.describe import added_access, describe
from catagent.userscripts.header import stored_header
from catagent.userscripts.install import EDITOR_SOURCE, Candidate, Installer
from catagent.util import now

UPDATE_INTERVAL_MILLISECONDS = 24 * 3600 * 1000
EDITS_LOST = "Your own changes to this script will be lost."


class Updater:
    def __init__(self, scripts: ScriptStore, installer: Installer, browser: Browser) -> None:
        self._scripts = scripts
        self._installer = installer
        self._browser = browser

    async def install_if_confirmed(self, candidate: Candidate, language: str = "") -> Script | None:
        """Show the install screen, and install the script if the user confirms."""
        installed = self._installer.installed(candidate)
        same_name_script = None if installed else next(iter(self._installer.same_name(candidate)), None)
        revision = self._scripts.revision(shown.id) if (shown := installed or same_name_script) else ""
        choice = await ask(self._browser, _install_dialog(candidate, installed, same_name_script, language))
        if choice == "replace":
            return await self._installer.install(
                candidate, same_name_script, revision=revision, trusted=False
            )
        if choice == "install":
            return await self._installer.install(candidate, installed, revision=revision if installed else "")
        return None

    async def update(self, script: Script, *, retry_declined: bool = True) -> Script | None:
        """Install a higher version of the script, if there is one.

        Without `retry_declined`, the user is not asked again about a version that they declined.
        """
        from catagent.util.versions import is_newer

        # Read the script again: it may have changed while another script's install screen was open.
        revision, script = self._scripts.revision(script.id), self._scripts.get(script.id)
        header = stored_header(script.header)
        check_url, download_url = header.first("updateurl"), header.first("downloadurl")
        if "none" in (check_url.lower(), download_url.lower()):
            return None
        # Accept only URLs from the header, so that a script cannot point at the user's files.
        download_url = next(filter(is_url, (download_url, script.source, check_url)), script.source)
        check_url = check_url if is_url(check_url) else download_url
        # The script was written in the editor, or came from a backup.
        if not is_url(download_url) and not Path(download_url).is_absolute():
            return None
        latest = await self._installer.load(check_url)
        if check_url != download_url and is_newer(latest.header.first("version"), script.version):
            latest = await self._installer.load(download_url)
        version = latest.header.first("version")
        if not is_newer(version, script.version) or (version == script.declined and not retry_declined):
            return None
        if script.edited or added_access(header, latest.header):
            choice = await ask(self._browser, _install_dialog(latest, script, None, ""))
            if choice != "install":
                self._scripts.change(script.id, declined=version if choice else "")
                return None
        return await self._installer.install(latest._replace(source=script.source), script, revision=revision)

    async def update_due(self) -> None:
        """Update the scripts that have not been checked for a day.

        Only scripts whose URLs all use HTTPS or this computer update automatically, because other downloads
        could be tampered with.
        """
        for script in self._scripts.all():
            if (
                not (script.enabled and is_url(script.source))
                or now() - script.checktime < UPDATE_INTERVAL_MILLISECONDS
            ):
                continue
            header = stored_header(script.header)
            urls = filter(is_url, (script.source, header.first("updateurl"), header.first("downloadurl")))
            if all(url.lower().startswith("https:") or is_loopback(host_of(url)) for url in urls):
                try:
                    self._scripts.change(script.id, checktime=now())
                    await self.update(script, retry_declined=False)
                except HostError as error:  # Other failures, such as being offline, are retried tomorrow.
                    if error.code == "cancelled":
                        with suppress(HostError):
                            await report(self._browser, "The script was not updated", error)


def _install_dialog(
    candidate: Candidate, installed: Script | None, same_name_script: Script | None, language: str
) -> Dialog:
    header = candidate.header
    verb = "Update" if installed else "Install"
    notes = [Section(warning, warning=True) for warning in header.warnings()]
    if installed and (added := added_access(stored_header(installed.header), header)):
        notes.append(Section("This version asks for more", added, warning=True))
    if installed and installed.edited:
        notes.append(Section(EDITS_LOST, warning=True))
    choices = {"install": verb, "no": "Cancel"}
    if same_name_script:
        consequence = (
            "If you replace it, the new script gets its conversations, files, values and permissions."
        )
        lost = [EDITS_LOST] if same_name_script.edited or same_name_script.source == EDITOR_SOURCE else []
        notes.append(
            Section(
                f"A script of this name is installed from {same_name_script.source}",
                [consequence, *lost],
                warning=True,
            )
        )
        choices = {"install": "Install beside it", "replace": "Replace it", "no": "Cancel"}
    version, author = header.first("version"), header.first("author")
    about = [
        header.local("description", language),
        version and f"Version {version}" + (f" (you have {installed.version})" if installed else ""),
        author and f"By {author}",
        f"From {candidate.source}",
    ]
    sections = [*notes, Section("About", [*filter(None, about)]), *describe(header)]
    title = f"{verb} “{header.local('name', language)[:80]}”?"
    return Dialog(title, [*sections, Section("Source", code=candidate.code)], choices)
