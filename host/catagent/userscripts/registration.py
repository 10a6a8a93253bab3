"""A script in the form that the extension registers with the browser."""

from msgspec import Struct

from catagent import __version__
from catagent.storage.scripts import Script
from catagent.userscripts.header import parse


class Registration(Struct):
    id: str
    name: str
    code: str
    grants: tuple[str, ...]
    placement: dict[str, object]
    """Fields of `userScripts.RegisteredUserScript` that say where and when it runs."""
    info: dict[str, object]
    """`GM_info`."""


def registration(script: Script, code: str) -> Registration:
    header = parse(code)
    placement: dict[str, object] = {
        "matches": header.patterns("match"),
        "excludeMatches": header.patterns("exclude-match"),
        "includeGlobs": header.all("include"),
        "excludeGlobs": header.all("exclude"),
        "allFrames": "noframes" not in header.values,
        "runAt": header.run_at,
    }
    info: dict[str, object] = {
        "script": {
            **{key: header.first(key) for key in ("name", "namespace", "version", "description", "author")},
            "matches": header.all("match"),
            "includes": header.all("include"),
            "excludes": header.all("exclude"),
            "grant": header.grants,
        },
        "scriptMetaStr": header.text,
        "scriptHandler": "catagent",
        "version": __version__,
    }
    return Registration(script.id, script.name, code, script.grants, placement, info)
