"""The GPU step: embed new code, train a candidate and measure it."""

from pathlib import Path

from prefect import flow, task
from prefect.cache_policies import NO_CACHE

from pers.embedding import embed_new_code
from pers.registry.candidate import Candidate
from pers.registry.history import History
from pers.registry.manifest import Recipe
from pers.registry.record import Trained
from pers.settings import Settings
from pers.snapshot import Snapshot
from pers.stopwatch import Stopwatch
from pers.workspace import Workspace

step = task(cache_policy=NO_CACHE)


@flow(name="train")
def train(workspace: Path, rows: Path, settings: Settings) -> Trained:
    space, timed = Workspace(workspace), Stopwatch()
    snapshot = Snapshot.latest(space)
    with timed("embed"):
        embedding = step(embed_new_code)(
            space, snapshot, rows, settings.embedding, settings.dask_scheduler
        )
    fingerprint = Recipe.of(settings, embedding.encoder).fingerprint(snapshot.manifest.id)
    evaluation = None
    if not History.read(space, settings.dataset).with_fingerprint(fingerprint):
        with timed("train"):
            candidate = Candidate(snapshot, rows, embedding, settings)
            step(Candidate.train)(candidate)
        with timed("evaluate"):
            evaluation = step(Candidate.evaluate)(candidate)
    return Trained(
        fingerprint=fingerprint,
        embedding=embedding,
        evaluation=evaluation,
        step_seconds=timed.seconds,
    )
