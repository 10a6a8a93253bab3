"""Temporary URLs for workspace files. Only the SkillScripts of the file's owner can fetch them."""

import time

from catagent.errors import HostError
from catagent.util import new_id

SCHEME = "catagent-file:"
LIFETIME_SECONDS = 3600


class FileLinks:
    def __init__(self) -> None:
        self._links: dict[tuple[str, str], tuple[str, float]] = {}

    def make(self, owner: str, path: str) -> str:
        self._links = {key: link for key, link in self._links.items() if link[1] > time.monotonic()}
        url = SCHEME + new_id()
        self._links[owner, url] = (path, time.monotonic() + LIFETIME_SECONDS)
        return url

    def path(self, owner: str, url: str) -> str:
        path, expiry = self._links.get((owner, url), ("", 0))
        if expiry < time.monotonic():
            raise HostError(
                "not_found", "File not found: its URL has expired. Read the file again to get a new URL."
            )
        return path
