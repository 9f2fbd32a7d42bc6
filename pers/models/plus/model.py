"""PERS+ asks two questions: will the learner retry, and if not, where do they go?

Where they go is one softmax over two kinds of slot: a few dozen candidates, scored from facts,
and the whole catalogue, scored from embeddings. An exercise gets the sum of its slots.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from pers.models.base import IMPOSSIBLE, Blueprint, ExerciseTable, NeuralRecommender
from pers.models.catalogue import PADDING, RESERVED_ROWS
from pers.models.log import ABSENT, Log, Windows
from pers.models.plus.candidates import CANDIDATES, FACTS, candidates
from pers.models.plus.evidence import PROFILE, Evidence
from pers.models.plus.knobs import K
from pers.models.plus.reader import Reader

_JUDGE_WIDTH = K("judge", 32)
_CATALOGUE_WIDTH = K("catw", 64)
_SAMPLED_EXERCISES = K("neg", 256)


class PersPlus(NeuralRecommender):
    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        width = blueprint.settings.width
        self.evidence = Evidence(blueprint.catalogue)
        self.reader = Reader(blueprint)
        self.retry = nn.Linear(width, 1)
        self.read_facts = nn.Linear(FACTS, _JUDGE_WIDTH, bias=False)
        self.judge = nn.Linear(width, 2 * _JUDGE_WIDTH + CANDIDATES)
        self.query = nn.Linear(width, _CATALOGUE_WIDTH + 2)
        self.key = ExerciseTable(blueprint, _CATALOGUE_WIDTH, scale=0.01)
        self.key_from_profile = nn.Linear(PROFILE, _CATALOGUE_WIDTH)
        self.key_from_ending = nn.Embedding(32, _CATALOGUE_WIDTH)
        for weight in (self.key_from_profile.weight, self.key_from_profile.bias, self.key_from_ending.weight):
            nn.init.zeros_(weight)

    def observe(self, log: Log, training: Tensor) -> None:
        self.evidence.observe(log, training)

    def states(self, windows: Windows) -> dict[str, Tensor]:
        return self._read(windows)[1]

    def scores(self, windows: Windows) -> Tensor:
        """The probability of each exercise."""
        log, events = windows.log, windows.last_event
        summary, _, views = self._read(windows)
        summary = windows.at_last_event(summary)
        exercises, listed = self._candidate_logits(log, events, views, summary)
        rows = torch.arange(log.catalogue_rows, device=log.device)
        tried_at, solved_at = log.milestones(log.learner[events], rows)
        now, current = events[:, None], log.exercise[events, None].long()
        anywhere = self._catalogue_logits(self.query(summary), rows, tried_at <= now, solved_at <= now)
        anywhere[:, :RESERVED_ROWS] = IMPOSSIBLE
        anywhere.scatter_(1, current, IMPOSSIBLE)
        slots = torch.cat([listed, anywhere], dim=1).softmax(1)
        moves = slots[:, CANDIDATES:].scatter_add(1, exercises, slots[:, :CANDIDATES])
        retry = self.retry(summary)
        return moves.mul_((-retry).sigmoid()).scatter_(1, current, retry.sigmoid())

    def loss(self, windows: Windows) -> Tensor:
        log = windows.log
        summary, _, views = self._read(windows)
        retried = log.exercise[windows.events + 1] == windows.exercise
        retry_loss = F.binary_cross_entropy_with_logits(
            self.retry(summary).squeeze(2).float(), retried.float(), windows.real.float(), reduction="sum"
        )
        # Over half of all events are retries, and the costly part is skipped for them.
        moved = (windows.real & ~retried).flatten().nonzero().squeeze(1)
        window = moved // windows.events.shape[1]
        summary = summary.flatten(0, 1).index_select(0, moved)
        events = windows.events.flatten()[moved]
        targets = log.exercise[events + 1, None].long()
        exercises, listed = self._candidate_logits(log, events, views[window], summary)
        query = self.query(summary)
        exact = self._target_logit(log, events, query, targets)
        sampled = self._sampled_logits(windows, window, events, query, targets)
        hits = torch.cat([listed.masked_fill(exercises != targets, IMPOSSIBLE), exact], dim=1)
        slots = torch.cat([listed, exact, sampled], dim=1)
        # Each term is a logsumexp, less the same value, `exact`. log_softmax is the faster kernel.
        move_loss = hits.log_softmax(1)[:, CANDIDATES] - slots.log_softmax(1)[:, CANDIDATES]
        return K("rw", 1.0) * retry_loss + move_loss.sum()

    def _read(self, windows: Windows) -> tuple[Tensor, dict[str, Tensor], Tensor]:
        views, cold = self.evidence.views(windows.log.learner[windows.last_event])
        summary, states = self.reader(windows, self.evidence, views, cold)
        return summary, states, views

    def _candidate_logits(
        self, log: Log, events: Tensor, views: Tensor, summary: Tensor
    ) -> tuple[Tensor, Tensor]:
        """A small network whose bias and output weights come from the learner's state."""
        exercises, facts = candidates(self.evidence, log, events, views)
        bias, weights, per_slot = self.judge(summary).split([_JUDGE_WIDTH, _JUDGE_WIDTH, CANDIDATES], 1)
        hidden = (self.read_facts(facts) + bias[:, None]).relu_()
        logits = (hidden * weights[:, None]).sum(2).float() * K("ls", 1.0) + per_slot
        return exercises, logits.masked_fill(exercises == PADDING, IMPOSSIBLE)

    def _keys(self, exercises: Tensor) -> Tensor:
        keys: Tensor = self.key(exercises) + self.key_from_profile(self.evidence.profile[0, exercises]) * K("kp", 1.0)
        return keys + self.key_from_ending(self.evidence.ending[exercises] % 32)

    def _catalogue_logits(
        self, query: Tensor, exercises: Tensor, tried: Tensor, solved: Tensor
    ) -> Tensor:
        return self._with_history(query, query[:, 2:] @ self._keys(exercises).T, exercises, tried, solved)

    def _with_history(
        self, query: Tensor, affinity: Tensor, exercises: Tensor, tried: Tensor, solved: Tensor
    ) -> Tensor:
        prior = 4 * self.evidence.profile[0, exercises, 2] * K("prior", 1.0) - K("off", 8.0)
        return (affinity.float() + prior) + query[:, :1] * tried + query[:, 1:2] * solved

    def _target_logit(self, log: Log, events: Tensor, query: Tensor, targets: Tensor) -> Tensor:
        now = events[:, None]
        tried = log.visits.attempt[now + 1] > 1
        solved = log.visits.solved_at[now + 1] <= now
        affinity = (query[:, None, 2:] * self._keys(targets)).sum(2)
        return self._with_history(query, affinity, targets, tried, solved)

    def _sampled_logits(
        self, windows: Windows, window: Tensor, events: Tensor, query: Tensor, targets: Tensor
    ) -> Tensor:
        """Slots whose sum estimates, without bias, that of all exercises but the target."""
        log, now = windows.log, events[:, None]
        weight = (3 * self.evidence.profile[0, : log.catalogue_rows, 2]).exp()
        weight[:RESERVED_ROWS] = 0
        chance = (_SAMPLED_EXERCISES * weight / weight.sum()).clamp(max=1)
        sample = (torch.rand_like(chance) < chance).nonzero().squeeze(1)
        tried_at, solved_at = log.milestones(log.learner[windows.last_event], sample)
        tried, solved = (at.index_select(0, window) <= now.int() for at in (tried_at, solved_at))
        logits = self._catalogue_logits(query, sample, tried, solved) - chance[sample].log()
        return logits.masked_fill((sample == targets) | (sample == log.exercise[now]), IMPOSSIBLE)
