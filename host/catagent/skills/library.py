"""Installing, switching, updating and removing skills."""

from typing import TYPE_CHECKING

from msgspec.structs import replace

from catagent.errors import HostError, error_prefix
from catagent.net.browser import Browser
from catagent.permissions.dialogs import Dialog, Section, ask
from catagent.skills.settings import Settings
from catagent.storage.skills import Skill, SkillStore, missing
from catagent.util import now
from catagent.util.aio import in_thread, load
from catagent.util.filetypes import decode_lossy
from catagent.web.download import Web

if TYPE_CHECKING:
    from catagent.skills.package import Package


class Library:
    """Reading packages takes YAML and pydantic, which are loaded only then, and off the event loop."""

    def __init__(self, store: SkillStore, settings: Settings, web: Web, browser: Browser) -> None:
        self._browser = browser
        self._store = store
        self._settings = settings
        self._web = web

    async def load(self, source: str | bytes) -> "Package":
        await load("catagent.skills.sources")
        from catagent.skills import sources

        if isinstance(source, bytes):
            return await in_thread(lambda: sources.from_upload(source))
        return await sources.load(source, self._web)

    async def assemble(
        self, entry: str, scripts: list[tuple[str, str]], references: list[tuple[str, str]]
    ) -> "Package":
        def work() -> "Package":
            from catagent.skills.package import assemble

            return assemble(entry, scripts, references)

        return await in_thread(work)

    async def install_if_confirmed(self, package: "Package") -> bool:
        """Show the install screen, and install the skill if the user says so."""
        return await self._confirm_and_install(package, self._store.all().get(package.skill.name))

    async def _confirm_and_install(self, package: "Package", known: Skill | None) -> bool:
        verb = "Replace" if known else "Install"
        origin = [Section("From", [package.skill.url])] if package.skill.url else []
        sections = [*origin, *package.describe(known)]
        screen = Dialog(
            f"{verb} the skill “{package.skill.name}”?", sections, {"install": verb, "no": "Cancel"}
        )
        if wanted := await ask(self._browser, screen) == "install":
            await self.install(package, known)
        return wanted

    async def install(self, package: "Package", known: Skill | None) -> Skill:
        """All or nothing. An installed skill of that name keeps its switch and its settings.

        `known` is that skill as the user last saw it. If it has been replaced or removed since, this fails.
        """
        from catagent.web.libraries import fetch_all

        new, files = package.skill, dict(package.files)
        for script in new.scripts:
            with error_prefix(script.file):
                needed = [url for url in script.requires if ("library", url) not in files]
                for url, library in (await fetch_all(needed, self._web.download)).items():
                    files["library", url] = decode_lossy(library.data)

        def check(current: Skill | None) -> None:
            if (current and current.digest) not in (known and known.digest, new.digest):
                raise HostError(
                    "cancelled",
                    f'The skill "{new.name}" was {"changed" if current else "removed"} in the meantime, '
                    "so this version was not installed. Install it again if you still want it.",
                )

        check(current := self._store.all().get(new.name))
        saved = current.settings if current else {}
        now_secret = {
            key: value for key, value in saved.items() if key in new.config and new.config[key].secret
        }
        hidden = await self._settings.hide(new.name, now_secret)

        def edit(old: Skill | None) -> Skill:
            check(old)
            if old is None:
                return replace(new, installtime=(time := now()), updatetime=time)
            return replace(
                new,
                enabled=old.enabled,
                installtime=old.installtime,
                updatetime=max(now(), old.updatetime + 1),
                settings={key: value for key, value in old.settings.items() if key not in hidden},
                secrets=old.secrets | hidden,
            )

        try:
            self._store.change(new.name, edit, files)
        except HostError:
            await self._settings.drop_unused(replace(new, secrets=hidden), None)
            raise
        return self._store.get(new.name)

    async def newer(self, skill: Skill) -> "Package | None":
        """The update that the skill's URL offers."""
        from catagent.util.versions import is_newer

        if not (skill.url and skill.version):
            return None
        package = await self.load(skill.url)
        offered = package.skill
        return package if offered.name == skill.name and is_newer(offered.version, skill.version) else None

    async def update(self, skill: Skill, package: "Package") -> bool:
        """Install what `newer` found. The user is asked first if it adds access or drops anything."""
        if package.widens(skill) or package.losses(skill):
            return await self._confirm_and_install(package, skill)
        await self.install(package, skill)
        return True

    def switch(self, name: str, *, enabled: bool) -> None:
        def edit(skill: Skill | None) -> Skill:
            if skill is None:
                raise missing(name)
            return replace(skill, enabled=enabled)

        self._store.change(name, edit)

    async def remove(self, name: str) -> bool:
        """With its settings and values. If the keyring is locked, its secrets are deleted later."""
        removed, _ = self._store.change(name, lambda _: None)
        await self._settings.drop_unused(removed, None)
        return removed is not None
