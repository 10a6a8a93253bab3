"""Which hosts are on the internet, and which on this machine or its network."""

import ipaddress
import re
from urllib.parse import urlsplit

from catagent.errors import invalid

_ORIGIN = re.compile(r"(https?://)(?:[^\s/?#@\\]*@)?((?:[a-z\d._-]+|\[[\da-f:.]+\])(?::\d+)?)(?:[/?#]|$)")
_STAND_INS = ipaddress.ip_network("198.18.0.0/15")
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
    """Takes only the normal form that browsers and httpx give, which no two parsers read differently."""
    found = _ORIGIN.match(url)
    if not found:
        raise invalid(f'"{url[:200]}" is not an http or https URL.')
    return found[1] + found[2]


def is_address(host: str) -> bool:
    return _address(host) is not None


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host == "localhost" or host.endswith(".localhost")


def is_public_address(host: str) -> bool:
    address = _address(host)
    return address is not None and (address in _STAND_INS or address.is_global) and not address.is_multicast


def is_private_host(host: str) -> bool:
    """Whether the host says so itself. Any other name may still resolve to a private address."""
    return is_loopback(host) or (_address(host) is not None and not is_public_address(host))


def is_likely_private_host(host: str) -> bool:
    """Also counts the names that home and office networks use. It is a guess, so no guard may use it."""
    local_name = "." not in host or host.endswith((".local", ".lan", ".internal", ".home.arpa"))
    return is_private_host(host) or (local_name and _address(host) is None)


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


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return None
    if isinstance(address, ipaddress.IPv6Address) and (address.ipv4_mapped or address in _NAT64):
        return ipaddress.IPv4Address(address.packed[-4:])
    return address
