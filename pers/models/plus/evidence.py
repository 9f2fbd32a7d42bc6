"""What other learners did: per exercise, a shortlist of next exercises with counts for each.

A network that trains on counts which include its own targets learns to trust them too much.
So each training learner sees a view counted from the other learners only. One more view is
empty, which teaches the network about exercises that no one has tried yet.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from pers.models.catalogue import PADDING, RESERVED_ROWS, Catalogue
from pers.models.counting import transitions
from pers.models.log import ABSENT, ACCEPTED, NEVER, Log
from pers.models.plus.knobs import K

NEIGHBOURS = K("nb", 6)  # on each side, in catalogue order
_SIBLINGS = 2  # on each side: the same ending in other groups, such as 12A and 13A
SUCCESSORS = K("succ", 16)
SHORTLIST = 2 * NEIGHBOURS + 2 * _SIBLINGS + SUCCESSORS
PAIR_COUNTS = 3  # moved to it next; first tried it soon after; first tried it shortly before
PROFILE = 5
_SOON = K("soon", 4)
PERIODS = K("periods", 128)
_FOLDS = K("folds", 5)
_EMPTY_VIEW = _FOLDS
_COLD_SHARE = K("cold", 0.05)


class Evidence(nn.Module):
    """Tables shaped (views, rows, ...). A trained model keeps one view, from all learners."""

    group: Tensor
    ending: Tensor
    first_seen: Tensor  # Unix time of each exercise's first training event, or ABSENT
    shortlist: Tensor
    pair_counts: Tensor  # log(1 + count)
    profile: Tensor

    def __init__(self, catalogue: Catalogue) -> None:
        super().__init__()
        rows = catalogue.rows
        group, ending = catalogue.structure()
        self.register_buffer("group", group, persistent=False)
        self.register_buffer("ending", ending, persistent=False)
        self.register_buffer("first_seen", torch.full((rows,), ABSENT))
        self.register_buffer("period_starts", torch.zeros(PERIODS - 1, dtype=torch.int64))
        anchors = rows + PERIODS + 1
        self.register_buffer("shortlist", torch.zeros(1, anchors, SHORTLIST, dtype=torch.int32))
        self.register_buffer("pair_counts", torch.zeros(1, anchors, SHORTLIST, PAIR_COUNTS).half())
        self.register_buffer("profile", torch.zeros(1, anchors, PROFILE))
        self._training_views: list[Tensor] = []

    def tables(self) -> list[Tensor]:
        """Shortlists, pair counts and profiles, each indexed by view * rows + exercise."""
        kept = [self.shortlist, self.pair_counts, self.profile]
        return [table.flatten(0, 1) for table in (self._training_views if self.training else kept)]

    def views(self, learners: Tensor) -> tuple[Tensor, Tensor]:
        """Where each learner's view starts in the tables, and whether it is the empty one."""
        if not self.training:
            return torch.zeros_like(learners), torch.zeros_like(learners, dtype=torch.bool)
        cold = torch.rand(len(learners), device=learners.device) < _COLD_SHARE
        return (learners % _FOLDS).masked_fill(cold, _EMPTY_VIEW) * self.profile.shape[1], cold

    def period(self, log: Log, events: Tensor) -> Tensor:
        """The table row of each event's period. Any later time falls in the last."""
        seconds = log.seconds[events]
        period = torch.searchsorted(self.period_starts, seconds).masked_fill(seconds == ABSENT, PERIODS)
        return len(self.group) + period

    def observe(self, log: Log, training: Tensor) -> None:
        timed = training & (log.seconds != ABSENT)
        self.first_seen = torch.full_like(self.group, ABSENT).scatter_reduce(
            0, log.exercise[timed].long(), log.seconds[timed], "amin", include_self=False
        )
        times = log.seconds[training].sort().values
        self.period_starts = times[torch.arange(1, PERIODS) * len(times) // PERIODS]
        pairs, pair_counts = _count_pairs(log, training, self)
        exercise_counts = F.pad(_count_exercises(log, training), (0, 0, 0, 0, 0, PERIODS + 1))
        fixed = F.pad(self._fixed_shortlist(), (0, 0, 0, PERIODS + 1))
        others = (1 - torch.eye(_FOLDS, device=log.device)) * _FOLDS / (_FOLDS - 1)
        views = [
            (*_shortlist(fixed, pairs, pair_counts @ weights), _profile(exercise_counts @ weights))
            for weights in (*others, others.new_zeros(_FOLDS), others.new_ones(_FOLDS))
        ]
        self.shortlist, self.pair_counts, self.profile = (table[None] for table in views.pop())
        self._training_views = [torch.stack(tables) for tables in zip(*views, strict=True)]

    def _fixed_shortlist(self) -> Tensor:
        """Neighbours, nearest first (later ones, then earlier ones), and siblings."""
        size = len(self.group)
        rows = torch.arange(size, device=self.group.device)
        steps = torch.arange(1, NEIGHBOURS + 1, device=rows.device)
        neighbours = rows[:, None] + torch.cat([steps, -steps])
        by_ending = self.ending.argsort(stable=True)
        places = by_ending.argsort()[:, None] + torch.cat([steps[:_SIBLINGS], -steps[:_SIBLINGS]])
        siblings = by_ending[places % size]
        unusable = (self.ending[siblings] != self.ending[:, None]) | (siblings == rows[:, None])
        unusable |= (siblings - rows[:, None]).abs() <= NEIGHBOURS
        fixed = torch.cat([neighbours, siblings.masked_fill(unusable, PADDING)], dim=1)
        fixed[:RESERVED_ROWS] = PADDING
        return fixed.masked_fill((fixed < RESERVED_ROWS) | (fixed >= size), PADDING)


def _count_pairs(log: Log, training: Tensor, ev) -> tuple[Tensor, Tensor]:
    """Sorted keys (from * rows + to), and their counts shaped (pairs, PAIR_COUNTS, folds)."""
    steps = transitions(log, training)
    moves = steps[log.exercise[steps] != log.exercise[steps + 1]]
    firsts = log.visits.firsts[training[log.visits.firsts]]

    def tally(kind: int, source: Tensor, target: Tensor, weight: float, period=False) -> tuple[Tensor, Tensor]:
        same = log.learner[source] == log.learner[target]
        source, target = source[same], target[same]
        pair = (ev.period(log, source) if period else log.exercise[source].long()) * ev.profile.shape[1] + log.exercise[target]
        cell = (pair * PAIR_COUNTS + kind) * _FOLDS + log.learner[source] % _FOLDS
        cells, counts = cell.unique(return_counts=True)
        return cells, counts * weight

    tallies = [tally(0, moves, moves + 1, 1.0)]
    far = moves[(log.exercise[moves] - log.exercise[moves + 1]).abs() > NEIGHBOURS]
    tallies += [tally(0, far, far + 1, 1.0, True)]
    pause = far[log.seconds_between(far, far + 1) > 6 * 3600]
    tallies += [tally(1, pause, pause + 1, 1.0, True)]
    for lag in range(1, _SOON + 1):
        earlier, later = firsts[:-lag], firsts[lag:]
        tallies += [tally(1, earlier, later, lag**-0.5), tally(2, later, earlier, lag**-0.5)]
    cells, weights = map(torch.cat, zip(*tallies, strict=True))
    span = PAIR_COUNTS * _FOLDS
    # The last key is past every real one, so that a search always lands on some pair.
    pairs, place = F.pad(cells // span, (0, 1), value=NEVER**2).unique(return_inverse=True)
    counts = weights.new_zeros(len(pairs) * span)
    counts.index_add_(0, place[:-1] * span + cells % span, weights)
    return pairs, counts.view(-1, PAIR_COUNTS, _FOLDS)


def _shortlist(fixed: Tensor, pairs: Tensor, counts: Tensor) -> tuple[Tensor, Tensor]:
    """Add each exercise's commonest other successors to `fixed`, and look up the counts."""
    size = len(fixed)
    floors = torch.arange(size, device=fixed.device)[:, None] * size

    def find(targets: Tensor) -> tuple[Tensor, Tensor]:
        place = torch.searchsorted(pairs, floors + targets)
        return place, pairs[place] == floors + targets

    strength = counts @ counts.new_tensor([1, 0.5, 0.2])
    place, found = find(fixed)
    strength[place[found]] = 0
    ranked = strength.nonzero().squeeze(1)
    # A positive float32's bits order as the number does, so one integer sort does both keys.
    order = (pairs[ranked] // size << 32) - strength[ranked].view(torch.int32)
    ranked = pairs[ranked[order.argsort(stable=True)]]
    source = ranked // size
    rank = torch.arange(len(ranked), device=fixed.device) - torch.searchsorted(source, source)
    kept = rank < SUCCESSORS
    successors = fixed.new_full((size, SUCCESSORS), PADDING)
    successors[source[kept], rank[kept]] = ranked[kept] % size
    shortlist = torch.cat([fixed, successors], dim=1)
    place, found = find(shortlist)
    return shortlist.int(), (counts[place] * found[..., None]).log1p().half()


def _count_exercises(log: Log, training: Tensor) -> Tensor:
    """Per exercise and fold: events, accepted ones, learners, moves away, and entries."""
    cell = log.exercise.long() * _FOLDS + log.learner % _FOLDS
    steps = transitions(log, training)
    moves = steps[log.exercise[steps] != log.exercise[steps + 1]]
    entries = moves[(log.exercise[moves] - log.exercise[moves + 1]).abs() > NEIGHBOURS] + 1
    passes, firsts = training & (log.verdict == ACCEPTED), training & (log.visits.attempt == 1)
    counts = [
        cell[events].bincount(minlength=log.catalogue_rows * _FOLDS).view(-1, _FOLDS)
        for events in (training, passes, firsts, moves, entries)
    ]
    return torch.stack(counts, dim=1).float()


def _profile(counts: Tensor) -> Tensor:
    """Per exercise: popularity, how often it is left and entered from afar, and its difficulty."""
    events, passes, learners, exits, entries = counts.unbind(1)
    sizes = [count.log1p() / 4 for count in (learners, exits, entries)]
    rates = [4 * (passes + 2) / (events + 5) - 1.6, 2 * (passes + 2) / (learners + 2.5) - 1.6]
    return torch.stack([*sizes, *rates], dim=1)
