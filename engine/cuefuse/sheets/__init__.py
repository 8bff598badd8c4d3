"""The one place where CSV, TSV, ARFF, workbooks and plain text are read, however they were saved."""

from cuefuse.sheets.cells import quoted, seconds
from cuefuse.sheets.codes import may_be_code, missing_codes
from cuefuse.sheets.decoding import read_text
from cuefuse.sheets.sheet import SUFFIXES, WORKBOOKS, Sheet, read_measurements, read_sheet
from cuefuse.sheets.totals import total_rows

__all__ = [
    "SUFFIXES",
    "WORKBOOKS",
    "Sheet",
    "may_be_code",
    "missing_codes",
    "quoted",
    "read_measurements",
    "read_sheet",
    "read_text",
    "seconds",
    "total_rows",
]
