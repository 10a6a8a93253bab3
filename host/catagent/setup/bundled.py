"""Locates the files that ship with the host: the extension, the manifests and the examples."""

import hashlib
import json
from pathlib import Path
from typing import Any

_PACKAGE = Path(__file__).resolve().parents[1]
# In a wheel they are inside the package. In a checkout they are at the top level.
_ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parents[1]

EXTENSION = _ROOT / "extension-stub"
MANIFESTS = _ROOT / "manifests"
EXAMPLES = _ROOT / "examples"

HOST_MANIFESTS: dict[str, dict[str, Any]] = {
    family: json.loads((MANIFESTS / f"{family}.json").read_bytes()) for family in ("chromium", "firefox")
}
HOST_NAME: str = HOST_MANIFESTS["chromium"]["name"]
FIREFOX_ID: str = HOST_MANIFESTS["firefox"]["allowed_extensions"][0]
EXTENSION_URL: str = HOST_MANIFESTS["chromium"]["allowed_origins"][0]
EXTENSION_ID = EXTENSION_URL.split("/")[2]


def extension_digest() -> str:
    files = sorted(filter(Path.is_file, EXTENSION.rglob("*")))
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()
