"""An experiment from its plan to its files."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from pydantic import BaseModel

from pers.embedding import Embedding
from pers.experiments import Kind, designs, findings
from pers.experiments.data import Data, embed
from pers.experiments.findings import Difference, Ranked, Row
from pers.experiments.plan import Plan
from pers.experiments.trials import Lab, reads_code
from pers.names import Dataset, ModelName
from pers.progress import progress
from pers.pull.dump import digest_of
from pers.settings import Settings
from pers.settings.training import SplitSettings

FORMAT = 1


class Experiment(BaseModel, frozen=True):
    format: int = FORMAT
    kind: Kind
    data: str
    dataset: Dataset
    snapshot: str
    simulated: bool
    split: SplitSettings
    rows: list[Row]
    differences: list[Difference]
    notes: list[str]
    path: Path


def embeddings_for(
    data: Data,
    plan: Plan,
    settings: Settings,
    embed: Callable[[Data, str | None, Settings], Embedding] = embed,
) -> dict[str, Embedding]:
    """By encoder, as the plan names them. Nothing is embedded if no model would read it."""
    if not any(map(reads_code, designs.model_names(plan))):
        return {}
    if not plan.encoders:
        return {"": embed(data, None, settings)}
    return {name: embed(data, name, settings) for name in plan.encoders}


def rank_variants(
    plan: Plan, settings: Settings, embeddings: Mapping[str, Embedding], run: designs.Run
) -> list[Ranked]:
    variants = designs.contenders(plan, settings, embeddings)
    if plan.grid:
        variants = [designs.tuned(variant, run) for variant in variants]
    if plan.kind == Kind.SENSITIVITY:
        variants += [swept for variant in variants for swept in designs.sweeps(variant)]
    entries = []
    with progress("Training the variants", len(variants)) as advance:
        for variant in variants:
            entries.append(Ranked.of_trials(variant, list(map(run, variant.trials(plan.seeds)))))
            advance(1)
    return entries


def tabulate(lab: Lab, plan: Plan, entries: Sequence[Ranked]) -> Experiment:
    """The first entry is the reference. Add another tool's with `Ranked.of_files`."""
    data, targets = lab.data, lab.problem.test
    rows, has_code = findings.rows(targets, entries), lab.problem.events.inputs["code"]
    digest = digest_of([(row.label, row.trials) for row in rows])[:8]
    return Experiment(
        kind=plan.kind,
        data=data.path.name,
        dataset=data.dataset,
        snapshot=data.snapshot.id,
        simulated=data.snapshot.simulated,
        split=lab.settings.split,
        rows=rows,
        differences=findings.differences(targets, entries),
        notes=[
            *_code_vectors(rows, has_code),
            *_cannot_differ(rows),
            *_too_short(rows, int(lab.problem.events.offsets.diff().max())),
            *(_chosen(rows) if plan.grid else ()),
        ],
        path=data.path / f"{plan.kind}-{digest}",
    )


def _code_vectors(rows: list[Row], has_code: bool) -> list[str]:
    if used := dict.fromkeys(row.encoder for row in rows if row.encoder):
        return [f"Code vectors are from {', '.join(used)}."]
    return ["No model had code vectors." if has_code else "The log holds no code."]


def _cannot_differ(rows: list[Row]) -> list[str]:
    """Rows with the same trials, apart from a sweep passing through the model's own setting."""
    alike: dict[tuple[str, ...], list[Row]] = {}
    for row in rows:
        if row.trials and (not row.swept or (row.swept[0] == "code_width" and not row.encoder)):
            alike.setdefault(row.trials, []).append(row)
    return [
        f"Without code vectors, these cannot differ: {'; '.join(row.label for row in same)}."
        for same in alike.values()
        if len(same) > 1
    ]


def _too_short(rows: list[Row], longest: int) -> list[str]:
    windows = {row.swept[1] for row in rows if row.swept and row.swept[0] == "window"}
    if sum(window >= longest for window in windows) < 2:
        return []
    return [f"The longest history has {longest} submissions, so longer windows see no more."]


def _chosen(rows: list[Row]) -> list[str]:
    return [
        f"Chosen on validation targets for {row.label}: "
        + ", ".join(f"{name} {row.settings[name]}" for name in designs.GRID)
        + "."
        for row in rows
        if row.model not in (None, ModelName.COUNTS, ModelName.POPULAR) and not row.swept
    ]
