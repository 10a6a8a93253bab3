"""The errors for a provider that gives no usable answer, not even a refusal."""

import aiohttp
import httpx

from catagent import limits
from catagent.addresses import is_loopback
from catagent.network import PROXY_ERRORS
from catagent.providers.failures import HangUpError, ProviderError, quote


def unreadable(text: str) -> ProviderError:
    return ProviderError(
        "api_error", f"The provider's answer is not in the expected format. It sent: {quote(text)}"
    )


def broken_off() -> ProviderError:
    return ProviderError(
        "api_error", "The provider stopped in the middle of its answer. Try again.", retry=True
    )


def too_slow(how: str) -> ProviderError:
    return ProviderError(
        "api_error", f"The provider hit a timeout: it {how}. Try again, or use another model."
    )


def unreachable(url: httpx.URL, error: Exception) -> ProviderError:
    place = url.netloc.decode()
    cause = error.__cause__
    if isinstance(error, httpx.ReadTimeout):
        return too_slow(f"sent nothing for {limits.PROVIDER_SILENCE_SECONDS:g} s")
    if isinstance(error, httpx.ReadError):
        return broken_off()
    if isinstance(error, PROXY_ERRORS) or isinstance(cause, PROXY_ERRORS):
        message = f"The system's proxy gave no connection to {place}. Check its address and password."
        return ProviderError("api_error", message, retry=True)
    if isinstance(cause, aiohttp.ClientSSLError):
        return ProviderError("api_error", f"No secure connection to {place}. Check the model's URL. {cause}")
    # Only this error's text is quoted: that of others may hold the whole URL, with its query.
    if isinstance(cause, aiohttp.ClientConnectorError):
        if is_loopback(url.host):
            message = f"The local server at {place} is not running. Start it, then try again."
            return ProviderError("api_error", message)
        reason = cause.strerror
    elif isinstance(cause, aiohttp.ServerDisconnectedError | aiohttp.ClientOSError | ConnectionError):
        return HangUpError("api_error", f"{place} closed the connection without an answer.", retry=True)
    else:
        reason = type(cause or error).__name__
    message = f"Cannot reach {place} ({reason}). Check the network and the model's URL."
    return ProviderError("api_error", message, retry=True)
