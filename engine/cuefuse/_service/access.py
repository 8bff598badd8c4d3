"""Who may use the service. It is decided from the headers, before any of the body is read."""

import hmac
import re
from ipaddress import IPv4Address, IPv6Address, ip_address

from fastapi import Request

from cuefuse._service.refusal import Refusal


def is_loopback(host: str) -> bool:
    """Whether a host name or IP address can be reached only from this machine."""
    address = _address(host)
    return host == "localhost" if address is None else address.is_loopback


def check_access(request: Request, token: str | None) -> None:
    """Raise `Refusal` unless the request bears the token or, where there is none, comes from this machine."""
    if token is None:
        _check_local(request)
        return
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    if not (hmac.compare_digest(given.strip().encode(), token.encode()) and scheme.lower() == "bearer"):
        raise Refusal(401, "Send the service's token in the header 'Authorization: Bearer TOKEN'.")


def _check_local(request: Request) -> None:
    """Only programs on this machine, and not the web pages that its browser shows."""
    authority = request.headers.get("host", "").lower()
    host = re.sub(r":\d*$", "", authority).strip("[]")
    # A socket's own address is a number. A client within the process, as in a test, gives the name that it called.
    own = (request.scope.get("server") or ("localhost",))[0]
    in_process = _address(own) is None
    # A page can make its own name resolve to this machine, but the browser still sends that name as the Host.
    if not ((in_process or is_loopback(own)) and (is_loopback(host) or host == own)):
        raise Refusal(403, "Without a token, the service answers only at localhost. Start it with a token.")
    origin = request.headers.get("origin")
    if origin is not None and origin.lower().partition("://")[2] != authority:
        raise Refusal(403, "Without a token, the service does not answer pages of other sites.")


def _address(host: str) -> IPv4Address | IPv6Address | None:
    try:
        address = ip_address(host)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address
