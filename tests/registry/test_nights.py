import pyarrow.parquet as pq
import pytest
import torch

from pers.errors import PersError
from pers.registry import candidate
from pers.registry.checkpoint import Checkpoint
from pers.registry.manifest import WEIGHTS, Manifest
from pers.registry.rollback import roll_back
from pers.settings import Settings
from tests.logs import orderly_histories

HISTORIES = {f"u{number}": h for number, h in enumerate(orderly_histories(250, length=14))}


def up_to(length):
    return {learner: history[:length] for learner, history in HISTORIES.items()}


@pytest.fixture
def judge(new_judge):
    judge = new_judge()
    judge.load(up_to(10))
    return judge


def served_by_file(judge):
    return (
        pq.read_schema(judge.workspace.recommendations / "full.parquet")
        .metadata[b"pers.version"]
        .decode()
    )


def test_nights_continue_with_new_exercises_and_start_afresh_on_schedule(judge):
    first = judge.night("training.fresh_every=2")
    judge.load(up_to(11) | {"newcomer": [("a0", "wrong_answer"), ("a0", "accepted")]})
    second = judge.night("training.fresh_every=2")
    assert Manifest.read(second.path).continued_from == first.version
    assert "a0" in Checkpoint.load(second.path).catalogue.ids
    assert second.promoted
    assert second.against_current.later_targets_only
    assert second.against_current.prospective["all"].targets == 251

    trained, _ = Checkpoint.load(first.path).frontier(judge.candidate.problem.events)
    assert (judge.candidate.problem.split.training_ends >= trained).all()
    assert int((trained - judge.candidate.problem.split.starts).sum()) == 250 * 8

    judge.load(up_to(12))
    assert Manifest.read(judge.night("training.fresh_every=2").path).continued_from is None


def test_changed_settings_start_afresh(judge):
    judge.night()
    assert Manifest.read(judge.night("model.dropout=0.05").path).continued_from is None


@pytest.mark.parametrize("contest", [False, True])
def test_a_damaged_candidate_is_refused_and_kept(judge, monkeypatch, contest):
    first = judge.night()
    round_ = [(f"z{number // 2}", ("wrong_answer", "accepted")[number % 2]) for number in range(8)]
    judge.load(up_to(11) | {f"guest{n}": round_ for n in range(600 * contest)})
    save = candidate.save_checkpoint

    def save_damaged(folder, model, *rest):
        with torch.no_grad():
            model.retry.bias += 50  # always "try again", which suits the contest's last events
        return save(folder, model, *rest)

    monkeypatch.setattr(candidate, "save_checkpoint", save_damaged)
    second = judge.night()
    assert not second.promoted
    assert f"worse than {first.version}" in second.decision.reason
    assert second.report.exists()
    assert second.current == served_by_file(judge) == first.version


def test_a_first_version_no_better_than_popular_fails_the_run(judge):
    with pytest.raises(PersError, match="no better than `popular`"):
        judge.night("model.name=popular")
    assert judge.history.current is None
    assert len(judge.history.kept) == 1


def test_rollback_and_pruning(judge):
    def night(seed):
        return judge.night("model.name=counts", f"training.seed={seed}", "publish.keep_versions=2")

    def roll(version=None):
        return roll_back(judge.workspace, None, version, Settings()).current.version

    first, second = night(0).version, night(1).version
    assert roll() == served_by_file(judge) == first
    with pytest.raises(PersError, match="No earlier version"):
        roll()
    third = night(2).version
    assert [entry.version for entry in judge.history.kept] == [first, second, third]

    refused = [
        judge.night("model.name=popular", f"training.seed={seed}", "publish.keep_versions=2")
        for seed in (0, 1)
    ]
    kept = [entry.version for entry in judge.history.kept]
    assert kept == [first, third, *(outcome.version for outcome in refused)]
    with pytest.raises(PersError, match="keeps no version"):
        roll(second)
    assert roll(refused[0].version) == refused[0].version
    assert roll() == third

    (judge.history.folder / first / WEIGHTS).write_bytes(b"damaged")
    with pytest.raises(PersError, match="damaged"):
        roll()
    assert judge.history.current.version == third
