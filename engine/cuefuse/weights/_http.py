"""Reading a URL, with the user's proxy and certificates."""

import os
import ssl
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple
from urllib.parse import urlsplit

# Seconds for which a server may be silent.
TIMEOUT = 60
BLOCK_BYTES = 2**18


class Response(NamedTuple):
    """`url` is the address after any redirects, and `size` is in bytes, where the server states it."""

    url: str
    size: int | None
    blocks: Iterator[bytes]


@contextmanager
def opened(url: str, pip: Mapping[str, str]) -> Iterator[Response]:
    """Open a URL without reading its content yet. Any failure is an `OSError` or a `ValueError`.

    Args:
        pip: The settings of pip that apply, such as `cert` and `proxy`. Empty for what is not on a package index.
    """
    address = urlsplit(url)
    if address.scheme not in ("http", "https"):
        from urllib.request import urlopen

        with urlopen(url, timeout=TIMEOUT) as file:
            yield Response(url, _size(file.headers), iter(lambda: file.read(BLOCK_BYTES), b""))
        return
    import requests

    trusted = {address.hostname, address.netloc.rpartition("@")[2]} & set(pip.get("trusted-host", "").split())
    # The system's certificates include an institution's own, which those that come with requests do not.
    certificates = pip.get("cert") or os.environ.get("REQUESTS_CA_BUNDLE") or ssl.get_default_verify_paths().cafile
    with requests.get(
        url,
        stream=True,
        timeout=TIMEOUT,
        headers={"Accept": "text/html, */*;q=0.1", "Accept-Encoding": "identity"},
        verify=False if trusted else certificates or True,
        cert=pip.get("client-cert"),
        proxies=dict.fromkeys(("http", "https"), pip["proxy"]) if pip.get("proxy") else None,
    ) as response:
        response.raise_for_status()
        yield Response(response.url, _size(response.headers), response.iter_content(BLOCK_BYTES))


def _size(headers: Mapping[str, str]) -> int | None:
    stated = headers.get("Content-Length", "")
    return int(stated) if stated.isdecimal() else None
