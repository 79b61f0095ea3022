"""Workbooks. A sheet has titles and blank rows as a text file has, so it is read as one."""

import io
import warnings
from dataclasses import replace

import pandas as pd

from .._errors import parsing
from .._files import choose_part
from .._frames import as_written
from .._options import Options
from .._table import Table
from .delimited import tabulate


def read(content: bytes, options: Options) -> Table:
    with parsing("Excel"), warnings.catch_warnings(action="ignore"):  # They are about styles.
        sheets = pd.read_excel(
            io.BytesIO(content), None, header=None, dtype=object, na_filter=False, engine="openpyxl"
        )
    tables = [name for name, sheet in sheets.items() if sheet.shape[1] > 1]  # Others hold notes.
    sheet = sheets[choose_part(tables or list(sheets), options.part, "sheet")]
    cells = sheet.map(as_written, na_action="ignore", decimal=options.decimal)
    text = cells.to_csv(sep="\t", header=False, index=False, lineterminator="\n")
    return tabulate(text.replace("\ufeff", ""), replace(options, separator="tab"))
