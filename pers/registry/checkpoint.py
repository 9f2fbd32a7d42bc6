"""A model in a folder. It loads on a CPU, with no warehouse and no pickle."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import torch
from pydantic import TypeAdapter
from safetensors.torch import load_file, save
from torch import Tensor

from pers.code.store import VectorStore
from pers.embedding import store_path
from pers.files import sha256
from pers.models import build_model
from pers.models.base import Blueprint, Recommender
from pers.models.catalogue import Catalogue
from pers.models.log import Log
from pers.registry.manifest import EXERCISES, LEARNERS, WEIGHTS, Exercise, Manifest, damaged
from pers.training.events import Events
from pers.training.problem import Problem
from pers.workspace import Workspace

_EXERCISE_LIST = TypeAdapter(list[Exercise])


@dataclass(frozen=True, eq=False)
class Checkpoint:
    path: Path
    manifest: Manifest
    exercises: list[Exercise]  # in catalogue order
    model: Recommender

    @classmethod
    def load(cls, path: Path, device: torch.device | str = "cpu") -> Self:
        manifest = Manifest.read(path)
        for name, checksum in manifest.checksums.items():
            if not (path / name).is_file() or sha256(path / name) != checksum:
                raise damaged(path, name)
        exercises = _EXERCISE_LIST.validate_json((path / EXERCISES).read_bytes())
        catalogue = Catalogue(tuple(exercise.exercise_id for exercise in exercises))
        recipe = manifest.recipe
        width = recipe.encoder.width if recipe.encoder else 0
        with torch.random.fork_rng(devices=[]):
            model = build_model(Blueprint(recipe.model, catalogue, width))
        model.restore(load_file(path / WEIGHTS))
        return cls(path, manifest, exercises, model.to(device).eval())

    @property
    def catalogue(self) -> Catalogue:
        return self.model.blueprint.catalogue

    def store(self, workspace: Workspace) -> VectorStore | None:
        """The workspace's vectors from this version's own encoder."""
        encoder = self.manifest.recipe.encoder
        if not encoder:
            return None
        return VectorStore.find(store_path(workspace, encoder.name, encoder.revision))

    def read(self, events: Events, store: VectorStore | None) -> Log:
        device = next(iter(self.model.state_dict().values())).device
        return events.to_log(self.catalogue, store, device)

    def frontier(self, events: Events) -> tuple[Tensor, Tensor]:
        """Per learner of `events`: where this version's training ended, and where its data did.

        Submission ids mark the places, since late rows and moving samples shift positions.
        """
        marks = pq.read_table(self.path / LEARNERS)
        return _after(events, marks["last_trained"]), _after(events, marks["last_seen"])


def save_checkpoint(
    folder: Path, model: Recommender, exercises: list[Exercise], problem: Problem
) -> dict[str, str]:
    """Write all but the manifest, and return the checksums for it."""
    state = {name: tensor.cpu().contiguous() for name, tensor in model.state_dict().items()}
    (folder / WEIGHTS).write_bytes(save(state))
    (folder / EXERCISES).write_bytes(_EXERCISE_LIST.dump_json(exercises))
    split, ids = problem.split, problem.events.submission_ids
    untrained = (split.training_ends == split.starts).numpy()
    marks = {
        "last_trained": ids.take(pa.array((split.training_ends - 1).numpy(), mask=untrained)),
        "last_seen": ids.take((split.ends - 1).numpy()),
    }
    pq.write_table(pa.table(marks), folder / LEARNERS, compression="zstd")
    return {name: sha256(folder / name) for name in (WEIGHTS, EXERCISES, LEARNERS)}


def _after(events: Events, submission_ids: pa.ChunkedArray) -> Tensor:
    marked = pc.is_in(events.submission_ids, submission_ids.combine_chunks())
    found = torch.tensor(pc.indices_nonzero(marked).cast(pa.int64()).to_numpy())
    return events.offsets[:-1].scatter_reduce(0, events.learner[found].long(), found + 1, "amax")
