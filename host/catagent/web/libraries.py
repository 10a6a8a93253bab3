"""Downloads and verifies the files that `@require` and `@resource` lines refer to."""

import base64
import hashlib
import re
from collections.abc import Awaitable, Callable, Iterable
from urllib.parse import unquote

from catagent import limits
from catagent.errors import error_prefix, invalid
from catagent.storage.scripts import Resource
from catagent.util.aio import all_or_none

_HASH = re.compile(r"(?:^|[,;])(md5|sha1|sha256|sha384|sha512)[=-]([^,;]*)", re.I)


async def fetch_all(urls: Iterable[str], fetch: Callable[[str], Awaitable[Resource]]) -> dict[str, Resource]:
    """Download all the URLs, or fail if any fails. A hash in a URL's fragment is checked."""
    unique_urls = list(dict.fromkeys(urls))
    if len(unique_urls) > limits.LIBRARIES:
        raise invalid(f"The script requires more than {limits.LIBRARIES} libraries and resources.")

    async def fetch_and_verify(url: str) -> Resource:
        address, _, fragment = url.partition("#")
        with error_prefix(url[:200]):
            resource = await fetch(address)
            for algorithm, expected in _HASH.findall(unquote(fragment)):
                digest = hashlib.new(algorithm.lower(), resource.data).digest()
                if expected.lower() != digest.hex() and expected != base64.b64encode(digest).decode():
                    raise invalid(
                        f"The file's {algorithm} hash is {digest.hex()}, not what the URL says. "
                        "The file may have changed."
                    )
        return resource

    fetched = await all_or_none(map(fetch_and_verify, unique_urls))
    if sum(len(resource.data) for resource in fetched) > limits.PACKAGE_BYTES:
        raise invalid(
            f"The script's libraries and resources are over the limit of {limits.PACKAGE_BYTES // 2**20} MiB."
        )
    return dict(zip(unique_urls, fetched, strict=True))
