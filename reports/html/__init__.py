"""The audit report: one HTML file with no script, and nothing to fetch."""

from pytest_leakage.reports.html.page import render_html

__all__ = ["render_html"]
