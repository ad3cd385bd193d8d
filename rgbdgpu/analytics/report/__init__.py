"""An analysis as one page, and as CSV files."""

from rgbdgpu.analytics.report.page import report_page
from rgbdgpu.analytics.report.spreadsheet import csv_pieces

__all__ = ["csv_pieces", "report_page"]
