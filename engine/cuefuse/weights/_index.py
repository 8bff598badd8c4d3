"""Finding a wheel where the user gets packages, by the simple repository API (PEP 503). It needs no pip."""

import configparser
import os
import re
import sys
from collections.abc import Mapping
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

from cuefuse.weights._http import opened

PYPI = "https://pypi.org/simple"


def pip_settings() -> dict[str, str]:
    """What pip's config files and the variables of pip and uv say, under pip's names, such as `index-url`."""
    parser = configparser.RawConfigParser(strict=False)
    parser.optionxform = _setting_name  # type: ignore[assignment,method-assign]
    try:
        parser.read(_config_files(), encoding="utf-8")
    except configparser.Error as error:
        # The error's own text quotes the line, which may hold a password.
        raise ValueError(f"pip's config file {getattr(error, 'source', '')} cannot be parsed") from None
    settings: dict[str, str] = {}
    for section in filter(parser.has_section, ("global", "install", "download")):
        settings |= parser.items(section)
    variables = {name: value for name, value in os.environ.items() if value}
    if uv_index := variables.get("UV_DEFAULT_INDEX") or variables.get("UV_INDEX_URL"):
        settings["index-url"] = uv_index
    settings |= {_setting_name(name[4:]): value for name, value in variables.items() if name.startswith("PIP_")}
    extras = [settings.get("extra-index-url"), variables.get("UV_INDEX"), variables.get("UV_EXTRA_INDEX_URL")]
    return settings | {"extra-index-url": " ".join(filter(None, extras))}


def _setting_name(text: str) -> str:
    return text.lower().replace("_", "-").removeprefix("--")


def _config_files() -> list[Path]:
    """The files that pip's manual lists under "Configuration". A later one overrides an earlier one."""
    from platformdirs import site_config_dir, user_config_path

    named = os.environ.get("PIP_CONFIG_FILE", "")
    if named == os.devnull:
        return []
    windows = sys.platform == "win32"
    system = site_config_dir("pip", appauthor=False, multipath=True).split(os.pathsep)
    folders = [Path(each) for each in system] + ([] if windows else [Path("/etc")])
    if not Path(named).is_file():
        folders.append(Path.home() / ("pip" if windows else ".pip"))
        if sys.platform == "darwin":
            folders.append(Path.home() / ".config" / "pip")
        folders.append(user_config_path("pip", appauthor=False, roaming=True))
    files = [each / ("pip.ini" if windows else "pip.conf") for each in [*folders, Path(sys.prefix)]]
    return [*files, Path(named)] if named else files


def pages(wheel: str, pip: Mapping[str, str]) -> list[str]:
    """The URLs of the pages and folders that may list the wheel of this file name, in the order to try them."""
    project = re.sub(r"[_.]+", "-", wheel.partition("-")[0]).lower()
    found = [_as_url(place) for place in pip.get("find-links", "").split()]
    if pip.get("no-index", "").lower() not in ("1", "true", "yes", "on"):
        for index in [pip.get("index-url") or PYPI, *pip.get("extra-index-url", "").split()]:
            index = re.sub(r"^[\w-]+=", "", index)  # uv lets an index have a name.
            found.append(f"{_as_url(index).rstrip('/')}/{project}/")
    return list(dict.fromkeys(found))


def _as_url(place: str) -> str:
    return place if re.match(r"\w\w+:", place) else Path(place).expanduser().absolute().as_uri()


def wheel_url(wheel: str, page: str, pip: Mapping[str, str]) -> str:
    """The URL that one of the `pages` gives for the wheel. Raises `OSError` if it gives none."""
    from urllib.request import url2pathname

    address = urlsplit(page)
    if address.scheme == "file" and (local := Path(url2pathname(address.path))).is_dir():
        if (local / wheel).is_file():
            return (local / wheel).as_uri()
        if not (local / "index.html").is_file():
            raise OSError("it does not hold that wheel")
        page = (local / "index.html").as_uri()
    links = _Links()
    with opened(page, pip) as response:
        links.feed(b"".join(response.blocks).decode(errors="replace"))
    for link in links.found:
        url = urlsplit(urldefrag(urljoin(response.url, link)).url)
        if unquote(url.path).rpartition("/")[2] == wheel:
            # The index's password serves for its own files, and goes to no other server.
            same_server = (url.scheme, url.netloc) == (address.scheme, address.netloc.rpartition("@")[2])
            return (url._replace(netloc=address.netloc) if same_server else url).geturl()
    raise OSError("it does not list that wheel")


class _Links(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.found: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.found += [value for name, value in attrs if (tag, name) == ("a", "href") and value]
