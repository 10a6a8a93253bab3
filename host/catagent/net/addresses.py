"""Parses URLs, and tells public hosts from those on this machine or a private network."""

import ipaddress
import re
from collections.abc import Mapping
from urllib.parse import quote, urlsplit

from catagent.errors import invalid

_ORIGIN = re.compile(r"(https?://)(?:[^\s/?#@\\]*@)?((?:[a-z\d._-]+|\[[\da-f:.]+\])(?::\d+)?)(?:[/?#]|$)")
_FAKE_IP_RANGE = ipaddress.ip_network("198.18.0.0/15")
"""Proxies such as Clash resolve every public name into this range."""
_NAT64 = ipaddress.ip_network("64:ff9b::/96")


def is_url(text: str) -> bool:
    return text.lower().startswith(("http://", "https://"))


def host_of(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def origin_of(url: str) -> str:
    """Return a URL's origin.

    Only the normalised form that browsers and httpx produce is accepted, because all URL parsers agree on it.
    """
    found = _ORIGIN.match(url)
    if not found:
        raise invalid(f'"{url[:200]}" is not an http or https URL.')
    return found[1] + found[2]


def is_address(host: str) -> bool:
    return _parse_ip(host) is not None


def is_loopback(host: str) -> bool:
    address = _parse_ip(host)
    return address.is_loopback if address else host == "localhost" or host.endswith(".localhost")


def percent_encoded(url: str) -> str:
    """Encode the characters that a URL may not contain. Existing escapes stay as they are."""
    return quote(url, safe="%/:?#[]@!$&'()*+,;=")


def proxy_for(proxies: Mapping[str, str], scheme: str, host: str) -> str | None:
    """Choose among the system's proxies. A loopback address never uses one."""
    import urllib.request  # This would slow down the host's start.

    proxy = proxies.get(scheme) or proxies.get("all")
    return proxy if proxy and not (is_loopback(host) or urllib.request.proxy_bypass(host)) else None


def is_public_address(host: str) -> bool:
    address = _parse_ip(host)
    return (
        address is not None and (address in _FAKE_IP_RANGE or address.is_global) and not address.is_multicast
    )


def is_private_host(host: str) -> bool:
    """Return whether the host is localhost or a private IP address.

    No DNS lookup is made, so any other name may still resolve to a private address.
    """
    return is_loopback(host) or (_parse_ip(host) is not None and not is_public_address(host))


def is_likely_private_host(host: str) -> bool:
    """Like `is_private_host`, but also true for names that are typical of home and office networks.

    This is a guess, so never use it for a security check.
    """
    local_name = "." not in host or host.endswith((".local", ".lan", ".internal", ".home.arpa"))
    return is_private_host(host) or (local_name and _parse_ip(host) is None)


def describe_tls_failure(host: str, error: BaseException | None) -> str:
    """Explain an `ssl.SSLError` to the user. The error's own text is full of OpenSSL's internal names."""
    if reason := getattr(error, "verify_message", ""):
        return (
            f"No secure connection to {host}: its certificate is not trusted ({reason.rstrip('.')}). "
            "Check the URL. "
            "If the server has a private certificate, add its issuer to the system's trust store."
        )
    return (
        f"No secure connection to {host}: the TLS handshake failed. "
        "Check the URL. A local server may expect http:// instead of https://."
    )


def _parse_ip(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return None
    if isinstance(address, ipaddress.IPv6Address) and (address.ipv4_mapped or address in _NAT64):
        return ipaddress.IPv4Address(address.packed[-4:])
    return address
