"""Scripts that come to the user: by a link, or as an update. The install screen decides."""

from contextlib import suppress
from pathlib import Path

from catagent.errors import HostError
from catagent.net.addresses import host_of, is_loopback, is_url
from catagent.net.browser import Browser
from catagent.permissions.dialogs import Dialog, Section, ask, report
from catagent.storage.scripts import Script, ScriptStore
from catagent.userscripts.describe import added_access, describe
from catagent.userscripts.header import stored_header
from catagent.userscripts.install import WRITTEN_HERE, Candidate, Installer
from catagent.util import now

CHECK_MILLISECONDS = 24 * 3600 * 1000
EDITS_LOST = "Your own changes to this script will be lost."


class Updater:
    def __init__(self, scripts: ScriptStore, installer: Installer, browser: Browser) -> None:
        self._scripts = scripts
        self._installer = installer
        self._browser = browser

    async def install_if_confirmed(self, candidate: Candidate, language: str = "") -> Script | None:
        """Show the install screen, and install the script if the user says so."""
        known = self._installer.installed(candidate)
        twin = None if known else next(iter(self._installer.same_name(candidate)), None)
        revision = self._scripts.revision(shown.id) if (shown := known or twin) else ""
        choice = await ask(self._browser, _screen(candidate, known, twin, language))
        if choice == "replace":
            return await self._installer.install(candidate, twin, revision=revision, trusted=False)
        if choice == "install":
            return await self._installer.install(candidate, known, revision=revision if known else "")
        return None

    async def update(self, script: Script, *, again: bool = True) -> Script | None:
        """Install a higher version, if there is one. Unless `again`, one that was declined is not offered."""
        from catagent.util.versions import is_newer

        # The caller's copy may be from before another script's install screen.
        revision, script = self._scripts.revision(script.id), self._scripts.get(script.id)
        header = stored_header(script.header)
        check, fetch = header.first("updateurl"), header.first("downloadurl")
        if "none" in (check.lower(), fetch.lower()):
            return None
        # A header names only URLs, never the user's files.
        fetch = next(filter(is_url, (fetch, script.source, check)), script.source)
        check = check if is_url(check) else fetch
        if not is_url(fetch) and not Path(fetch).is_absolute():  # It was written here, or came in a backup.
            return None
        latest = await self._installer.load(check)
        if check != fetch and is_newer(latest.header.first("version"), script.version):
            latest = await self._installer.load(fetch)
        version = latest.header.first("version")
        if not is_newer(version, script.version) or (version == script.declined and not again):
            return None
        if script.edited or added_access(header, latest.header):
            choice = await ask(self._browser, _screen(latest, script, None, ""))
            if choice != "install":
                self._scripts.change(script.id, declined=version if choice else "")
                return None
        return await self._installer.install(latest._replace(source=script.source), script, revision=revision)

    async def update_due(self) -> None:
        """Once a day, for scripts that came from the web by a way that nobody can tamper with."""
        for script in self._scripts.all():
            if (
                not (script.enabled and is_url(script.source))
                or now() - script.checktime < CHECK_MILLISECONDS
            ):
                continue
            header = stored_header(script.header)
            urls = filter(is_url, (script.source, header.first("updateurl"), header.first("downloadurl")))
            if all(url.lower().startswith("https:") or is_loopback(host_of(url)) for url in urls):
                try:
                    self._scripts.change(script.id, checktime=now())
                    await self.update(script, again=False)
                except HostError as error:  # Other failures, such as being offline, are retried tomorrow.
                    if error.code == "cancelled":
                        with suppress(HostError):
                            await report(self._browser, "The script was not updated", error)


def _screen(candidate: Candidate, known: Script | None, twin: Script | None, language: str) -> Dialog:
    header = candidate.header
    verb = "Update" if known else "Install"
    notes = [Section(warning, warning=True) for warning in header.warnings()]
    if known and (more := added_access(stored_header(known.header), header)):
        notes.append(Section("This version asks for more", more, warning=True))
    if known and known.edited:
        notes.append(Section(EDITS_LOST, warning=True))
    choices = {"install": verb, "no": "Cancel"}
    if twin:
        consequence = "Replacing it gives this script its conversations, files, values and permissions."
        lost = [EDITS_LOST] if twin.edited or twin.source == WRITTEN_HERE else []
        notes.append(
            Section(
                f"A script of this name is installed from {twin.source}", [consequence, *lost], warning=True
            )
        )
        choices = {"install": "Install beside it", "replace": "Replace it", "no": "Cancel"}
    version, author = header.first("version"), header.first("author")
    about = [
        header.local("description", language),
        version and f"Version {version}" + (f" (you have {known.version})" if known else ""),
        author and f"By {author}",
        f"From {candidate.source}",
    ]
    sections = [*notes, Section("About", [*filter(None, about)]), *describe(header)]
    title = f"{verb} “{header.local('name', language)[:80]}”?"
    return Dialog(title, [*sections, Section("Source", code=candidate.code)], choices)
