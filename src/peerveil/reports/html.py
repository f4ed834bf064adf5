"""The report as one static HTML page, which needs no script and loads nothing."""

from peerveil import javascript
from peerveil.reports.report import Report


def render_html(report: Report) -> str:
    stylesheet = (javascript.BROWSER / "report" / "report.css").read_text(encoding="utf-8")
    return str(javascript.call("report/page.js", "renderDocument", report.for_renderer(), stylesheet))
