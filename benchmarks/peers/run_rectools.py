"""Train RecTools' SASRec for a fixed number of epochs, and rank the test targets.

RecTools learns from each learner's last window only, and knows only the exercises in those
windows. A target that it does not know, or with no known history, gets the last rank.
"""

import argparse
import time

import numpy as np
import pandas as pd
import torch
from pytorch_lightning import seed_everything
from rectools import Columns
from rectools.dataset import Dataset
from rectools.models import SASRecModel

from benchmarks.peers import protocol


def train_and_rank(events: pd.DataFrame, arguments: argparse.Namespace) -> dict:
    model, result = _fit(events, arguments)
    ranks = _ranks(model, events, arguments.catalogue)
    return {"model": "RecTools SASRec", "ranks": ranks.tolist(), **result}


def _fit(events: pd.DataFrame, arguments: argparse.Namespace) -> tuple[SASRecModel, dict]:
    is_target = events.role == protocol.TRAINING
    last_target = events.position.where(is_target).groupby(events.learner).transform("max")
    interactions = pd.DataFrame(
        {
            Columns.User: events.learner,
            Columns.Item: events.exercise,
            Columns.Datetime: pd.to_datetime(events.position, unit="s"),
            Columns.Weight: is_target.astype(float),  # so that history alone adds no loss
        }
    )[events.position <= last_target]
    in_window = (events.position > 0) & (events.position > last_target - protocol.WINDOW)

    seed_everything(arguments.seed, workers=True)
    model = SASRecModel(
        n_factors=protocol.WIDTH,
        session_max_len=protocol.WINDOW,
        loss="softmax",
        batch_size=128,
        epochs=arguments.epochs,
    )
    dataset = Dataset.construct(interactions)
    started = time.perf_counter()
    model.fit(dataset)
    return model, {
        "epochs": arguments.epochs,
        "seconds": time.perf_counter() - started,
        "targets": int((is_target & in_window).sum()) * arguments.epochs,
    }


@torch.no_grad()
def _ranks(model: SASRecModel, events: pd.DataFrame, catalogue: int) -> np.ndarray:
    """Scores as `recommend` computes them, without its data frame of every learner and exercise."""
    known = model.data_preparator.item_id_map.to_internal
    items = events.exercise.map(known).fillna(0).to_numpy(np.int64)
    rows = np.flatnonzero(events.role == protocol.TEST)
    windows = np.zeros((len(rows), protocol.WINDOW), np.int64)
    for window, row, position in zip(windows, rows, events.position.to_numpy()[rows], strict=True):
        history = items[row - position : row]
        history = history[history > 0][-protocol.WINDOW :]
        window[protocol.WINDOW - len(history) :] = history

    network = model.torch_model.cpu().eval()
    embeddings = network.item_model.get_all_embeddings()
    ranks = np.full(len(rows), catalogue)
    scoreable = torch.from_numpy(np.flatnonzero((items[rows] > 0) & windows.any(axis=1)))
    for batch in map(np.asarray, scoreable.split(1024)):
        states = network.encode_sessions({"x": torch.from_numpy(windows[batch])}, embeddings)
        targets = torch.from_numpy(items[rows[batch]])
        ranks[batch] = protocol.target_ranks(states[:, -1] @ embeddings.T, targets)
    return ranks


if __name__ == "__main__":
    protocol.run_peer(protocol.argument_parser(__doc__, epochs=40), train_and_rank)
