"""The names by which `cuefuse._init.annotations` opens a sheet."""

from cuefuse.sheets.sheet import WORKBOOKS
from cuefuse.sheets.sheet import Sheet as open_sheet

__all__ = ["WORKBOOKS", "open_sheet"]
