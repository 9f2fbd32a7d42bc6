"""From a measured candidate to a version, all or nothing. The caller is the only writer."""

import shutil

from pers.errors import PersError
from pers.files import building, discard
from pers.registry.gate import decide
from pers.registry.history import Entry, History
from pers.registry.manifest import METRICS, REPORT, Manifest
from pers.registry.record import Outcome, Record, Trained
from pers.reports.exercises import most_attempted
from pers.results import Evaluation
from pers.settings import Settings
from pers.snapshot import Snapshot
from pers.warehouse import Load, prune, recent_loads
from pers.warehouse.statistics import Activity, DatasetStatistics
from pers.workspace import Workspace


def publish(
    workspace: Workspace,
    snapshot: Snapshot,
    trained: Trained,
    evaluation: Evaluation,
    statistics: list[DatasetStatistics],
    activity: Activity,
) -> None:
    """Keep the candidate as a version, and make it current if the gate lets it through."""
    from pers.reports.version import render_report  # imports matplotlib

    candidate = workspace.candidates / trained.fingerprint
    manifest = Manifest.read(candidate)
    history = History.read(workspace, manifest.recipe.dataset)
    comparison = evaluation.against_current
    rival = next(
        (e for e in history.entries if comparison and e.version == comparison.version), None
    )
    record = Record(
        **dict(evaluation),
        version=manifest.version,
        dataset=history.dataset,
        simulated=manifest.simulated,
        decision=decide(evaluation, rival),
        training=manifest.fit,
        embedding=trained.embedding.model_copy(update={"store": None}),
        statistics=statistics,
        activity=activity,
        most_attempted=most_attempted(snapshot),
        loads=recent_loads(snapshot),
        step_seconds=trained.step_seconds,
    )
    entry = Entry(
        version=manifest.version,
        fingerprint=trained.fingerprint,
        created_at=manifest.created_at,
        model=manifest.recipe.model.name,
        continued=manifest.continued_from is not None,
        decision=record.decision,
        metrics=record.metrics,
        over_counts=record.over_baselines["counts"]["all"],
        prospective=comparison.prospective["all"] if comparison else None,
    )
    path = history.folder / manifest.version
    if path.exists():  # from a run that died before it wrote the index
        discard(path)
    with building(path) as folder:
        shutil.copytree(candidate, folder, dirs_exist_ok=True)
        (folder / METRICS).write_text(record.model_dump_json(indent=2), encoding="utf-8")
        page = render_report(record, manifest, [*history.entries, entry])
        (folder / REPORT).write_text(page, encoding="utf-8")
    history.add(entry)


def conclude(
    workspace: Workspace, settings: Settings, trained: Trained, loads: list[Load]
) -> Outcome:
    """The run's result. A refusal is a failure only when it leaves nothing to serve."""
    history = History.read(workspace, settings.dataset)
    entry = history.settled(trained.fingerprint)
    assert entry, "the candidate was published, or existed already"
    path = history.folder / entry.version
    if not history.current:
        raise PersError(
            f"The gate refused {entry.version}, and there is no other version to serve. "
            f"{entry.decision.reason} See {path / REPORT}"
        )
    own = {"embedding": trained.embedding, "loads": loads, "step_seconds": trained.step_seconds}
    return Outcome(
        **dict(Record.read(path)) | own,
        promoted=entry == history.current,
        unchanged=trained.evaluation is None,
        current=history.current.version,
        path=path,
        report=path / REPORT,
    )


def free_disk(workspace: Workspace, settings: Settings) -> None:
    History.read(workspace, settings.dataset).prune(settings.publish.keep_versions)
    prune(workspace, settings.publish.keep_snapshots)
    for candidate in workspace.candidates.glob("*/"):
        discard(candidate)
