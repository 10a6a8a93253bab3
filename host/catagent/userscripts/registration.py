"""Builds the data that the extension needs to register a script with the browser."""

from msgspec import Struct

from catagent import __version__
from catagent.storage.scripts import Script, ScriptStore
from catagent.userscripts.header import stored_header
from catagent.userscripts.matching import Regex
from catagent.util import filetypes


class Registration(Struct):
    id: str
    name: str
    code: str
    libraries: list[str]
    resources: dict[str, tuple[str, bytes]]
    """The media type and data of each @resource, by its name."""
    grants: tuple[str, ...]
    placement: dict[str, object]
    """The fields of `userScripts.RegisteredUserScript` that say where the script runs."""
    guard: tuple[list[Regex], list[Regex]] | None
    runAt: str
    info: dict[str, object]
    """The value of `GM_info`."""


def registration(scripts: ScriptStore, script: Script) -> Registration:
    code, files = scripts.code(script.id), scripts.resources(script.id)
    header = stored_header(script.header)
    url_rules = header.url_rules
    info_keys = ("name", "namespace", "version", "description", "author", "icon")
    info: dict[str, object] = {
        "script": {
            **{key: header.first(key) for key in info_keys},
            "matches": url_rules.matches,
            "includes": url_rules.includes,
            "excludes": url_rules.excludes,
            "grant": header.all("grant"),
            "connects": header.all("connect"),
            "resources": [{"name": name, "url": url} for name, url in header.resources.items()],
            "runAt": header.run_at,
        },
        "scriptMetaStr": header.text,
        "scriptHandler": "catagent",
        "version": __version__,
    }
    return Registration(
        script.id,
        script.name,
        code,
        [filetypes.decode_lossy(files[url].data) for url in header.all("require") if url in files],
        {name: files[url] for name, url in header.resources.items() if url in files},
        script.grants,
        {**url_rules.for_browser(), "allFrames": "noframes" not in header.values},
        url_rules.guard(),
        header.run_at,
        info,
    )
