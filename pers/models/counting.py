"""Baselines that only count. Every report shows them."""

import torch
from torch import Tensor

from pers.models.base import Blueprint, Recommender
from pers.models.log import ACCEPTED, Log, Windows, ragged_range

_SOLVED_DAMPING = 0.02
_TIE_BREAK = 1e-3


def transitions(log: Log, training: Tensor) -> Tensor:
    """The training events whose successor is a training event of the same learner."""
    return (training[1:] & (log.learner[1:] == log.learner[:-1])).nonzero().squeeze(1)


class Popular(Recommender):
    """Ranks exercises by their share of training events."""

    popularity: Tensor

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        self.register_buffer("popularity", torch.zeros(blueprint.catalogue.rows))

    def observe(self, log: Log, training: Tensor) -> None:
        counts = log.exercise[training].bincount(minlength=log.catalogue_rows)
        self.popularity = counts / counts.sum()

    def scores(self, windows: Windows) -> Tensor:
        return self.popularity.repeat(len(windows.events), 1)


class Counts(Popular):
    """Retry as often as learners do after such a verdict; otherwise move where they moved."""

    retry_share: Tensor  # after a failure, and after an accepted verdict
    moves: Tensor  # from * rows + to, sorted
    move_counts: Tensor

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        self.register_buffer("retry_share", torch.zeros(2))
        self.register_buffer("moves", torch.zeros(0, dtype=torch.int64))
        self.register_buffer("move_counts", torch.zeros(0, dtype=torch.int64))

    def observe(self, log: Log, training: Tensor) -> None:
        super().observe(log, training)
        events = transitions(log, training)
        source, target = log.exercise[events].long(), log.exercise[events + 1]
        passed, retried = (log.verdict[events] == ACCEPTED).long(), source == target
        totals = passed.bincount(minlength=2).clamp(min=1)
        self.retry_share = passed[retried].bincount(minlength=2) / totals
        keys = (source * log.catalogue_rows + target)[~retried]
        self.moves, self.move_counts = keys.unique(return_counts=True)

    def scores(self, windows: Windows) -> Tensor:
        log, last = windows.log, windows.last_event
        rows, current = log.catalogue_rows, log.exercise[last].long()
        spread = super().scores(windows).mul_(_TIE_BREAK / self.popularity.max())
        start, end = torch.searchsorted(self.moves, torch.stack([current, current + 1]) * rows)
        places, window = ragged_range(start, end - start)
        spread[window, self.moves[places] % rows] += self.move_counts[places]
        spread.scatter_(1, current[:, None], 0)
        retry = self.retry_share[(log.verdict[last] == ACCEPTED).long(), None]
        spread *= (1 - retry) / spread.sum(1, keepdim=True).clamp(min=1e-12)
        _, solved_at = log.milestones(log.learner[last], torch.arange(rows, device=log.device))
        spread = torch.where(solved_at <= last[:, None], _SOLVED_DAMPING * spread, spread)
        return spread.scatter_(1, current[:, None], retry)
