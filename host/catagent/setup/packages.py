"""The extension as stores and Firefox take it: the same files, with a manifest for each."""

import json
import zipfile
from pathlib import Path
from typing import Any

from catagent.setup.bundled import EXTENSION, FIREFOX_ID

XPI_NAME = "catagent-firefox.xpi"
ZIP_NAME = "catagent-chromium.zip"
OLDEST_FIREFOX = "153.0"


def build_zip(folder: Path) -> Path:
    """A store refuses a manifest with a key, and gives the extension an id of its own."""
    return _pack(folder / ZIP_NAME, _manifest_without("key"))


def build_xpi(folder: Path) -> Path:
    manifest = _manifest_without("key", "minimum_chrome_version", "message_serialization", "options_page")
    collected = {"required": ["websiteContent", "browsingActivity"]}  # They go to the user's model.
    gecko = {"id": FIREFOX_ID, "strict_min_version": OLDEST_FIREFOX, "data_collection_permissions": collected}
    not_required = ("debugger", "declarativeNetRequest", "offscreen", "userScripts")
    manifest |= {
        "browser_specific_settings": {"gecko": gecko},
        "background": {"page": "offscreen/firefox.html"},
        "options_ui": {"page": "pages/options.html", "open_in_tab": True},
        "permissions": [*(p for p in manifest["permissions"] if p not in not_required), "webRequestBlocking"],
        "optional_permissions": ["userScripts"],
    }
    return _pack(folder / XPI_NAME, manifest)


def _manifest_without(*keys: str) -> dict[str, Any]:
    manifest = json.loads((EXTENSION / "manifest.json").read_bytes())
    return {key: value for key, value in manifest.items() if key not in keys}


def _pack(target: Path, manifest: dict[str, Any]) -> Path:
    files = {file.relative_to(EXTENSION).as_posix(): file.read_bytes() for file in EXTENSION.rglob("*.*")}
    files["manifest.json"] = json.dumps(manifest, indent=2).encode()
    target.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(target, "w") as archive:
        for name, data in sorted(files.items()):  # Without dates, so that equal files give an equal package.
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return target
