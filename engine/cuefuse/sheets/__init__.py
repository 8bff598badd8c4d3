"""The one place where CSV, TSV, xlsx and plain text are read, however a spreadsheet saved them."""

from cuefuse.sheets.cells import quoted, seconds
from cuefuse.sheets.decoding import read_text
from cuefuse.sheets.measurements import read_measurements
from cuefuse.sheets.rows import read_sheet

__all__ = ["quoted", "read_measurements", "read_sheet", "read_text", "seconds"]
