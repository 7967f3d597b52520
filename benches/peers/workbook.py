"""Writes an Arrow file's table as a workbook, to be timed.

usage: workbook.py ARROW XLSX
"""

import sys

import polars as pl

pl.read_ipc(sys.argv[1]).write_excel(sys.argv[2])
