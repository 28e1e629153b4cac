"""`index.html`: a run's report, in one file that needs no network."""

from tfci.reports.html.page import prepare, write_report

__all__ = ["prepare", "write_report"]
