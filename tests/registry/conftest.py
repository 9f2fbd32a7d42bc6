import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pers import warehouse
from pers.embedding import embed_new_code
from pers.pull import pull
from pers.registry.candidate import Candidate
from pers.registry.history import History
from pers.registry.publishing import conclude, free_disk, publish
from pers.registry.record import Trained
from pers.registry.site_file import write_recommendations
from pers.settings.loading import load_settings
from pers.warehouse import statistics
from pers.workspace import Workspace

QUICK = ["training.epochs=4", "pull.settle_seconds=0", "model.width=32", "model.exercise_width=32"]


class Judge:
    """A workspace, taken through the steps of a night without Prefect."""

    def __init__(self, folder):
        self.folder, self.workspace = folder, Workspace(folder / "workspace")

    def load(self, histories, shuffle=None, skip=0):
        rows = [
            {"id": f"{learner}-{step}", "learner": learner, "order": step}
            | {"exercise": exercise, "verdict": verdict, "title": f"Title of {exercise}"}
            | {"language": "Python", "code": f"print({'+'.join('1' * (1 + step % 5))})"}
            for learner, history in histories.items()
            for step, (exercise, verdict) in enumerate(history)
            if step >= skip
        ]
        if shuffle:
            shuffle(rows)
        path = self.folder / f"dump-{len(list(self.folder.iterdir()))}.parquet"
        pq.write_table(pa.Table.from_pylist(rows), path)
        settings = load_settings(None, QUICK)
        with self.workspace.writing(0):
            for dump in pull(self.workspace, str(path), settings.pull):
                warehouse.load(self.workspace, dump, settings)
            self.snapshot = warehouse.take_snapshot(self.workspace)

    def night(self, *overrides):
        settings, rows = load_settings(None, [*QUICK, *overrides]), self.snapshot.submissions
        embedding = embed_new_code(self.workspace, self.snapshot, rows, settings.embedding)
        self.candidate = Candidate(self.snapshot, rows, embedding, settings)
        self.candidate.train()
        evaluation = self.candidate.evaluate()
        trained = Trained(
            fingerprint=self.candidate.path.name,
            embedding=embedding,
            evaluation=evaluation,
            step_seconds={},
        )
        table_2 = statistics.of_snapshot(self.snapshot, settings.samples)
        publish(
            self.workspace, self.snapshot, trained, evaluation, table_2, statistics.activity(rows)
        )
        outcome = conclude(self.workspace, settings, trained, [])
        write_recommendations(self.workspace, settings.dataset, settings.publish)
        free_disk(self.workspace, settings)
        return outcome

    @property
    def history(self):
        return History.read(self.workspace, "full")


@pytest.fixture(scope="session")
def new_judge(tmp_path_factory):
    return lambda: Judge(tmp_path_factory.mktemp("judge"))
