"""Sphinx's settings. `make docs` builds the site into build/site."""

import sys
from pathlib import Path

import cuefuse

sys.path.insert(0, str(Path(__file__).parent))

project = "cuefuse"
release = cuefuse.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "generate"]

myst_enable_extensions = ["deflist"]
myst_disable_syntax = ["html_inline"]  # So that a help text may say <lane>.csv.
myst_heading_anchors = 3
smartquotes = False  # It would turn --out into a dash, and curl the quotes of a config's values.

default_role = "literal"  # Docstrings mark code with single backticks.
autodoc_default_options = {"members": True, "inherited-members": True, "member-order": "bysource"}
autodoc_preserve_defaults = True
napoleon_use_ivar = True
strip_signature_backslash = True  # Without it, an attribute such as classes_ loses its underscore.
python_maximum_signature_line_length = 90
python_use_unqualified_type_names = True
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"cuefuse {release}"
html_show_copyright = False
html_copy_source = False
html_static_path = ["static"]
html_css_files = ["site.css"]
