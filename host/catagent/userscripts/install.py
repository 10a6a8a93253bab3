"""Installing a userscript from a file or a URL."""

import asyncio
import hashlib
from pathlib import Path

from msgspec.structs import replace

from catagent import filetypes, jsontext, limits
from catagent.errors import HostError
from catagent.storage.scripts import Script, ScriptStore
from catagent.userscripts.header import Header, parse


def is_url(source: str) -> bool:
    return source.lower().startswith(("http://", "https://"))


def locate(source: str) -> str:
    """The one spelling of a source, which is part of the script's identity."""
    return source if is_url(source) else str(Path(source).expanduser().resolve())


async def load(source: str) -> str:
    """The script's text, with LF line ends."""
    data = await _download(source) if is_url(source) else _read(Path(source))
    if len(data) > limits.SCRIPT_BYTES:
        raise HostError("invalid_argument", f"It is over the limit of {limits.SCRIPT_BYTES:,} bytes.")
    try:
        return filetypes.decode_text(data)
    except UnicodeDecodeError:
        raise HostError("invalid_argument", "It is not UTF-8 text. Save it with that encoding.") from None


def install(scripts: ScriptStore, source: str, code: str, **choices: object) -> tuple[Script, Header]:
    """Install or update a script and approve its grants. Fields of `Script` not in `choices` stay."""
    header = parse(code)
    name = header.first("name")
    identity = jsontext.encode([source, header.first("namespace"), name])
    script_id = hashlib.sha256(identity.encode()).hexdigest()[:16]
    known = scripts.find(script_id) or Script(
        script_id, name, "", source, (), limits.DAILY_TOKENS, trusted=False, enabled=True
    )
    script = replace(known, version=header.first("version"), grants=header.grants, **choices)
    scripts.put(script, code)
    return script, header


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(limits.SCRIPT_BYTES + 1)
    except OSError as error:
        raise HostError("not_found", f"Cannot read it: {error.strerror}.") from error


async def _download(url: str) -> bytes:
    import httpx

    from catagent.network import NETWORK_ERRORS, new_client

    data = bytearray()
    try:
        async with (
            asyncio.timeout(limits.SCRIPT_DOWNLOAD_SECONDS),
            new_client() as client,
            client.stream("GET", url, follow_redirects=True) as answer,
        ):
            if not answer.is_success:
                raise HostError("not_found", f"The server answered HTTP {answer.status_code}. Check the URL.")
            async for chunk in answer.aiter_bytes():
                data += chunk
                if len(data) > limits.SCRIPT_BYTES:
                    break
    except (*NETWORK_ERRORS, httpx.InvalidURL, TimeoutError) as error:
        raise HostError("not_found", f"Cannot download it: {str(error) or 'timeout'}.") from error
    return bytes(data)
