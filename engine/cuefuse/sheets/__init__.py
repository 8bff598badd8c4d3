"""The one place where CSV, TSV, xlsx and plain text are read, however a spreadsheet saved them."""

from cuefuse.sheets.cells import quoted, seconds
from cuefuse.sheets.codes import may_be_code, missing_codes
from cuefuse.sheets.decoding import read_text
from cuefuse.sheets.measurements import read_measurements
from cuefuse.sheets.rows import read_sheet
from cuefuse.sheets.totals import total_rows

__all__ = [
    "may_be_code",
    "missing_codes",
    "quoted",
    "read_measurements",
    "read_sheet",
    "read_text",
    "seconds",
    "total_rows",
]
