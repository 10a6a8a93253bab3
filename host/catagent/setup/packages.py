"""Packages the extension for Chromium's stores and for Firefox. Only the manifest differs."""

import json
import zipfile
from pathlib import Path
from typing import Any

from catagent.setup.bundled import EXTENSION, FIREFOX_ID

XPI_NAME = "catagent-firefox.xpi"
ZIP_NAME = "catagent-chromium.zip"
OLDEST_FIREFOX = "153.0"


def build_zip(folder: Path) -> Path:
    """Build the ZIP for a store. Stores reject a manifest that has a key, and assign their own id."""
    return _pack(folder / ZIP_NAME, _manifest_without("key"))


def build_xpi(folder: Path) -> Path:
    manifest = _manifest_without("key", "minimum_chrome_version", "message_serialization", "options_page")
    collected = {"required": ["websiteContent", "browsingActivity"]}  # These are sent to the user's model.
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
        # Entries get no dates, so that the same files always give the same package.
        for name, data in sorted(files.items()):
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return target
