"""A new plugin's package: small, working and tested."""

import re
from importlib.metadata import entry_points
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from string import Template

from cuefuse._registry.registry import Registry
from cuefuse.errors import InputError

# Keeps the templates' lines within the width that their formatter allows.
MAX_NAME_LENGTH = 40
_PLACES = {
    "pyproject.toml": "pyproject.toml",
    "README.md": "README.md",
    "study.toml": "study.toml",
    "gitignore": ".gitignore",
    "hooks.py": "src/$module/__init__.py",
    "features.py": "src/$module/features.py",
    "tests.py": "tests/test_plugin.py",
}


def write_plugin(given: str, parent: Path) -> str:
    """Write a new plugin's package.

    Distribution and module get the prefix `cuefuse`, so that no name is a keyword or hides another library.

    Args:
        given: The name as the user typed it, which the new folder gets.
        parent: Where that folder is made.

    Returns:
        The name of the plugin and its components: in lower case, with hyphens, and without the prefix.
    """
    name = re.sub("[-_]+", "-", given).lower().removeprefix("cuefuse-")
    well_formed = re.fullmatch(r"[A-Za-z0-9]+([-_]+[A-Za-z0-9]+)*", given)
    if not well_formed or len(name) > MAX_NAME_LENGTH or name == "cuefuse":
        raise InputError(
            f"{given!r} cannot name a plugin. Give a name of its own, such as skin-conductance: up to "
            f"{MAX_NAME_LENGTH} letters a to z, digits, and - or _ between them. "
            "Its folder is made in the working folder."
        )
    folder = parent / given
    module = f"cuefuse_{name.replace('-', '_')}"
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} exists already, and nothing is overwritten. Choose another name, or move it away.")
    owners = [f"the {component}" for component in Registry().components if component.name == name]
    owners += [f"the plugin {entry.value}" for entry in entry_points(group="cuefuse", name=name)]
    if getattr(find_spec(module), "origin", None):
        owners.append(f"the module {module}")
    if owners:
        raise InputError(f"The name '{name}' is taken by {owners[0]}. Choose another, such as my-{name}.")
    for template, place in _PLACES.items():
        text = files(__name__).joinpath("templates", f"{template}.in").read_text(encoding="utf-8")
        path = folder / Template(place).substitute(module=module)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(Template(text).substitute(name=name, module=module), encoding="utf-8")
    return name
