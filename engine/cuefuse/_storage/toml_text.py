"""Lines of a TOML config, as `init` drafts them and the report prints them."""

from typing import Any

import tomlkit


def assignment(key: str, value: Any) -> str:
    """Write `key = value` on one line, with any tables in it inline."""
    table = tomlkit.inline_table()
    table[key] = value
    return table.as_string().removeprefix("{").removesuffix("}")


def table_header(*keys: str) -> str:
    """Write the line that opens a table, such as `[modalities.voice]`."""
    return f"[{tomlkit.key(keys).as_string()}]"
