"""Installs, updates, enables, disables and removes skills."""

from typing import TYPE_CHECKING

from msgspec.structs import replace

from catagent.errors import HostError, error_prefix
from catagent.net.browser import Browser
from catagent.permissions.dialogs import Dialog, Section, ask
from catagent.skills.settings import SkillSettings
from catagent.storage.skills import Skill, SkillStore, skill_not_found
from catagent.util import now
from catagent.util.aio import in_thread, load
from catagent.util.filetypes import decode_lossy
from catagent.web.download import Web

if TYPE_CHECKING:
    from catagent.skills.package import Package


class SkillLibrary:
    """The installed skills, and the operations that change them.

    Reading a package needs YAML and pydantic. They are slow to import, so they are imported on first use, in
    a thread.
    """

    def __init__(self, store: SkillStore, settings: SkillSettings, web: Web, browser: Browser) -> None:
        self._browser = browser
        self._store = store
        self._settings = settings
        self._web = web

    async def load(self, source: str | bytes) -> "Package":
        """Read a package from a path or URL, or from the bytes of an uploaded file."""
        await load("catagent.skills.sources")
        from catagent.skills import sources

        if isinstance(source, bytes):
            return await in_thread(lambda: sources.from_upload(source))
        return await sources.load(source, self._web)

    async def assemble(
        self, entry: str, scripts: list[tuple[str, str]], references: list[tuple[str, str]]
    ) -> "Package":
        """Build a package from the text of its entry file and (name, text) pairs."""

        def work() -> "Package":
            from catagent.skills.package import assemble

            return assemble(entry, scripts, references)

        return await in_thread(work)

    async def install_if_confirmed(self, package: "Package") -> bool:
        """Show the install screen, and install the skill if the user confirms."""
        return await self._confirm_and_install(package, self._store.all().get(package.skill.name))

    async def _confirm_and_install(self, package: "Package", installed: Skill | None) -> bool:
        verb = "Replace" if installed else "Install"
        origin = [Section("From", [package.skill.url])] if package.skill.url else []
        sections = [*origin, *package.describe(installed)]
        dialog = Dialog(
            f"{verb} the skill “{package.skill.name}”?", sections, {"install": verb, "no": "Cancel"}
        )
        if confirmed := await ask(self._browser, dialog) == "install":
            await self.install(package, installed)
        return confirmed

    async def install(self, package: "Package", installed: Skill | None) -> Skill:
        """Install a package completely or not at all. If it replaces a skill of the same name, that skill's
        settings and enabled state are kept.

        `installed` is that skill as the user last saw it. If it has been replaced or removed since then, the
        install fails.
        """
        from catagent.web.libraries import fetch_all

        new, files = package.skill, dict(package.files)
        for script in new.scripts:
            with error_prefix(script.file):
                needed = [url for url in script.requires if ("library", url) not in files]
                for url, library in (await fetch_all(needed, self._web.download)).items():
                    files["library", url] = decode_lossy(library.data)

        def check_unchanged(current: Skill | None) -> None:
            if (current and current.digest) not in (installed and installed.digest, new.digest):
                raise HostError(
                    "cancelled",
                    f'The skill "{new.name}" was {"changed" if current else "removed"} in the meantime, '
                    "so this version was not installed. Install it again if you still want it.",
                )

        check_unchanged(current := self._store.all().get(new.name))
        saved = current.settings if current else {}
        newly_secret = {
            key: value for key, value in saved.items() if key in new.config and new.config[key].secret
        }
        secret_entries = await self._settings.store_secrets(new.name, newly_secret)

        def edit(old: Skill | None) -> Skill:
            check_unchanged(old)
            if old is None:
                return replace(new, installtime=(time := now()), updatetime=time)
            return replace(
                new,
                enabled=old.enabled,
                installtime=old.installtime,
                updatetime=max(now(), old.updatetime + 1),
                settings={key: value for key, value in old.settings.items() if key not in secret_entries},
                secrets=old.secrets | secret_entries,
            )

        try:
            self._store.change(new.name, edit, files)
        except HostError:
            await self._settings.discard_unused_secrets(replace(new, secrets=secret_entries), None)
            raise
        return self._store.get(new.name)

    async def newer(self, skill: Skill) -> "Package | None":
        """Download the package at the skill's URL, and return it if it has a higher version."""
        from catagent.util.versions import is_newer

        if not (skill.url and skill.version):
            return None
        package = await self.load(skill.url)
        latest = package.skill
        return package if latest.name == skill.name and is_newer(latest.version, skill.version) else None

    async def update(self, skill: Skill, package: "Package") -> bool:
        """Install an update. The user is asked first if it needs more access or removes anything."""
        if package.needs_more_access(skill) or package.losses(skill):
            return await self._confirm_and_install(package, skill)
        await self.install(package, skill)
        return True

    def switch(self, name: str, *, enabled: bool) -> None:
        def edit(skill: Skill | None) -> Skill:
            if skill is None:
                raise skill_not_found(name)
            return replace(skill, enabled=enabled)

        self._store.change(name, edit)

    async def remove(self, name: str) -> bool:
        """Remove a skill with its settings and stored values.

        If the keyring is locked, the skill's secrets are deleted later.
        """
        removed, _ = self._store.change(name, lambda _: None)
        await self._settings.discard_unused_secrets(removed, None)
        return removed is not None
