"""The HTML page of one version."""

from collections.abc import Sequence

from pers.registry.history import Entry
from pers.registry.manifest import Manifest
from pers.registry.record import Record
from pers.reports import version_charts as charts
from pers.reports.pages import render_page
from pers.results import METRICS
from pers.warehouse import statistics

_LISTED_VERSIONS = 8


def render_report(record: Record, manifest: Manifest, history: Sequence[Entry]) -> str:
    """`history` is the dataset's versions, oldest first and ending with this one."""
    per_day = record.activity.per_day
    usual_days = charts.usual_days(per_day)
    return render_page(
        "version.html",
        record=record,
        manifest=manifest,
        simulated=record.simulated,
        history=history,
        recent=history[: -_LISTED_VERSIONS - 1 : -1],
        metrics=METRICS,
        table_2_headers=statistics.HEADERS,
        stray_submissions=sum(per_day.values()) - sum(usual_days.values()),
        charts={
            "loss": charts.loss(record.training),
            "validation": charts.validation(record.training),
            "versions": charts.versions(history),
            "prospective": charts.prospective(history),
            "activity": charts.activity(usual_days),
            "lengths": charts.history_lengths(record.activity.history_lengths),
        },
    )
