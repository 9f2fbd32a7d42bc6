"""What a model reads: every learner's events as flat tensors, and windows onto them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from pers.verdicts import UNJUDGED, Verdict

ACCEPTED = list(Verdict).index(Verdict.ACCEPTED)
NO_VERDICT = len(Verdict)
FAILURES = [i for i, v in enumerate(Verdict) if v not in UNJUDGED and v != Verdict.ACCEPTED]
ABSENT = -1
BUCKETS = 32
NEVER = 2**31 - 1


def log_bucket(values: Tensor) -> Tensor:
    """0 for an absent (negative) value, then one bucket per doubling."""
    buckets = (values.clamp(min=0).float() + 1).log2().long() + 1
    return buckets.clamp(max=BUCKETS - 1).masked_fill(values < 0, 0)


def ragged_range(starts: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
    """All of the given ranges end to end, and the range that each value came from."""
    owner = torch.repeat_interleave(lengths)
    shift = starts - (lengths.cumsum(0) - lengths)
    return torch.arange(len(owner), device=starts.device) + shift[owner], owner


@dataclass(frozen=True)
class Visits:
    """Events regrouped by learner and exercise, to answer "what had happened there by then?"."""

    keys: Tensor  # sorted, one per event
    attempt: Tensor  # per event: 1 for the learner's first submission to its exercise
    next_visit: Tensor  # per event: the learner's next event on its exercise, or NEVER
    solved_at: Tensor  # per event: the learner's first accepted event on its exercise, or NEVER
    firsts: Tensor  # the events with attempt 1, in order


@dataclass(frozen=True, eq=False)
class Log:
    """A learner's events are adjacent and oldest first. An event is named by its index."""

    offsets: Tensor  # learner i has the events from offsets[i] up to offsets[i + 1]
    exercise: Tensor  # catalogue rows
    catalogue_rows: int
    verdict: Tensor
    cpu_time: Tensor  # log buckets
    memory: Tensor  # log buckets
    seconds: Tensor  # Unix time, or ABSENT
    code: Tensor  # rows for `code_vectors`, or ABSENT
    code_vectors: Callable[[Tensor], Tensor]

    @property
    def device(self) -> torch.device:
        return self.exercise.device

    @cached_property
    def learner(self) -> Tensor:
        return torch.repeat_interleave(self.offsets.diff().int())

    def first_event(self, events: Tensor) -> Tensor:
        return self.offsets[self.learner[events]]

    def seconds_between(self, earlier: Tensor, later: Tensor) -> Tensor:
        start, end = self.seconds[earlier], self.seconds[later]
        return (end - start).masked_fill((start == ABSENT) | (end == ABSENT), ABSENT)

    def last_visit(self, events: Tensor, exercises: Tensor) -> Tensor:
        """The learner's latest event on each exercise, up to and including `events`, or ABSENT."""
        keys = self.visits.keys
        first, floor = self._key_floor(events, exercises)
        place = torch.searchsorted(keys, floor + (events - first), right=True) - 1
        position = keys[place] - floor
        return torch.where((place >= 0) & (position >= 0), first + position, ABSENT)

    def milestones(self, learners: Tensor, exercises: Tensor) -> tuple[Tensor, Tensor]:
        """The events at which each learner first tried, and first solved, each exercise.

        Both are shaped (learners, exercises), and NEVER where it does not happen.
        """
        firsts = self.visits.firsts
        start = torch.searchsorted(firsts, self.offsets[learners])
        end = torch.searchsorted(firsts, self.offsets[learners + 1])
        places, row = ragged_range(start, end - start)
        events = firsts[places]
        # Exercises that were not asked for share a spare last column.
        columns = exercises.new_full((self.catalogue_rows,), len(exercises))
        columns[exercises] = torch.arange(len(exercises), device=self.device)
        column = columns[self.exercise[events]]
        tried, solved = self.exercise.new_full((2, len(learners), len(exercises) + 1), NEVER)
        tried[row, column] = events.int()
        solved[row, column] = self.visits.solved_at[events]
        return tried[:, :-1], solved[:, :-1]

    @cached_property
    def visits(self) -> Visits:
        events = torch.arange(len(self.exercise), device=self.device)
        first, floor = self._key_floor(events, self.exercise)
        keys, order = (floor + (events - first)).sort()
        opens = floor[order].diff(prepend=floor.new_full((1,), -1)) != 0
        del first, floor
        pair = opens.cumsum(0) - 1
        accepted = order.masked_fill(self.verdict[order] != ACCEPTED, NEVER)
        solved = order.new_full((int(opens.sum()),), NEVER).scatter_reduce(
            0, pair, accepted, "amin"
        )
        attempt, next_visit, solved_at = self.exercise.new_empty((3, len(order)))
        attempt[order] = (events - events[opens][pair] + 1).int()
        next_visit[order] = order.masked_fill(opens, NEVER).roll(-1).int()
        solved_at[order] = solved[pair].int()
        return Visits(keys, attempt, next_visit, solved_at, events[attempt == 1])

    def _key_floor(self, events: Tensor, exercises: Tensor) -> tuple[Tensor, Tensor]:
        """Keys order events by learner, exercise and position; this is the key at position 0."""
        learner = self.learner[events]
        first = self.offsets[learner]
        return first, first * self.catalogue_rows + exercises * (self.offsets[learner + 1] - first)


@dataclass(frozen=True)
class Windows:
    """A batch of runs of one learner's events each, padded on the right."""

    log: Log
    events: Tensor  # (B, L); padding repeats the window's last event
    real: Tensor  # (B, L); false on padding

    @classmethod
    def spanning(cls, log: Log, starts: Tensor, lengths: Tensor) -> "Windows":
        steps = torch.arange(int(lengths.max()), device=log.device)
        starts, lengths = starts.to(log.device)[:, None], lengths.to(log.device)[:, None]
        return cls(log, starts + steps.minimum(lengths - 1), steps < lengths)

    @classmethod
    def ending_at(cls, log: Log, last_events: Tensor, window: int) -> "Windows":
        starts = (last_events - window + 1).maximum(log.first_event(last_events))
        return cls.spanning(log, starts, last_events - starts + 1)

    @cached_property
    def exercise(self) -> Tensor:
        return self.log.exercise[self.events].long()

    @property
    def last_event(self) -> Tensor:
        return self.events[:, -1]

    def at_last_event(self, values: Tensor) -> Tensor:
        """From (B, L, ...) to (B, ...)."""
        return values[torch.arange(len(values), device=values.device), self.real.sum(1) - 1]
