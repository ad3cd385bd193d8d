"""An analysis as one page."""

from rgbdgpu.analytics.report.page import report_page

__all__ = ["report_page"]
