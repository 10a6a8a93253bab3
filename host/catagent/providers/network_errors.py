"""Converts the HTTP libraries' exceptions to provider errors."""

import aiohttp
import httpx

from catagent import limits
from catagent.net.addresses import describe_tls_failure, is_loopback
from catagent.net.transport import PROXY_ERRORS
from catagent.providers.errors import DisconnectedError, ProviderError, stream_interrupted, timeout_error


def connection_error(url: httpx.URL, error: Exception) -> ProviderError:
    """Build the error for a network failure, without exposing the HTTP library's own text."""
    host = url.netloc.decode()
    cause = error.__cause__
    if isinstance(error, httpx.ReadTimeout):
        return timeout_error(f"sent nothing for {limits.PROVIDER_SILENCE_SECONDS:g} s")
    if isinstance(error, httpx.ReadError):
        return stream_interrupted()
    if isinstance(error, PROXY_ERRORS) or isinstance(cause, PROXY_ERRORS):
        message = (
            f"Cannot connect to {host} through the system's proxy. Check the proxy's address and password."
        )
        return ProviderError("api_error", message, retry=True)
    if isinstance(cause, aiohttp.ClientSSLError):
        return ProviderError("api_error", describe_tls_failure(host, cause.__cause__))
    # Only this error's text is quoted. Other errors may include the whole URL, with its query string.
    if isinstance(cause, aiohttp.ClientConnectorError):
        if is_loopback(url.host):
            message = f"The local server at {host} is not running. Start it, then try again."
            return ProviderError("api_error", message)
        reason = cause.strerror
    elif isinstance(cause, aiohttp.ServerDisconnectedError | aiohttp.ClientOSError | ConnectionError):
        return DisconnectedError(
            "api_error", f"{host} closed the connection without answering. Try again.", retry=True
        )
    else:
        timed_out = isinstance(error, TimeoutError | httpx.TimeoutException)
        reason = "timeout" if timed_out else "no valid HTTP response"
    message = f"Cannot reach {host} ({reason}). Check the network and the model's URL."
    return ProviderError("api_error", message, retry=True)
