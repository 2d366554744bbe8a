"""The results as blocks for the page, and as one HTML file."""

from cams_core.selection.results.finding import Chart, Finding
from cams_core.session.results import Results
from cams_core.workflows.report.page import Block, Headline, Section, render_page


def summary(finding: Finding) -> list[Block]:
    """Its answer and the reasons."""
    return [Headline(finding.headline), *finding.reasons]


def details(finding: Finding) -> list[Block]:
    """Its tables and notes, and its charts as drawn."""
    return [each.draw() if isinstance(each, Chart) else each for each in finding.details]


def results_report(results: Results) -> str:
    """An HTML page that needs no network."""
    said = results.findings.values()
    sections = [Section(each.question, summary(each) + details(each)) for each in said]
    return render_page(f"Results: {results.name}", sections, results.basis)
